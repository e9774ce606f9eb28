"""Prompts that hold the first few of the passages that the user's own retriever ranks."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from unrot.core.errors import InputError
from unrot.core.request import Document, Request
from unrot.core.sync import run_sync
from unrot.core.task import Case, Inputs, Placement
from unrot.tasks.questions.as_is import UnpaddedContext
from unrot.tasks.questions.copies import fingerprints, squash
from unrot.tasks.questions.items import Item

Search = Callable[[str, int], Any]  # a question and k give passages, best first


class TopPassages(UnpaddedContext):
    """From the user's search function, or else from each question's `retrieved` column."""

    def __init__(self, inputs: Inputs, k: int, search: Search | None) -> None:
        super().__init__(inputs)
        self._k = k
        self._search = cache(partial(_searched, search, k=k)) if search else None

    def usable(self, items: list[Item]) -> list[Item]:
        if self._search:
            return items
        lacking = [item for item in items if not item.question.retrieved]
        fix = "Add a column named retrieved_contexts, or give --search FILE.py:FUNCTION."
        items = self.without(items, lacking, "ranked passages", fix)
        if short := sum(len(item.question.retrieved) < self._k for item in items):
            self.inputs.warn(
                f"{short:,} of {len(items):,} questions have fewer than {self._k:,} ranked "
                "passages, and get all that they have."
            )
        return items

    def documents(self, item: Item) -> tuple[Document, ...]:
        if self._search:
            return self._search(item.question.text)
        return tuple(map(Document, item.question.retrieved[: self._k]))

    def case(self, item: Item, request: Request) -> Case:
        documents, answers = self.documents(item), item.question.answers
        case = Case(replace(request, documents=documents), answers)
        if item.question.unanswerable:
            return case
        rank = _rank_of_evidence(item, documents)
        if rank is not None:
            placed = Placement(documents[rank].text, 100 * rank / max(len(documents) - 1, 1))
        elif item.evidence:
            placed = Placement(item.evidence[0].text, 100.0)
        else:  # nothing says what the evidence is
            return case
        retrieved = {"evidence retrieved": "no" if rank is None else "yes"}
        return replace(case, evidence=(placed,), factors=retrieved)


def _rank_of_evidence(item: Item, documents: tuple[Document, ...]) -> int | None:
    """A retriever cuts passages in its own places, so one sentence of the evidence is enough."""
    given = item.evidence if item.question.evidence else ()
    marks = fingerprints([piece.text for piece in given], set())
    needs_answer = not marks or any(item.is_stated_in(piece.render()) for piece in given)
    for rank, document in enumerate(documents):
        squashed = squash(document.text)
        overlaps = not marks or any(mark in squashed for mark in marks)
        if overlaps and (not needs_answer or item.is_stated_in(document.render())):
            return rank
    return None


def _searched(search: Search, question: str, k: int) -> tuple[Document, ...]:
    try:
        found = search(question, k)
        if inspect.iscoroutine(found):
            found = run_sync(found)
        if isinstance(found, str | Mapping) or not isinstance(found, Iterable):
            raise TypeError(f"it returned {found!r:.60}")
        return tuple(map(_as_document, found))[:k]
    except Exception as error:
        raise InputError(
            f"--search failed on {question[:60]!r} ({type(error).__name__}: {error}). It takes a "
            "question and a number, and returns a list of passages, best first."
        ) from error


def _as_document(hit: Any) -> Document:
    """Text, a Document, LangChain's or LlamaIndex's own, or a mapping with a `text` key."""
    if isinstance(hit, Document):
        return hit
    names = ("page_content", "text", "content")
    texts = (hit.get(n) if isinstance(hit, Mapping) else getattr(hit, n, None) for n in names)
    for text in (hit, *texts):
        if isinstance(text, str):
            return Document(text)
    raise TypeError(f"{hit!r:.60} is not a passage")
