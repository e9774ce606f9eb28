"""Whether the place of the evidence matters, and whether the middle is worst."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from unrot.analysis.collect import Point
from unrot.analysis.display import Band, HeatCell
from unrot.analysis.scores import DepthScore, Position
from unrot.analysis.tallies import grouped, tally_fields

# Strict, since every curve is tested and few trials make the tests rough.
_DIFFER_RISK = 0.01
_U_RISK = 0.025
_LEAST_SPREAD = 0.1
_LEAST_ITEMS = 3
_MOST_MISS = 20

Rows = Mapping[float, tuple[float, str]]  # each depth's row: its middle and its label


def placed(points: Sequence[Point]) -> list[Point]:
    """The trials whose depth means something: none, if the task puts evidence where it likes."""
    answerable = [point for point in points if not point.unanswerable]
    longest = max((point.length for point in answerable), default=0)
    # A short prompt has too few places to land on the depth that was asked for.
    misses = [point.depth_missed_by for point in answerable if point.length >= longest / 4]
    return answerable if misses and fmean(misses) <= _MOST_MISS else []


def depth_rows(points: Sequence[Point]) -> Rows:
    """Depths stay as they are where each has enough items, and are pooled into ranges otherwise."""
    depths = {point.depth for point in points}
    placed = len({(point.cluster, point.depth) for point in points})
    if len(depths) <= 5 or (len(depths) <= 40 and placed >= 8 * len(depths)):
        return {depth: (depth, f"{depth:.3g}%") for depth in depths}
    width = 10 if placed >= 300 else 20
    starts = {depth: min(depth // width * width, 100 - width) for depth in depths}
    return {d: (at + width / 2, f"{at:.0f}–{at + width:.0f}%") for d, at in starts.items()}


def heat_cells(points: Sequence[Point], bands: Sequence[Band], rows: Rows) -> tuple[HeatCell, ...]:
    cells = []
    at = grouped(points, lambda point: point.length)
    for band in bands:
        inside = [p for n in at if band.shortest <= n <= band.longest for p in at[n]]
        for depth, group in grouped(inside, lambda point: rows[point.depth][0]).items():
            scores = [point.score for point in group if point.score is not None]
            score = fmean(scores) if scores and band.tally.in_fit else None
            cells.append(HeatCell(band.tally.length, depth, len(group), len(scores), score))
    return tuple(cells)


def position(points: Sequence[Point], rows: Rows) -> Position:
    """`points` are those of the lengths in the fit."""
    groups = grouped(points, lambda point: rows[point.depth])
    by_depth = tuple(
        DepthScore(depth=depth, label=label, **tally_fields(groups.get((depth, label), [])))
        for depth, label in sorted(set(rows.values()))
    )
    residuals = _residuals(points)
    by_row = _item_means(residuals, lambda depth: rows[depth][0])
    u_shape_p = _u_shape_p(_item_means(residuals, _zone))
    return Position(
        by_depth=by_depth,
        worst_depth=_worst({depth: list(items.values()) for depth, items in by_row.items()}),
        u_shaped=None if u_shape_p is None else u_shape_p < _U_RISK,
        u_shape_p=u_shape_p,
    )


def _residuals(points: Sequence[Point]) -> list[tuple[Point, float]]:
    """Each score minus the mean at its length, so that length is not mistaken for depth."""
    scored = [(point, point.score) for point in points if point.score is not None]
    lengths = grouped(scored, lambda pair: pair[0].length)
    means = {length: fmean(score for _, score in pairs) for length, pairs in lengths.items()}
    return [(point, score - means[point.length]) for point, score in scored]


def _item_means(
    residuals: Sequence[tuple[Point, float]], place: Callable[[float], float]
) -> dict[float, dict[int, float]]:
    """One number per item and place: a hard item that fails at every length counts once."""
    places: dict[float, dict[int, float]] = {}
    units = grouped(residuals, lambda pair: (place(pair[0].depth), pair[0].cluster))
    for (where, cluster), pairs in units.items():
        places.setdefault(where, {})[cluster] = fmean(residual for _, residual in pairs)
    return places


def _zone(depth: float) -> float:
    return 0 if depth <= 20 else 100 if depth >= 80 else 50 if 30 <= depth <= 70 else -1


def _worst(groups: Mapping[float, Sequence[float]]) -> float | None:
    """The lowest depth, if an analysis of variance says that the depths differ."""
    groups = {depth: values for depth, values in groups.items() if len(values) >= _LEAST_ITEMS}
    means = {depth: fmean(values) for depth, values in groups.items()}
    if len(means) < 2 or max(means.values()) - min(means.values()) < _LEAST_SPREAD:
        return None
    everything = [value for values in groups.values() for value in values]
    overall, spare = fmean(everything), len(everything) - len(groups)
    between = sum(len(groups[depth]) * (mean - overall) ** 2 for depth, mean in means.items())
    within = _squares(everything) - between + _extra_variance(everything)
    ratio = between / (len(groups) - 1) / (within / spare)
    differ = _f_tail(len(groups) - 1, spare, ratio) < _DIFFER_RISK
    return min(means, key=means.__getitem__) if differ else None


def _u_shape_p(zones: Mapping[float, Mapping[int, float]]) -> float | None:
    """Each end must beat the middle on its own, so that a mere slope is not called a U."""
    if any(len(zones.get(zone, ())) < _LEAST_ITEMS for zone in (0, 50, 100)):
        return None
    return max(_p_higher(zones[end], zones[50]) for end in (0, 100))


def _p_higher(end: Mapping[int, float], middle: Mapping[int, float]) -> float:
    """A one-sided t-test, paired where the same items were asked at both places."""
    both = end.keys() & middle.keys()
    if len(both) >= 0.8 * max(len(end), len(middle)):
        samples = [[end[item] - middle[item] for item in both]]
    else:
        samples = [list(end.values()), [-value for value in middle.values()]]
    gap = sum(fmean(sample) for sample in samples)
    if gap < 1e-9:
        return 1.0
    extra = _extra_variance([*end.values(), *middle.values()])
    variance = sum((_squares(s) + extra) / (len(s) - 1) / len(s) for s in samples)
    return _f_tail(1, min(map(len, samples)) - 1, gap**2 / variance) / 2


def _squares(values: Sequence[float]) -> float:
    mean = fmean(values)
    return math.fsum((value - mean) ** 2 for value in values)


def _extra_variance(values: Sequence[float]) -> float:
    """As if one more item had disagreed, so that a few that happen to agree prove nothing."""
    return (max(values) - min(values)) ** 2 / 4


def _f_tail(numerator: int, denominator: int, ratio: float) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(numerator, denominator, ratio))
