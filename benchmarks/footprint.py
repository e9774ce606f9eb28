"""Peak memory of a run with ten times the trials, and the time that `unrot --help` takes.

Run from the checkout's root: python -m benchmarks.footprint
"""

import sys
import tempfile

from benchmarks.processes import UNROT, cost_of
from tests.support.server import MockServer


def peak_memory(samples):
    with tempfile.TemporaryDirectory() as folder, MockServer() as server:
        server.intercept = lambda seen: server.requests.clear()
        grid = ["--lengths", "2k,8k,32k,128k", "--samples", samples, "--out", "run.jsonl"]
        command = [*UNROT, "measure", "--model", "openai:mock", *grid, "--yes"]
        return cost_of(command, folder, **server.env).mebibytes


def main():
    few, many = peak_memory(50), peak_memory(500)
    print(f"200 trials: {few:.0f} MiB; 2,000 trials: {many:.0f} MiB")
    with tempfile.TemporaryDirectory() as folder:
        seconds = min(cost_of([*UNROT, "--help"], folder).cpu for _ in range(5))
    print(f"unrot --help: {seconds:.2f} s of CPU")
    return int(many > 1.05 * few or seconds > 0.3)


if __name__ == "__main__":
    sys.exit(main())
