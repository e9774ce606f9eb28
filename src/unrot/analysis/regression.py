"""Whether a run scores worse than an earlier one."""

from __future__ import annotations

from collections.abc import Sequence
from math import hypot, log2
from statistics import NormalDist

import numpy as np

from unrot.analysis.doubts import scored_as
from unrot.analysis.effective_length import Estimate
from unrot.analysis.findings import Findings
from unrot.analysis.gains import paired_gain
from unrot.analysis.intervals import Interval
from unrot.analysis.pairing import Pair, pair_trials
from unrot.analysis.tallies import grouped

Pairs = dict[int, list[Pair]]  # by the new run's length, ascending


def scored_pairs(new: Findings, old: Findings, doubtful: float) -> Pairs:
    """The new run's doubtful trials score `doubtful`. An empty reply is a failure in both runs."""
    pairs = [p for p in pair_trials(old.series, new.series) if p[0].requested == p[1].requested]
    before = scored_as(0.0, (pair[0] for pair in pairs), ["empty"])
    after = scored_as(0.0, scored_as(doubtful, (pair[1] for pair in pairs), new.doubts), ["empty"])
    scored = [(a, b) for a, b in zip(before, after, strict=True) if None not in (a.score, b.score)]
    return dict(sorted(grouped(scored, lambda pair: pair[1].length).items()))


def change_in(pairs: Pairs, lengths: Sequence[int], tests: int = 1) -> Interval:
    return paired_gain([pair for length in lengths for pair in pairs[length]], tests)


def lengths_with_clear_loss(pairs: Pairs, curves: int) -> Sequence[int]:
    """Looks at all lengths together, at the longer half, and at each alone."""
    lengths = list(pairs)
    tests = [(lengths, 1), (lengths[len(lengths) // 2 :], 1)] if lengths else []
    for chosen, rivals in tests + [([length], len(lengths)) for length in lengths]:
        if change_in(pairs, chosen, 3 * rivals * curves).high < 0:
            return chosen
    return ()


def is_clearly_shorter(new: Estimate, old: Estimate, curves: int) -> bool:
    """Two searches share few trials, so their effective lengths are compared too."""
    if not (new.tokens and new.high and old.low):
        return False
    before = old.tokens or old.low
    noise = hypot(log2(new.high / new.tokens), log2(before / old.low))
    stricter = NormalDist().inv_cdf(1 - 0.025 / curves) / NormalDist().inv_cdf(0.975)
    # A better baseline raises the threshold, which shortens the length with nothing lost.
    now, then = (np.interp(before, *np.transpose(fit.curve)) for fit in (new, old))
    return log2(before / new.tokens) > noise * stricter and bool(now < then)


def length_to_cover(new: Findings, old: Findings) -> int:
    """How far the new run must be scored: as far as the old one held, or both were scored."""
    # Two tokenizers give the same requested length different counts.
    now = {row.requested_length: row.length for row in new.rows}
    same = {row.length: now.get(row.requested_length, row.length) for row in old.rows}
    unbroken_to = same.get(old.unbroken_to, 0)
    held = min(same.get(old.fit.low or 0, old.fit.low or 0), unbroken_to)
    return max([held, *(row.length for row in new.rows if row.length <= unbroken_to)])
