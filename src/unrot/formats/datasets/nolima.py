"""NoLiMa's needle sets: templates for a needle and its questions, and the tests that fill them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Self

from pydantic import Field, model_validator

from unrot.formats.datasets.location import locate
from unrot.formats.datasets.rows import CheckedRow, Text, read_rows

CHARACTER = "{CHAR}"
_NUMBERED_SLOT = re.compile(r"\{(\d+)\}")


@dataclass(frozen=True, slots=True)
class NolimaPair:
    """One question about one needle. `{CHAR}` is still open: it takes one of `characters`."""

    needle: str
    question: str
    question_type: str
    distractor: str
    characters: tuple[str, ...]
    answers: tuple[str, ...]  # for a needle without a character
    system: str
    template: str  # with {haystack} and {question}, or empty


class _Test(CheckedRow):
    input_args: list[str]
    gold_answers: list[Text] | Text = Field(default_factory=list)


class _NeedleRow(CheckedRow):
    needle: Text
    questions: dict[str, Text] = Field(min_length=1)
    tests: dict[str, _Test] = Field(min_length=1)
    system_prompt: str | None = None
    task_template: str | None = None
    character_set: list[Text] | None = None
    distractors: dict[str, Text] | None = None

    @model_validator(mode="after")
    def _can_be_filled(self) -> Self:
        template = self.task_template
        if template and not ("{haystack}" in template and "{question}" in template):
            raise ValueError("task_template needs both {haystack} and {question}")
        texts = " ".join(
            [self.needle, *self.questions.values(), *(self.distractors or {}).values()]
        )
        if CHARACTER in texts and not self.character_set:
            raise ValueError(f"{CHARACTER} is used, but there is no character_set")
        for name, test in self.tests.items():
            for slot in _NUMBERED_SLOT.finditer(texts):
                if not 1 <= int(slot[1]) <= len(test.input_args):
                    raise ValueError(f"tests.{name}.input_args has no value for {slot[0]}")
            if CHARACTER not in self.needle and not test.gold_answers:
                raise ValueError(f"tests.{name} needs gold_answers: the needle has no {CHARACTER}")
        return self


def read_nolima(source: str) -> list[NolimaPair]:
    """Every question crossed with every test."""
    return [
        NolimaPair(
            _fill(row.needle, test),
            _fill(question, test),
            question_type,
            _fill((row.distractors or {}).get(question_type, ""), test),
            tuple(row.character_set or ()),
            (test.gold_answers,) if isinstance(test.gold_answers, str) else (*test.gold_answers,),
            row.system_prompt or "",
            row.task_template or "",
        )
        for row in read_rows(locate(source, "needlesets/needle_set.json"), _NeedleRow)
        for question_type, question in row.questions.items()
        for test in row.tests.values()
    ]


def _fill(template: str, test: _Test) -> str:
    return _NUMBERED_SLOT.sub(lambda slot: test.input_args[int(slot[1]) - 1], template)
