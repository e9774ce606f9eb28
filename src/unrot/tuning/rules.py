"""The rules of tuning: which candidates go on, and whether the winner's gain is real."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, fsum, log2, sqrt
from statistics import fmean
from typing import Literal

from unrot.analysis.intervals import Interval, mean_interval, paired_interval
from unrot.analysis.score_bar import MAY_BE_RIGHT, Answer
from unrot.analysis.tallies import mean_if_well_scored, well_scored
from unrot.core.task import FAILED_CALLS

Fate = Literal["chosen", "finalist", "dropped", "failed", "unavailable", "not_tried"]

# Between close scores the cheaper prompt wins: each doubling of tokens must earn this much.
_PRICE_OF_DOUBLING = 0.01
_CLEAR_LEAD = 1.5  # standard errors; winning three items and losing none is enough
CHEAPER = 0.8  # a strategy is cheaper if it costs at most this share of the bare prompt
_WORTH_KEEPING = 0.5  # matching a bare model that scores less is no reason to adopt anything
_NOTABLY_MORE = 0.095  # the rise from short to long prompts in the share of missing scores


@dataclass(frozen=True)
class ArmScores:
    """One arm's answers to the same items as the others', in the same order."""

    strategy: str | None
    tokens: float  # expected for one item
    answers: Sequence[Answer]

    @property
    def strict_score(self) -> float | None:
        """With unanswered prompts as wrong. None where too many calls failed."""
        return mean_if_well_scored([answer.strict_score for answer in self.answers])

    @property
    def strict_interval(self) -> Interval:
        known = [a for a in self.answers if a.strict_score is not None]
        return mean_interval([a.score or 0.0 for a in known], [a.cluster for a in known])

    @property
    def score(self) -> float | None:
        """As on a curve: over the scored answers, and None where too few are."""
        return mean_if_well_scored([answer.score for answer in self.answers])

    @property
    def unanswered(self) -> Counter[str]:
        return Counter(a.outcome for a in self.answers if a.score is None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Tryout:
    """How a candidate did on the items that the choice was made on. The winner's is biased up."""

    strategy: str
    label: str  # the spec without its default options
    fate: Fate
    items: int
    score: float | None  # a prompt that got no answer counts as wrong
    input_tokens: float | None  # the mean for one item, inner calls included


@dataclass(frozen=True, slots=True, kw_only=True)
class ShortPrompts:
    """The chosen strategy against the bare model at the shortest length, on the fresh items."""

    length: int
    gain: float
    low: float
    high: float
    tokens_before: float | None = None
    tokens_after: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Confirmation:
    """The chosen strategy against the bare model at the working length, on fresh items."""

    strategy: str
    items: int
    baseline: float | None  # the bare model's score on the same items at the shortest length
    score_before: float | None  # None where the bare model's prompts were mostly not scored
    score_after: float | None
    # Paired, with its 95% interval. A prompt that got no answer counts as wrong.
    gain: float
    low: float
    high: float
    score_low: float  # the 95% interval of the strategy's own score
    score_high: float
    margin: float = 0.0  # a cheaper strategy is adopted if a loss of this much is ruled out
    on_short_prompts: ShortPrompts | None = None
    unanswered_before: dict[str, int]
    unanswered_after: dict[str, int]
    tokens_before: float | None = None  # means for one item, inner calls included
    tokens_after: float | None = None
    cost_usd_before: float | None = None
    cost_usd_after: float | None = None

    @property
    def is_cheaper(self) -> bool:
        """In money where prices are known, since a cached prompt can be long and still cheap."""
        before, after = self.tokens_before, self.tokens_after
        if self.cost_usd_before and self.cost_usd_after is not None:
            before, after = self.cost_usd_before, self.cost_usd_after
        return bool(before) and after is not None and after <= CHEAPER * (before or 0)

    @property
    def is_no_worse(self) -> bool:
        return self.low > -self.margin

    @property
    def reason(self) -> Literal["better", "cheaper"] | None:
        """Why the strategy is adopted, if it is."""
        if self.low > 0:
            return "better"
        return "cheaper" if self.is_no_worse and self.is_cheaper else None

    @property
    def holds(self) -> bool:
        return self.reason is not None


