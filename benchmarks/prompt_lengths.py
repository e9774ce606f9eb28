"""How far each generated task's prompts are from the length asked for, up to 1M tokens.

Run from the checkout's root: python -m benchmarks.prompt_lengths [--longest 8000] [TASK…]
"""

import argparse
import sys

from unrot.core.task import Inputs, Recipe
from unrot.models import load_tokenizer
from unrot.tasks.registry import open_task, task_names

TOLERANCE = 0.03
SHORT_CASES = 150  # a whole word or record weighs most in the shortest prompts
LONG = (2_000, 2_000, 8_000, 8_000, 32_000, 128_000, 1_000_000)


def misses(task, longest):
    longest = min(longest, task.max_length or longest)
    short = [task.min_length + max(2 * n - SHORT_CASES // 2, 0) for n in range(SHORT_CASES)]
    lengths = [*short, *(n for n in LONG if task.min_length < n < longest), longest]
    for item, length in enumerate(lengths):
        case = task.build(Recipe(item, length, depth=item % 5 * 25))
        yield abs(task.inputs.tokenizer.count_request(case.request) / length - 1), length


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[n for n in task_names() if n != "questions"])
    parser.add_argument("--longest", type=int, default=LONG[-1])
    parser.add_argument("--tokenizer", help="such as hf:HuggingFaceTB/SmolLM2-135M-Instruct")
    given = parser.parse_args()
    inputs = Inputs(load_tokenizer(given.tokenizer)) if given.tokenizer else Inputs()
    worst = 0.0
    for name in given.tasks:
        task = open_task(name, inputs)
        found = list(misses(task, given.longest))
        (miss, length), (last_miss, last) = max(found), found[-1]
        print(
            f"{name:24} from {task.min_length:5,}: worst {miss:.2%} at {length:,}; "
            f"{last_miss:.2%} at {last:,}",
            flush=True,
        )
        worst = max(worst, miss)
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
