"""Aggregation: the answer is scattered over the whole context."""

from __future__ import annotations

import math
import re
from dataclasses import replace

from pydantic import Field

from unrot.core.reply import Model, Reply
from unrot.core.request import Request
from unrot.core.task import Case, Recipe, Score
from unrot.tasks.drawing import balanced_choice
from unrot.tasks.needles.base import NeedleTask, choose_people, even_depths
from unrot.tasks.needles.facts.lists import LISTS
from unrot.tasks.placing import Fact
from unrot.tasks.scoring.commitment import final_list
from unrot.tasks.scoring.matching import mentions, words
from unrot.tasks.scoring.mentions import ParsedCase
from unrot.tasks.scoring.rivals import known_rivals
from unrot.tasks.scoring.strict import score_all_answers

_INSTRUCTION = "Answer the question from the text. List every answer, and nothing else."
_MOST_NEEDLES = 10
_MOST_DISTRACTORS = 7


class MultiNeedle(NeedleTask):
    """Gather several scattered facts about one person; all of them are needed."""

    name = "multi-needle"

    needles: int = Field(3, ge=2, le=_MOST_NEEDLES)
    """How many facts make up the answer."""

    distractors: int = Field(0, ge=0, le=_MOST_DISTRACTORS)
    """How many facts of the same kind to add about people with similar names."""

    @property
    def chance(self) -> float:
        choices = math.comb(self.needles + self.distractors, self.needles)
        return 1 / choices if self.distractors else 0.0

    def build(self, recipe: Recipe) -> Case:
        rng = recipe.rng()
        kind = LISTS[balanced_choice(recipe, len(LISTS), "kind")]
        person, others = choose_people(rng)
        values = rng.sample(kind.values, _MOST_NEEDLES + _MOST_DISTRACTORS)
        answers, wrong = values[: self.needles], values[_MOST_NEEDLES:][: self.distractors]

        def state(name: str, value: str) -> str:
            return kind.state(rng.randrange(len(kind.phrasings)), name, value)

        depths = even_depths(recipe.depth, self.needles)
        case = self.hide(
            recipe,
            Request(
                instruction=_INSTRUCTION,
                query=f"Question: {kind.question.format(name=person)}",
                answer_prefix="The full list is:",
                max_output_tokens=64 + 16 * self.needles,
            ),
            [Fact(state(person, v), depth) for v, depth in zip(answers, depths, strict=True)],
            answers,
            distractors=[Fact(state(o, v), answer=v) for o, v in zip(others, wrong, strict=False)],
            avoid=[person, *answers, *wrong],
        )
        return replace(case, ideal_reply=", ".join(answers), notes={"rivals": kind.values})

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        recall = sum(mentions(reply.text, answer) for answer in case.answers) / len(case.answers)
        score = score_all_answers(case, reply)
        listed = final_list(reply).text
        has_extra = any(known_rivals(ParsedCase(case, listed))) or _has_extra_entry(case, listed)
        if score.value and has_extra:
            score = Score(0.0, "wrong", detail="listed something that does not belong")
        elif score.outcome == "partial":
            score = Score(0.0, "partial", detail="left something out")
        return replace(score, metrics={"recall": recall})


def _has_extra_entry(case: Case, text: str) -> bool:
    """In a bare list, an invented entry shows even if it is none of the values that we know."""
    listed = text.rpartition(":")[2].strip()
    entries = re.split(r"[\n;]" if re.search(r"[\n;]", listed) else r",|\band\b", listed)
    said = [[word for word in words(entry) if not word.isdigit()] for entry in entries]
    if any(len(entry) > 2 for entry in said):  # prose
        return False
    answers = set(words(" ".join(case.answers)))
    return any(entry and answers.isdisjoint(entry) for entry in said)
