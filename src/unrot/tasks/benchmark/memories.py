"""What a user tells an assistant over months of chats, and the questions asked about it later."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from unrot.tasks.chats import ChatTurn
from unrot.tasks.drawing import invented_names
from unrot.tasks.sizing import opening

MemoryKind = Literal["fact", "update", "dates", "spread", "unanswerable"]

_NAMED = "kayak bicycle van guitar tortoise parrot hamster cactus scooter telescope".split()
_NUMBERED = "gym locker,parking bay,office room,allotment plot,storage unit,post box".split(",")
_COURSES = "pottery sailing welding Spanish first-aid weaving chess beekeeping".split()
_BOUGHT = "tulip bulbs,wall tiles,postcards,candles,jam jars,fence posts,stamps".split(",")
_OTHERS = "neighbour cousin colleague landlord aunt dentist nephew teacher".split()
_ACKNOWLEDGEMENTS = ("Thanks for telling me.", "Good to know.", "Noted.", "I see.")
_PROJECTS = """
a family picnic,a house move,a job interview,a week of dinners,a long train trip,a book club,
a spring clean,a charity run,a wedding speech,a small budget,a school play,a weekend hike
""".replace("\n", "").split(",")
_REQUESTS = ("Any tips for {}?", "How should I plan {}?", "Help me get ready for {}.")
_ADVICE = (
    "Write down what has to be true at the end, then work backwards.",
    "Do the hardest part early, while there is time to change course.",
    "Ask someone who has done it what surprised them.",
    "Leave some slack, because small jobs tend to overrun.",
    "Keep everything on a single list that you check each morning.",
    "Decide what you can drop if time runs short.",
    "Try a small version first and note what goes wrong.",
    "Tell the others involved what you expect of them.",
    "Set a limit on spending before you look at the options.",
    "Put the things you need in one place the night before.",
    "Have a fallback for the part that you control least.",
    "Stop when it is good enough, and rest.",
)


@dataclass(frozen=True, slots=True)
class Memory:
    subject: str  # filler never mentions it
    question: str
    answer: str
    told: Sequence[tuple[int, str]]  # days since the first of them, and what the user said
    distractor: str = ""  # the wrong answer that a careless reader would give
    workings: Sequence[str] = ()  # numbers that a right reply may show as well


def invent_memory(kind: MemoryKind, rng: random.Random) -> Memory:
    gap = rng.randrange(11, 90)
    if kind == "update":
        place, (old, new) = rng.choice(_NUMBERED), rng.sample(range(100, 1000), 2)
        told = [(0, f"My {place} is number {old}."), (gap, f"I have moved to {place} {new}.")]
        return Memory(place, f"What is the number of my {place}?", str(new), told, str(old))
    if kind == "dates":
        course = f"{rng.choice(_COURSES)} course"
        told = [(0, f"I started my {course} today."), (gap, f"I finished my {course} today.")]
        question = f"How many days after starting my {course} did I finish it?"
        return Memory(course, question, str(gap), told)
    if kind == "spread":
        goods, counts = rng.choice(_BOUGHT), rng.sample(range(4, 30), 3)
        told = [(n * gap, f"I bought {count} {goods} today.") for n, count in enumerate(counts)]
        workings = [*map(str, counts), str(len(counts)), str(counts[0] + counts[1])]
        question = f"How many {goods} have I bought in all?"
        return Memory(goods, question, str(sum(counts)), told, workings=workings)
    (thing, other), name = rng.sample(_NAMED, 2), next(invented_names(rng))
    question = f"What did I name my {thing}?"
    if kind == "fact":
        return Memory(thing, question, name, [(0, f"I have named my {thing} {name}.")])
    return Memory(thing, question, "", [(0, f"I have named my {other} {name}.")], name)


def chat_around(remark: str, rng: random.Random, tips: int = 1) -> ChatTurn:
    """The remark is an aside in a chat about something else."""
    request = rng.choice(_REQUESTS).format(rng.choice(_PROJECTS))
    advice = " ".join([rng.choice(_ACKNOWLEDGEMENTS), *rng.sample(_ADVICE, tips)])
    return f"{remark} {request}", advice


def more_advice(share: float) -> str:
    """Closes a gap in length that is too small for a whole chat."""
    return " " + opening(" ".join(_ADVICE), share) if share else ""


def small_talk(rng: random.Random, memory: Memory) -> Iterator[ChatTurn]:
    """Remarks in the evidence's style, about other people and other things."""
    names = invented_names(rng, [memory.answer, memory.distractor])
    while True:
        who = f"My {rng.choice(_OTHERS)}"
        match rng.randrange(4):
            case 0:
                remark = f"{who} has a {rng.choice(_NAMED)} named {next(names)}."
            case 1:
                remark = f"{who} has moved to {rng.choice(_NUMBERED)} {rng.randrange(100, 1000)}."
            case 2:
                verb = rng.choice(("started", "finished"))
                remark = f"{who} {verb} a {rng.choice(_COURSES)} course today."
            case _:
                remark = f"{who} bought {rng.randrange(4, 30)} {rng.choice(_BOUGHT)} today."
        if memory.subject not in remark and memory.answer not in remark[:-1].split():
            yield chat_around(remark, rng, tips=rng.randrange(1, 6))
