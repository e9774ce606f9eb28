"""The length at which scores fall to a share of their baseline, with a 95% interval."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from unrot.analysis.evidence import Evidence, Floats, Observation, weigh
from unrot.analysis.posterior import Posterior, draw_curves

__all__ = ["Estimate", "Observation", "Status", "estimate"]

Status = Literal[
    "estimated", "beyond_tested", "below_tested", "baseline_too_weak", "insufficient_data"
]

WEAKEST_BASELINE = 0.5
_TAIL = 0.025
_MOST_DOUBT = 0.025
_STEEP = 0.25


@dataclass(frozen=True, slots=True)
class Estimate:
    """`tokens` and `high` come only with "estimated". `low` is the length the data vouch for."""

    status: Status
    tokens: int | None = None
    low: int | None = None
    high: int | None = None  # None if the interval passes the longest length tested
    baseline: float | None = None
    baseline_length: int | None = None
    curve: tuple[tuple[int, float], ...] = ()  # (length, score), never rising
    irregular: bool = False  # scores rise with length by more than noise explains


@dataclass(frozen=True, slots=True)
class Fit:
    """An estimate with the draws behind it."""

    estimate: Estimate
    evidence: Evidence
    posterior: Posterior


def estimate(
    observations: Iterable[Observation], *, retain: float = 0.85, chance: float = 0.0
) -> Estimate:
    observations = list(observations)
    if not observations:
        return Estimate("insufficient_data")
    evidence = weigh(observations)
    if len(evidence.lengths) > 1:
        return fit(evidence, retain, chance).estimate
    length, score = int(evidence.lengths[0]), float(evidence.means[0])
    status: Status = "baseline_too_weak" if _too_weak(score, chance) else "insufficient_data"
    return Estimate(status, baseline=score, baseline_length=length, curve=((length, score),))


def fit(evidence: Evidence, retain: float, chance: float, also_at: tuple[int, ...] = ()) -> Fit:
    """Needs two lengths or more. Curves are also drawn at the lengths `also_at`."""
    irregular, dip = _find_rise(evidence, retain)
    if dip:
        evidence = evidence.first(dip + 1)
    posterior = draw_curves(evidence, also_at)
    shortest, longest = int(evidence.lengths[0]), int(evidence.lengths[-1])
    tested = posterior.lengths <= longest
    curve = np.minimum.accumulate(np.median(posterior.scores[:, tested], axis=0))
    baseline = float(curve[0])

    crossings = posterior.crossings(retain)
    crossings[crossings > np.log2(longest) + 1e-9] = np.inf
    earliest, latest = _allow_for_cliffs(crossings, posterior, evidence)
    low: int | None = _quantile(earliest, _TAIL) or longest
    tokens, high = _quantile(crossings, 0.5), _quantile(latest, 1 - _TAIL)
    first, last = posterior.at([shortest, longest]).T
    fell = np.mean(last > first * (1 - (1 - retain) / 3)) <= _MOST_DOUBT

    status: Status
    if _too_weak(baseline, chance):
        status, low = "baseline_too_weak", None
    elif tokens is None:
        status = "beyond_tested"
    else:
        status = "estimated" if fell else "insufficient_data"
    if status != "estimated":
        tokens = high = None
    points = tuple(zip(map(int, posterior.lengths[tested]), map(float, curve), strict=True))
    result = Estimate(status, tokens, low, high, baseline, shortest, points, irregular)
    return Fit(result, evidence, posterior)


def _too_weak(baseline: float, chance: float) -> bool:
    return baseline < WEAKEST_BASELINE or baseline <= chance


def _quantile(places: Floats, share: float) -> int | None:
    place = np.sort(places)[round(share * (len(places) - 1))]
    return round(2 ** float(place)) if np.isfinite(place) else None


def _allow_for_cliffs(
    crossings: Floats, posterior: Posterior, evidence: Evidence
) -> tuple[Floats, Floats]:
    """Scores cannot say where between two lengths a cliff lies, so it counts at both ends."""
    places = np.log2(evidence.lengths)
    after = np.clip(np.searchsorted(places, crossings), 1, len(places) - 1)
    scores, rows = posterior.at(evidence.lengths), np.arange(len(crossings))
    steep = scores[rows, after - 1] - scores[rows, after] > _STEEP * scores[:, 0]
    cliff = np.isfinite(crossings) & (steep | posterior.abrupt)
    return np.where(cliff, places[after - 1], crossings), np.where(cliff, places[after], crossings)


def _find_rise(evidence: Evidence, retain: float) -> tuple[bool, int | None]:
    """Whether scores clearly rise anywhere, and the first clear failure that they recover from."""
    worth, count = evidence.worth, len(evidence.lengths)
    angles = np.arcsin(np.sqrt((evidence.means * worth + 0.375) / (worth + 0.75)))
    variance = 1 / (4 * worth + 2)
    gains = (angles - angles[:, None]) / np.sqrt(variance + variance[:, None])
    clear = NormalDist().inv_cdf(1 - 0.05 / (count * (count - 1)))
    rises = np.triu((gains > clear) & (evidence.means - evidence.means[:, None] > 0.05)).any(axis=1)
    dips = rises & (gains[:, 0] > clear) & (evidence.means < retain * evidence.means[0])
    return bool(rises.any()), int(dips.argmax()) if dips.any() else None
