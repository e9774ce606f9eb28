"""CPU and memory for 88 prompts of 2K to 1M tokens: unrot, needlehaystack and the bare OpenAI SDK.

Run from the checkout's root: python -m benchmarks.harness_speed --niah PATH/TO/niah
needlehaystack 2.0.0 needs Python 3.12, and its vocabulary in TIKTOKEN_CACHE_DIR when offline.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.processes import UNROT, cost_of
from tests.support.niah import MODEL
from tests.support.server import MockServer

LENGTHS = ",".join(str(round(2_000 + step * 998_000 / 7)) for step in range(8))
DEPTHS = range(0, 101, 10)

BARE_SDK = """
import pathlib, sys, openai
text = "".join(f.read_text(encoding="utf-8") for f in sorted(pathlib.Path(sys.argv[1]).iterdir()))
client = openai.OpenAI()
for length in map(int, sys.argv[2].split(",")):
    for depth in range(11):
        messages = [{"role": "user", "content": text[: int(length * 4.3)]}]
        client.chat.completions.create(model="mock", messages=messages, max_tokens=256)
"""


def write_configs(folder, corpus, lengths):
    model = MODEL | {"request": {"model": "mock", "max_tokens": 256}}
    run = {
        "run_name": "speed",
        "model": "model.yaml",
        "task": {"type": "single"},
        "haystack": {"type": "files", "path": str(corpus)},
        "sweep": {"context_lengths": json.loads(f"[{lengths}]"), "depth_percents": list(DEPTHS)},
        "store": {"type": "jsonl", "path": "results.jsonl"},
    }
    for name, config in ("model", model), ("run", run):
        Path(folder, f"{name}.yaml").write_text(json.dumps(config))


def measure(command, corpus, lengths, variables):
    sizes = []

    def forget(seen):
        sizes.append(seen.tokens)
        server.requests.clear()

    with tempfile.TemporaryDirectory() as folder, MockServer(intercept=forget) as server:
        write_configs(folder, corpus, lengths)
        vocabulary = os.environ.get("TIKTOKEN_CACHE_DIR", folder)
        return cost_of(
            command, folder, TIKTOKEN_CACHE_DIR=vocabulary, **server.env, **variables
        ), sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--niah", help="needlehaystack's command, in its own environment")
    parser.add_argument("--release", type=Path, help="a checkout of an earlier unrot, to compare")
    parser.add_argument("--only", default="", help="a pattern for the names of the rows to run")
    parser.add_argument("--lengths", default=LENGTHS)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as corpus:
        for book in (given.data / "corpus").glob("*.txt"):
            Path(corpus, book.name).write_bytes(book.read_bytes())
        grid = ["--lengths", given.lengths, "--depths", ",".join(map(str, DEPTHS)), "--samples", 11]
        measuring = [*UNROT, "measure", "--model", "openai:mock", "--docs", corpus, *grid]
        measuring += ["--no-controls", "--yes", "--concurrency", 1]
        commands = {
            "bare OpenAI SDK": [sys.executable, "-c", BARE_SDK, corpus, given.lengths],
            "unrot measure": [*measuring, "--out", "results.jsonl"],
            "unrot measure, with its report": measuring,
            "unrot run": [*UNROT, "run", "run.yaml"],
            "needlehaystack": given.niah and [given.niah, "run", "run.yaml"],
        }
        if given.release:
            commands |= {f"{n}, earlier": c for n, c in commands.items() if n.startswith("unrot")}
        runs = {n: [] for n, command in commands.items() if command and re.search(given.only, n)}
        for _ in range(given.repeats):  # in turn, so that a change in the machine hits all alike
            for name, results in runs.items():
                earlier = {"PYTHONPATH": f"{given.release}/src"} if "earlier" in name else {}
                results.append(measure(commands[name], corpus, given.lengths, earlier))
    print(f"{'':40} calls  tokens  CPU s  median   MiB")
    for name, results in runs.items():
        (least, sizes), middle = min(results), median(cost.cpu for cost, _ in results)
        print(
            f"{name:40} {len(sizes):5} {sum(sizes) / 1e6:6.1f}M {least.cpu:6.2f} {middle:7.2f}",
            f"{least.mebibytes:5.0f}",
        )


if __name__ == "__main__":
    main()
