"""The fits of one curve, and how far they let it be called reliable."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from unrot.analysis.collect import Point, Series
from unrot.analysis.doubts import doubts_in, scored_as, with_restyled_as_unsure
from unrot.analysis.drift import Drift, find_drift
from unrot.analysis.effective_length import Estimate, Observation, estimate
from unrot.analysis.result import EffectiveLength
from unrot.analysis.scores import LengthScore, Tally
from unrot.analysis.tallies import by_control, by_length, grouped, well_scored

_NEARLY_EQUAL = 1.15  # two lengths count as the same up to this ratio


@dataclass(frozen=True)
class Findings:
    series: Series
    retain: float
    rows: tuple[LengthScore, ...]
    controls: Mapping[str, Tally]
    drift: Drift | None
    doubts: Counter[str]  # by cause, the trials that could fake a fall or hide one
    fit: Estimate
    worst: Estimate  # with those trials as failures
    best: Estimate  # and as right answers
    fall_is_doubtful: bool = False  # the scores fall, but not if those trials were right
    unsure_could_change: bool = False

    @property
    def kept(self) -> list[LengthScore]:
        return [row for row in self.rows if row.in_fit]

    @property
    def gaps(self) -> list[LengthScore]:
        return [row for row in self.rows if not row.in_fit]

    @property
    def strict(self) -> Estimate | None:
        """The second fit, with doubtful trials as failures, where that changes the answer."""
        return self.worst if _differ(self.fit, self.worst) else None

    @property
    def unbroken_to(self) -> int:
        """The longest length with no unscored one below it; 0 if the shortest is unscored."""
        first_gap = self.gaps[0].length if self.gaps else float("inf")
        return max((row.length for row in self.rows if row.length < first_gap), default=0)

    @property
    def reliable_to(self) -> int | None:
        return min(self.unbroken_to, holds_to(self.fit), holds_to(self.worst)) or None

    @property
    def limit_is_found(self) -> bool:
        """Whether scores were seen to fall, before missing scores could end the verdict."""
        is_clear = not self.strict or holds_to(self.strict) >= holds_to(self.fit)
        return bool(self.fit.tokens and self.fit.tokens <= self.unbroken_to and is_clear)

    @property
    def fell_before_baseline(self) -> bool:
        """Whether the shortest length already scores clearly under the evidence alone."""
        if self.drift:  # the controls were asked first, of a model that has changed since
            return False
        alone = self.controls.get("evidence_only")
        if not (self.kept and alone and alone.score and (alone.low or 0) >= 0.5):
            return False
        return (self.kept[0].high or 0) < self.retain * alone.score


def find(series: Series, retain: float) -> Findings:
    series = replace(series, trials=with_restyled_as_unsure(series.trials))
    everything = list(series.trials.values())
    rows, drift = by_length(everything), find_drift(everything)
    points = drift.comparable if drift else everything
    fit_to = partial(_fit, retain=retain, chance=series.setup.chance)
    doubts = doubts_in(points)
    fit = worst = best = fit_to(points)
    if doubts:
        kept = {row.length for row in rows if row.in_fit}
        worst = fit_to(scored_as(0.0, points, doubts))
        best = fit_to(scored_as(1.0, (point for point in points if point.length in kept), doubts))
    controls = by_control(series.controls.values())
    found = Findings(series, retain, rows, controls, drift, doubts, fit, worst, best)
    if any(point.unsure for point in points):
        extremes = (fit_to(_unsure_at_extremes(points, later)) for later in (0.0, 1.0))
        found = replace(found, unsure_could_change=any(_differ(fit, each) for each in extremes))
    if fit.tokens and not best.tokens:
        unproven = replace(fit, status="insufficient_data", tokens=None, high=None)
        return replace(found, fit=unproven, fall_is_doubtful=True)
    if fit.status == "baseline_too_weak" and found.fell_before_baseline:
        below = replace(fit, status="below_tested", high=fit.baseline_length)
        return replace(found, fit=below, worst=below if worst.status == fit.status else worst)
    return found


def holds_to(fit: Estimate) -> int:
    """The cautious end of one fit's interval; 0 if it says nothing past the baseline."""
    return fit.low if fit.low and (fit.tokens or fit.low > (fit.baseline_length or 0)) else 0


def effective_length(fit: Estimate) -> EffectiveLength:
    return EffectiveLength(fit.status, fit.tokens, fit.low, fit.high)


def _differ(one: Estimate, other: Estimate) -> bool:
    shorter, longer = sorted((holds_to(one), holds_to(other)))
    return one.status != other.status or longer > shorter * _NEARLY_EQUAL


def _unsure_at_extremes(points: Sequence[Point], later: float) -> list[Point]:
    """Unsure scores become `later` past the shortest length, and the opposite at it."""
    shortest = min(point.length for point in points)
    return [
        p._replace(score=later if p.length > shortest else 1 - later) if p.unsure else p
        for p in points
    ]


def _fit(points: Sequence[Point], retain: float, chance: float) -> Estimate:
    observations = []
    for length, group in sorted(grouped(points, lambda point: point.length).items()):
        by_item = grouped((p for p in group if p.score is not None), lambda point: point.item)
        scored = [
            Observation(length, point.score or 0.0, point.cluster, repeat)
            for same in by_item.values()
            for repeat, point in enumerate(same)
        ]
        if well_scored(len(scored), len(group)):
            observations += scored
    # Sorted, so that the order in which replies arrived cannot change the answer.
    return estimate(sorted(observations), retain=retain, chance=chance)
