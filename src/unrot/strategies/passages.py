"""Documents cut into passages, with an index that later questions on the same content reuse."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Self

from pydantic import model_validator

from unrot.core.bm25 import Bm25
from unrot.core.request import Document, Request
from unrot.core.specs import Tokens
from unrot.core.tokens import OFFLINE
from unrot.strategies.base import Rewrite
from unrot.strategies.budget import Content, content_of, size_of
from unrot.strategies.chunks import Span, assemble, chunk, costs

NO_QUESTION = "the request has no question to search for"


class Passages:
    def __init__(self, documents: tuple[Document, ...], size: int) -> None:
        self._documents = documents
        self.spans = chunk(documents, size)

    @cached_property
    def texts(self) -> list[str]:
        """Each passage under its document's title."""
        documents = self._documents
        return [
            f"{documents[span.document].title}\n{span.text(documents)}".strip()
            for span in self.spans
        ]

    @cached_property
    def _index(self) -> Bm25:
        return Bm25(self.texts)

    async def bm25(self, question: str) -> list[float]:
        return await asyncio.to_thread(lambda: self._index.scores(question))


async def passages_of(request: Request, size: int) -> Passages:
    return await asyncio.to_thread(_cached, content_of(request), size)


@lru_cache(maxsize=4)
def _cached(content: Content, size: int) -> Passages:
    return Passages(tuple(map(Document, *content)), size)


def question_of(request: Request) -> str:
    asked = [message.content for message in request.messages if message.role == "user"]
    return request.query or (asked[-1] if asked else request.instruction)


class Selects(Rewrite):
    """A strategy that keeps some passages and drops the rest."""

    budget: Tokens = 2000
    """The most tokens in the whole prompt."""
    chunk: Tokens = 400
    """The most tokens in a passage. By default a third of the budget, from 64 to 400."""

    @model_validator(mode="after")
    def _fit_chunk_to_budget(self) -> Self:
        if "chunk" not in self.model_fields_set:
            vars(self)["chunk"] = min(max(self.budget // 3, 64), self.chunk)
        return self

    def _chunk_within(self, request: Request, room: int) -> int:
        """Small enough that any passage fits, with its title."""
        title = max([document.title for document in request.documents], key=len, default="")
        frame = OFFLINE.count(f"{request.separator}{title}\n") + 1
        return min(self.chunk, max(room - frame, room // 2))


def best_first(scores: Sequence[float]) -> list[int]:
    return sorted(range(len(scores)), key=scores.__getitem__, reverse=True)


def fill(
    request: Request, ranked: Sequence[Span], budget: int, room: int, *, source_order: bool
) -> tuple[Request, list[Span]]:
    """The request with as many of the best spans as the budget holds, and those spans."""
    kept: list[Span] = []
    for span in ranked:
        if span.tokens <= room and (cost := costs(request, [span])[0]) <= room:
            kept.append(span)
            room -= cost
        elif kept and span.tokens <= budget // 2 and room < budget // 8:
            break  # what is left would go to whichever passage is shortest, not to a good one
    while True:
        documents = assemble(request, sorted(kept) if source_order else kept)
        shorter = replace(request, documents=documents)
        if not kept or size_of(shorter, budget) <= budget:
            return shorter, kept
        kept.pop()
