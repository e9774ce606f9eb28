"""Which lengths a search may use, and which of them narrow the crossing most for their cost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from math import log2

import numpy as np

from unrot.analysis.posterior import Posterior

STEP = 5  # trials are added in fives, one for each depth

# Each doubling from 125 tokens is cut in eighths. A rung's level is how many halvings it takes.
_LEVELS = (0, 3, 2, 3, 1, 3, 2, 3)
_PAST_THE_END = 0.5  # doublings; where a curve that does not fall in range is taken to cross
_CHUNKS = 8


@lru_cache
def ladder(shortest: int, longest: int, finest: int = 0) -> tuple[int, ...]:
    """Round lengths and both ends: doublings, each halved `finest` times, up to three."""
    apart = 2 ** (0.4 / 2**finest)
    rungs = (
        125 * 2**power * (8 + eighth) // 8
        for power in range(longest.bit_length())
        for eighth, level in enumerate(_LEVELS)
        if level <= min(finest, power + 1)
    )
    between = (n for n in rungs if shortest * apart < n < longest / apart)
    return tuple(sorted({shortest, longest, *between}))


def allocate(
    posterior: Posterior,
    retain: float,
    tested: Collection[int],
    room: Mapping[int, int],
    cost: Callable[[int], float],
    allowance: float,
    fewest: int,
) -> dict[int, int]:
    """Trials by length for about `allowance`, or up to twice that to make `fewest` trials.

    `room` is how many more each length can take; the posterior must be drawn at them all.
    """
    shortest, longest = min(tested), max(room)
    crossings = np.minimum(posterior.crossings(retain), log2(longest) + _PAST_THE_END)
    first, early, late, last = np.quantile(crossings, [0.01, 0.1, 0.9, 0.99])
    # Rungs get closer only as the crossing is pinned down, which keeps the report short.
    widths = (1.2, 0.6, 0.3) if late < log2(longest) else (1.2,) * int(early < log2(longest))
    finest = sum(late - early < width for width in widths)
    rungs = {*tested, *ladder(shortest, longest, finest)}
    start = min(early - 1, log2(max(tested)))
    lengths = [
        length
        for length in sorted(rungs & room.keys())
        if length == shortest or (start <= log2(length) <= late + 1.5 and length <= 4 * max(tested))
    ]
    angles = np.arcsin(np.sqrt(posterior.at(lengths)))
    covariance = np.cov(np.column_stack([angles, np.clip(crossings, first, last)]).T)
    costs = np.array([cost(length) for length in lengths])
    free = np.array([room[length] for length in lengths])

    wanted: Counter[int] = Counter()
    spent = 0.0
    while free.any() and spent < allowance * (1 if wanted.total() >= fewest else 2):
        counts = np.minimum(np.maximum(allowance / _CHUNKS // (costs * STEP), 1) * STEP, free)
        some = np.maximum(counts, 1)
        variances = covariance.diagonal()[:-1] + 1 / (4 * some)
        gains = covariance[-1, :-1] ** 2 / variances / (costs * some)
        best = int(np.where(counts > 0, gains, -1).argmax())
        if spent and counts[best] * costs[best] > 2 * allowance - spent:
            break
        # What those trials will teach does not depend on their scores, to first order.
        covariance = covariance - np.outer(covariance[best], covariance[best]) / variances[best]
        wanted[lengths[best]] += int(counts[best])
        free[best] -= counts[best]
        spent += counts[best] * costs[best]
    return wanted
