"""Simulated models with a known effective length, for the statistical benchmarks.

They are measured by the planner and the estimator of `unrot measure`, without building prompts.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import inf, log2, sqrt
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from scipy.special import ndtri

from benchmarks.true_curves import LONGEST, RETAIN, SHORTEST, TrueCurve, made_up_curve
from unrot.analysis.effective_length import Estimate, Observation, estimate
from unrot.analysis.tallies import well_scored
from unrot.experiment.cells import DEFAULT_DEPTHS, GROUP_SIZE
from unrot.experiment.search import Batch, Search

GRID = (SHORTEST, *(500 * 2**step for step in range(9)))

_MOST_SAMPLES = 5_000
_SHORTEST_CACHED = 1_024
_CACHE_SAVING = 0.9


@dataclass(frozen=True)
class Items:
    """`difficulty` and `filler` are shares of the variance of what decides a trial."""

    difficulty: float = 0.4  # the item's own, at every length: easy and hard items are mixed
    filler: float = 0.0  # common to a group, as with `--sharing filler`
    errors: float = 0.0  # the share of calls that fail, and so have no score


SHARED_FILLER = Items(filler=0.15)


@dataclass
class SimulatedModel:
    curve: TrueCurve
    rng: np.random.Generator
    items: Items = field(default_factory=Items)
    observations: list[Observation] = field(default_factory=list)
    asked: Counter[int] = field(default_factory=Counter)
    billed: float = 0.0  # input tokens, with those read from a cache at a tenth

    def __post_init__(self) -> None:
        self.difficulty, self._filler = self.rng.standard_normal((2, _MOST_SAMPLES))
        self._filler_at: dict[int, np.ndarray] = {}

    def ask(self, length: int, count: int) -> float:
        """Run the next samples at a length, and give their mean score."""
        samples = np.arange(self.asked[length], self.asked[length] + count)
        clusters = samples // GROUP_SIZE if self.items.filler else samples
        scores = self.scores(length, samples, clusters)
        answered = self.rng.random(count) >= self.items.errors
        pairs = zip(scores[answered].tolist(), clusters[answered].tolist(), strict=True)
        self.observations += (Observation(length, *pair) for pair in pairs)
        self.asked[length] += count
        self.billed += length * count - _CACHE_SAVING * self._cached(length, samples)
        return float(scores.mean())

    def scores(self, length: int, samples: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        trouble = sqrt(self.items.difficulty) * self.difficulty[samples]
        own = 1 - self.items.difficulty - self.items.filler
        trouble += sqrt(own) * self.rng.standard_normal(len(samples))
        if self.items.filler:  # half of its effect is the same at every length
            here = self._filler_at.setdefault(length, self.rng.standard_normal(_MOST_SAMPLES))
            trouble += sqrt(self.items.filler / 2) * (self._filler[clusters] + here[clusters])
        return (trouble < ndtri(self.curve.at(length))).astype(float)

    def run_grid(self, samples: int, lengths: Iterable[int] = GRID) -> Estimate:
        for length in lengths:
            self.ask(length, samples)
        return self._estimate()

    def run_search(self, search: Search, budget: float | None = None) -> Estimate:
        while True:
            sent = sum(length * count for length, count in self.asked.items())
            left = None if budget is None else budget - sent
            step = search.next_batch(self.observations, self.asked, left)
            if not isinstance(step, Batch):
                return self._estimate()
            for length, count in step.trials:
                self.ask(length, count)

    def _estimate(self) -> Estimate:
        scored = Counter(each.length for each in self.observations)
        kept = {
            length for length, count in scored.items() if well_scored(count, self.asked[length])
        }
        return estimate(each for each in self.observations if each.length in kept)

    def _cached(self, length: int, samples: np.ndarray) -> float:
        """A batch sends a group's deepest evidence first; the others read up to their own."""
        if not self.items.filler:
            return 0.0
        followed = samples[:-1][samples[1:] % GROUP_SIZE > 0]
        prefixes = np.array(DEFAULT_DEPTHS)[followed % len(DEFAULT_DEPTHS)] / 100 * length
        return float(prefixes[prefixes >= _SHORTEST_CACHED].sum())


@dataclass(frozen=True)
class Outcome:
    truth: float  # log2; infinity if the curve never falls
    found: Estimate
    billed: float = 0.0
    calls: int = 0

    @property
    def bounds(self) -> tuple[float, float]:
        return log2(self.found.low or SHORTEST), log2(self.found.high or inf)

    @property
    def covered(self) -> bool:
        return self.bounds[0] <= self.truth <= self.bounds[1]

    @property
    def width(self) -> float:
        """An interval that is open above reaches to the end of the range."""
        return min(self.bounds[1], log2(LONGEST)) - self.bounds[0]

    @property
    def error(self) -> float:
        """Without an estimate, the error is that of the length where the fitted curve crosses."""
        found = self.found
        fallen = [length for length, score in found.curve if score < RETAIN * found.curve[0][1]]
        return log2(found.tokens or min(fallen, default=LONGEST)) - self.truth


@dataclass(frozen=True)
class Figures:
    """Over the runs whose curve falls, but for `called_rot`, which is over the others."""

    coverage: float  # of the runs that give an interval: one that gives none is not a success
    width: float
    rms: float
    billed: float
    called_rot: float

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Figures:
        falling = [outcome for outcome in outcomes if outcome.truth < inf]
        holding = [outcome for outcome in outcomes if outcome.truth == inf]
        bounded = [outcome for outcome in falling if outcome.found.low]
        return cls(
            coverage=_mean([outcome.covered for outcome in bounded]),
            width=median([outcome.width for outcome in bounded] or [np.nan]),
            rms=sqrt(_mean([outcome.error**2 for outcome in falling])),
            billed=_mean([outcome.billed for outcome in falling or holding]),
            called_rot=_mean([outcome.found.status == "estimated" for outcome in holding]),
        )


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if values else np.nan


def simulate(
    curves: Sequence[TrueCurve] | str,
    measure: Callable[[SimulatedModel], Estimate],
    runs: int,
    seed: int,
    items: Items | None = None,
) -> list[Outcome]:
    """Runs on each of the curves in turn, or on new ones from a made-up family."""
    outcomes = []
    for run in range(runs):
        rng = np.random.default_rng(
            [seed, run, *(curves.encode() if isinstance(curves, str) else ())]
        )
        curve = made_up_curve(curves, rng) if isinstance(curves, str) else curves[run % len(curves)]
        model = SimulatedModel(curve, rng, items or Items())
        outcomes.append(Outcome(curve.crossing, measure(model), model.billed, model.asked.total()))
    return outcomes


def grid(samples: int, lengths: Iterable[int] = GRID) -> Callable[[SimulatedModel], Estimate]:
    return lambda model: model.run_grid(samples, lengths)


def search(budget: float | None = None, **settings: Any) -> Callable[[SimulatedModel], Estimate]:
    return lambda model: model.run_search(Search(SHORTEST, LONGEST, float, **settings), budget)


def arguments(description: str | None, runs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--runs", type=int, default=runs, help="simulated runs for each figure")
    parser.add_argument("--seed", type=int, default=1, help="0 was used for tuning")
    return parser
