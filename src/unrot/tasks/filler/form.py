"""Turns templates into documents. `[a|b]` is a choice of words, and `{slot}` a value.

A slot keeps its value throughout a document, so that the document agrees with itself.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import product

from unrot.core.request import Document
from unrot.core.words import MONTHS
from unrot.tasks.filler.company import FIRST_NAMES, SURNAMES, WORDS

Draw = Callable[[], float]

_CHOICE = re.compile(r"\[(.*?)\]")
_FIRST_DAY = date(2019, 1, 7).toordinal()  # a Monday
_WEEKS = 360


class Paragraph:
    """Groups of sentences, with blank lines between the groups.

    One sentence is drawn from each group, in order. Drawing "-" leaves the group out.
    """

    def __init__(self, heading: str, groups: str, separator: str = " ") -> None:
        self._heading = heading
        self._source = groups
        self._separator = separator

    @cached_property
    def _groups(self) -> list[list[list[str]]]:
        groups = self._source.strip().split("\n\n")
        return [[_wordings(line.strip()) for line in group.splitlines()] for group in groups]

    def template(self, draw: Draw) -> str:
        chosen = []
        for lines in self._groups:
            place = draw() * len(lines)
            wordings = lines[int(place)]
            if (wording := wordings[int(place % 1 * len(wordings))]) != "-":
                chosen.append(wording)
        return self._heading + self._separator.join(chosen)


def _wordings(line: str) -> list[str]:
    parts = _CHOICE.split(line)
    choices = [part.split("|") if odd % 2 else [part] for odd, part in enumerate(parts)]
    return ["".join(words) for words in product(*choices)]


def stories(slots: str, text: str) -> list[dict[str, str]]:
    """Values that belong together, such as a fault and its fix: one per line, in paragraphs."""
    return [
        dict(zip(slots.split(), map(str.strip, story.splitlines()), strict=True))
        for story in text.strip().split("\n\n")
    ]


class _Slots(dict[str, str]):
    """Draws a value when it is first used. `{n5_40}` is a number from 5 to 40."""

    draw: Draw

    def __missing__(self, slot: str) -> str:
        if words := WORDS.get(slot):
            value = words[int(self.draw() * len(words))]
        elif slot[0].isupper():
            value = self[slot[0].lower() + slot[1:]]
            value = value[0].upper() + value[1:]
        else:
            low, high = map(int, slot[1:].split("_"))
            value = str(low + int(self.draw() * (high - low + 1)))
        self[slot] = value
        return value


@dataclass(frozen=True)
class Form:
    """One kind of document."""

    kind: str
    title: str
    paragraphs: Sequence[Paragraph]
    stories: Sequence[Mapping[str, str]]
    # Slots that depend on each other, such as times in order or sums that add up.
    figures: Callable[[Draw, date], Mapping[str, str]] | None = None

    def fill(self, draw: Draw, index: int) -> Document:
        slots = _Slots(self.stories[int(draw() * len(self.stories))])
        slots.draw = draw
        day = date.fromordinal(_FIRST_DAY + 7 * int(draw() * _WEEKS) + int(draw() * 5))
        slots["date"] = f"{day.day} {MONTHS[day.month - 1].title()} {day.year}"
        slots["serial"] = _serial(index)
        first = int(draw() * len(FIRST_NAMES))
        for role in ("owner", "peer", "manager"):
            first += 1 + int(draw() * (len(FIRST_NAMES) // 3))
            slots[role] = FIRST_NAMES[first % len(FIRST_NAMES)]
            slots[f"{role}_full"] = f"{slots[role]} {SURNAMES[int(draw() * len(SURNAMES))]}"
        if self.figures:
            slots.update(self.figures(draw, day))
        body = "\n\n".join([paragraph.template(draw) for paragraph in self.paragraphs])
        metadata = {"kind": self.kind, "date": day.isoformat(), "service": slots["service"]}
        return Document(body.format_map(slots), self.title.format_map(slots), metadata)


def _serial(index: int) -> str:
    """Different for every index, without a long run of digits that could pass for an answer."""
    high, low = divmod(index, 900)
    letters = ""
    while high or len(letters) < 2:
        high, letter = divmod(high, 16)
        letters += "BCDFGHJKLMNPQRTW"[letter]
    return f"{letters}{100 + low * 377 % 900}"
