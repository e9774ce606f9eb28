"""Documents cut into passages, with an index that later questions on the same content reuse."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from threading import Lock

from unrot.core.bm25 import Bm25
from unrot.core.request import Document, Request
from unrot.strategies.cache import cached, content_of, count_bytes
from unrot.strategies.chunks import chunk, chunk_by_layout
from unrot.strategies.layout import Layout
from unrot.strategies.routing import DocumentNames, name_of, with_parts
from unrot.strategies.spans import Span

NO_QUESTION = "the request has no question to search for"

_BYTES_PER_PASSAGE, _BYTES_PER_DOCUMENT = 200, 1500  # beside the text and the word index
_HEADING_WORDS = 15
# Up to nine words that do not end as a sentence does, or up to five as in "Acme Holdings, Inc."
_SHORT_LINE = re.compile(r"(?:\S+\s+){0,8}\S*[^\s.。!！?？,]|(?:\S+\s+){0,4}\S+[.,]|")
_LONGEST_HEADING = 80


class Passages:
    """Plain passages, matched by their words and their document's title."""

    spans: list[Span]

    def __init__(self, documents: Sequence[Document], size: int) -> None:
        self._documents, self._size = documents, size
        self._lock, self._built = Lock(), False

    def build(self) -> bool:
        """Whether this call built it. Questions that arrive together wait for one index."""
        with self._lock:
            if self._built:
                return False
            self._build()
            self._built = True
            return True

    def bytes_held(self) -> int:
        rest = _BYTES_PER_PASSAGE * len(self.spans) + _BYTES_PER_DOCUMENT * len(self._documents)
        return self._words.bytes_held() + rest

    def _build(self) -> None:
        self.spans = self._cut()
        self._words = Bm25(map(self.text, self.spans))

    def _cut(self) -> list[Span]:
        return chunk(self._documents, self._size)

    def text(self, span: Span) -> str:
        """The passage as a scorer reads it."""
        return f"{self._documents[span.document].title}\n{span.text(self._documents)}".strip()

    def bm25(self, question: str) -> list[float]:
        return self._words.scores(question)

    def boosted(self, question: str, scores: list[float]) -> list[float]:
        """The scores, raised in the documents that the question names."""
        return scores


class StructuredPassages(Passages):
    """Passages that follow the layout, and are also matched by headings and document names."""

    def __init__(self, documents: Sequence[Document], size: int, largest_block: int) -> None:
        super().__init__(documents, size)
        self._largest_block = largest_block

    def _build(self) -> None:
        self.layouts = [Layout(document) for document in self._documents]
        super()._build()
        self._headings = Bm25(map(self._heading, self.spans), length_weight=0)
        self._names = DocumentNames(
            " ".join([document.title, name_of(document), *layout.headings_at(0)])
            for document, layout in zip(self._documents, self.layouts, strict=True)
        )

    def bytes_held(self) -> int:
        return super().bytes_held() + self._headings.bytes_held()

    def _cut(self) -> list[Span]:
        return chunk_by_layout(self._documents, self.layouts, self._size, self._largest_block)

    def text(self, span: Span) -> str:
        title, lead = self._documents[span.document].title, self.layouts[span.document].lead
        return f"{title}\n{lead(span.start)}{span.text(self._documents)}".strip()

    def _heading(self, span: Span) -> str:
        """Its marked headings, or else the short lines that it opens with, as text from a PDF."""
        if marked := self.layouts[span.document].headings_at(span.start):
            return " ".join(marked)
        words: list[str] = []
        for line in map(str.strip, span.text(self._documents)[:400].split("\n")[:-1]):
            if len(line) > _LONGEST_HEADING or not _SHORT_LINE.fullmatch(line):
                break
            words += line.split()
        return " ".join(words[:_HEADING_WORDS])

    def bm25(self, question: str) -> list[float]:
        asked = with_parts(question)
        pairs = zip(self._words.scores(asked), self._headings.scores(asked), strict=True)
        return [words + heading for words, heading in pairs]

    def boosted(self, question: str, scores: list[float]) -> list[float]:
        factors = self._names.factors(question)
        pairs = zip(self.spans, scores, strict=True)
        return [max(score, score * factors.get(span.document, 1)) for span, score in pairs]


async def passages_of(request: Request, size: int, largest_block: int | None = None) -> Passages:
    """Structured passages if `largest_block` is given, and otherwise plain ones."""
    return await asyncio.to_thread(_indexed, request.documents, size, largest_block)


def _indexed(documents: Sequence[Document], size: int, largest_block: int | None) -> Passages:
    content = content_of(documents)

    def new() -> Passages:
        # Copies, since the caller may change its metadata later.
        own = [Document(d.text, d.title, dict(d.metadata)) for d in documents]
        if largest_block is None:
            return Passages(own, size)
        return StructuredPassages(own, size, largest_block)

    if largest_block is not None:
        content += tuple([repr(d.metadata) if d.metadata else "" for d in documents])
    purpose = "index", size, largest_block
    passages = cached(content, purpose, new)
    if passages.build():
        count_bytes(content, purpose, passages, passages.bytes_held())
    return passages


def question_of(request: Request) -> str:
    asked = [message.content for message in request.messages if message.role == "user"]
    return request.query or (asked[-1] if asked else request.instruction)


def best_first(scores: Sequence[float]) -> list[int]:
    return sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
