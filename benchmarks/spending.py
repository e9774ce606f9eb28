"""Does --budget hold at every concurrency, and is --dry-run within 5% of what a grid sends?

The loopback server keeps the bill. Run from the checkout's root: python -m benchmarks.spending
"""

import itertools
import os
import sys
import tempfile

import unrot
from tests.support.server import Answer, MockServer
from unrot.core.tokens import OFFLINE

PRICE = (2, 8)
GRID = {"lengths": "1k,4k,16k", "samples": 40}
TASKS = ("needle", "multi-needle", "key-value", "uuid-chain", "chat-memory", "postmortems")


def measure(server, function=unrot.measure, **settings):
    with tempfile.TemporaryDirectory() as folder:
        out = f"{folder}/run.jsonl"
        return function(
            "openai:mock", base_url=server.openai_url, price=PRICE, out=out, yes=True, **settings
        )


def share_of_budget(concurrency, ratio, plan, budget):
    """Every reply is long, and the server counts `ratio` times as many tokens as unrot does."""
    reply = Answer("word " * 200)
    with MockServer(
        lambda prompt: reply, count=lambda text: int(ratio * OFFLINE.count(text)), delay=0.005
    ) as server:
        measure(server, budget=budget, concurrency=concurrency, **plan)
    tokens = sum(seen.tokens for seen in server.requests)
    written = len(server.requests) * server.count(reply.text)
    dollars = (tokens * PRICE[0] + written * PRICE[1]) / 1e6
    return dollars / 0.2 if budget == "0.2usd" else tokens / 100_000


def forecast_error(task, ratio):
    with MockServer(count=lambda text: int(ratio * OFFLINE.count(text))) as server:
        settings = GRID | {"task": task, "samples": 10}
        expected = measure(server, unrot.forecast, **settings).input_tokens
        measure(server, **settings)
    return expected / sum(seen.tokens for seen in server.requests) - 1


def main():
    os.environ["OPENAI_API_KEY"] = "dummy-key"
    cases = itertools.product((1, 8, 64, 500), (1, 1.35), (GRID, {}), ("100k", "0.2usd"))
    shares = [share_of_budget(*case) for case in cases]
    print(f"{len(shares)} capped runs spent {min(shares):.1%} to {max(shares):.1%} of the budget")
    errors = [forecast_error(task, ratio) for task in TASKS for ratio in (1, 1.35)]
    print(f"{len(errors)} dry runs were off by {min(errors):+.1%} to {max(errors):+.1%}")
    return int(max(shares) > 1 or max(map(abs, errors)) > 0.05)


if __name__ == "__main__":
    sys.exit(main())
