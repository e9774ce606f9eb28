"""Needles that only general knowledge links to the question, in NoLiMa's manner."""

from __future__ import annotations

import random
import re
from dataclasses import replace

from pydantic import Field, PrivateAttr

from unrot.core.errors import InputError
from unrot.core.reply import Model, Reply
from unrot.core.request import Request
from unrot.core.task import Case, Recipe, Score
from unrot.formats.datasets.nolima import CHARACTER, NolimaPair, read_nolima
from unrot.tasks.drawing import balanced_choice
from unrot.tasks.filler import company
from unrot.tasks.needles.base import NeedleTask
from unrot.tasks.needles.facts.associations import ASSOCIATIONS
from unrot.tasks.needles.facts.words import FIRST_NAMES
from unrot.tasks.placing import Fact
from unrot.tasks.scoring.strict import score_short_answer

_INSTRUCTION = "Answer the question from the text and general knowledge. Give only the answer."
_QUESTION_TYPES = {1: "onehop", 2: "twohop"}
_OWN_DISTRACTORS = 3


class NeedleLatent(NeedleTask):
    """Find a fact that shares no content word with the question, by association."""

    name = "needle-latent"

    hops: int | None = Field(None, ge=1, le=2)
    """Steps of general knowledge between fact and question, 1 or 2. By default both."""

    distractors: int | None = Field(None, ge=0, le=8)
    """How many like facts about other people to add. By default 3; `data` brings its own."""

    data: str | None = None
    """A needle set in NoLiMa's format: a path, or a Hugging Face data set's name."""

    _pairs: list[NolimaPair] = PrivateAttr(default_factory=list)

    def prepare(self) -> None:
        super().prepare()
        if self.data is None:
            return
        if self.distractors is not None:
            raise InputError(f"task {self.name}: a data set brings its own distractors; drop one.")
        pairs = read_nolima(self.data)
        wanted = _QUESTION_TYPES[self.hops] if self.hops else ""
        self._pairs = [
            pair for pair in pairs if re.sub(r"[\W_]", "", pair.question_type).startswith(wanted)
        ]
        if not self._pairs:
            found = ", ".join(sorted({pair.question_type for pair in pairs}))
            raise InputError(f"{self.data} has no {wanted} question, only {found}. Leave out hops.")

    @property
    def item_count(self) -> int:
        return len(self._pairs) or len(ASSOCIATIONS) * (1 if self.hops else 2)

    @property
    def chance(self) -> float:
        return 1 / (self._distractor_count + 1) if self._distractor_count else 0.0

    @property
    def _distractor_count(self) -> int:
        if self.data is not None:
            return 0
        return _OWN_DISTRACTORS if self.distractors is None else self.distractors

    def build(self, recipe: Recipe) -> Case:
        number = balanced_choice(recipe, self.item_count, "pair")
        if self._pairs:
            return self._from_data(recipe, self._pairs[number])
        extra_hops, number = divmod(number, len(ASSOCIATIONS))
        return self._from_table(recipe, number, self.hops or 1 + extra_hops)

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        contains = any(answer in reply.text for answer in case.answers)
        return replace(score_short_answer(case, reply), metrics={"nolima": float(contains)})

    def _from_table(self, recipe: Recipe, number: int, hops: int) -> Case:
        rng, fact = recipe.rng(), ASSOCIATIONS[number]
        person, *others = rng.sample(FIRST_NAMES, len(FIRST_NAMES))
        # Without distractors, the needle would stand out as the only off-topic sentence.
        alike = [
            a for a in ASSOCIATIONS if a.family == fact.family and not a.implies & fact.implies
        ]
        rng.shuffle(alike)
        distractors = [
            Fact(association.statement.format(name=other), answer=other)
            for association, other in zip(alike[: self._distractor_count], others, strict=False)
        ]
        case = self.hide(
            recipe,
            _request(fact.questions[hops - 1], "The person's name is"),
            [fact.statement.format(name=person)],
            [person],
            distractors=distractors,
        )
        rivals = (*others, *company.FIRST_NAMES)
        return replace(case, factors={"hops": str(hops)}, notes={"rivals": rivals})

    def _from_data(self, recipe: Recipe, pair: NolimaPair) -> Case:
        rng = recipe.rng()
        person = rng.choice(pair.characters or [""])
        other = rng.choice([name for name in pair.characters if name != person] or ["Someone"])
        question = pair.question.replace(CHARACTER, person)
        request = _request(question, "Answer:")
        if pair.template:
            template = pair.template.replace("{haystack}", "{context}")
            request = replace(request, instruction="", query=question, template=template)
        distractor = Fact(
            pair.distractor.replace(CHARACTER, other),
            _away_from(recipe.depth, rng),
            other if CHARACTER in pair.distractor else "",
        )
        names_the_answer = CHARACTER in pair.needle and not (
            CHARACTER in pair.question and pair.answers
        )
        case = self.hide(
            recipe,
            replace(request, system=pair.system, max_output_tokens=192),
            [pair.needle.replace(CHARACTER, person)],
            [person] if names_the_answer else pair.answers,
            distractors=[distractor] if pair.distractor else [],
        )
        factors = {"question_type": pair.question_type}
        return replace(case, factors=factors, notes={"rivals": pair.characters})


def _request(question: str, answer_prefix: str) -> Request:
    return Request(
        instruction=_INSTRUCTION,
        query=f"Question: {question}",
        answer_prefix=answer_prefix,
        max_output_tokens=64,
    )


def _away_from(depth: float, rng: random.Random) -> float:
    """NoLiMa's rule: from 20% to 80%, and at least 20 points from the needle."""
    return rng.choice([place for place in range(20, 81) if abs(place - depth) >= 20])
