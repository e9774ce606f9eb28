"""Pieces of documents that remember where they came from, so that they can be cited."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from unrot.core.reply import Passage
from unrot.core.request import Document
from unrot.strategies.layout import page_starts

_SOURCE_FIELDS = ("origin", "source", "file_path", "file_name", "url")


class SourceRange(NamedTuple):
    document: Document  # as the caller gave it, however many strategies have cut it since
    position: int  # among the caller's documents
    start: int
    stop: int
    added: int = 0  # characters that were put in front of that text


@dataclass(frozen=True, slots=True, eq=False)
class Excerpt(Document):
    """Equal to a Document with the same text, title and metadata."""

    origin: SourceRange | None = field(default=None, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Document) and _fields(self) == _fields(other)

    def __hash__(self) -> int:
        return Document.__hash__(self)


def _fields(document: Document) -> tuple[object, ...]:
    return document.text, document.title, document.metadata


def origin_of(
    document: Document, position: int, start: int = 0, stop: int | None = None
) -> SourceRange:
    """Where these characters of a request's document lie in the caller's own documents."""
    stop = len(document.text) if stop is None else stop
    outer = document.origin if isinstance(document, Excerpt) else None
    # A strategy of the user's may have rewritten an excerpt's text, and its offsets are then void.
    if not outer or not document.text.startswith(
        outer.document.text[outer.start : outer.stop], outer.added
    ):
        return SourceRange(document, position, start, stop)
    first, last = (
        min(max(outer.start + offset - outer.added, outer.start), outer.stop)
        for offset in (start, stop)
    )
    return outer._replace(start=first, stop=last, added=max(outer.added - start, 0))


def cite(origin: SourceRange, number: int) -> Passage:
    document, position, start, stop, _ = origin
    text, metadata = document.text[start:stop], document.metadata
    page = last_page = None
    if pages := page_starts(document):
        page = max(bisect_right(pages, stop - len(text.lstrip())), 1)
        last_page = max(bisect_right(pages, start + len(text.rstrip()) - 1), page)
    elif str(metadata.get("page", "")).isdecimal():
        page = last_page = int(metadata["page"])
    source = next((str(metadata[name]) for name in _SOURCE_FIELDS if metadata.get(name)), "")
    return Passage(number, position, source, document.title, page, last_page, start, stop, text)


def cite_all(documents: tuple[Document, ...]) -> tuple[Passage, ...]:
    return tuple([cite(origin_of(each, i), i + 1) for i, each in enumerate(documents)])
