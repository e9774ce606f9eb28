"""Cuts documents on natural boundaries, and puts chosen pieces back together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from unrot.core.request import Document, Request
from unrot.core.sentences import split_sentences
from unrot.core.tokens import OFFLINE

_TITLE_CHARS = 40
_SCRAP = 32


class Span(NamedTuple):
    """Characters of one document. Spans sort in source order."""

    document: int
    start: int
    stop: int
    tokens: int  # of the text, without the title

    def text(self, documents: Sequence[Document]) -> str:
        return documents[self.document].text[self.start : self.stop]


def chunk(documents: Sequence[Document], size: int) -> list[Span]:
    """Passages of at most `size` tokens that cover the documents.

    A document or paragraph that fits stays whole. Only an unbroken run of characters can be longer.
    """
    spans = []
    for index, tokens in enumerate(OFFLINE.count_each([d.text for d in documents])):
        text = documents[index].text
        if tokens <= size:
            spans.append(Span(index, 0, len(text), tokens))
            continue
        pieces = list(_sentences(text, size))
        ends = [0, *accumulate(len(piece) for piece, _ in pieces)]
        sums = [0, *accumulate(count for _, count in pieces)]
        breaks = [0, *(piece.count("\n", len(piece.rstrip())) for piece, _ in pieces)]
        cuts = [0, *_cuts(0, len(pieces), sums, breaks, size, newlines=2)]
        spans += [Span(index, ends[a], ends[b], sums[b] - sums[a]) for a, b in pairwise(cuts)]
    return spans


def sentences(documents: Sequence[Document], size: int) -> list[Span]:
    """Each sentence, cut between words where it has more than `size` tokens."""
    spans = []
    for index, document in enumerate(documents):
        start = 0
        for piece, tokens in _sentences(document.text, size) if document.text else [("", 0)]:
            spans.append(Span(index, start, start + len(piece), tokens))
            start += len(piece)
    return spans


def _sentences(text: str, size: int, max_chars: int | None = None) -> Iterator[tuple[str, int]]:
    pieces = split_sentences(text, max_chars or len(text))
    for piece, tokens in zip(pieces, OFFLINE.count_each(pieces), strict=True):
        unbreakable = max_chars is not None and len(piece) > max_chars
        if tokens <= size or unbreakable or len(piece) == 1:
            yield piece, tokens
        else:
            yield from _sentences(piece, size, max(len(piece) * size // tokens * 9 // 10, 1))


def _cuts(
    first: int, last: int, sums: list[int], breaks: list[int], size: int, newlines: int
) -> list[int]:
    """Where passages end: at blank lines if that is enough, then at lines, then at sentences."""
    total = sums[last] - sums[first]
    if total <= size or last - first == 1:
        return [last]
    stops = [i for i in range(first + 1, last) if breaks[i] >= newlines]
    if newlines:
        ranges = pairwise([first, *stops, last])
        stops = [cut for a, b in ranges for cut in _cuts(a, b, sums, breaks, size, newlines - 1)]
        enough = min(size // 4, _SCRAP)  # a heading or a short line joins what follows it
    else:
        stops.append(last)
        enough = total // -(-total // size)  # even shares, so that no scrap is left at the end
    cuts, start = [], first
    for stop, following in pairwise(stops):
        if sums[stop] - sums[start] >= enough or sums[following] - sums[start] > size:
            cuts.append(stop)
            start = stop
    return [*cuts, last]


def costs(request: Request, spans: Sequence[Span], *, together: bool = False) -> list[int]:
    """Tokens that each span takes in a prompt. `together`, a run pays for its title once."""
    indices = list({span.document for span in spans})
    titles = (request.documents[index].title for index in indices)
    frames = [request.separator + (title and f"{title}\n") for title in titles]
    frame = dict(zip(indices, OFFLINE.count_each(frames), strict=True))
    previous = [-1, *(span.document for span in spans)]
    return [
        span.tokens + (0 if together and span.document == before else frame[span.document])
        for span, before in zip(spans, previous, strict=False)
    ]


def batches(request: Request, size: int) -> list[list[Span]]:
    """All the documents in order, in groups of at most `size` tokens."""
    spans = chunk(request.documents, max(size // 2, 1))
    alone, together = costs(request, spans), costs(request, spans, together=True)
    groups: list[list[Span]] = []
    used = 0
    for span, opening, following in zip(spans, alone, together, strict=True):
        if groups and used + following <= size:
            groups[-1].append(span)
            used += following
        else:
            groups.append([span])
            used = opening
    return groups


def assemble(request: Request, spans: Iterable[Span]) -> tuple[Document, ...]:
    """The spans as documents, in the order given. Those that touch become one."""
    documents = []
    for span in merge(spans):
        source = request.documents[span.document]
        text = span.text(request.documents)
        if len(text) == len(source.text):
            documents.append(source)
        else:
            # Without a separator, the white space is all that keeps two words apart.
            documents.append(replace(source, text=_trim(text) if request.separator else text))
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
    whole = [Span(index, 0, len(documents[index].text), 0) for index in untouched]
    return sorted([*whole, *_uncovered(documents, merged)])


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
