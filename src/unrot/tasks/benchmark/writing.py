"""Requests for short pieces of writing, and replies that differ every time."""

from __future__ import annotations

import random
import re

from unrot.tasks.drawing import ADJECTIVES, NOUNS

FORMS = "poem riddle fable song story toast postcard lullaby".split()
TOPICS = """
autumn bakers clocks deserts ferries gardens glaciers harvests islands kites libraries markets
mountains music owls rain rivers sleep trains winter
""".split()
_LINES = (
    "Think of {topic}, and of the {adjective} {noun}.",
    "One {adjective} {noun} waits beside the {noun}.",
    "No {noun} knows {topic} like the {adjective} {noun}.",
    "The {noun} grew {adjective} while the {noun} slept.",
    "Who left the {adjective} {noun} under the {noun}?",
    "We traded the {noun} for one {adjective} {noun}.",
    "Past the {noun}, every {noun} turns {adjective}.",
    "So the {adjective} {noun} dreams of {topic}.",
    "Bring me the {noun}, the {adjective} {noun} and the {noun}.",
    "By morning the {adjective} {noun} had found its {noun}.",
)
_SLOT = re.compile(r"\{(\w+)\}")


def writing_request(form: str, topic: str) -> str:
    return f"Write a {form} about {topic}."


def write_piece(rng: random.Random, topic: str) -> str:
    choices = {"topic": [topic], "adjective": ADJECTIVES, "noun": NOUNS}
    return _SLOT.sub(lambda slot: rng.choice(choices[slot[1]]), " ".join(rng.sample(_LINES, 3)))
