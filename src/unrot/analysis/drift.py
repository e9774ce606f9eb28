"""Whether the model's scores changed during the run, at equal lengths."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from unrot.analysis.collect import Point
from unrot.analysis.weights import Floats

_SPLITS = 40
_CLEAR = 3.4  # standard errors, which allows for trying every split
_LEAST_CHANGE = 0.05
_LEAST_INFORMATION = 4.0  # as from 8 trials on each side at one length
_FEWEST_CLUSTERS = 5  # on each side
_EVEN = 0.15  # how far the lengths' shares of later trials may differ
_FEWEST_FOR_BASELINE = 5
# Until the data say otherwise, the scores of one cluster are taken to be this correlated.
_ASSUMED_CORRELATION, _ASSUMED_PAIRS = 0.3, 100


@dataclass(frozen=True, slots=True)
class Drift:
    after: int  # this many trials
    change: float  # in mean score, at equal lengths
    fitted: Literal["all", "earlier", "later"]
    comparable: Sequence[Point]  # the trials among which drift cannot be mistaken for rot


def find_drift(points: Sequence[Point]) -> Drift | None:
    """Looks for one step in time. `points` are in the order in which they were stored."""
    if not all(point.time for point in points):
        return None
    ordered = sorted(points, key=lambda point: point.time)
    places = [place for place, point in enumerate(ordered) if point.score is not None]
    scored = [ordered[place] for place in places]
    if len({point.score for point in scored}) < 2:
        return None
    length = np.unique([point.length for point in scored], return_inverse=True)[1]
    cluster = np.unique([point.cluster for point in scored], return_inverse=True)[1]
    scores = np.array([point.score for point in scored], dtype=float)
    splits = np.unique(np.linspace(0, len(scored), _SPLITS + 2)[1:-1].astype(int))
    steps = {int(split): _step(scores, length, cluster, split) for split in splits}
    split = max(steps, key=lambda split: steps[split][0])
    errors, change = steps[split]
    if errors < _CLEAR or abs(change) < _LEAST_CHANGE:
        return None

    after = places[split]
    if np.ptp(_means(np.arange(len(scored)) >= split, length)) <= _EVEN:
        return Drift(after, change, "all", points)
    earlier, later = ordered[:after], ordered[after:]
    shortest = min(point.length for point in scored)

    def weight(period: Sequence[Point]) -> tuple[bool, int]:
        lengths = [point.length for point in period if point.score is not None]
        return lengths.count(shortest) >= _FEWEST_FOR_BASELINE, sum(lengths)

    if weight(earlier) > weight(later):
        return Drift(after, change, "earlier", earlier)
    return Drift(after, change, "later", later)


def _step(
    scores: Floats, length: NDArray[np.intp], cluster: NDArray[np.intp], split: int
) -> tuple[float, float]:
    """The change at `split` in standard errors and in score, with a level for each length."""
    is_later = np.arange(len(scores)) >= split
    later = is_later - _means(is_later, length)[length]
    clusters = min(np.count_nonzero(np.bincount(side)) for side in np.split(cluster, [split]))
    if (information := later @ later) < _LEAST_INFORMATION or clusters < _FEWEST_CLUSTERS:
        return 0.0, 0.0
    residuals = scores - _means(scores, length)[length]
    change = later @ residuals / information
    spread = np.sqrt((np.bincount(length, residuals**2) + 0.25) / (np.bincount(length) + 1))[length]
    # Related trials count for less, so that a few hard items in a row are not taken for drift.
    rest, sizes = (residuals - change * later) / spread, np.bincount(cluster)
    alike = (np.sum(np.bincount(cluster, rest) ** 2) - rest @ rest) / (np.mean(rest**2) + 1e-9)
    pairs = sizes @ (sizes - 1) + _ASSUMED_PAIRS
    correlation = np.clip((alike + _ASSUMED_PAIRS * _ASSUMED_CORRELATION) / pairs, 0, 0.9)
    weights = later * spread
    together = np.sum(np.bincount(cluster, weights) ** 2)
    variance = (1 - correlation) * (weights @ weights) + correlation * together
    return float(abs(change) * information / np.sqrt(variance)), float(change)


def _means(values: Floats | NDArray[np.bool_], group: NDArray[np.intp]) -> Floats:
    means: Floats = np.bincount(group, values) / np.bincount(group)
    return means
