"""Questions over an invented gazetteer, which no model can answer from memory."""

from __future__ import annotations

import random
from collections.abc import Iterator

from unrot.core.request import Document
from unrot.core.task import Recipe
from unrot.formats.datasets.qa import PassageQuestion
from unrot.tasks.drawing import invented_names

# Each passage's metadata holds its own answer, which is a wrong one for any other passage.
SUGGESTS = "suggests"

_KINDS = "Bridge Lighthouse Observatory Theatre Library Aqueduct Tower Museum Station Hall".split()
_GIVEN_NAMES = """
Ada Anton Bruno Clara Dario Edith Emil Farah Greta Hugo Ines Ivan Jonas Karin Leon Lucia Marek Mina
Nadia Oskar Paulo Petra Rafael Rosa Samir Sofia Tomas Vera Yusuf Zora
""".split()
_OPENINGS = (
    "The {site} opened in {year}.",
    "Work on the {site} ended in {year}.",
    "The {site} dates from {year}.",
)
_CREDITS = (
    "It was designed by {person}.",
    "Its architect was {person}.",
    "{person} drew up the plans for it.",
)
_SITE_DETAILS = (
    "It is built of {material} and stands {number} metres high.",
    "A storm closed it for {number} weeks.",
    "Its {material} front was cleaned and repaired after {number} years.",
    "The building work employed {number} masons.",
    "Visitors reach it by a stair of {number} {material} steps.",
    "It has been a protected monument for {number} years.",
)
_MATERIALS = "granite sandstone brick limestone slate basalt".split()
_BIRTHS = (
    "{person} was born in {town} in {year}.",
    "{person}, a native of {town}, began to practise in {year}.",
    "Born in {town}, {person} qualified in {year}.",
)
_LIFE_DETAILS = (
    "The archive holds {number} of the architect's sketchbooks.",
    "A liking for {material} marks the later work.",
    "The practice trained {number} pupils.",
    "Only {number} drawings survive from the early years.",
)


def gazetteer_question(recipe: Recipe, hops: int) -> tuple[PassageQuestion, Iterator[Document]]:
    """The question, with near misses as its related passages, and endless other passages."""
    rng = recipe.rng()
    names = invented_names(rng)
    place, *surnames = (next(names) for _ in range(4))
    towns = [next(names) for _ in surnames]
    people = [f"{rng.choice(_GIVEN_NAMES)} {surname}" for surname in surnames]
    titles = [f"{place} {kind}" for kind in rng.sample(_KINDS, len(people))]
    sites = [_site(rng, title, person, hops) for title, person in zip(titles, people, strict=True)]
    filler = _passages(recipe.filler_rng(), [place, *surnames, *towns], hops)
    if hops == 1:
        asked = f"Who designed the {titles[0]}?"
        return PassageQuestion(asked, (people[0], surnames[0]), (sites[0],), (*sites[1:],)), filler
    lives = [_life(rng, person, town) for person, town in zip(people, towns, strict=True)]
    asked = f"In which town was the designer of the {titles[0]} born?"
    return PassageQuestion(asked, (towns[0],), (sites[0], lives[0]), (sites[1], *lives[1:])), filler


def _passages(rng: random.Random, taken: list[str], hops: int) -> Iterator[Document]:
    names = invented_names(rng, taken)
    while True:
        batch = []
        for _ in range(8):
            person = f"{rng.choice(_GIVEN_NAMES)} {next(names)}"
            batch.append(_site(rng, f"{next(names)} {rng.choice(_KINDS)}", person, hops))
            if hops == 2:
                batch.append(_life(rng, person, next(names)))
        rng.shuffle(batch)
        yield from batch


def _site(rng: random.Random, site: str, person: str, hops: int) -> Document:
    parts = [rng.choice(_OPENINGS), rng.choice(_CREDITS), rng.choice(_SITE_DETAILS)]
    suggests = {SUGGESTS: person.split()[-1]} if hops == 1 else {}
    return Document(_fill(rng, parts, site=site, person=person), site, suggests)


def _life(rng: random.Random, person: str, town: str) -> Document:
    parts = [rng.choice(_BIRTHS), rng.choice(_LIFE_DETAILS)]
    return Document(_fill(rng, parts, person=person, town=town), person, {SUGGESTS: town})


def _fill(rng: random.Random, parts: list[str], **slots: str) -> str:
    year, number = rng.randrange(1750, 1950), rng.randrange(12, 90)
    return " ".join(parts).format(
        year=year, number=number, material=rng.choice(_MATERIALS), **slots
    )
