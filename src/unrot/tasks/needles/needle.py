"""The classic needle in a haystack, with many different facts."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar, Literal

from pydantic import Field

from unrot.core.request import Request
from unrot.core.task import Case, Recipe
from unrot.core.traits import Traits
from unrot.tasks.drawing import balanced_choice
from unrot.tasks.needles.base import NeedleTask, choose_people
from unrot.tasks.needles.facts.kinds import KINDS, LITERAL
from unrot.tasks.placing import Fact

_INSTRUCTION = "Answer the question from the text. Give only the answer."
_MAY_ABSTAIN = ' If the text does not say, reply "not stated".'
_MOST_DISTRACTORS = 16
_RUN = 20  # every block of this many items has the requested share of unanswerable ones


class Needle(NeedleTask):
    """Find one fact that is stated in the question's own words."""

    name = "needle"
    traits = Traits(difficulty="easy")
    phrasings: ClassVar[tuple[int, ...]] = LITERAL

    distractors: int = Field(0, ge=0, le=_MOST_DISTRACTORS)
    """How many facts of the same kind to add about people with similar names."""

    unanswerable: float = Field(0.0, ge=0, lt=1)
    """The share of items whose fact is left out, so that the right reply is "not stated"."""

    @property
    def chance(self) -> float:
        picking = (1 - self.unanswerable) / (self.distractors + 1) if self.distractors else 0.0
        return max(picking, self.unanswerable)

    @property
    def packing(self) -> Literal["optional"]:
        return "optional"

    def build(self, recipe: Recipe) -> Case:
        # The draws do not depend on the options, so runs that differ in one are paired by item.
        rng = recipe.rng()
        kind = KINDS[balanced_choice(recipe, len(KINDS), "kind")]
        person, others = choose_people(rng)
        value, *wrong = rng.sample(kind.values, _MOST_DISTRACTORS + 1)
        phrasing = self.phrasings[balanced_choice(recipe, len(self.phrasings), "phrasing")]
        distractors = [
            Fact(kind.state(rng.choice(self.phrasings), other, answer), answer=answer)
            for other, answer in zip(others[: self.distractors], wrong, strict=False)
        ]
        request = Request(
            instruction=_INSTRUCTION + (_MAY_ABSTAIN if self.unanswerable else ""),
            query=f"Question: {kind.question.format(name=person)}",
            # A prefix that starts the answer's sentence would stop the model from abstaining.
            answer_prefix="Answer:" if self.unanswerable else kind.opening(person),
            max_output_tokens=64,
        )
        absent = self._is_unanswerable(recipe)
        case = self.hide(
            recipe,
            request,
            [] if absent else [kind.state(phrasing, person, value)],
            ["not stated" if absent else value],
            distractors=distractors,
            avoid=[person, value, *wrong[: self.distractors]],
        )
        factors = {"answerable": "no" if absent else "yes"} if self.unanswerable else {}
        rivals = () if value.isdigit() else kind.values  # the scorer sees rival numbers itself
        return replace(case, unanswerable=absent, factors=factors, notes={"rivals": rivals})

    def _is_unanswerable(self, recipe: Recipe) -> bool:
        if recipe.control:  # a right abstention would look like a leak in the no-evidence control
            return False
        rank = balanced_choice(recipe, _RUN, "unanswerable") + recipe.rng("unanswerable").random()
        return rank < self.unanswerable * _RUN
