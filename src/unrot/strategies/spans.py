"""Ranges of text in a request's documents: their cost, and putting chosen ones together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from unrot.core.request import Document, Request
from unrot.core.tokens import OFFLINE
from unrot.strategies.excerpts import Excerpt, origin_of

_TITLE_CHARS = 40


class Span(NamedTuple):
    """Characters of one document. Spans sort in source order."""

    document: int
    start: int
    stop: int
    tokens: int  # of the text, without the title

    def text(self, documents: Sequence[Document]) -> str:
        return documents[self.document].text[self.start : self.stop]


def whole_spans(documents: Sequence[Document], indices: Iterable[int]) -> list[Span]:
    """One span for each of those documents. Its tokens are not counted."""
    return [Span(index, 0, len(documents[index].text), 0) for index in indices]


def costs(request: Request, spans: Sequence[Span], *, together: bool = False) -> list[int]:
    """Tokens that each span takes in a prompt. With `together`, neighbours share one title."""
    indices = list({span.document for span in spans})
    titles = (request.documents[index].title for index in indices)
    frames = [request.separator + (title and f"{title}\n") for title in titles]
    frame = dict(zip(indices, OFFLINE.count_each(frames), strict=True))
    previous = [-1, *(span.document for span in spans)]
    return [
        span.tokens + (0 if together and span.document == before else frame[span.document])
        for span, before in zip(spans, previous, strict=False)
    ]


def assemble(request: Request, spans: Iterable[Span]) -> tuple[Excerpt, ...]:
    """The spans as documents, in the order given. Those that touch become one."""
    documents = []
    for span in merge(spans):
        source = request.documents[span.document]
        text = span.text(request.documents)
        # Without a separator, the white space is all that keeps two words apart.
        if len(text) < len(source.text) and request.separator:
            text = _trim(text)
        origin = origin_of(source, span.document, span.start, span.start + len(text))
        documents.append(Excerpt(text, source.title, source.metadata, origin))
    return tuple(documents)


def _trim(text: str) -> str:
    """Without the gap that follows. A whole line keeps its own spaces, so it stays as written."""
    kept = text.rstrip()
    spaces, newline, _ = text[len(kept) :].partition("\n")
    return kept + spaces.removesuffix("\r") if newline else kept


def merge(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in spans:
        last = merged[-1] if merged else None
        if last and last.document == span.document and last.start <= span.start <= last.stop:
            merged[-1] = Span(last.document, last.start, max(last.stop, span.stop), 0)
        else:
            merged.append(span)
    return merged


def complement(documents: Sequence[Document], spans: Iterable[Span]) -> list[Span]:
    """All that the spans leave out, in source order. Its tokens are not counted."""
    merged = merge(sorted(spans))
    untouched = set(range(len(documents))) - {span.document for span in merged}
    return sorted([*whole_spans(documents, untouched), *_uncovered(documents, merged)])


def describe_gaps(documents: Sequence[Document], kept: Iterable[Span]) -> tuple[str, ...]:
    """Labels for what is not kept. A run of whole documents gets one label, however long it is."""
    spans = merge(sorted(kept))
    touched = sorted({span.document for span in spans})
    labels = {
        (before + 1, 0): (
            f"documents {before + 2}-{after}" if after - before > 2 else _name(documents, after - 1)
        )
        for before, after in pairwise([-1, *touched, len(documents)])
        if after - before > 1
    }
    for index, start, stop, _ in _uncovered(documents, spans):
        labels[index, start] = f"{_name(documents, index)}, characters {start + 1}-{stop}"
    return tuple(labels[place] for place in sorted(labels))


def _uncovered(documents: Sequence[Document], merged: list[Span]) -> Iterator[Span]:
    """The rest of the documents that the spans are in."""
    for index, group in groupby(merged, key=lambda span: span.document):
        edges = [0, *(edge for span in group for edge in (span.start, span.stop))]
        edges.append(len(documents[index].text))
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            if stop > start:
                yield Span(index, start, stop, 0)


def _name(documents: Sequence[Document], index: int) -> str:
    title = documents[index].title[:_TITLE_CHARS]
    return f"document {index + 1} ({title})" if title else f"document {index + 1}"
