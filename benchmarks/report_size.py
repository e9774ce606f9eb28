"""Time, memory and size of `unrot report --html` on 100,000 stored trials of a simulated model."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import UNROT, cost_of
from unrot.core.reply import Usage
from unrot.core.task import Recipe
from unrot.core.trial import Call, Setup, Trial

ARMS = (None, "retrieve:budget=1000", "reorder", "truncate:budget=4000")
LENGTHS = [250 * 2**n for n in range(10)]
MOST_SECONDS, MOST_BYTES = 15, 10_000_000


def write_trials(file: Path, count: int) -> None:
    rng = random.Random(0)
    setups = [Setup(model="fake:x", task="needle", strategy=arm, simulated=True) for arm in ARMS]
    with file.open("w", encoding="utf-8") as rows:
        for number in range(count):
            rest, arm = divmod(number, len(ARMS))
            item, place = divmod(rest, len(LENGTHS))
            length = LENGTHS[place]
            right = rng.random() < 0.96 / (1 + (length / (12_000 * (arm + 1))) ** 2)
            usage = Usage(length, 12)
            trial = Trial(
                id=f"{number:016x}",
                setup=setups[arm],
                recipe=Recipe(item, length, depth=item * 61.8 % 100),
                cluster=item,
                prompt_hash=f"{rng.getrandbits(128):032x}",
                question=f"What is the code of locker {item}?",
                expected=(str(item),),
                evidence=f"The code of locker {item} was changed to {item} last week.",
                reply=f"{rng.getrandbits(64)} " * 10,
                factors={"similarity": item % 97 / 97},
                outcome="correct" if right else "wrong",
                score=float(right),
                metrics={"substring": float(right)},
                calls=(Call(purpose="answer", sent_tokens=length, usage=usage, cost_usd=0.0),),
                usage=usage,
                cost_usd=0.0,
            )
            rows.write(trial.model_dump_json() + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100_000)
    count = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as folder:
        rows, page = Path(folder, "results.jsonl"), Path(folder, "report.html")
        write_trials(rows, count)
        cpu, wall, peak = cost_of([*UNROT, "report", rows, "--html", page], folder)
        stored, size = rows.stat().st_size, page.stat().st_size
    print(f"{count:,} trials in {stored / 1e6:.0f} MB")
    print(f"{cpu:.1f} s of CPU, {wall:.1f} s in all, {peak:.0f} MiB; a page of {size / 1e6:.2f} MB")
    return int(cpu > MOST_SECONDS or size > MOST_BYTES)


if __name__ == "__main__":
    sys.exit(main())
