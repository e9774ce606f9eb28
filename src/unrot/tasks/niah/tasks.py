"""Needles, questions and answers. The default strings are niah's, so that results compare."""

from __future__ import annotations

import random
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from itertools import pairwise
from string import Formatter
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, PrivateAttr

from unrot.core.reply import Model, Reply
from unrot.core.request import Document, Request
from unrot.core.task import Case, Placement, Recipe, Score, Task
from unrot.core.tokens import CountedDocuments
from unrot.formats.results.niah_rows import seed_of
from unrot.tasks.drawing import random_uuid
from unrot.tasks.niah.haystack import NiahHaystack
from unrot.tasks.niah.needles import PlacedNeedle, assemble, place
from unrot.tasks.niah.scores import niah_score, strict_score
from unrot.tasks.niah.tokens import BLOCK, count

_PIZZA = "one of the secret ingredients needed to build the perfect pizza."


def _filling(*slots: str, all_needed: bool = True) -> AfterValidator:
    def check(template: str) -> str:
        listed = " and ".join(f"{{{slot}}}" for slot in slots)
        problem = f"only {listed} can be filled in. Double any other brace"
        try:
            used = {part[1:] for part in Formatter().parse(template) if part[1] is not None}
        except ValueError:
            raise ValueError(problem) from None
        if not used <= {(slot, "", None) for slot in slots}:
            raise ValueError(problem)
        if all_needed and len(used) < len(slots):
            raise ValueError(f"it needs {listed}, or the answer is not in the prompt")
        return template

    return AfterValidator(check)


_Text = Annotated[str, Field(pattern=r"\S")]


@dataclass(frozen=True)
class Puzzle:
    needles: list[str]
    question: str
    expected: str
    metadata: dict[str, Any] = field(default_factory=dict)


class NiahTask(Task):
    """A recipe's length is that of the haystack alone, in cl100k_base."""

    controls = ()
    has_fixed_needles: ClassVar[bool] = False
    inserter: ClassVar[str] = "single_depth"

    snap_to_periods: bool = True
    """Move each needle back, by up to 100 tokens, to just after a full stop."""
    inserter_name: str | None = None
    """A label for the row's recipe."""

    _haystack: NiahHaystack = PrivateAttr()

    @abstractmethod
    def puzzle(self, rng: random.Random) -> Puzzle: ...

    def with_haystack(self, haystack: NiahHaystack) -> Self:
        copy = self.model_copy()
        copy._haystack = haystack
        return copy

    @property
    def min_length(self) -> int:
        return 1

    def puzzle_of(self, recipe: Recipe) -> Puzzle:
        seed = seed_of(recipe)
        return self.puzzle(recipe.rng() if seed is None else random.Random(seed))

    def start_of(self, recipe: Recipe) -> int:
        """With fixed needles, the haystack is all that a seed can change."""
        seed = seed_of(recipe)
        return self._haystack.start(seed) if self.has_fixed_needles and seed is not None else 0

    def build(self, recipe: Recipe) -> Case:
        puzzle = self.puzzle_of(recipe)
        start, needles = self.start_of(recipe), self._place(recipe, puzzle)
        haystack, end = self._haystack.tokens(start + recipe.length), start + recipe.length
        context = assemble(
            haystack, start, end, ((needle.text, needle.index) for needle in needles)
        )
        documents: tuple[Document, ...] = (Document(context),)
        if recipe.length > 4 * BLOCK * len(needles):  # each needle can put the sum off by a token
            tokenizer = self.inputs.tokenizer
            size = haystack.count_in(tokenizer, start, end) + sum(
                tokenizer.count_each(puzzle.needles)
            )
            documents = CountedDocuments.of(documents, tokenizer, size)
        return Case(
            self.frame(Request(documents=documents, query=puzzle.question)),
            answers=(puzzle.expected,),
            evidence=tuple(Placement(needle.text, needle.depth) for needle in needles),
            notes=puzzle.metadata,
        )

    def describe(self, recipe: Recipe) -> dict[str, Any]:
        """The fields of niah's row that say what was asked."""
        puzzle, start = self.puzzle_of(recipe), self.start_of(recipe)
        placements = [
            {"text": n.text, "insertion_token_index": n.index, "actual_depth_percent": n.depth}
            for n in self._place(recipe, puzzle)
        ]
        return {
            "recipe": {
                "haystack": self._haystack.recorded | ({"start": start} if start else {}),
                "inserter": self.inserter_name or self.inserter,
                "needle_placements": placements,
                "final_context_token_count": recipe.length + sum(map(count, puzzle.needles)),
            },
            "needle_metadata": puzzle.metadata,
            "expected_answer": puzzle.expected,
            "prompt_question": puzzle.question,
        }

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        theirs = niah_score(case.answers[0], case.notes, reply.text)["value"]
        return replace(strict_score(case, reply), metrics={"niah_score": theirs})

    def _place(self, recipe: Recipe, puzzle: Puzzle) -> list[PlacedNeedle]:
        start = self.start_of(recipe)
        haystack = self._haystack.tokens(start + recipe.length).ids[start : start + recipe.length]
        return place(haystack, puzzle.needles, recipe.depth, self.snap_to_periods)


