"""Does a fault grow more common as an agent's context grows?

Each stretch of a run between compactions is compared only with itself, and each tool only with
itself, so hard tasks that run longer and a late turn to riskier tools show no trend. Stretches,
not calls, are the independent units, because faults come in bursts.
"""

from __future__ import annotations

import math
from array import array
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

SMALLEST_RISE = 0.01  # a vast log can prove a rise that is too small to matter
RULED_OUT = 0.15  # "flat" must exclude a rise of this size
FEWEST_STRETCHES = 5
BAND_STARTS = np.array([0, *(1_000 * 2**n for n in range(1, 10)), 1_000_000])

_CLEAN_STREAK = 5
_FEWEST_IN_BAND = 30

Finding = Literal["rises", "flat", "unclear"]


@dataclass(frozen=True, slots=True)
class ContextBand:
    tokens: int  # the mean context of its calls
    observed: int
    rate: float  # adjusted for the runs and tools that reach this band


@dataclass(frozen=True, slots=True)
class Trend:
    finding: Finding
    observed: int
    events: int
    stretches: int
    # The first and the last third of each stretch.
    early_rate: float | None = None
    late_rate: float | None = None
    early_tokens: int | None = None
    late_tokens: int | None = None
    # From the start of a stretch to its end, with the 95% interval.
    rise: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    by_context: tuple[ContextBand, ...] = ()


class TrendTest:
    """Takes one stretch at a time, and keeps a few sums of each."""

    def __init__(self, alpha: float, *, skip_endings: bool = True) -> None:
        self._alpha = alpha  # one-sided
        self._skip_endings = skip_endings
        self._observed = self._events = self._events_kept = 0
        self._sums = array("d")
        self._bands = _BandRegression()

    def add(self, steps: ArrayLike, tokens: ArrayLike, kinds: ArrayLike, faults: ArrayLike) -> None:
        """For each observation in order: its model call, its context, its tool, and the fault."""
        y = np.asarray(faults, dtype=float)
        self._observed += len(y)
        self._events += int(y.sum())
        kept = _before_ending(np.asarray(steps), y) if self._skip_endings and len(y) else len(y)
        self._events_kept += int(y[:kept].sum())
        if kept < 3:
            return
        y, context = y[:kept], np.asarray(tokens, dtype=float)[:kept]
        kind = np.unique(np.asarray(kinds)[:kept], return_inverse=True)[1]
        # Ranks, since a failure's long output would itself move the token count.
        _, level, tied = np.unique(context, return_inverse=True, return_counts=True)
        rank = (np.cumsum(tied) - tied / 2)[level] / kept
        size = np.bincount(kind)
        x = rank - (np.bincount(kind, rank) / size)[kind]
        if x @ x < 1e-9:
            return
        rate = (np.bincount(kind, y) / size)[kind]
        shuffled = (x * x) @ (rate * (1 - rate) * (size / np.maximum(size - 1, 1))[kind])
        self._sums.extend(map(float, (x @ y, x @ x, shuffled, np.ptp(context))))
        for third in (rank <= max(1 / 3, rank.min()), rank >= min(2 / 3, rank.max())):
            self._sums.extend((y[third].mean(), context[third].mean()))
        self._bands.add(context, kind, y, rate)

    def result(self) -> Trend:
        score, spread, shuffled, growth, *thirds = np.array(self._sums).reshape(-1, 8).T
        counts = self._observed, self._events, len(score)
        if len(score) < FEWEST_STRETCHES:
            return Trend("unclear", *counts)
        # A stretch counts by how far its context grew, but a few long ones may not decide alone.
        pull = growth * np.sqrt(spread)
        most = np.sort(pull)[-min(10, len(pull) // 2 + 1)]
        weight = np.minimum(pull, most) / np.sqrt(spread)
        weight /= weight @ spread
        share = weight * spread
        rise = float(weight @ score)
        between = np.sum((weight * (score - rise * spread)) ** 2 / (1 - share))
        # Stretches can agree by luck, above all where faults are few or none.
        within = weight**2 @ (shuffled + spread * 3 / self._observed)
        error = math.sqrt(max(between, within))
        information = weight**2 * spread
        freedom = max(information.sum() ** 2 / (information @ information) - 1, 1)
        p_value = float(stdtr(freedom, -rise / error))
        margin = float(stdtrit(freedom, 0.975)) * error
        is_flat = rise + margin < RULED_OUT and rise - margin < SMALLEST_RISE
        # Giving up often ends its run, and then nothing is left to compare.
        unseen = self._events >= FEWEST_STRETCHES and self._events_kept < self._events / 4
        finding: Finding = "flat" if is_flat and not unseen else "unclear"
        if p_value < self._alpha and rise >= SMALLEST_RISE:
            finding = "rises"
        early_rate, early_tokens, late_rate, late_tokens = (float(share @ t) for t in thirds)
        return Trend(
            finding,
            *counts,
            early_rate=early_rate,
            late_rate=late_rate,
            early_tokens=round(early_tokens),
            late_tokens=round(late_tokens),
            rise=rise,
            low=max(rise - margin, -1.0),
            high=min(rise + margin, 1.0),
            p_value=p_value,
            by_context=self._bands.result(),
        )


def _before_ending(steps: NDArray[np.int64], faults: NDArray[np.float64]) -> int:
    """How many observations precede the ending, where a run that stops on failure has its faults.

    The ending is the last tenth of the calls, and then back through the nearest clean streak, up
    to three tenths. The streak goes too, or what is left would always end clean.
    """
    starts = np.flatnonzero(np.diff(steps, prepend=-1))
    failed = np.maximum.reduceat(faults, starts)
    least, most = len(starts) // 10, max(len(starts) * 3 // 10, 10)
    dropped = clean = 0
    while dropped < min(most, len(starts)) and (dropped < least or clean < _CLEAN_STREAK):
        dropped += 1
        clean = 0 if failed[-dropped] else clean + 1
    return int(starts[-dropped])


class _BandRegression:
    """Least squares of the fault on the band of context, with a level for each stretch and tool."""

    def __init__(self) -> None:
        bands = len(BAND_STARTS)
        self._normal = np.zeros((bands, bands))
        self._excess, self._count, self._tokens, self._faults = np.zeros((4, bands))

    def add(
        self,
        context: NDArray[np.float64],
        kind: NDArray[np.intp],
        faults: NDArray[np.float64],
        expected: NDArray[np.float64],
    ) -> None:
        bands = len(BAND_STARTS)
        band = np.searchsorted(BAND_STARTS, context, side="right") - 1
        table = np.bincount(kind * bands + band, minlength=(kind.max() + 1) * bands)
        table = table.reshape(-1, bands)
        self._normal += np.diag(table.sum(0)) - table.T @ (table / table.sum(1, keepdims=True))
        self._excess += np.bincount(band, faults - expected, bands)
        self._count += table.sum(0)
        self._tokens += np.bincount(band, context, bands)
        self._faults += np.bincount(band, faults, bands)

    def result(self) -> tuple[ContextBand, ...]:
        effect = np.linalg.lstsq(self._normal, self._excess, rcond=1e-9)[0]
        rates = effect + (self._faults.sum() - effect @ self._count) / self._count.sum()
        return tuple(
            ContextBand(round(tokens / count), int(count), float(np.clip(rate, 0, 1)))
            for tokens, count, rate in zip(self._tokens, self._count, rates, strict=True)
            if count >= _FEWEST_IN_BAND
        )
