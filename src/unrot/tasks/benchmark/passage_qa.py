"""A question over numbered documents, as in Lost in the Middle and RULER."""

from __future__ import annotations

import itertools
import random
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from unrot.core.errors import InputError
from unrot.core.reply import Model, Reply
from unrot.core.request import Document, Request
from unrot.core.task import Case, Recipe, Score
from unrot.formats.datasets.qa import PassageQuestion
from unrot.tasks.benchmark.gazetteer import SUGGESTS, gazetteer_question
from unrot.tasks.corpus import Corpus
from unrot.tasks.scoring.strict import score_short_answer
from unrot.tasks.sizing import (
    Filler,
    GeneratedTask,
    depths_for,
    find,
    fit,
    opening,
    weave,
)

_INSTRUCTION = "Use the numbered documents to answer the question. Give the answer alone."
_CLOSED_BOOK = "Answer the question. Give the answer alone."


class PassageQa(GeneratedTask):
    hops: ClassVar[int] = 1  # of the generated questions

    data: str | None = None
    """A copy of the data set: a path, or a name on Hugging Face. By default, invented passages."""

    @abstractmethod
    def read(self, source: str) -> list[PassageQuestion]: ...

    @abstractmethod
    def original_metric(self, output: str, answers: Sequence[str]) -> dict[str, float]: ...

    def prepare(self) -> None:
        self.questions()

    def questions(self) -> list[PassageQuestion]:
        """In random order, since files keep the questions on one subject together."""

        def load() -> list[PassageQuestion]:
            questions = self.read(self.data) if self.data else []
            return random.Random(f"rows/{self.inputs.seed}").sample(questions, len(questions))

        return self.inputs.shared(f"questions of {self.name} {self.data}", load)

    @property
    def item_count(self) -> int | None:
        return len(self.questions()) or None

    def _unpadded(self, recipe: Recipe) -> Case:
        if self.data:
            return self.assemble(recipe, self.questions()[recipe.item], ())
        return self.build(recipe)

    def build(self, recipe: Recipe) -> Case:
        if self.data:
            asked = self.questions()[recipe.item % len(self.questions())]
            near_misses: Sequence[Document] = ()
            passages = self._other_passages(asked, recipe)
        else:
            asked, passages = gazetteer_question(recipe, self.hops)
            near_misses = () if recipe.control else asked.related
        filler = Filler(passages, _cut)

        def make(amount: float) -> Case:
            others = filler.take(amount)
            if self.data:  # or the passages on the question's subject would all come first
                recipe.filler_rng().shuffle(others)
            return self.assemble(recipe, asked, others, near_misses)

        case = fit(self, recipe, make)
        documents = case.request.documents
        if self.data and len({document.text for document in documents}) < len(documents):
            self.inputs.warn(
                f"{self.data} has too few passages for the longest prompts, so they repeat there. "
                "Repeated text is easier than fresh text."
            )
        return case

    def assemble(
        self,
        recipe: Recipe,
        asked: PassageQuestion,
        filler: Sequence[Document],
        near_misses: Sequence[Document] = (),
    ) -> Case:
        placed = [*asked.gold, *near_misses]
        passages = weave(filler, zip(depths_for(recipe, len(placed)), placed, strict=True))
        request = self.frame(
            Request(
                instruction=_CLOSED_BOOK if recipe.control == "evidence_absent" else _INSTRUCTION,
                documents=tuple(
                    Document(passage.text, f"[{number}] {passage.title}".rstrip())
                    for number, passage in enumerate(passages, 1)
                ),
                query=f"Question: {asked.question}",
                answer_prefix="Answer:",
                max_output_tokens=100,
            )
        )
        context = request.context()
        rivals = (passage.metadata.get(SUGGESTS, "") for passage in (*filler, *near_misses))
        return Case(
            request,
            asked.answers,
            evidence=tuple(find(gold.text, context) for gold in asked.gold),
            distractors=tuple(
                find(miss.text, context, miss.metadata[SUGGESTS])
                for miss in near_misses
                if SUGGESTS in miss.metadata
            ),
            notes={"rivals": frozenset(rival.lower() for rival in rivals)},
        )

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        score = score_short_answer(case, reply)
        return replace(score, metrics=self.original_metric(reply.text, case.answers))

    def _other_passages(self, asked: PassageQuestion, recipe: Recipe) -> Iterator[Document]:
        """Passages on the question's subject, then other ones. None mentions the answer."""
        pool = self.inputs.shared(f"passages of {self.name} {self.data}", self._pool)
        avoid = [answer for answer in asked.answers if answer.lower() not in ("yes", "no")]
        subjects = {gold.title for gold in asked.gold if gold.title}
        seen = {gold.text for gold in asked.gold}
        usable = []
        for source in (pool.measure(asked.related), pool.read(pool.start(recipe.filler_rng()))):
            for passage in source:
                document = passage.document
                if document.text in seen or document.title in subjects:
                    continue
                seen.add(document.text)
                if not passage.mentions_any(avoid):
                    usable.append(document)
                    yield document
        if not usable:
            raise InputError(
                f"{self.data} has no passage to serve as filler for {asked.question!r}. "
                "Use a file with more rows."
            )
        yield from itertools.cycle(usable)

    def _pool(self) -> Corpus:
        passages = {p.text: p for asked in self.questions() for p in (*asked.gold, *asked.related)}
        rng = random.Random(f"pool/{self.inputs.seed}")
        return Corpus.of(self.inputs.tokenizer, rng.sample([*passages.values()], len(passages)))


def _cut(passage: Document, share: float) -> Document:
    title = passage.title if share > 0.25 else ""
    return replace(passage, text=opening(passage.text, share), title=title)
