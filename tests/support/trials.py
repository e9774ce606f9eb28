"""Made-up trials, for testing the analysis and the report without running a model."""

import random

from unrot.core.reply import Usage
from unrot.core.task import Recipe
from unrot.core.trial import Call, Setup, Trial

LENGTHS = (1000, 2000, 4000, 8000, 16000, 32000)
DEPTHS = (0, 25, 50, 75, 100)
SCORES = {"correct": 1.0, "partial": 0.5, "wrong": 0, "distractor": 0, "abstained": 0, "refused": 0}


def setup(**fields):
    return Setup(**{"model": "openai:x", "task": "needle", "window": 128_000, **fields})


def call(tokens, purpose="answer", cached=0, seconds=1.0, priced=True):
    """At one dollar for a million uncached input tokens."""
    usage = Usage(tokens, 5, cached)
    cost = (tokens - cached) / 1e6 if priced else None
    money = {"cost_usd": cost, "cache_saved_usd": cached / 1e6 if priced else 0}
    return Call(purpose=purpose, sent_tokens=tokens, usage=usage, seconds=seconds, **money)


def trial(of, item, length, outcome="correct", *, depth=None, control=None, calls=None, **fields):
    depth = DEPTHS[item % len(DEPTHS)] if depth is None else depth
    calls = [call(length)] if calls is None else calls
    costs = [each.cost_usd for each in calls]
    defaults = {
        "id": f"{of.key()}/{item}/{length}/{depth}/{control}",
        "kind": "control" if control else "trial",
        "cluster": item,
        "score": SCORES.get(outcome),
        "question": f"What is the code of locker {item}?",
        "expected": [str(4000 + item)],
        "evidence": f"The code of locker {item} is {4000 + item}.",
        "reply": str(4000 + item) if outcome == "correct" else f"It is {7000 + item}.",
        "usage": sum((each.billed for each in calls), Usage()),
        "cost_usd": sum(costs) if costs and None not in costs else None,
        "seconds": sum(each.seconds for each in calls),
    }
    recipe = Recipe(item, length, depth, control=control)
    return Trial(setup=of, recipe=recipe, outcome=outcome, calls=calls, **defaults | fields)


def grid(of, outcome, lengths=LENGTHS, items=50, **fields):
    """`outcome(item, length)` gives an outcome, or a dict of the trial's fields."""
    rows = []
    for length in lengths:
        for item in range(items):
            made = outcome(item, length)
            made = made if isinstance(made, dict) else {"outcome": made}
            rows.append(trial(of, item, length, **fields | made))
    return rows


def perfect(item, length):
    return "correct"


def rotting(effective, baseline=0.96, seed=0):
    """A simulated curve that is at 85% of its baseline at `effective`."""

    def outcome(item, length):
        rng = random.Random(f"{seed}/{item}/{length}")
        chance = baseline / (1 + (1 / 0.85 - 1) * (length / effective) ** 2)
        wrong = rng.choice(["wrong", "wrong", "abstained", "distractor"])
        return "correct" if rng.random() < chance else wrong

    return outcome


def beyond(length, outcome, otherwise=perfect, **fields):
    return lambda item, n: {"outcome": outcome, **fields} if n > length else otherwise(item, n)
