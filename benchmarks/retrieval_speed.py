"""Time for `retrieve:budget=1k` over a million tokens of prose: the first question, and later ones.

Each layout runs in a new process, so the first question pays for every import and for loading the
tokenizer. Each later question gets newly built documents, as a server that reads them again would.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

QUESTIONS = [
    "Who sent the pianoforte to Jane Fairfax?",
    "Why did Anne Elliot break off her engagement to Captain Wentworth?",
    "What did Mr. Casaubon add to his will?",
    "Where does Fanny Price go to visit her own family?",
    "What does Mr. Darcy say of Mr. Wickham in his letter?",
] * 4


def read(data: Path, layout: str) -> list[tuple[str, str]]:
    from unrot.core.request import Document
    from unrot.core.tokens import OFFLINE
    from unrot.tasks.corpus import split_passages

    books, room = [], 1_000_000
    for path in sorted((data / "corpus").glob("*.txt")):
        text = path.read_text(encoding="utf-8")
        tokens = OFFLINE.count(text)
        books.append(Document(text[: len(text) * min(room, tokens) // tokens], path.stem))
        if (room := room - tokens) <= 0:
            break
    if layout == "passages":
        books = [passage for book in books for passage in split_passages(book, max_chars=800)]
    return [(document.text, document.title) for document in books]


async def ask(stored: str) -> None:
    started = time.perf_counter(), time.process_time()
    from unrot.core.reply import Reply
    from unrot.core.request import Document, Request
    from unrot.strategies import parse_strategy

    async def echo(request: Request) -> Reply:
        return Reply(request.text())

    model, times = parse_strategy("retrieve:budget=1k")(echo), []
    for question in QUESTIONS:
        documents = tuple(Document(text, title) for text, title in json.loads(stored))
        if times:
            started = time.perf_counter(), time.process_time()
        reply = await model(Request(query=question, documents=documents))
        times.append((time.perf_counter() - started[0], time.process_time() - started[1]))
    wall, cpu = zip(*times[1:], strict=True)
    print(
        f"{len(documents):,} documents, {reply.edits[0].tokens_before:,} tokens: first "
        f"{times[0][0]:.2f} s ({times[0][1]:.2f} CPU); later, median "
        f"{statistics.median(wall) * 1000:.0f} ms ({statistics.median(cpu) * 1000:.0f} CPU), "
        f"slowest {max(wall) * 1000:.0f} ms ({max(cpu) * 1000:.0f} CPU)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        return asyncio.run(ask(sys.stdin.read()))
    if not (options.data / "corpus").is_dir():
        sys.exit(f"{options.data / 'corpus'} is missing. Give the data sets' folder with --data.")
    for layout in ("books", "passages"):
        stored = json.dumps(read(options.data, layout))
        subprocess.run([sys.executable, __file__, "--child"], input=stored, text=True, check=True)


if __name__ == "__main__":
    main()
