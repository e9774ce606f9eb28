"""Counts and mean scores of groups of trials."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from unrot.analysis.collect import Point
from unrot.analysis.display import Band
from unrot.analysis.intervals import mean_interval
from unrot.analysis.scores import FactorScore, LengthScore, Tally, Unanswerable
from unrot.core.wording import OUTCOMES

K = TypeVar("K")
T = TypeVar("T")

_LEAST_SCORED = 0.8
_MOST_BANDS = 12
_MOST_LEVELS = 12


def grouped(rows: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def well_scored(scored: int, attempted: int) -> bool:
    return scored > 0 and scored / attempted >= _LEAST_SCORED


def mean_if_well_scored(scores: Sequence[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return statistics.fmean(known) if well_scored(len(known), len(scores)) else None


def tally_fields(points: Sequence[Point]) -> dict[str, Any]:
    """The fields of a `Tally`, for it and its subclasses."""
    scored = [point for point in points if point.score is not None]
    scores, clusters = [point.score or 0.0 for point in scored], [p.cluster for p in scored]
    score, low, high = mean_interval(scores, clusters) if scored else (None, None, None)
    outcomes = Counter(point.outcome for point in points)
    metrics: dict[str, list[float]] = defaultdict(list)
    for point in scored:
        for name, value in point.metrics.items():
            metrics[name].append(value)
    return {
        "attempted": len(points),
        "scored": len(scored),
        "score": score,
        "low": low,
        "high": high,
        "outcomes": {name: outcomes[name] for name in OUTCOMES if outcomes[name]},
        "metrics": {name: statistics.fmean(values) for name, values in metrics.items()},
    }


def by_length(points: Iterable[Point]) -> tuple[LengthScore, ...]:
    groups = grouped(points, lambda point: point.length)
    return tuple(_length_score(length, groups[length]) for length in sorted(groups))


def total_outcomes(rows: Iterable[Tally]) -> Counter[str]:
    return sum((Counter(row.outcomes) for row in rows), Counter[str]())


def pool_lengths(points: Sequence[Point], rows: Sequence[LengthScore]) -> tuple[Band, ...]:
    """A search leaves many lengths with few trials each, which read as noise one by one."""
    is_grid = min(row.attempted for row in rows) >= 10
    if len(rows) <= (40 if is_grid else _MOST_BANDS - 2):
        return tuple(Band(row.length, row.length, row) for row in rows)
    doublings = math.log2(rows[-1].length / rows[0].length)
    width = 1 if doublings > 4 else doublings / 8
    width = max(width, doublings / _MOST_BANDS)

    def place(row: LengthScore) -> tuple[int, bool]:
        return round(math.log2(row.length / rows[0].length) / width), row.in_fit

    at = grouped(points, lambda point: point.length)
    bands = []
    for group in grouped(rows, place).values():
        pooled = [point for row in group for point in at[row.length]]
        middle = round(statistics.geometric_mean(point.length for point in pooled))
        bands.append(Band(group[0].length, group[-1].length, _length_score(middle, pooled)))
    return tuple(sorted(bands, key=lambda band: band.tally.length))


def by_control(points: Iterable[Point]) -> dict[str, Tally]:
    # An item with no answer is meant to be missing its evidence, so it tests neither control.
    groups = grouped((p for p in points if not p.unanswerable), lambda point: point.control)
    return {
        name: Tally(**tally_fields(groups[name]))
        for name in ("evidence_only", "evidence_absent")
        if name in groups
    }


def by_factor(points: Sequence[Point]) -> tuple[FactorScore, ...]:
    rows = []
    for factor in dict.fromkeys(name for point in points for name in point.factors):
        levels = _levels(factor, [point for point in points if factor in point.factors])
        if len(levels) > 1:
            rows += [
                FactorScore(factor=factor, level=level, **tally_fields(group))
                for level, group in levels.items()
            ]
    return tuple(rows)


def distractors_chosen(points: Iterable[Point]) -> dict[str, int]:
    chosen = Counter(p.detail for p in points if p.outcome == "distractor" and p.detail)
    return dict(chosen.most_common(_MOST_LEVELS))


def unanswerable(points: Iterable[Point]) -> Unanswerable | None:
    outcomes = Counter(p.outcome for p in points if p.unanswerable and p.score is not None)
    abstained, refused = outcomes["correct"] + outcomes["abstained"], outcomes["refused"]
    invented = outcomes.total() - abstained - refused
    counts = Unanswerable(abstained=abstained, invented=invented, refused=refused)
    return counts if outcomes else None


def _length_score(length: int, points: Sequence[Point]) -> LengthScore:
    fields = tally_fields(points)
    endings = Counter(point.ending for point in points if point.ending)
    in_fit = well_scored(fields["scored"], len(points))
    requested = max(point.requested for point in points)
    return LengthScore(
        length=length, requested_length=requested, in_fit=in_fit, endings=dict(endings), **fields
    )


def _levels(factor: str, points: Sequence[Point]) -> dict[str, list[Point]]:
    """Numbers are split at their median, unless they take only a few values."""
    values = [point.factors[factor] for point in points]
    numbers = [value for value in values if not isinstance(value, str)]
    if len(numbers) < len(values):
        groups = grouped(points, lambda point: str(point.factors[factor]))
        largest = sorted(groups, key=lambda level: -len(groups[level]))[:_MOST_LEVELS]
        rest = [point for level in groups.keys() - largest for point in groups[level]]
        return {level: groups[level] for level in sorted(largest)} | (
            {"others": rest} if rest else {}
        )
    distinct = sorted(set(numbers))
    if len(distinct) <= 3:
        return {f"{n:g}": [p for p in points if p.factors[factor] == n] for n in distinct}
    cut = min(statistics.median_low(numbers), distinct[-2])
    halves = grouped(zip(numbers, points, strict=True), lambda pair: pair[0] > cut)
    return {
        f"{cut:.3g} or less": [point for _, point in halves.get(False, [])],
        f"over {cut:.3g}": [point for _, point in halves.get(True, [])],
    }
