"""How often a strategy keeps the gold passage whole, out of 64k tokens, for real questions.

The questions are Natural Questions, as Liu et al. (2023) chose them. The first 500 were used to
choose defaults; this reports on the other 500. No language model is involved.
"""

from __future__ import annotations

import argparse
import asyncio
import random
import sys
import time
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from unrot.analysis.intervals import mean_interval
from unrot.core.reply import Reply
from unrot.core.request import Document, Request
from unrot.core.tokens import OFFLINE
from unrot.formats.datasets.qa import PassageQuestion, read_lost_in_the_middle
from unrot.strategies import parse_strategy
from unrot.tasks.corpus import split_passages

LENGTH = 64_000
SETTINGS = {
    "passages": "other questions' Wikipedia passages, each a document with its title",
    "joined": "the same, joined into one document",
    "untitled": "the same passages without their titles",
    "books": "the gold passage, without its title, among the paragraphs of a science book",
}


def build(
    question: PassageQuestion, pool: Sequence[tuple[Document, int]], setting: str
) -> tuple[Document, ...]:
    rng, [gold] = random.Random(question.question), question.gold
    others = [(passage, size) for passage, size in pool if passage.text != gold.text]
    if setting != "books":
        rng.shuffle(others)
    count = bisect_right(list(accumulate(size for _, size in others)), LENGTH)
    documents = [passage for passage, _ in others[:count]]
    titled = setting in ("passages", "joined")
    documents.insert(rng.randint(0, count), gold if titled else Document(gold.text))
    if setting == "joined":
        return (Document(Request(documents=tuple(documents)).context()),)
    return tuple(documents)


def filler(data: Path, questions: Sequence[PassageQuestion], setting: str) -> list[Document]:
    if setting == "books":
        book = data / "corpus" / "science-lodge-pioneers-of-science.txt"
        return split_passages(Document(book.read_text(encoding="utf-8")))
    passages = [question.gold[0] for question in questions]
    return list(dict.fromkeys(Document(p.text) if setting == "untitled" else p for p in passages))


async def echo(request: Request) -> Reply:
    return Reply(request.text())


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strategies", nargs="*", default=["retrieve:budget=1k"])
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--questions", type=int, default=500)
    parser.add_argument("--tuning", action="store_true", help="use the half that chose defaults")
    options = parser.parse_args()
    source = options.data / "lost-in-the-middle" / "nq-open-oracle.jsonl.gz"
    if not source.is_file():
        sys.exit(f"{source} is missing. Give the folder that holds the data sets with --data.")
    everything = read_lost_in_the_middle(str(source))
    questions = (everything[:500] if options.tuning else everything[500:])[: options.questions]

    for setting in options.settings:
        passages = filler(options.data, everything, setting)
        sizes = OFFLINE.count_each([f"{passage.render()}\n\n" for passage in passages])
        pool = list(zip(passages, sizes, strict=True))
        print(f"{setting}: {SETTINGS[setting]}")
        for spec in options.strategies:
            model, kept, sent, seconds = parse_strategy(spec)(echo), [], 0, []
            for question in questions:
                request = Request(query=question.question, documents=build(question, pool, setting))
                start = time.process_time()
                reply = await model(request)
                seconds.append(time.process_time() - start)
                kept.append(float(question.gold[0].text in reply.text))
                sent += reply.edits[-1].tokens_after
            share = mean_interval(kept, range(len(kept)))
            print(
                f"  {spec}: {sum(kept):.0f}/{len(kept)} = {share.mean:.1%} ({share.low:.1%} to "
                f"{share.high:.1%}), {sent / len(kept):.0f} tokens; CPU {seconds[0]:.2f} s for "
                f"the first, median {sorted(seconds)[len(seconds) // 2]:.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    asyncio.run(main())