class Single(NiahTask):
    """One fixed sentence."""

    name = "single"
    has_fixed_needles = True

    needle_text: _Text = (
        "The best thing to do in San Francisco is eat a sandwich and sit in Dolores Park on a "
        "sunny day."
    )
    expected_answer: _Text = "eat a sandwich and sit in Dolores Park"
    question_template: _Text = "What is the best thing to do in San Francisco?"

    def puzzle(self, rng: random.Random) -> Puzzle:
        return Puzzle([self.needle_text], self.question_template, self.expected_answer)


class Multi(NiahTask):
    """Several fixed sentences, each with a part of the answer."""

    name = "multi"
    has_fixed_needles = True
    inserter = "even_spread"

    needle_texts: list[_Text] = Field(
        [f"Figs are {_PIZZA}", f"Prosciutto is {_PIZZA}", f"Goat cheese is {_PIZZA}"],
        min_length=1,
        max_length=10_000,
    )
    expected_fragments: list[_Text] = Field(["figs", "prosciutto", "goat cheese"], min_length=1)
    question_template: _Text = "What are the secret ingredients needed to build the perfect pizza?"

    def puzzle(self, rng: random.Random) -> Puzzle:
        fragments = self.expected_fragments
        metadata = {"expected_fragments": fragments}
        return Puzzle(self.needle_texts, self.question_template, " / ".join(fragments), metadata)


class Uuid(NiahTask):
    """One UUID, chosen by the seed."""

    name = "uuid"

    needle_template: Annotated[str, _filling("uuid")] = "The secret code is {uuid}."
    question_template: _Text = "What is the secret code?"

    def puzzle(self, rng: random.Random) -> Puzzle:
        code = random_uuid(rng)
        needle = self.needle_template.format(uuid=code)
        return Puzzle([needle], self.question_template, code, {"uuid": code})


class NiahChain(NiahTask):
    """Links from one UUID to the next, in order."""

    name = "uuid_chain"
    inserter = "even_spread"

    chain_length: int = Field(5, ge=2, le=10_000)
    """How many UUIDs, which is one more than the links."""
    link_template: Annotated[str, Field(max_length=2_000), _filling("prev", "next")] = (
        "{prev} maps to {next}."
    )
    question_template: Annotated[_Text, _filling("start", all_needed=False)] = (
        "What is the value associated with {start}?"
    )

    def puzzle(self, rng: random.Random) -> Puzzle:
        chain = [random_uuid(rng) for _ in range(self.chain_length)]
        links = [self.link_template.format(prev=a, next=b) for a, b in pairwise(chain)]
        question = self.question_template.format(start=chain[0])
        return Puzzle(links, question, chain[-1], {"chain": chain, "start": chain[0]})


NIAH_TASKS: dict[str, type[NiahTask]] = {t.name: t for t in (Single, Multi, Uuid, NiahChain)}
