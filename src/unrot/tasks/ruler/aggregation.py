"""RULER's two counting tasks. Their evidence is everywhere, so depth has no effect."""

from __future__ import annotations

import itertools
import math
import random
import re
import string
from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from unrot.core.reply import Model, Reply
from unrot.core.request import Request
from unrot.core.task import Case, Recipe, Score
from unrot.core.traits import Traits
from unrot.tasks.drawing import compounds
from unrot.tasks.ruler.common import ruler_score
from unrot.tasks.sizing import Filler, GeneratedTask, find, fit, in_passages

_COMMON_WORDS = 10
_FEWEST_RARE_WORDS = 20  # or listing any ten words would pass at the shortest length
_FREQUENT_WORDS = 3
_FEWEST_DRAWS = 80  # from here on, the fourth rank is more frequent than the fifth
_SPARE_DOTS = 32
_ZETA_OF_TWO = math.pi**2 / 6


class _Counting(GeneratedTask):
    traits = Traits("aggregation")

    def _case(
        self, request: Request, answers: list[str], evidence: list[str], vocabulary: list[str]
    ) -> Case:
        request = self.frame(replace(request, separator="\n"))
        context = request.context()
        return Case(
            request,
            tuple(answers),
            evidence=tuple(find(text, context) for text in evidence),
            ideal_reply=", ".join(answers),
            notes={"vocabulary": frozenset(vocabulary)},
        )

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        named = set(re.findall(r"[a-z]+", reply.text.lower())) & case.notes["vocabulary"]
        return ruler_score(case, reply, named)


class Cwe(_Counting):
    """RULER: name the ten words that recur most in a long list."""

    name = "ruler-cwe"

    repeats: int = Field(30, ge=2, le=100)
    """How often each of the ten appears. Other words appear a tenth as often, and at least once."""

    def build(self, recipe: Recipe) -> Case:
        common = list(itertools.islice(compounds(recipe.rng()), _COMMON_WORDS))
        rare = Filler(compounds(recipe.filler_rng(), common))

        def make(amount: float) -> Case:
            others = rare.take(amount)
            entries = common * self.repeats + others * max(self.repeats // 10, 1)
            recipe.filler_rng().shuffle(entries)
            lines = [f"{number}. {word}" for number, word in enumerate(entries, 1)]
            request = Request(
                instruction="Some words recur in the numbered list. Give the words alone.",
                documents=in_passages(lines, 32),
                query="Which ten words appear most often?",
                answer_prefix="The ten words that appear most often are",
                max_output_tokens=160,
            )
            first_lines = [lines[entries.index(word)] for word in common]
            return self._case(request, common, first_lines, entries)

        return fit(self, recipe, make, _FEWEST_RARE_WORDS)


class Fwe(_Counting):
    """RULER: name the three most frequent words of a coded text."""

    name = "ruler-fwe"
    controls = ("evidence_absent",)

    def build(self, recipe: Recipe) -> Case:
        vocabulary = Filler(_coded_words(recipe.rng()))
        frequent = vocabulary.take(_FREQUENT_WORDS)

        def make(amount: float) -> Case:
            top = (_FEWEST_DRAWS + int(amount)) / _ZETA_OF_TWO
            ranked = ["...", *vocabulary.take(int(math.sqrt(top)) - 1)]
            # One more draw can add several words at once, so dots close the last gap.
            text = ["..."] * round(amount % 1 * _SPARE_DOTS)
            for rank, word in enumerate(ranked, 1):
                text += [word] * int(top / rank**2)
            recipe.filler_rng().shuffle(text)
            request = Request(
                instruction="Count the coded words, and ignore the dots. Give the words alone.",
                documents=in_passages(text, 128, " "),
                query="Which three words appear most often?",
                answer_prefix="The three words that appear most often are",
                max_output_tokens=64,
            )
            return self._case(request, frequent, frequent, ranked)

        return fit(self, recipe, make)


def _coded_words(rng: random.Random) -> Iterator[str]:
    seen = set()
    while True:
        word = "".join(rng.choices(string.ascii_lowercase, k=6))
        if word not in seen:
            seen.add(word)
            yield word
