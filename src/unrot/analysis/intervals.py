"""95% intervals for a mean score and for a paired gain, where trials of one cluster are related."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from math import fsum, sqrt
from statistics import NormalDist
from typing import NamedTuple

# A few clusters cannot show how much scores vary, so this many of the worst kind are assumed.
_ASSUMED_CLUSTERS = 3


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def mean_interval(
    scores: Sequence[float], clusters: Sequence[Hashable], *, comparisons: int = 1
) -> Interval:
    """Wilson's interval at the number of independent trials that the scores are worth."""
    count = len(scores)
    mean = _mean(scores)
    size = _cluster_size(clusters)
    worth = count / size
    if variance := mean * (1 - mean):
        spread = _spread(scores, clusters, mean) / variance
        worth = count * (count + _ASSUMED_CLUSTERS * size) / (spread + _ASSUMED_CLUSTERS * size**2)
    return wilson(mean, worth, _z(comparisons))


def wilson(mean: float, trials: float, z: float) -> Interval:
    """Wilson's interval, `z` standard errors wide on each side."""
    centre = (mean * trials + z**2 / 2) / (trials + z**2)
    half = z * sqrt(mean * (1 - mean) * trials + z**2 / 4) / (trials + z**2)
    return _around(mean, centre, half, 0.0)


def paired_interval(
    differences: Sequence[float], clusters: Sequence[Hashable], *, comparisons: int = 1
) -> Interval:
    """The mean of differences in [-1, 1]. All `comparisons` intervals hold together at 95%.

    As in Bonett and Price's interval, about one win and one loss are added to the data, so that a
    few items that agree do not give an interval of no width.
    """
    mean = _mean(differences)
    size = _cluster_size(clusters)
    z = _z(comparisons)
    added = z**2 / 2
    count = len(differences) + added * size
    centre = fsum(differences) / count
    half = z * sqrt(_spread(differences, clusters, centre) + added * size**2) / count
    return _around(mean, centre, half, -1.0)


def _mean(values: Sequence[float]) -> float:
    if not len(values):
        raise ValueError("An interval needs at least one score.")
    return fsum(values) / len(values)


def _z(comparisons: int) -> float:
    return NormalDist().inv_cdf(1 - 0.025 / max(comparisons, 1))


def _cluster_size(clusters: Sequence[Hashable]) -> float:
    """The size of the average trial's cluster."""
    return sum(size**2 for size in Counter(clusters).values()) / len(clusters)


def _spread(values: Sequence[float], clusters: Sequence[Hashable], centre: float) -> float:
    """The variance of the values' sum, never less than if they were independent."""
    errors = [value - centre for value in values]
    totals: dict[Hashable, float] = defaultdict(float)
    for error, cluster in zip(errors, clusters, strict=True):
        totals[cluster] += error
    return max(fsum([each**2 for each in parts]) for parts in (totals.values(), errors))


def _around(mean: float, centre: float, half: float, least: float) -> Interval:
    low, high = max(centre - half, least), min(centre + half, 1.0)
    return Interval(mean, min(low, mean), max(high, mean))
