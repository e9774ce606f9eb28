"""Writes the simulated logs in examples/logs.

Run from the checkout's root: python -m benchmarks.example_logs
"""

import gzip
import json
import random
from pathlib import Path

from benchmarks.agent_logs import FORMATS, Step, write_runs

FOLDER = Path("examples/logs")
_MOST_LINES = {"Read": 240, "Bash": 120, "Grep": 50, "Edit": 6}


def rotting_run(rng: random.Random) -> list[Step]:
    """Errors climb from 4% to 30% over the first hundred calls."""
    tools = rng.choices(list(_MOST_LINES), weights=(4, 4, 2, 2), k=rng.randint(50, 110))
    return [
        Step(rng.random() < 0.04 + 0.0026 * min(n, 100), rng.randint(1, _MOST_LINES[tool]), tool)
        for n, tool in enumerate(tools)
    ]


def main() -> None:
    rng = random.Random(0)
    for number in range(1, 11):
        form = "claude-code" if number % 2 else "codex"
        rows = FORMATS[form](rotting_run(rng), f"simulated{number}")
        text = "".join(json.dumps(row) + "\n" for row in rows)
        path = FOLDER / f"simulated-{form}-{number}.jsonl.gz"
        path.write_bytes(gzip.compress(text.encode(), mtime=0))
    chat = [Step(lines=2, tool="Read"), Step(failed=True, lines=1), Step(lines=1, tool="Edit")]
    write_runs(FOLDER, [chat], "openai")
    (FOLDER / "run-1.jsonl").replace(FOLDER / "simulated-messages.jsonl")


if __name__ == "__main__":
    main()
