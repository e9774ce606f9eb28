"""Tune the embedded model, and see how much of its baseline the winner gets back on fresh items.

The target: where the bare model has lost at least 30% of its baseline, the tuned strategy gets
back at least 90% of it, on at least 100 fresh items, with at least 4 times fewer tokens.
Run it again to resume.
"""

import argparse
import sys
import time
from pathlib import Path

import unrot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local:")
    parser.add_argument("--task", default="needle-semantic")
    parser.add_argument("--lengths", default="128,400,1500", help="ends at the working length")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("unrot-runs/tuned-gain"))
    tuned = unrot.tune(**vars(parser.parse_args()))

    for each in tuned.tryouts:
        print(each.label, each.fate, each.items, each.score, sep=" | ")
    print(tuned.verdict, tuned.usage, f"{time.process_time():.0f} s of CPU", sep="\n")
    found = tuned.confirmation
    if not (found and found.holds and found.baseline and found.score_before is not None):
        sys.exit("No strategy was confirmed against a scored bare model.")
    figures = {
        "share of the baseline lost": (1 - found.score_before / found.baseline, 0.3),
        "share of the baseline with the strategy": ((found.score_after or 0) / found.baseline, 0.9),
        "fresh items": (found.items, 100),
        "times fewer tokens": ((found.tokens_before or 0) / (found.tokens_after or 1), 4),
    }
    for name, (figure, least) in figures.items():
        print(f"{name}: {figure:.3g} (at least {least}: {'met' if figure >= least else 'MISSED'})")
    sys.exit(any(figure < least for figure, least in figures.values()))


if __name__ == "__main__":
    main()
