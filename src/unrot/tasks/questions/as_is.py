"""Prompts that hold exactly what the application would pass, with no padding."""

from __future__ import annotations

import statistics
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

from unrot.core.errors import InputError
from unrot.core.request import Document, Request
from unrot.core.sentences import split_sentences
from unrot.core.task import Case, Inputs, Placement
from unrot.core.tokens import CountedDocuments
from unrot.tasks.questions.copies import find_copy
from unrot.tasks.questions.evidence import Library, check_one_source
from unrot.tasks.questions.items import Item, name_questions

_SIZED = 20  # items whose median size stands for all
_LOOKED_IN = 5  # passages whose files are searched for evidence that names no file
_LONG = 20_000  # tokens; a shorter prompt is counted again, exactly
_SIZE_STEP = 4  # ratio between the sizes that the report tells apart


class UnpaddedContext(ABC):
    """The documents that go with each question."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs

    @abstractmethod
    def usable(self, items: list[Item]) -> list[Item]: ...

    @abstractmethod
    def documents(self, item: Item) -> tuple[Document, ...]: ...

    @abstractmethod
    def case(self, item: Item, request: Request) -> Case:
        """`request` has everything but its documents."""

    def typical_length(self, items: Sequence[Item], request: Callable[[Item], Request]) -> int:
        requests = (replace(request(i), documents=self.documents(i)) for i in items[:_SIZED])
        return statistics.median_low(map(self.inputs.tokenizer.count_request, requests))

    def without(self, items: list[Item], lacking: list[Item], what: str, fix: str) -> list[Item]:
        named = name_questions([item.question for item in lacking])
        if len(lacking) == len(items):
            raise InputError(f"{self.inputs.questions}: no question has {what}. {fix}")
        if lacking:
            self.inputs.warn(f"Left out, for want of {what}: {named}")
        left_out = set(map(id, lacking))
        return [item for item in items if id(item) not in left_out]


class WholeFiles(UnpaddedContext):
    """All the documents, or with `only_source` those of the question's own file."""

    def __init__(self, inputs: Inputs, library: Library, only_source: bool) -> None:
        super().__init__(inputs)
        self._library, self._only_source = library, only_source
        self._counted = cache(self._count)
        self._placed = cache(self._place)
        if not library.documents:
            raise InputError("--as-is sends your documents. Give them with --docs.")

    def usable(self, items: list[Item]) -> list[Item]:
        if not self._only_source:
            return items
        lacking = [item for item in items if not (self._own(item) or self._sources(item))]
        fix = "Name each one's file under --docs in a `source` column, or use --as-is corpus."
        return self.without(items, lacking, "a source among the documents", fix)

    def documents(self, item: Item) -> tuple[Document, ...]:
        if not self._only_source:
            return self._counted(None)
        return self._own(item) or self._counted(self._sources(item))

    def case(self, item: Item, request: Request) -> Case:
        request = replace(request, documents=self.documents(item))
        factors = {}
        if self._only_source:
            factors["prompt tokens"] = _size_band(self.inputs.tokenizer.count_request(request))
        return Case(request, item.question.answers, self._placed(item), factors=factors)

    def _own(self, item: Item) -> tuple[Document, ...]:
        """Without --docs, the passages that the question's row brings."""
        question = item.question
        if self.inputs.docs or (question.source and not question.own_passages):
            return ()
        texts = question.own_passages or question.retrieved or question.evidence
        return tuple(map(Document, texts))

    def _sources(self, item: Item) -> tuple[str, ...]:
        """From the `source` column or, where that is empty, from the evidence."""
        library, question = self._library, item.question
        if not question.source:
            named = (document.metadata.get("source") for document in item.evidence)
            return tuple(dict.fromkeys(filter(None, named)))
        found = library.sources_meant(question.source)
        if self._only_source:
            check_one_source(found, question.source, question)
        return tuple(found or [question.source] * bool(library.documents_of(question.source)))

    def _count(self, sources: tuple[str, ...] | None) -> tuple[Document, ...]:
        documents = self._library.documents if sources is None else self._read(sources)
        tokenizer = self.inputs.tokenizer
        tokens = sum(tokenizer.count_each([f"{document.render()}\n\n" for document in documents]))
        if tokens > _LONG:
            return CountedDocuments.of(documents, tokenizer, tokens)
        return tuple(documents)

    def _read(self, sources: Iterable[str]) -> list[Document]:
        return [document for source in sources for document in self._library.documents_of(source)]

    def _place(self, item: Item) -> tuple[Placement, ...]:
        """The evidence as the documents spell it, which is what a strategy keeps or cuts."""
        documents, placed = self.documents(item), []
        for piece in item.evidence:
            text = _needed_part(item, piece)
            file = piece.metadata.get("source")
            near = self._own(item) or self._read(
                [file] if file else self._sources(item) or self._near(text)
            )
            copies = ((d, copy) for d in near if (copy := find_copy(text, d.render())))
            if found := next(copies, None):
                placed.append(Placement(found[1], _depth(documents, *found)))
            else:
                self.inputs.warn(
                    "Some evidence is not in the documents word for word, so it counts as cut by "
                    "every strategy. The scores do not depend on it."
                )
                placed.append(Placement(text, 50.0))
        return tuple(placed)

    def _near(self, text: str) -> Iterable[str]:
        return dict.fromkeys(p.metadata["source"] for p in self._library.closest(text, _LOOKED_IN))


def _needed_part(item: Item, piece: Document) -> str:
    """Of a passage or a file that nobody quoted, only the sentence with the answer is needed."""
    sentences = split_sentences(piece.text) if piece.metadata else ()
    return next((each.strip() for each in sentences if item.is_stated_in(each)), piece.text)


def _depth(documents: Sequence[Document], holder: Document, text: str) -> float:
    sizes = [len(document.render()) for document in documents]
    place = documents.index(holder) if holder in documents else 0
    before = sum(sizes[:place]) + holder.render().index(text)
    return round(100 * before / max(sum(sizes) - len(text), 1), 2)


def _size_band(tokens: int) -> str:
    top = 1_000
    while tokens >= top:
        top *= _SIZE_STEP
    return f"{top // _SIZE_STEP:,} to {top:,}" if top > 1_000 else "under 1,000"
