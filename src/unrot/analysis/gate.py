"""The rules of `unrot check`: a length to be reliable to, a score to reach, a run to match."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Literal

from unrot.analysis import regression
from unrot.analysis.collect import Point
from unrot.analysis.effective_length import Estimate, weakest_baseline
from unrot.analysis.findings import Findings
from unrot.analysis.regression import Pairs, change_in
from unrot.analysis.result import WEAK_BASELINE
from unrot.analysis.score_bar import MAY_BE_RIGHT, Answer, BarTest, against_bar
from unrot.analysis.scores import LengthScore
from unrot.analysis.sequential import Status
from unrot.analysis.tallies import grouped
from unrot.analysis.verdict import doubtful_trials, limit_interval, rounded_down
from unrot.core.task import DID_NOT_FIT
from unrot.core.wording import (
    UNSCORED,
    about,
    at_least,
    count,
    exact_percent,
    failures,
    interval,
    percent,
    points,
    span,
)

Ruling = tuple[Status, str]  # with the reason, in a sentence

_MORE = "More samples would settle it."


@dataclass(frozen=True, slots=True)
class Check:
    curve: str
    rule: Literal["min_length", "min_score", "baseline"]
    status: Status
    reason: str


def worst(statuses: Iterable[Status]) -> Status:
    order: tuple[Status, ...] = ("passed", "inconclusive", "failed")
    return max(statuses, key=order.index)


def check_curve(
    found: Findings,
    name: str = "",
    *,
    min_length: int | None = None,
    min_score: float | None = None,
) -> list[Check]:
    """What `unrot check` rules on one curve. It passes if `worst` of the statuses is "passed"."""
    checks = [Check(name, "min_length", *reaches(found, min_length))] if min_length else []
    if min_score:
        checks.append(Check(name, "min_score", *scores_at_least(found, min_score, min_length)))
    return checks


def scores_at_least(found: Findings, bar: float, length: int | None = None) -> Ruling:
    """Every tested length must reach the bar, or with `length`, every one up to there."""
    at = grouped(found.series.trials.values(), lambda point: point.length)
    lengths = sorted(at)

    def judge(chosen: Sequence[int], comparisons: int = 1) -> Ruling:
        trials = [point for each in chosen for point in at[each]]
        answers = [Answer(p.outcome, p.score, p.unsure, p.cluster) for p in trials]
        tested = against_bar(answers, bar, comparisons=comparisons)
        return tested.status, _describe_score(tested, trials, chosen, bar)

    within = [each for each in lengths if each <= (length or each)]
    looks = [[each] for each in reversed(within)] + [within] * (len(within) > 1)
    for chosen in looks:
        if (ruling := judge(chosen, len(looks)))[0] == "failed":
            return ruling
    reach = next((each for each in lengths if each >= (length or lengths[-1])), None)
    if reach is None:
        return "inconclusive", _not_scored(found, length or 0)
    # Scores fall with length, so a length with few trials passes if longer ones do too.
    rulings = []
    for each in (each for each in reversed(lengths) if each <= reach):
        own = judge([each])
        pooled = judge([other for other in lengths if other >= each])
        rulings.append(pooled if own[0] == "inconclusive" and pooled[0] == "passed" else own)
    doubt = next((reason for status, reason in rulings if status != "passed"), None)
    return ("inconclusive", doubt) if doubt else rulings[0]


def _describe_score(
    tested: BarTest, trials: Sequence[Point], lengths: Sequence[int], bar: float
) -> str:
    mean, low, high = tested.interval
    missing = Counter(point.outcome for point in trials if point.score is None)
    unsure = sum(point.unsure for point in trials)
    told = (
        f"At {span(lengths)}, the score is {percent(mean)} over {count(len(trials), 'trial')} "
        f"(95% interval {low:.1%} to {high:.1%}), against a bar of {exact_percent(bar)}."
    )
    if missing:
        is_lenient = tested.status == "failed" and missing.keys() & MAY_BE_RIGHT
        counted = "as right where they may be" if is_lenient else "as wrong"
        told += f" Trials with no score ({failures(missing, UNSCORED)}) count {counted}."
    if tested.status != "inconclusive":
        return told
    if unsure and not low < bar <= high:
        return (
            f"{told} It turns on {count(unsure, 'unsure score')}, which `unrot rescore` can settle."
        )
    return told if missing and high < bar else f"{told} {_MORE}"


def reaches(found: Findings, length: int) -> Ruling:
    """Passes if the whole interval is at or past `length`, and fails if it is all before it."""
    if cut := _cut_off(found, length):
        return "failed", cut
    if _ends_by(found.fit, length) and (_ends_by(found.best, length) or not found.best.low):
        return "failed", f"The effective length is {_limit(found.fit)}."
    counting = f"With {doubtful_trials(found)} as failures: " if found.strict else ""
    # An empty reply is the model's own failure. The other doubtful trials may have been right.
    if _ends_by(found.worst, length) and set(found.doubts) == {"empty"}:
        return "failed", f"With empty replies as failures, the limit is {_limit(found.worst)}."
    if found.fit.status in WEAK_BASELINE:
        first = found.kept[0]
        clear = (first.high or 0) < _weakest(found) and first.length <= length
        told = f"The score is only {percent(first.score)} at {first.length:,} tokens."
        return "failed" if clear else "inconclusive", told
    if missing := _not_scored(found, length):
        return "inconclusive", missing
    if len(found.kept) < 2:
        return "inconclusive", "An effective length needs scores at two lengths or more."
    least = min(found.worst, found.fit, key=lambda fit: fit.low or 0)
    low, first = least.low or 0, found.kept[0]
    if low < length or (low == first.length and (first.low or 0) < _weakest(found)):
        shown = (
            f"Only {rounded_down(found, low)} tokens are" if low > first.length else "No length is"
        )
        limit = f"; the effective length is {_limit(least)}" if least.tokens else ""
        if counting and least is found.worst:
            return "inconclusive", f"{counting}{shown.lower()} shown to be reliable{limit}."
        untested = least.tokens and all(row.length != length for row in found.kept)
        more = f"More samples, at {length:,} tokens too, would settle it." if untested else _MORE
        return "inconclusive", f"{shown} shown to be reliable{limit}. {more}"
    if least.tokens:
        return "passed", f"The effective length is {_limit(least)}."
    return "passed", f"Reliable to at least {rounded_down(found, low)} tokens."


def holds_up(new: Findings, old: Findings, *, margin: float, curves: int = 1) -> Ruling:
    """Fails on a clear loss, and passes where a mean loss of `margin` is ruled out.

    `curves` is how many are checked together, so that they share one risk of a false alarm.
    """
    reach = regression.length_to_cover(new, old)
    if cut := _cut_off(new, reach):
        return "failed", f"{cut} The earlier run was scored up to {reach:,} tokens."
    if all(regression.is_clearly_shorter(fit, old.fit, curves) for fit in (new.fit, new.best)):
        return "failed", f"The effective length fell from {_was(old.fit)} to {_limit(new.fit)}."
    # Doubtful trials get the benefit of the doubt before a fail, and none before a pass.
    pairs = regression.scored_pairs(new, old, doubtful=1.0)
    if lengths := regression.lengths_with_clear_loss(pairs, curves):
        return "failed", _describe(pairs, lengths)
    pairs = regression.scored_pairs(new, old, doubtful=0.0)
    if missing := _not_scored(new, reach):
        return "inconclusive", missing
    if not pairs:
        return "inconclusive", "The runs have no scored trial in common. Use the same settings."
    # Most of a search's trials are at its shortest length, which says nothing of the rest.
    longer = list(pairs)[1:] or list(pairs)
    told = _describe(pairs, longer)
    if new.doubts:
        told += f" That counts {doubtful_trials(new)} as failures."
    if change_in(pairs, longer).low <= -margin:
        return "inconclusive", f"{told} A loss of {margin * 100:g} points is not ruled out. {_MORE}"
    # A mean over all lengths would hide a collapse at one of them.
    for length in pairs:
        alone = change_in(pairs, [length])
        if alone.high < 0 and alone.mean <= -margin:
            return "inconclusive", f"{_describe(pairs, [length])} It may be noise. {_MORE}"
    return "passed", f"No clear loss. {told}"


def _ends_by(fit: Estimate, length: int) -> bool:
    return bool(fit.high and fit.high <= length)


def _weakest(found: Findings) -> float:
    return weakest_baseline(found.retain, found.series.setup.chance)


def _cut_off(found: Findings, length: int) -> str:
    """Why the server cannot take prompts of that length, if it cannot."""
    for row in found.gaps:
        if row.length <= length and _cut_trials(row) > row.attempted / 5:
            return _lost(row)
    points = found.series.trials.values()
    limits = [point.limit for point in points if point.outcome in DID_NOT_FIT and point.limit]
    if limits and found.unbroken_to < length and max(limits) < length:
        return f"The server takes only about {max(limits):,} tokens."
    # A search stops short of the window, so no trial shows it. A strategy may get round it.
    window = None if found.series.setup.strategy else found.series.window
    if window and found.unbroken_to <= window < length:
        return f"The window is only {window:,} tokens."
    return ""


def _not_scored(found: Findings, length: int) -> str:
    """Why the scores do not cover every length up to that one, if they do not."""
    for row in found.rows:
        if not row.in_fit or _cut_trials(row):
            return _lost(row)
        if row.length >= length:
            return ""
    last = found.rows[-1]
    # Where the server counted fewer tokens than were requested, more must be requested.
    ask = ceil(length * max(last.requested_length / last.length, 1))
    return f"Nothing past {last.length:,} tokens was tested. Add {ask} to --lengths."


def _cut_trials(row: LengthScore) -> int:
    return sum(row.outcomes.get(outcome, 0) for outcome in DID_NOT_FIT)


def _lost(row: LengthScore) -> str:
    lost = failures(row.outcomes, UNSCORED)
    return f"At {row.length:,} tokens, of {count(row.attempted, 'trial')}: {lost}."


def _describe(pairs: Pairs, lengths: Sequence[int]) -> str:
    change = change_in(pairs, lengths)
    trials = count(sum(len(pairs[length]) for length in lengths), "paired trial")
    return (
        f"At {span(lengths)}, the score changed by {points(change.mean)} points over {trials} "
        f"({interval(change.low, change.high, points)})."
    )


def _was(fit: Estimate) -> str:
    if fit.tokens:
        return f"about {about(fit.tokens)}"
    return f"at least {at_least(fit.low or 0, dict(fit.curve))}"


def _limit(fit: Estimate) -> str:
    if not fit.tokens:
        return f"under {fit.high:,} tokens"
    return f"about {about(fit.tokens)} tokens ({limit_interval(fit)})"
