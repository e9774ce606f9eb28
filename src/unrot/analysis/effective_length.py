"""The length at which scores fall to a share of their baseline, with a 95% interval."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import ceil, log, log2
from statistics import NormalDist

import numpy as np

from unrot.analysis.posterior import Posterior, draw_curves
from unrot.analysis.result import LengthStatus
from unrot.analysis.weights import Floats, Observation, WeightedScores, weigh

__all__ = ["Estimate", "Observation", "estimate"]

_TAIL = 0.025
_STEEP = 0.25  # a fall of this share of the baseline between two lengths may be a cliff


@dataclass(frozen=True, slots=True)
class Estimate:
    """`tokens` and `high` come only with "estimated". Scores are shown to hold up to `low`."""

    status: LengthStatus
    tokens: int | None = None
    low: int | None = None
    high: int | None = None  # None if the interval passes the longest length tested
    baseline: float | None = None
    baseline_length: int | None = None
    curve: tuple[tuple[int, float], ...] = ()  # (length, score), never rising
    irregular: bool = False  # scores rise with length by more than noise explains


def estimate(
    observations: Iterable[Observation], *, retain: float = 0.85, chance: float = 0.0
) -> Estimate:
    """Where a monotone curve through the scores falls to `retain` times its first value."""
    observations = list(observations)
    if not observations:
        return Estimate("insufficient_data")
    weighted = weigh(observations)
    if len(weighted.lengths) > 1:
        return fit(weighted, retain, chance)
    length, score = int(weighted.lengths[0]), float(weighted.means[0])
    weak = score < weakest_baseline(retain, chance)
    status: LengthStatus = "baseline_too_weak" if weak else "insufficient_data"
    return Estimate(status, baseline=score, baseline_length=length, curve=((length, score),))


def fit(weighted: WeightedScores, retain: float, chance: float) -> Estimate:
    """`estimate`, for two lengths or more that are already weighed."""
    irregular, dip = _find_rise(weighted, retain)
    if dip:  # a recovery further on does not make the lengths before it safe
        weighted = weighted.first(dip + 1)
    posterior = draw_curves(weighted)
    falling = np.minimum.accumulate(np.median(posterior.scores, axis=0)).astype(float)
    scores = np.clip(falling, weighted.means.min(), weighted.means.max())
    curve = tuple(zip(map(int, posterior.lengths), map(float, scores), strict=True))
    (shortest, baseline), longest = curve[0], curve[-1][0]
    found = Estimate("baseline_too_weak", None, None, None, baseline, shortest, curve, irregular)
    may_be_guessing = (
        np.mean(posterior.scores[:, 0] <= chance) > 0.05 and baseline < (1 + chance) / 2
    )
    if baseline < weakest_baseline(retain, chance) or may_be_guessing:
        return found

    crossings = posterior.crossings(retain)
    earliest, latest = _allow_for_cliffs(crossings, posterior, weighted)
    low = min(_quantile(earliest, _TAIL) or longest, _longest_with_enough_trials(weighted, retain))
    if np.isinf(crossings).mean() >= 0.5 or weighted.means.min() >= retain * weighted.means.max():
        return replace(found, status="beyond_tested", low=low)
    if not _clearly_falls(weighted):
        return replace(found, status="insufficient_data", low=low)
    high = _quantile(latest, 1 - _TAIL)
    tokens = round(2 ** float(np.minimum(crossings, log2(longest)).mean()))
    tokens = min(max(tokens, low), high or longest)
    return replace(found, status="estimated", tokens=tokens, low=low, high=high)


def weakest_baseline(retain: float, chance: float) -> float:
    """From any lower one, a model could fall to guessing without crossing the threshold."""
    return max(0.5, chance / retain)


def trials_to_trust(retain: float) -> int:
    """A model that is at the threshold passes this many trials in a row under 5% of the time."""
    return ceil(log(0.05) / log(retain))


def _longest_with_enough_trials(weighted: WeightedScores, retain: float) -> int:
    """However good the curve looks, a length needs enough trials at it or beyond it."""
    enough = np.cumsum(weighted.fresh[::-1])[::-1] >= trials_to_trust(retain)
    return int(weighted.lengths[max(enough.sum() - 1, 0)])


def _clearly_falls(weighted: WeightedScores) -> bool:
    """Whether scores before some length beat those after it. No prior enters a claim of rot."""
    effective_n, splits = weighted.effective_n, len(weighted.lengths) - 1
    before = np.tri(splits, splits + 1) * effective_n
    after = effective_n - before
    contrasts = before / before.sum(axis=1)[:, None] - after / after.sum(axis=1)[:, None]
    mean = np.average(weighted.means, weights=effective_n)
    covariance = (
        mean * (1 - mean) * weighted.correlation / np.sqrt(np.outer(effective_n, effective_n))
    )
    noise = np.sqrt((contrasts @ covariance * contrasts).sum(axis=1))
    clear = NormalDist().inv_cdf(1 - _TAIL / splits)
    return bool((contrasts @ weighted.means > clear * noise).any())


def _quantile(places: Floats, share: float) -> int | None:
    place = np.sort(places)[round(share * (len(places) - 1))]
    return round(2 ** float(place)) if np.isfinite(place) else None


def _allow_for_cliffs(
    crossings: Floats, posterior: Posterior, weighted: WeightedScores
) -> tuple[Floats, Floats]:
    """Scores cannot say where between two lengths a cliff lies, so it counts at both ends."""
    places = np.log2(weighted.lengths)
    after = np.clip(np.searchsorted(places, crossings), 1, len(places) - 1)
    scores, rows = posterior.at(weighted.lengths), np.arange(len(crossings))
    steep = scores[rows, after - 1] - scores[rows, after] > _STEEP * scores[:, 0]
    cliff = np.isfinite(crossings) & (steep | posterior.abrupt)
    return np.where(cliff, places[after - 1], crossings), np.where(cliff, places[after], crossings)


def _find_rise(weighted: WeightedScores, retain: float) -> tuple[bool, int | None]:
    """Whether scores clearly rise anywhere, and the first clear failure that they recover from."""
    effective_n, count = weighted.effective_n, len(weighted.lengths)
    angles = np.arcsin(np.sqrt((weighted.means * effective_n + 0.375) / (effective_n + 0.75)))
    variance = 1 / (4 * effective_n + 2)
    gains = (angles - angles[:, None]) / np.sqrt(variance + variance[:, None])
    clear = NormalDist().inv_cdf(1 - 0.05 / (count * (count - 1)))
    rises = np.triu((gains > clear) & (weighted.means - weighted.means[:, None] > 0.05)).any(axis=1)
    dips = rises & (gains[:, 0] > clear) & (weighted.means < retain * weighted.means[0])
    return bool(rises.any()), int(dips.argmax()) if dips.any() else None
