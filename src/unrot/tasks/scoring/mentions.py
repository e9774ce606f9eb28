"""A place where a reply names the gold answer, or a rival to it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from unrot.core.scoring import Tolerance
from unrot.core.task import Case
from unrot.tasks.scoring.languages import language_of
from unrot.tasks.scoring.parsing import Text
from unrot.tasks.scoring.tokens import tokenize, without_markup


@dataclass(frozen=True, slots=True)
class Mention:
    place: range
    is_gold: bool
    doubt: str = ""  # why `is_gold` may be mistaken
    kind: str = ""  # only mentions of one kind compete: a year is no rival to a price
    distractor: int = 0  # its number, from 1
    is_rival: bool = False  # a distractor, or another value of the kind that the task lists
    is_hedge: bool = False  # the gold answer, offered as one of several


class ParsedCase:
    """A case and a reply, parsed in their language."""

    def __init__(self, case: Case, reply: str) -> None:
        self.case = case
        self.tolerance: Tolerance = case.notes.get("tolerance", Tolerance())
        said, asked = tokenize(without_markup(reply)), tokenize(without_markup(case.request.query))
        self.language = language_of(said, asked, tokenize(" ".join(case.answers)))
        self.question = Text(asked, self.language)
        self.reply = Text(said, self.language)

    def parse(self, text: str) -> Text:
        return Text(tokenize(without_markup(text)), self.language)

    def new_words(self, place: range, *cues: str) -> list[int]:
        """The reply's content words there that are neither the question's nor such a cue."""
        reply, asked = self.reply, self.question.content_stems
        skipped = reply.cue_tokens(*cues)
        words = reply.content_in(place)
        return [at for at in words if reply.stems[at] not in asked and at not in skipped]

    @cached_property
    def evidence(self) -> Text:
        return self.parse("\n".join(placed.text for placed in self.case.evidence))

    @cached_property
    def evidence_text(self) -> str:
        return " ".join(placed.text for placed in self.case.evidence)
