"""Whether `windows` restores a real classifier on padded texts: distilbert, fine-tuned on SST-2.

The texts are the `classify` task's built-in reviews, which a model wrote and labelled. Items 0 to
199 are for choosing options; this reports on those from 200. A false alarm is a negative review
that is called positive. Items share 40 stretches of filler, which saves most of the time.

The task hands over each review as a document of its own. The layout `text` takes that help away:
all is run together into one paragraph, so nothing shows where the review begins or ends.
"""

from __future__ import annotations

import argparse
import asyncio
from dataclasses import replace

from unrot.analysis.intervals import mean_interval
from unrot.core.backend import ModelOptions
from unrot.core.errors import ContextOverflow
from unrot.core.reply import Model, Reply
from unrot.core.request import Document, Request
from unrot.core.task import Inputs, Recipe, Task
from unrot.models import open_model
from unrot.strategies import parse_strategy
from unrot.tasks.registry import open_task

MODEL = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
STRATEGIES = {
    "documents": ["windows", "short", "none"],
    "text": ["windows:sentences=2,flag=positive,threshold=0.999"],
}
FILLERS = 40


def run_together(request: Request) -> Request:
    return replace(request, documents=(Document(" ".join(request.context().split())),))


async def report(name: str, task: Task, model: Model, recipes: list[Recipe], layout: str) -> None:
    scores = []
    for recipe in recipes:
        case = task.build(recipe)
        request = run_together(case.request) if layout == "text" else case.request
        try:
            scores.append(await task.score(case, await model(request)))
        except ContextOverflow:
            print(f"{name}: beyond the classifier's window", flush=True)
            return
    right = mean_interval(
        [score.value or 0 for score in scores], [recipe.filler or recipe.item for recipe in recipes]
    )
    errors = {k: [s.metrics[k] for s in scores if k in s.metrics] for k in ("miss", "false_alarm")}
    counts = ", ".join(f"{k} {sum(found):.0f}/{len(found)}" for k, found in errors.items())
    print(f"{name}: {right.mean:.1%} ({right.low:.1%} to {right.high:.1%}), {counts}", flush=True)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strategies", nargs="*")
    parser.add_argument("--layout", choices=STRATEGIES, default="documents")
    parser.add_argument("--lengths", type=int, nargs="+", default=[512, 2048])
    parser.add_argument("--first", type=int, default=200)
    parser.add_argument("--items", type=int, default=200)
    options = parser.parse_args()
    backend = open_model(MODEL, ModelOptions())
    await backend.describe()
    await backend.start()
    task = open_task("classify:flag=positive", Inputs(tokenizer=backend.tokenizer))
    items = range(options.first, options.first + options.items)
    replies: dict[str, Reply] = {}

    async def classify(request: Request) -> Reply:
        # The classifier is deterministic, and items share much of their filler.
        if (text := request.context()) not in replies:
            replies[text] = await backend(request)
        return replies[text]

    for spec in options.strategies or STRATEGIES[options.layout]:
        if spec == "short":
            alone = [Recipe(item, task.min_length, control="evidence_only") for item in items]
            await report("the text alone", task, classify, alone, options.layout)
            continue
        model = classify if spec == "none" else parse_strategy(spec)(classify)
        for length in options.lengths:
            padded = [
                Recipe(i, length, depth=i * 37 % 101, filler=1000 + i % FILLERS) for i in items
            ]
            await report(f"{spec} at {length:,}", task, model, padded, options.layout)
    await backend.close()


if __name__ == "__main__":
    asyncio.run(main())
