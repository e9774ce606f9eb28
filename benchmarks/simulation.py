"""Simulated models with a known effective length, for the statistical benchmarks."""

from __future__ import annotations

import argparse
import csv
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, log2, sqrt
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from scipy.special import ndtri

from unrot.analysis.effective_length import Estimate, Observation, estimate
from unrot.experiment.search import Batch, Search

SHORTEST, LONGEST = 256, 128_000
GRID = (SHORTEST, *(500 * 2**step for step in range(9)))
RETAIN = 0.85
DEPTHS = (0.1, 0.3, 0.5, 0.7, 0.9)
PLACES = np.linspace(log2(SHORTEST), log2(LONGEST), 1801)


@dataclass(frozen=True)
class TrueCurve:
    scores: np.ndarray  # at PLACES

    @classmethod
    def through(cls, points: dict[float, float]) -> TrueCurve:
        return cls(np.interp(PLACES, np.log2(list(points)), list(points.values())))

    def at(self, length: int) -> float:
        return float(np.interp(log2(length), PLACES, self.scores))

    @cached_property
    def crossing(self) -> float:
        """log2 of the true effective length; infinity if the curve never falls that far."""
        below = self.scores < RETAIN * self.scores[0]
        return float(PLACES[below.argmax()]) if below.any() else inf


def published_curves(data: Path) -> dict[str, list[TrueCurve]]:
    """NoLiMa's base score stands at 256 tokens, and each curve halves from 32k to 128k."""
    tables = {}
    for name in ("nolima", "ruler"):
        path = data / "published" / f"{name}-table.csv"
        if not path.is_file():
            sys.exit(f"{path} is missing. Give the folder that holds published/ with --data.")
        with path.open() as file:
            tables[name] = [
                {
                    SHORTEST if key == "base" else int(key): float(value) / 100
                    for key, value in row.items()
                    if key == "base" or key.isdigit()
                }
                for row in csv.DictReader(file)
            ]
    return {
        "NoLiMa": [TrueCurve.through({**p, LONGEST: p[32_000] / 2}) for p in tables["nolima"]],
        "RULER": [TrueCurve.through(points) for points in tables["ruler"]],
    }


def made_up_curve(family: str, rng: np.random.Generator) -> TrueCurve:
    """A baseline from 0.7 to 1, and a fall anywhere from 700 to 90,000 tokens."""
    baseline = min(rng.uniform(0.7, 1.05), 1.0)
    past = PLACES - rng.uniform(log2(700), log2(90_000))  # doublings past the fall
    depth = rng.uniform(0.3, 1)

    def ramp(start: float, width: float) -> np.ndarray:
        return np.clip((past - start) / width, 0, 1)

    lost = {
        "flat": lambda: 0 * past,
        "cliff": lambda: depth * (past > 0),
        "plateau": lambda: rng.uniform(0.22, 0.45) * ramp(-1, rng.uniform(1, 2.5)),
        "rebound": lambda: rng.uniform(0.3, 0.6) * (ramp(-0.5, 1) - 0.8 * ramp(1.5, 1)),
        "hinge": lambda: ramp(-1, rng.uniform(4, 12)),
        "two steps": lambda: 0.08 * ramp(-4, 1) + 0.7 * depth * ramp(0, 1),
        "exponential": lambda: 1 - RETAIN ** (2**past),
        "linear": lambda: np.minimum(0.15 * 2**past, 1),
        "power law": lambda: 1 - (1 + 2**past) ** -rng.uniform(0.15, 0.5),
    }[family]()
    return TrueCurve(baseline * (1 - lost) / (1 - lost[0]))


@dataclass(frozen=True)
class Items:
    """Shares of the variance of what decides a trial. They leave the mean score as it is."""

    difficulty: float = 0.4  # the item's own, at every length: easy and hard items are mixed
    filler: float = 0.0  # common to the samples that share filler
    group: int = 1  # how many consecutive samples share filler


SHARED_FILLER = Items(filler=0.15, group=4)


