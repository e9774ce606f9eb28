"""Is the mean score at least a bar? A test that may be read after every trial.

It is a test by betting. A gambler stakes a share of their wealth on each score beating the bar. If
the true mean is under the bar the game is unfair, and by Ville's inequality their wealth ever grows
by a factor of 1/risk with a chance of at most `risk`. A second gambler bets the other way. Each
splits their money between fixed stakes, so the order of the scores does not matter.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from unrot.analysis.weights import Floats

Status = Literal["passed", "failed", "inconclusive"]

# Each stake is the best one against a true mean that is this far from the bar.
_DISTANCES = 0.025 * np.sqrt(2) ** np.arange(9)
_LARGEST_STAKE = 0.99  # a gambler who staked everything could never recover from one loss
_MEANS = np.linspace(0.002, 0.998, 499)


class SequentialResult(NamedTuple):
    status: Status  # "inconclusive" means: ask more
    score: float | None
    low: float  # each bound holds at every look together, but for a chance of `risk`
    high: float


def sequential_test(
    scores: Sequence[float],
    clusters: Sequence[Hashable],
    bar: float,
    *,
    risk: float = 0.025,
    repeats: bool = False,
) -> SequentialResult:
    """Call it with all the scores so far, as often as you like, and stop when it decides.

    A wrong pass has a chance of at most `risk`, and so has a wrong fail. Trials of one cluster
    count as one score, their mean. Set `repeats` from the first look on if a cluster may get more
    trials after a look has seen it: the clusters' means then form a reverse martingale, to which
    the same inequality applies, and the two phases share the risk.
    """
    by_cluster: dict[Hashable, list[float]] = defaultdict(list)
    for score, cluster in zip(scores, clusters, strict=True):
        by_cluster[cluster].append(score)
    if not by_cluster:
        return SequentialResult("inconclusive", None, 0.0, 1.0)
    units = np.array([fmean(each) for each in by_cluster.values()])
    means, enough = np.append(_MEANS, bar), (2 if repeats else 1) / risk
    too_low = _wealth(units, means) >= enough
    too_high = _wealth(1 - units, 1 - means) >= enough
    status: Status = "passed" if too_low[-1] else "failed" if too_high[-1] else "inconclusive"
    low, high = means[too_low].max(initial=0.0), means[too_high].min(initial=1.0)
    return SequentialResult(status, float(units.mean()), float(low), float(high))


def _wealth(scores: Floats, means: Floats) -> Floats:
    """For each supposed mean, what one unit has become by betting that the scores beat it."""
    values, counts = np.unique(scores, return_counts=True)
    stakes = np.minimum(_DISTANCES[:, None] / (1 - means), _LARGEST_STAKE)
    growth = np.log1p(stakes[:, :, None] * (values / means[:, None] - 1)) @ counts
    wealth: Floats = np.exp(np.minimum(growth, 100)).mean(axis=0)
    return wealth
