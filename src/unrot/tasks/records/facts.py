"""The facts behind one question, and the endless others that surround them."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from unrot.core.task import Recipe
from unrot.tasks.needles.facts.words import FIRST_NAMES, SURNAMES, VALUES
from unrot.tasks.records.wording import EQUIPMENT, HOLDER, MANAGER, NUMBERED, Relation

QuestionKind = Literal["paraphrase", "latest", "two-hop"]

_NUMBERS = VALUES["number"]
_TAGS = range(100, 1000)
_CORRECTIONS = (0, 0, 0, 0, 1, 1, 2)  # how often a fact is corrected, drawn from these
_NUMBERS_PER_ITEM = 4


class Record(NamedTuple):
    time: float  # 0 to 100; the context is sorted by it
    text: str
    value: str


@dataclass(frozen=True, slots=True)
class RecordsItem:
    question: str
    answer: str
    evidence: tuple[Record, ...]
    distractors: tuple[Record, ...]  # earlier values, and the value that one hop too few gives
    people: tuple[str, str]
    equipment: str
    settled: frozenset[tuple[str, Relation]]  # what no other entry may speak of


def make_item(recipe: Recipe, kind: QuestionKind) -> RecordsItem:
    """Neighbouring items differ in people, equipment and values, so they can share a context."""
    rng = recipe.rng()
    all_people, all_equipment, all_numbers = _shuffled(recipe.seed)
    person, other = (all_people[(2 * recipe.item + n) % len(all_people)] for n in range(2))
    equipment = all_equipment[recipe.item % len(all_equipment)]
    first = _NUMBERS_PER_ITEM * recipe.item
    answer, *wrong = (all_numbers[(first + n) % len(all_numbers)] for n in range(_NUMBERS_PER_ITEM))
    relation, depth = rng.choice(NUMBERED), recipe.depth
    settled, asked = {(person, relation)}, person
    if kind == "latest":
        earlier = wrong[: rng.randint(1, 2)]
        times = sorted(rng.random() * depth - 0.01 for _ in earlier)
        *distractors, last = _history(rng, relation, person, [*earlier, answer], [*times, depth])
        evidence = [last]
    else:
        evidence, distractors = _history(rng, relation, person, [answer], [depth]), []
    if kind == "two-hop":
        link, start = rng.choice([(MANAGER, other), (HOLDER, equipment)])
        # The link was corrected half of the time; then `other` is the equipment's earlier holder.
        holders = [other, person] if link is HOLDER and rng.random() < 0.5 else [person]
        *stale, latest = _history(rng, link, start, holders, sorted(_times(rng, len(holders))))
        evidence.append(latest)
        own_value = _history(rng, relation, other, wrong[:1], _times(rng, 1))
        distractors = [*own_value, *(entry._replace(value="") for entry in stale)]
        settled |= {(start, link), (other, relation)}
        asked = rng.choice(link.questions).format(who=start)
    question = rng.choice(relation.questions).format(who=asked)
    people = person, other
    return RecordsItem(
        question, answer, tuple(evidence), tuple(distractors), people, equipment, frozenset(settled)
    )


def other_entries(items: Sequence[RecordsItem], rng: random.Random) -> Iterator[Record]:
    """Endless entries that change no answer. A longer context takes more of the same ones."""
    settled = {pair for item in items for pair in item.settled}
    taken = {entry.value for item in items for entry in (*item.evidence, *item.distractors)}
    numbers = [number for number in _NUMBERS if number not in taken]
    asked = [person for item in items for person in item.people]
    tagged = {item.equipment for item in items}
    known = list(asked)
    for person in itertools.chain(asked, _namesakes(asked, rng)):
        if person not in asked:
            known.append(person)
        colleagues = [each for each in rng.choices(known, k=8) if each != person]
        facts = [(relation, person, numbers) for relation in NUMBERED]
        facts.append((MANAGER, person, colleagues))
        if (equipment := _equipment(rng.choice(EQUIPMENT), rng.choice(_TAGS))) not in tagged:
            tagged.add(equipment)
            facts.append((HOLDER, equipment, [person, *colleagues]))
        rng.shuffle(facts)
        for relation, subject, pool in facts:
            if (subject, relation) not in settled and pool:
                count = 1 + rng.choice(_CORRECTIONS)
                values = list(dict.fromkeys(rng.choices(pool, k=count)))
                yield from _history(
                    rng, relation, subject, values, sorted(_times(rng, len(values)))
                )


def _namesakes(asked: Sequence[str], rng: random.Random) -> Iterator[str]:
    """Every pairing of a growing set of first names and surnames, starting with those of `asked`.

    So the more people there are, the more of them share a name with someone who is asked about.
    """
    firsts, lasts = (
        list(
            dict.fromkeys(
                [*(person.split()[part] for person in asked), *rng.sample(pool, len(pool))]
            )
        )
        for part, pool in enumerate((FIRST_NAMES, SURNAMES))
    )
    joined = (
        "-".join(names) for n in itertools.count(1) for names in itertools.permutations(lasts, n)
    )
    for size, last in enumerate(joined):
        people = [f"{first} {last}" for first in firsts[: size + 1]]
        if size < len(firsts):
            people += [f"{firsts[size]} {earlier}" for earlier in lasts[:size]]
        yield from (person for person in people if person not in asked)


def _history(
    rng: random.Random, relation: Relation, who: str, values: Sequence[str], times: Sequence[float]
) -> list[Record]:
    """A statement, then a correction for each further value."""
    return [
        Record(
            time,
            rng.choice(relation.corrections if n else relation.statements).format(
                who=who, value=value
            ),
            value,
        )
        for n, (value, time) in enumerate(zip(values, times, strict=True))
    ]


def _times(rng: random.Random, count: int) -> list[float]:
    return [100 * rng.random() for _ in range(count)]


def _equipment(noun: str, tag: int) -> str:
    return f"{noun} E{tag}"


@lru_cache(maxsize=4)
def _shuffled(seed: int) -> tuple[list[str], list[str], list[str]]:
    rng = random.Random(f"records/{seed}")
    people = [f"{first} {last}" for first in FIRST_NAMES for last in SURNAMES]
    equipment = [_equipment(noun, tag) for noun in EQUIPMENT for tag in _TAGS]
    numbers = list(_NUMBERS)
    for pool in (people, equipment, numbers):
        rng.shuffle(pool)
    return people, equipment, numbers
