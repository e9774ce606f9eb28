"""What the needle tasks share."""

from __future__ import annotations

import random

from unrot.tasks.haystack import HaystackTask
from unrot.tasks.needles.facts.words import FIRST_NAMES, SURNAMES
from unrot.tasks.sizing import GeneratedTask

_RELATIONS = ("cousin", "neighbour", "uncle", "niece")


class NeedleTask(GeneratedTask, HaystackTask):
    length_floor = 128


def choose_people(rng: random.Random) -> tuple[str, list[str]]:
    """A person, and 16 others who could be taken for them.

    In turn these share the first name, are a relation, share the surname, and share nothing.
    """
    first, *firsts = rng.sample(FIRST_NAMES, 9)
    last, *lasts = rng.sample(SURNAMES, 9)
    others = []
    for relation in _RELATIONS:
        others += [
            f"{first} {lasts.pop()}",
            f"{first} {last}'s {relation}",
            f"{firsts.pop()} {last}",
            f"{firsts.pop()} {lasts.pop()}",
        ]
    return f"{first} {last}", others


def even_depths(depth: float, count: int) -> list[float]:
    """Ascending and evenly spaced over the whole context, with one at `depth`."""
    return sorted([depth, *((depth + 100 * step / count) % 100 for step in range(1, count))])
