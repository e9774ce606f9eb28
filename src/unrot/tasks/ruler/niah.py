"""RULER's eight needle tasks."""

from __future__ import annotations

import random
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, Literal

from unrot.core.reply import Model, Reply
from unrot.core.request import Request
from unrot.core.task import Case, Recipe, Score
from unrot.core.words import IN_WORD
from unrot.tasks.drawing import ADJECTIVES, NOUNS, distinct, random_uuid, uuids_in
from unrot.tasks.haystack import HaystackTask
from unrot.tasks.placing import Fact
from unrot.tasks.ruler.common import NoiseTask, ruler_score
from unrot.tasks.scoring.matching import fold
from unrot.tasks.sizing import (
    Filler,
    GeneratedTask,
    Pair,
    cut_pair,
    depths_for,
    find,
    fit,
    in_passages,
    weave,
)

_Shape = Literal["word", "number", "uuid"]

_NUMBER = re.compile(rf"(?<!{IN_WORD}|-)\d{{7}}(?!{IN_WORD}|-)")
_FEWEST_OTHERS = 2  # or a blind guess would pass at the shortest length


class _Niah(GeneratedTask):
    key_shape: ClassVar[_Shape] = "word"
    value_shape: ClassVar[_Shape] = "number"
    key_count: ClassVar[int] = 1
    values_per_key: ClassVar[int] = 1
    keys_asked: ClassVar[int] = 1

    @property
    def chance(self) -> float:
        return 1 / self.key_count if self.keys_asked < self.key_count else 0.0

    @abstractmethod
    def _place_pairs(
        self, recipe: Recipe, request: Request, pairs: Sequence[Pair], wanted: int
    ) -> Case:
        """The first `wanted` pairs are the evidence, and the rest distract."""

    def build(self, recipe: Recipe) -> Case:
        rng = recipe.rng()
        keys = distinct(lambda: _draw(self.key_shape, rng), self.key_count)
        values = distinct(lambda: _draw(self.value_shape, rng), len(keys) * self.values_per_key)
        pairs = [(keys[n // self.values_per_key], value) for n, value in enumerate(values)]
        wanted = self.keys_asked * self.values_per_key
        asked = ", ".join(keys[: self.keys_asked])
        query, prefix = f"What is the access code for {asked}?", f"The access code for {asked} is"
        if wanted > 1:
            query = f"What are all the access codes for {asked}?"
            prefix = f"The access codes for {asked} are"
        request = Request(
            instruction="The text gives access codes. Find those asked for, and give them alone.",
            query=query,
            answer_prefix=prefix,
            max_output_tokens=128,
        )
        case = self._place_pairs(recipe, request, pairs, wanted)
        return replace(case, ideal_reply=", ".join(case.answers), notes={"keys": frozenset(keys)})

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        values_in = uuids_in if self.value_shape == "uuid" else _NUMBER.findall
        named = set(values_in(fold(reply.text))) - case.notes["keys"]
        context = case.request.context()
        return ruler_score(case, reply, named, {v for v in named if f" is {v}." in context})


class _InText(_Niah, HaystackTask):
    def _place_pairs(
        self, recipe: Recipe, request: Request, pairs: Sequence[Pair], wanted: int
    ) -> Case:
        keys, values = zip(*pairs, strict=True)
        needles = [
            Fact(_needle(*pair), depth, pair[1])
            for pair, depth in zip(pairs, depths_for(recipe, len(pairs)), strict=True)
        ]
        return self.hide(
            recipe,
            request,
            [replace(needle, answer="") for needle in needles[:wanted]],
            values[:wanted],
            distractors=needles[wanted:],
            avoid=values,
            skip=lambda passage: any(key in passage.text for key in keys),
        )


class _AmongNeedles(_Niah):
    def _place_pairs(
        self, recipe: Recipe, request: Request, pairs: Sequence[Pair], wanted: int
    ) -> Case:
        [gold] = pairs
        filler = Filler(self._other_pairs(recipe.filler_rng(), gold), cut_pair)

        def make(amount: float) -> Case:
            woven = weave(filler.take(amount), [(recipe.depth, gold)])
            documents = in_passages([_needle(*pair) for pair in woven], 8)
            built = self.frame(replace(request, documents=documents, separator="\n"))
            return Case(built, (gold[1],), (find(_needle(*gold), built.context()),))

        return fit(self, recipe, make, _FEWEST_OTHERS)

    def _other_pairs(self, rng: random.Random, gold: Pair) -> Iterator[Pair]:
        while True:
            key, value = _draw(self.key_shape, rng), _draw(self.value_shape, rng)
            # A cut key must not become the one that is asked for.
            if not key.startswith(gold[0]) and value != gold[1]:
                yield key, value


def _needle(key: str, value: str) -> str:
    return f"An access code for {key} is {value}."


def _draw(shape: _Shape, rng: random.Random) -> str:
    if shape == "word":
        return f"{rng.choice(ADJECTIVES)}-{rng.choice(NOUNS)}"
    return random_uuid(rng) if shape == "uuid" else str(rng.randrange(10**6, 10**7))


class NiahSingle1(_InText, NoiseTask):
    """RULER: find one number in a line of noise that repeats."""

    name = "ruler-niah-single-1"


class NiahSingle2(_InText):
    """RULER: find one number in prose."""

    name = "ruler-niah-single-2"


class NiahSingle3(_InText):
    """RULER: find one UUID in prose."""

    name = "ruler-niah-single-3"
    value_shape = "uuid"


class NiahMultikey1(_InText):
    """RULER: find the number of one key among four, in prose."""

    name = "ruler-niah-multikey-1"
    key_count = 4


class NiahMultikey2(_AmongNeedles):
    """RULER: find one key's number in a haystack of other keys' numbers."""

    name = "ruler-niah-multikey-2"


class NiahMultikey3(_AmongNeedles):
    """RULER: find one UUID's value in a haystack of other UUID pairs."""

    name = "ruler-niah-multikey-3"
    key_shape = "uuid"
    value_shape = "uuid"


class NiahMultivalue(_InText):
    """RULER: find all four numbers of one key, in prose."""

    name = "ruler-niah-multivalue"
    values_per_key = 4


class NiahMultiquery(_InText):
    """RULER: find the numbers of four keys, in prose."""

    name = "ruler-niah-multiquery"
    key_count = 4
    keys_asked = 4
