"""Ranks passages against the question, for the strategies that choose or order by relevance."""

from __future__ import annotations

import asyncio
import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pydantic import model_validator

from unrot.core.errors import CallFailed
from unrot.core.request import Document, Request
from unrot.core.tokens import OFFLINE
from unrot.strategies.base import Rewrite
from unrot.strategies.functions import Function, call
from unrot.strategies.passages import Passages, best_first
from unrot.strategies.spans import Span

DENSE_WEIGHT = 0.6


@dataclass(frozen=True)
class Ranking:
    request: Request  # followed by any passages that the user's store found elsewhere
    spans: list[Span]  # best first
    total: int
    note: str


class Ranker(Rewrite):
    method: Literal["bm25", "dense", "both"] = "bm25"
    """Match words, embeddings or both."""
    embedder: str = "minilm"
    """`minilm` runs in this process; `openai:MODEL` calls an embeddings endpoint."""
    base_url: str | None = None
    """The embeddings endpoint, where it is not OpenAI's."""
    api_key_env: str | None = None
    """The variable that holds the endpoint's key, where it is not OPENAI_API_KEY."""
    search: Function | None = None
    """Your own `search(question, passages)`, which returns the best first. It replaces `method`."""

    @model_validator(mode="after")
    def _check_embedder(self) -> Self:
        if not re.fullmatch("minilm|openai:.+", self.embedder):
            raise ValueError("write the embedder as minilm or openai:MODEL")
        if self.embedder == "minilm" and (self.base_url or self.api_key_env):
            raise ValueError("base_url and api_key_env need embedder=openai:MODEL")
        if self.base_url and not re.fullmatch(r"https?://[^@?\s]+", self.base_url):
            raise ValueError(
                "write base_url like http://localhost:8000/v1. It is stored, so it cannot hold a "
                "password or a query: name the key's variable with api_key_env"
            )
        if self.method == "bm25" and self.embedder != "minilm":
            raise ValueError("an embedder needs method=dense or method=both")
        if self.search and self.method != "bm25":
            raise ValueError("give search or method, not both")
        return self

    def _options_left_out(self) -> set[str]:
        if self.search:
            return {"method", "embedder", *super()._options_left_out()}
        return super()._options_left_out() | ({"embedder"} if self.method == "bm25" else set())

    async def _rank(self, request: Request, passages: Passages, question: str) -> Ranking:
        if self.search:
            return await _search(self.search, request, passages, question)
        scores, note = await self._score(question, passages)
        order = await asyncio.to_thread(lambda: best_first(passages.boosted(question, scores)))
        spans = [passages.spans[index] for index in order]
        return Ranking(request, spans, len(spans), f"by {self.method}{note}")

    async def _score(self, question: str, passages: Passages) -> tuple[list[float], str]:
        words = [] if self.method == "dense" else await asyncio.to_thread(passages.bm25, question)
        if self.method == "bm25":
            return words, "" if any(words) else ", though none shares a word with the question"
        from unrot.strategies.dense import Embedder

        embedder = Embedder(self.embedder, self.base_url, self.api_key_env)
        texts = [passages.text(span) for span in passages.spans]
        meaning, billed = await embedder.similarities(question, texts)
        note = f" (the embeddings endpoint was sent {billed:,} tokens)" if billed else ""
        if self.method == "dense":
            return _normalised(meaning), note
        pairs = zip(_normalised(meaning), _normalised(words), strict=True)
        return [DENSE_WEIGHT * dense + (1 - DENSE_WEIGHT) * word for dense, word in pairs], note


def _normalised(scores: list[float]) -> list[float]:
    low, high = min(scores), max(scores)
    return [(score - low) / (high - low or 1) for score in scores]


async def _search(search: Function, request: Request, passages: Passages, question: str) -> Ranking:
    documents = list(request.documents)
    offered = tuple(
        Document(span.text(documents).rstrip(), source.title, dict(source.metadata))
        for span in passages.spans
        for source in [documents[span.document]]
    )
    found = await call("The search function", search, question, offered)
    if isinstance(found, str | bytes) or not isinstance(found, Iterable):
        raise CallFailed(f"The search function must return a list, not {type(found).__name__}.")
    known = dict(zip(offered, passages.spans, strict=True))
    spans = []
    for hit in await call("The search function", list, found):
        if isinstance(hit, str | Document):
            span = known.get(hit) if isinstance(hit, Document) else None
            spans.append(span or _locate(hit, documents))
        else:
            spans.append(passages.spans[_position(hit, len(offered))])
    outside = len(documents) - len(request.documents)
    note = "by your search function" + (f", {outside} from outside the request" if outside else "")
    extended = replace(request, documents=tuple(documents))
    return Ranking(extended, list(dict.fromkeys(spans)), len(offered) + outside, note)


def _locate(hit: str | Document, documents: list[Document]) -> Span:
    """A store may cut passages in its own way. One that is not in the documents is added."""
    passage = Document(hit) if isinstance(hit, str) else hit
    tokens = OFFLINE.count(passage.text)
    for index, document in enumerate(documents):
        if passage.title in ("", document.title) and (at := document.text.find(passage.text)) >= 0:
            return Span(index, at, at + len(passage.text), tokens)
    documents.append(passage)
    return Span(len(documents) - 1, 0, len(passage.text), tokens)


def _position(hit: Any, count: int) -> int:
    if hasattr(hit, "__index__") and 0 <= operator.index(hit) < count:
        return operator.index(hit)
    raise CallFailed(
        f"The search function returned {hit!r:.60}. Return texts, Documents, or positions "
        f"among the {count} passages that it was given."
    )