@dataclass
class SimulatedModel:
    curve: TrueCurve
    rng: np.random.Generator
    items: Items = field(default_factory=Items)
    observations: list[Observation] = field(default_factory=list)
    asked: Counter[int] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._difficulty, self._filler = self.rng.standard_normal((2, 5000))
        self._filler_at: dict[int, np.ndarray] = {}

    def ask(self, length: int, count: int) -> float:
        """Run the next samples at a length, and give their mean score."""
        samples = np.arange(self.asked[length], self.asked[length] + count)
        clusters = samples // self.items.group
        trouble = sqrt(self.items.difficulty) * self._difficulty[samples]
        own = 1 - self.items.difficulty - self.items.filler
        trouble += sqrt(own) * self.rng.standard_normal(count)
        if self.items.filler:  # half of its effect is the same at every length
            here = self._filler_at.setdefault(length, self.rng.standard_normal(5000))
            trouble += sqrt(self.items.filler / 2) * (self._filler[clusters] + here[clusters])
        scores = (trouble < ndtri(self.curve.at(length))).astype(float)
        self.observations += map(Observation, [length] * count, scores.tolist(), clusters.tolist())
        self.asked[length] += count
        return float(scores.mean())

    def run_grid(self, samples: int, lengths: Iterable[int] = GRID) -> Estimate:
        for length in lengths:
            self.ask(length, samples)
        return estimate(self.observations)

    def run_search(self, search: Search, budget: float | None = None) -> Estimate:
        while True:
            left = None if budget is None else budget - self.tokens()
            step = search.next_batch(self.observations, self.asked, left)
            if not isinstance(step, Batch):
                return estimate(self.observations)
            for length, count in step.trials:
                self.ask(length, count)

    def tokens(self) -> int:
        return sum(length * count for length, count in self.asked.items())

    def billed(self) -> float:
        """Tokens, with what a prompt shares with an earlier one of its group billed at a tenth."""
        group = self.items.group
        cycle = np.resize(DEPTHS, (len(DEPTHS), group))
        deepest = np.maximum.accumulate(np.insert(cycle[:, :-1], 0, 0, axis=1), axis=1)
        shares = np.minimum(cycle, deepest)
        shared = [np.resize(shares, count) * length for length, count in self.asked.items()]
        return self.tokens() - 0.9 * sum(each[each >= 1024].sum() for each in shared)


@dataclass(frozen=True)
class Outcome:
    truth: float  # log2; infinity if the curve never falls
    found: Estimate
    billed: float = 0.0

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

    coverage: float
    width: float
    rms: float
    billed: float
    called_rot: float

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Figures:
        falling = [outcome for outcome in outcomes if outcome.truth < inf]
        holding = [outcome for outcome in outcomes if outcome.truth == inf]
        return cls(
            _mean([outcome.covered for outcome in falling]),
            median([outcome.width for outcome in falling] or [np.nan]),
            sqrt(_mean([outcome.error**2 for outcome in falling])),
            _mean([outcome.billed for outcome in falling or holding]),
            _mean([outcome.found.status == "estimated" for outcome in holding]),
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
        rng = np.random.default_rng([seed, run])
        curve = made_up_curve(curves, rng) if isinstance(curves, str) else curves[run % len(curves)]
        model = SimulatedModel(curve, rng, items or Items())
        outcomes.append(Outcome(curve.crossing, measure(model), model.billed()))
    return outcomes


def grid(samples: int, lengths: Iterable[int] = GRID) -> Callable[[SimulatedModel], Estimate]:
    return lambda model: model.run_grid(samples, lengths)


def search(budget: float | None = None, **settings: Any) -> Callable[[SimulatedModel], Estimate]:
    return lambda model: model.run_search(Search(SHORTEST, LONGEST, float, **settings), budget)


def arguments(description: str | None, runs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--runs", type=int, default=runs, help="simulated runs for each figure")
    parser.add_argument("--seed", type=int, default=0)
    return parser
