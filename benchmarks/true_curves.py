"""Curves of score against length whose effective length is known: published, or made up."""

from __future__ import annotations

import csv
import sys
from dataclasses import dataclass
from functools import cached_property
from math import inf, log2
from pathlib import Path

import numpy as np

SHORTEST, LONGEST = 256, 128_000
RETAIN = 0.85
PLACES = np.linspace(log2(SHORTEST), log2(LONGEST), 1801)
# The estimator's prior was not adjusted on these.
HELD_OUT = ("hinge", "two steps", "exponential", "linear", "power law")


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
    return TrueCurve(np.minimum(baseline * (1 - lost) / (1 - lost[0]), 1))
