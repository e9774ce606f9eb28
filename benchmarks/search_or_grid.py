"""The search and a grid on the embedded model: what each finds, and the time that it takes.

They have different seeds, so they share no trial and cannot agree by construction.
Run it again to resume; the time is then that of the rest.
"""

import argparse
import time
from pathlib import Path

from unrot.api.measure import measure

DESIGNS = {
    "grid": {"lengths": "256,500,1k,2k", "samples": 25, "seed": 0},
    "search": {"max_length": "2k", "budget": "50k", "seed": 1},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("unrot-runs/search-or-grid"))
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    args = parser.parse_args()
    for name in args.designs:
        out, started = args.out / name, time.process_time()
        result = measure("local:", task="needle-semantic", controls=False, out=out, **DESIGNS[name])
        curve, usage = result.curves[0], result.usage
        seconds = time.process_time() - started
        print(f"{name}: {usage.calls} calls, {usage.input_tokens:,} tokens, {seconds:.0f} CPU s")
        print(*(f"  {row.length}: {row.score:.2f} of {row.scored}" for row in curve.by_length))
        print(f"  {curve.effective_length}", *result.notes, flush=True)


if __name__ == "__main__":
    main()
