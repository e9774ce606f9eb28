"""The verdict on prompts that were sent as they are. They give a score, and no limit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean

from unrot.analysis import advice
from unrot.analysis.findings import Findings
from unrot.analysis.intervals import Interval, mean_interval, paired_interval
from unrot.analysis.result import Curve, Result
from unrot.analysis.tallies import grouped, well_scored
from unrot.core.task import DID_NOT_FIT
from unrot.core.wording import (
    UNSCORED,
    count,
    failures,
    interval,
    percent,
    points,
)

_AS_GOOD = 0.02  # a smaller k may score this much less and still be chosen
_NEGLIGIBLE = 0.05  # a gain that is known to be under this does not keep the choice open
_ROOM_TO_GAIN = 0.1


@dataclass(frozen=True)
class _Arm:
    label: str
    found: Findings
    scores: Mapping[int, float]  # by item, with prompts that did not fit as failures
    overall: Interval | None  # None where too few trials have a score

    @classmethod
    def of(cls, label: str, found: Findings) -> _Arm:
        tried = found.series.trials.values()
        # The application would get no answer to a prompt that does not fit, either.
        known = [p for p in tried if p.score is not None or p.outcome in DID_NOT_FIT]
        by_item = grouped(known, lambda point: point.item)
        scores = {item: fmean(p.score or 0 for p in same) for item, same in by_item.items()}
        is_enough = well_scored(len(known), len(tried))
        overall = mean_interval([*scores.values()], [*scores]) if is_enough else None
        return cls(label, found, scores, overall)

    @property
    def mean(self) -> float:
        return self.overall.mean if self.overall else -1.0

    @property
    def top_k(self) -> int:
        return int(self.found.series.setup.task_options.get("top_k", 0))

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(point.outcome for point in self.found.series.trials.values())

    @property
    def unfit(self) -> int:
        return sum(self.outcomes[name] for name in DID_NOT_FIT)

    @property
    def retrieved(self) -> float | None:
        """The share of questions whose evidence was among the passages."""
        said = [p.factors.get("evidence retrieved") for p in self.found.series.trials.values()]
        return fmean(each == "yes" for each in said if each) if any(said) else None


def restate(result: Result, found: Mapping[str, Findings]) -> Result:
    """`result` with its talk of lengths replaced."""
    arms = [_Arm.of(label, each) for label, each in found.items()]
    bare = [arm for arm in arms if not arm.found.series.setup.strategy]
    best, chosen = max(arms, key=lambda arm: arm.mean), None
    question, next_step = "How well does the model do on the real prompts?", _next_step(best, arms)
    told = _sentences(best)
    if len(bare) > 1 and len({arm.top_k for arm in bare if arm.top_k and arm.overall}) == len(bare):
        question = "How many passages should the application send?"
        chosen, told, next_step = _choose_top_k(sorted(bare, key=lambda arm: arm.top_k))
    elif len(arms) > 1 and best.overall:
        told[0] = f"{best.label} scores best: {_score(best)}."
        told += [_against(arm, best, len(arms) - 1) for arm in bare if arm is not best]
    if unsure := sum(p.unsure for arm in arms for p in arm.found.series.trials.values()):
        told.append(f"The scorer was unsure of {count(unsure, 'score')}: `--judge` settles them.")
    if any(arm.found.series.setup.simulated for arm in arms):
        told.append("The model is simulated.")
    return replace(
        result,
        curves=tuple(map(_restated, result.curves, arms)),
        verdict=" ".join(told),
        next_step=next_step,
        best_top_k=chosen,
        _question=question,
        _paragraphs=tuple(told),
        _standings=None,
    )


def _restated(curve: Curve, arm: _Arm) -> Curve:
    told = _sentences(arm)
    shown = replace(curve._display, sentences=tuple(told), brief="none, as nothing was padded")
    return replace(curve, verdict=" ".join(told), _display=shown)


def _sentences(arm: _Arm) -> list[str]:
    """The headline comes first."""
    series, outcomes = arm.found.series, arm.outcomes
    size = f"typically {arm.found.rows[0].length:,} tokens"
    window = f" of {series.window:,} tokens" if series.window else ""
    if not arm.overall:
        return [f"No verdict: too few trials could be scored ({failures(outcomes, UNSCORED)})."]
    if arm.unfit == outcomes.total():
        return [f"None of the prompts, {size}, fits the model's window{window}."]
    subject = "with this strategy, the model" if series.setup.strategy else "the model"
    told = [f"On the real prompts, {size}, {subject} scores {_score(arm)}."]
    if arm.unfit:
        told.append(
            f"{arm.unfit:,} of {outcomes.total():,} prompts did not fit the window{window}. They "
            "count as failures, as they would in the application."
        )
    if arm.retrieved is not None:
        told.append(f"The evidence was among the passages for {percent(arm.retrieved)} of them.")
    return told


def _score(arm: _Arm) -> str:
    assert arm.overall
    mean, low, high = arm.overall
    return (
        f"{percent(mean)} on {count(len(arm.scores), 'question')} ({interval(low, high, percent)})"
    )


def _gain(arm: _Arm, over: _Arm, comparisons: int) -> Interval:
    shared = [item for item in arm.scores if item in over.scores]
    gains = [arm.scores[item] - over.scores[item] for item in shared]
    return paired_interval(gains, shared, comparisons=comparisons) if shared else Interval(0, -1, 1)


def _against(arm: _Arm, best: _Arm, comparisons: int, name: str = "") -> str:
    if not arm.overall or arm.unfit == arm.outcomes.total():
        return f"{name or arm.label}: {_sentences(arm)[0]}"
    gain, low, high = _gain(arm, best, comparisons)
    clear = "clearly worse" if high < 0 else "no clear difference"
    unfit = f", and {arm.unfit:,} prompts did not fit the window" if arm.unfit else ""
    return (
        f"{name or arm.label}: {percent(arm.mean)}{unfit}; {clear} "
        f"({points(gain)} points, interval {points(low)} to {points(high)})."
    )


def _choose_top_k(arms: list[_Arm]) -> tuple[int, list[str], str]:
    """The fewest passages that score about as well as any number does."""
    top = max(arm.mean for arm in arms)
    chosen = next(arm for arm in arms if arm.mean >= top - _AS_GOOD)
    others = [arm for arm in arms if arm is not chosen]
    highs = {arm.top_k: _gain(arm, chosen, len(others)).high for arm in others}
    # Fewer passages cost less, so they must be clearly worse; more must have little to offer.
    is_firm = all(high < (0 if k < chosen.top_k else _NEGLIGIBLE) for k, high in highs.items())
    passages = count(chosen.top_k, "passage")
    lead = f"Send {passages}" if is_firm else f"{passages} is the best choice so far"
    told = [f"{lead}: the model scores {_score(chosen)}."]
    told += [_against(arm, chosen, len(others), f"With {arm.top_k:,}") for arm in others]
    if shares := [
        f"{percent(a.retrieved)} at {a.top_k:,}" for a in arms if a.retrieved is not None
    ]:
        told.append(f"The retriever brings the evidence for {', '.join(shares)}.")
    next_step = f"Set your retriever to {passages}."
    if not is_firm:
        next_step = "To settle it, add questions or raise `--samples`; stored trials are reused."
    elif chosen is arms[-1] and (chosen.retrieved or 0) < 1:
        next_step += f" More may do better still: add {2 * chosen.top_k} to `--top-k`."
    return chosen.top_k, told, next_step


def _next_step(best: _Arm, arms: list[_Arm]) -> str:
    found, setup = best.found, best.found.series.setup
    if not best.overall:
        return advice.next_step(found)
    alone = arms[0].found.controls.get("evidence_only")  # the bare model comes first
    ceiling = alone.score if alone and alone.score is not None else 1.0
    tune = f"`unrot tune --as-is {setup.task_options.get('as_is')}`"
    if best.top_k:
        return "Compare several numbers of passages, as with `--top-k 5,20,100`."
    if best.unfit or best.mean < ceiling - _ROOM_TO_GAIN:
        return f"Search for the best strategy on these prompts: {tune}."
    if ceiling < 1 - 3 * _ROOM_TO_GAIN:
        return (
            "The model also fails with the evidence alone, so length is not the cause. Read the "
            "failing examples. If the replies are right in other words, add `--judge`."
        )
    return "Keep this score from falling: run `unrot check` with `--min-score` in CI."