def ranked(scores: Sequence[ArmScores]) -> list[ArmScores]:
    """Best first, without those whose calls failed."""

    def adjusted_score(each: ArmScores) -> float:
        return (each.strict_score or 0.0) - _PRICE_OF_DOUBLING * log2(max(each.tokens, 1))

    return sorted(
        (each for each in scores if each.strict_score is not None),
        key=adjusted_score,
        reverse=True,
    )


def kept_after_round(candidates: int) -> int:
    """How many may go on to the next round."""
    return min(candidates, max(2, ceil(candidates / 2)))


def survivors(scores: Sequence[ArmScores], rivals: Sequence[ArmScores]) -> list[ArmScores]:
    """The better half, less any that is clearly behind the leader or one of the `rivals`."""
    best = ranked(scores)[: kept_after_round(len(scores))]
    return [
        each
        for each in best
        if not any(_clearly_ahead(other, each) for other in [best[0], *rivals])
    ]


def lead(one: ArmScores, other: ArmScores) -> float:
    """In items, over those that both were asked."""
    return fsum(_differences(one, other)[0])


def margin_for(bare: ArmScores, margin: float) -> float:
    """The margin, or 0 where the bare model is too weak for a tie to mean anything."""
    return margin if (bare.strict_score or 0) >= _WORTH_KEEPING else 0.0


def fewest_items(margin: float) -> int:
    """With fewer, a loss of `margin` is not ruled out even if the two arms always agree."""
    return (
        bisect_left(
            range(1, 10_000), True, key=lambda n: paired_interval([0.0] * n, range(n)).low > -margin
        )
        + 1
    )


def on_short_prompts(bare: ArmScores, chosen: ArmScores, length: int) -> ShortPrompts | None:
    if (found := confirm(None, bare, chosen)) is None:
        return None
    return ShortPrompts(length=length, gain=found.gain, low=found.low, high=found.high)


def confirm(
    short: ArmScores | None, bare: ArmScores, chosen: ArmScores, margin: float = 0.0
) -> Confirmation | None:
    """None where too many calls failed to tell. `short` is None where nothing was padded."""
    differences, clusters = _differences(chosen, bare)
    if not well_scored(len(differences), len(chosen.answers)):
        return None
    gain, low, high = paired_interval(differences, clusters)
    own = chosen.strict_interval
    return Confirmation(
        strategy=chosen.strategy or "",
        items=len(differences),
        baseline=short.score if short else None,
        score_before=bare.score,
        score_after=chosen.score,
        gain=gain,
        low=low,
        high=high,
        score_low=own.low,
        score_high=own.high,
        margin=margin_for(bare, margin),
        unanswered_before=dict(bare.unanswered),
        unanswered_after=dict(chosen.unanswered),
    )


def loses_long_calls(
    short: ArmScores | None, long: ArmScores, outcomes: Sequence[str] = FAILED_CALLS
) -> bool:
    """Whether more calls fail on long prompts than on short. They may be the wrong answers."""
    before, after = (
        fmean(a.outcome in outcomes for a in each.answers) if each else 0 for each in (short, long)
    )
    return after - before > _NOTABLY_MORE


def turns_on_missing_scores(
    short: ArmScores | None, bare: ArmScores, chosen: ArmScores, margin: float = 0.0
) -> bool:
    """Whether failed or capped long calls decide if the gain is real."""
    if not any(loses_long_calls(short, each, MAY_BE_RIGHT) for each in (bare, chosen)):
        return False

    def assuming(score: float, arm: ArmScores) -> ArmScores:
        answers = [
            a._replace(outcome="assumed", score=score) if a.outcome in MAY_BE_RIGHT else a
            for a in arm.answers
        ]
        return replace(arm, answers=answers)

    least, most = (
        paired_interval(*_differences(assuming(score, chosen), assuming(1 - score, bare))).low
        for score in (0.0, 1.0)
    )
    return least <= -margin < most


def _clearly_ahead(one: ArmScores, other: ArmScores) -> bool:
    differences = _differences(one, other)[0]
    return fsum(differences) > _CLEAR_LEAD * sqrt(fsum(d * d for d in differences))


def _differences(one: ArmScores, other: ArmScores) -> tuple[list[float], list[int]]:
    pairs = [
        (a.strict_score - b.strict_score, a.cluster)
        for a, b in zip(one.answers, other.answers, strict=False)
        if a.strict_score is not None and b.strict_score is not None
    ]
    return [difference for difference, _ in pairs], [cluster for _, cluster in pairs]
