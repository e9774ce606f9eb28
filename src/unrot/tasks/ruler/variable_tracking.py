"""RULER's variable tracking."""

from __future__ import annotations

import re
import string
from dataclasses import replace

from unrot.core.reply import Model, Reply
from unrot.core.request import Request
from unrot.core.task import Case, Recipe, Score
from unrot.core.traits import Traits
from unrot.core.words import split_words
from unrot.tasks.drawing import distinct
from unrot.tasks.placing import Fact
from unrot.tasks.ruler.common import NoiseTask, ruler_score
from unrot.tasks.sizing import depths_for

_VARIABLES = 5
_NAME = re.compile("[A-Z]{5}")
_INSTRUCTION = (
    "The text assigns variables. After 'Set P = 7.' and 'Set Q = P.', both P and Q hold 7. "
    "Give the variables' names alone."
)


class Vt(NoiseTask):
    """RULER: follow a value through a chain of five variables, in noise."""

    name = "ruler-vt"
    traits = Traits("aggregation")

    def build(self, recipe: Recipe) -> Case:
        rng = recipe.rng()
        value = str(rng.randrange(10**4, 10**5))
        names = distinct(lambda: "".join(rng.choices(string.ascii_uppercase, k=5)), _VARIABLES)
        depths = sorted(depths_for(recipe, _VARIABLES))
        chain = [
            Fact(f"Set {name} = {source}.", depth)
            for name, source, depth in zip(names, [value, *names], depths, strict=False)
        ]
        request = Request(
            instruction=_INSTRUCTION,
            query=f"Which variables hold the value {value}?",
            answer_prefix=f"The {_VARIABLES} variables that hold {value} are",
            max_output_tokens=128,
        )
        case = self.hide(recipe, request, chain, names, avoid=())
        return replace(case, ideal_reply=", ".join(names))

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        said = split_words(reply.text)
        named = {
            word.lower() for word in said if _NAME.fullmatch(word) or word.upper() in case.answers
        }
        return ruler_score(case, reply, named)
