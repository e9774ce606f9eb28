"""What prompt caching saves on a grid, against a loopback server that imitates a provider's cache.

Run from the checkout's root: python -m benchmarks.caching
"""

import tempfile

import unrot
from tests.support.prompt_cache import BreakpointCache
from tests.support.server import MockServer

PRICE = (3, 15, 0.3, 3.75)  # reads at a tenth, writes at a quarter more


def main():
    print("sharing   input tokens  read from cache  cost against no caching")
    for sharing in ("none", "filler", "context"):
        with MockServer(cache=BreakpointCache()) as server, tempfile.TemporaryDirectory() as out:
            usage = unrot.measure(
                "anthropic:mock",
                base_url=server.url,
                lengths="2k,4k,8k,16k,32k",
                samples=20,
                sharing=sharing,
                price=PRICE,
                out=f"{out}/run.jsonl",
                yes=True,
            ).to_dict()["usage"]
        full = (usage["input_tokens"] * PRICE[0] + usage["output_tokens"] * PRICE[1]) / 1e6
        read = usage["cached_input_tokens"] / usage["input_tokens"]
        print(
            f"{sharing:9} {usage['input_tokens']:12,} {read:16.0%} {usage['cost_usd'] / full:24.0%}"
        )


if __name__ == "__main__":
    main()
