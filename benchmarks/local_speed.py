"""How long the embedded model takes to load, read and write, and what a shared prefix saves."""

import argparse
import asyncio
import resource
import sys
import time
from collections.abc import Awaitable
from dataclasses import replace
from typing import TypeVar

from unrot.core.request import Request
from unrot.core.task import Inputs, Recipe
from unrot.models import open_model
from unrot.tasks.registry import open_task

T = TypeVar("T")

_PASSAGE = (
    "The ferry to Skarvik leaves from pier nine at twenty to seven, unless the bay has frozen "
    "over, in which case a bus takes the long road round the northern shore and arrives at noon."
)


async def timed(label: str, work: Awaitable[T]) -> T:
    wall, cpu = time.perf_counter(), time.process_time()
    result = await work
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label:<36}{cpu:8.2f}{wall:8.2f}", flush=True)
    return result


async def main(spec: str, lengths: list[int]) -> None:
    model = open_model(spec)
    print(f"{model.spec} on {model.engine}\n{'seconds':<36}{'CPU':>8}{'wall':>8}")
    await timed("load", model.start())
    task = open_task("needle", Inputs(tokenizer=model.tokenizer))
    await model(Request(query="Hello", max_output_tokens=1))  # the first call maps the weights
    for item, length in enumerate(lengths):
        request = replace(task.build(Recipe(item, length)).request, max_output_tokens=1)
        await timed(f"read {length:,} tokens", model(request))
        again = replace(request, query="Question: What is this text about?", answer_prefix="")
        await timed("  another question on the same text", model(again))
    prompts = {"new": "Write a long story.", "copied": f"Repeat this exactly: {_PASSAGE}"}
    for kind, prompt in prompts.items():
        await model(Request(query=prompt, max_output_tokens=1))
        work = model(Request(query=prompt, max_output_tokens=32))
        if (await timed(f"write 32 {kind} tokens", work)).stop_reason != "output_cap":
            print("  (the reply ended early)")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"peak memory {peak * (1 if sys.platform == 'darwin' else 1024) / 1e9:.1f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local:")
    parser.add_argument("--lengths", type=int, nargs="+", default=[500, 2_000, 4_000, 8_000])
    arguments = parser.parse_args()
    asyncio.run(main(arguments.model, arguments.lengths))
