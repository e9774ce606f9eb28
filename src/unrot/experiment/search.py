"""Chooses the next trials: those that narrow the effective length most for their cost.

The planner keeps no state, so a resumed run goes on from its stored trials.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf, log2
from typing import Literal, NamedTuple

import numpy as np

from unrot.analysis.effective_length import WEAKEST_BASELINE, Estimate, Fit, Observation, fit
from unrot.analysis.evidence import weigh
from unrot.analysis.intervals import mean_interval

DEFAULT_PRECISION = 1.5

Reason = Literal[
    "precision", "no_rot", "too_weak", "budget", "items", "effort", "unscored", "range"
]

_STEP = 5  # trials are added in fives, one for each depth
_OPENING = 20
_GROWTH = 0.3
_LEAST_SCORED = 0.8
_EFFORT = 150
_MOST_TRIALS = 1000


@dataclass(frozen=True, slots=True)
class Batch:
    trials: tuple[tuple[int, int], ...]  # (length, how many more samples), shortest first


@dataclass(frozen=True, slots=True)
class Stop:
    reason: Reason
    message: str


class ExpectedCost(NamedTuple):
    typical: float
    most: float


@dataclass(frozen=True, slots=True)
class Search:
    min_length: int
    max_length: int
    cost: Callable[[int], float]  # of one trial at a length, in the budget's unit
    precision: float = DEFAULT_PRECISION  # the width of the 95% interval to reach, in doublings
    retain: float = 0.85
    chance: float = 0.0
    item_count: int | None = None
    batch_size: int = 8  # the fewest trials worth a round, where they are cheap

    def ladder(self) -> list[int]:
        rungs = [m * 2**e for e in range(-2, 20) for m in (1000, 1500)]
        inner = [int(r) for r in rungs if self.min_length * 1.3 < r < self.max_length / 1.15]
        return sorted({min(self.min_length, self.max_length), *inner, self.max_length})

    def expected_cost(self) -> ExpectedCost:
        """With no budget: a rough figure for a typical model, and one that is never passed."""
        most = _EFFORT * self.cost(self.max_length) * (DEFAULT_PRECISION / self.precision) ** 2
        return ExpectedCost(most / 4, most)

    def next_batch(
        self,
        observations: Sequence[Observation],
        asked: Mapping[int, int],
        budget_left: float | None = None,
    ) -> Batch | Stop:
        scored = Counter(o.length for o in observations)
        usable = {n for n, count in scored.items() if count >= _LEAST_SCORED * asked.get(n, 0)}
        ladder = [n for n in self.ladder() if n in usable or not asked.get(n)]
        if len(ladder) < 2:
            return Stop("unscored", "Too few lengths gave scores to search between.")
        seen = [o for o in observations if o.length in usable and o.length <= self.max_length]
        spent = sum(self.cost(n) * count for n, count in asked.items())
        left = self.expected_cost().most - spent if budget_left is None else budget_left
        most = min(self.item_count or _MOST_TRIALS, _MOST_TRIALS)
        room = {n: most - asked.get(n, 0) for n in ladder}
        if len({o.length for o in seen}) < 2:
            wanted = {n: _OPENING for n in ladder[:2] if not asked.get(n)}
        else:
            evidence = weigh(seen)
            ladder = [n for n in ladder if evidence.lengths[0] <= n]
            found = fit(evidence, self.retain, self.chance, tuple(ladder))
            base = [o for o in seen if o.length == evidence.lengths[0]]
            bound = mean_interval([o.score for o in base], [o.cluster for o in base]).high
            if bound < max(WEAKEST_BASELINE, self.chance):
                return Stop("too_weak", "The model fails this task even at the shortest length.")
            if stop := self._finished(found.estimate, ladder[-1]):
                return stop
            wanted = self._allocate(found, ladder, room, min(_GROWTH * spent, left))
        trials = []
        for length, count in sorted(wanted.items()):
            count = int(min(count, room[length], left / max(self.cost(length), 1e-12)))
            if count > 0:
                trials.append((length, count))
                left -= count * self.cost(length)
        if trials:
            return Batch(tuple(trials))
        if not wanted:
            return Stop("items", "Every question has been asked at the lengths that matter.")
        if budget_left is None:
            return Stop("effort", "More precision would cost a lot. Give a --budget to go on.")
        return Stop("budget", "The budget ran out before the interval was as narrow as asked.")

    def _finished(self, found: Estimate, longest: int) -> Stop | None:
        if found.status == "beyond_tested" and found.low == longest:
            return Stop("no_rot", f"Scores hold up to {longest:,} tokens, the longest allowed.")
        if found.low and found.high and log2(found.high / found.low) <= self.precision:
            return Stop("precision", "The interval is as narrow as asked.")
        return None

    def _allocate(
        self, found: Fit, ladder: list[int], room: dict[int, int], allowance: float
    ) -> dict[int, int]:
        ladder = [n for n in ladder if n <= 2.1 * found.evidence.lengths[-1]]
        crossings = np.minimum(found.posterior.crossings(self.retain), log2(ladder[-1]) + 0.5)
        angles = np.arcsin(np.sqrt(found.posterior.at(ladder)))
        covariance = np.cov(np.column_stack([angles, crossings]).T)
        costs = np.array([max(self.cost(n), 1e-12) for n in ladder])
        free = np.array([room[n] for n in ladder])
        wanted: dict[int, int] = Counter()
        spent = 0.0
        while spent < allowance or not wanted:
            counts = np.minimum(np.maximum(allowance / 8 // (costs * _STEP), 1) * _STEP, free)
            variances = covariance.diagonal()[:-1] + 1 / (4 * np.maximum(counts, 1))
            gains = covariance[-1, :-1] ** 2 / variances / (costs * np.maximum(counts, 1))
            best = int(np.where(counts > 0, gains, -inf).argmax())
            if counts[best] <= 0:
                break
            covariance = covariance - np.outer(covariance[best], covariance[best]) / variances[best]
            wanted[ladder[best]] += int(counts[best])
            free[best] -= counts[best]
            spent += counts[best] * costs[best]
        return wanted
