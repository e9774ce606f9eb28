"""Billed tokens for an RMS error of 0.35 doublings: the search against a doubling grid.

Each method runs at several sizes on simulated models, and a line through log error and log tokens
gives the tokens at that error. Curves that never fall to 85% are left to coverage.py.
"""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np
from scipy.optimize import isotonic_regression

from benchmarks.simulation import (
    GRID,
    SHARED_FILLER,
    Figures,
    Items,
    SimulatedModel,
    arguments,
    search,
    simulate,
)
from benchmarks.true_curves import RETAIN, published_curves
from unrot.analysis.effective_length import Estimate

ERROR = 0.35
SAMPLES = (120, 200, 320)
BUDGETS = {"NoLiMa": (0.7e6, 1.1e6, 1.7e6), "RULER": (12e6, 20e6, 32e6)}
BILLING = {"plain": Items(), "cached": SHARED_FILLER}


def isotonic_grid(samples: int, *, stops: bool) -> Callable[[SimulatedModel], Estimate]:
    """If it `stops`, it does so once a score is two standard errors under the threshold."""

    def measure(model: SimulatedModel) -> Estimate:
        means = []
        for length in GRID:
            means.append(score := model.ask(length, samples))
            if stops and score + 2 * np.sqrt(score * (1 - score) / samples) < RETAIN * means[0]:
                break
        fitted = isotonic_regression(means, increasing=False).x
        place = np.interp(-RETAIN * fitted[0], -fitted, np.log2(GRID[: len(means)]))
        return Estimate("estimated", tokens=round(2**place))

    return measure


def tokens_at_error(points: Sequence[Figures]) -> float:
    slope, level = np.polyfit(
        np.log([p.billed for p in points]), np.log([p.rms for p in points]), 1
    )
    return float(np.exp((np.log(ERROR) - level) / slope))


def main() -> None:
    parser = arguments(__doc__, runs=360)
    parser.add_argument("--tables", nargs="+", choices=BUDGETS, default=list(BUDGETS))
    parser.add_argument("--billing", nargs="+", choices=BILLING, default=list(BILLING))
    args = parser.parse_args()
    tables = published_curves(args.data)
    for table in args.tables:
        curves = [curve for curve in tables[table] if curve.crossing < inf]
        methods = {
            "search": [search(budget, precision=1) for budget in BUDGETS[table]],
            "grid": [isotonic_grid(samples, stops=False) for samples in SAMPLES],
            "grid that stops": [isotonic_grid(samples, stops=True) for samples in SAMPLES],
        }
        for billing in args.billing:
            print(f"Simulated {table} curves, {billing} billing")
            needed = {}
            for name, sizes in methods.items():
                runs = args.runs if name == "search" else 4 * args.runs  # a grid is quick
                points = [
                    Figures.of(simulate(curves, size, runs, args.seed, BILLING[billing]))
                    for size in sizes
                ]
                needed[name] = tokens_at_error(points)
                ratio = needed[name] / needed["search"]
                print(f"  {name}: {needed[name] / 1e6:.1f}M tokens, {ratio:.1f} times the search's")
                for point in points:
                    interval = f", coverage {point.coverage:.0%}, width {point.width:.2f}"
                    size = f"    {point.billed / 1e6:.2f}M: error {point.rms:.3f}"
                    print(size + interval * (name == "search"), flush=True)


if __name__ == "__main__":
    main()
