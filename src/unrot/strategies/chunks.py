"""Cuts documents at headings, paragraphs, lines or sentences."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from unrot.core.request import Document, Request
from unrot.core.sentences import split_sentences
from unrot.core.tokens import OFFLINE
from unrot.strategies.layout import Layout
from unrot.strategies.spans import Span, costs

_FEWEST_TOKENS = 32
_PROSE = 400  # up to this size, each paragraph is a passage of its own
# How strong a break is. 0 is the end of a sentence, and 1 the end of a line.
_PARAGRAPH, _PAGE, _SECTION = 2, 3, 4
_AFTER_COMMA = re.compile(r"(?<=\D,)|(?<=\d,)(?!\d{3}\b)")  # but not inside 1,200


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
        cuts = [0, *_cuts(0, len(pieces), sums, breaks, size, _PARAGRAPH)]
        spans += [Span(index, ends[a], ends[b], sums[b] - sums[a]) for a, b in pairwise(cuts)]
    return spans


def chunk_by_layout(
    documents: Sequence[Document], layouts: Sequence[Layout], size: int, largest_block: int
) -> list[Span]:
    """Like `chunk`, but cut first at headings, then at pages, and only then at paragraphs.

    A table or code block of up to `largest_block` tokens stays whole. A longer one is cut at lines.
    """
    spans = []
    for index, tokens in enumerate(OFFLINE.count_each([d.text for d in documents])):
        text, layout = documents[index].text, layouts[index]
        if tokens <= size:
            spans.append(Span(index, 0, len(text), tokens))
            continue
        pieces = list(_pieces(text, layout, size, largest_block))
        ends = [0, *accumulate(len(piece) for piece, _ in pieces)]
        sums = [0, *accumulate(count for _, count in pieces)]
        strengths = {edge: _PARAGRAPH for block in layout.blocks for edge in block[:2]}
        strengths |= dict.fromkeys(layout.pages, _PAGE)
        headings = dict.fromkeys(layout.heading_starts, _SECTION)
        strengths |= headings
        breaks = [0]
        for (piece, _), end in zip(pieces, ends[1:], strict=True):
            gap = piece[len(piece.rstrip()) :]
            # Text taken from a PDF often has two empty lines between pages.
            is_wide = "\n\n\n" in gap.replace("\r", "")
            plain = _PAGE if is_wide else min(gap.count("\n"), _PARAGRAPH)
            is_heading = end - len(piece) in headings and "\n" not in piece.strip()
            breaks.append(0 if is_heading else max(plain, strengths.get(end, 0)))
        cuts = [0, *_cuts(0, len(pieces), sums, breaks, size, _SECTION, (size - _PROSE) // 2)]
        spans += [Span(index, ends[a], ends[b], sums[b] - sums[a]) for a, b in pairwise(cuts)]
    return spans


def _pieces(text: str, layout: Layout, size: int, largest_block: int) -> Iterator[tuple[str, int]]:
    """Sentences, whole blocks, and the lines of blocks that are too long, with their tokens."""
    blocks = {block.start: block.stop for block in layout.blocks}
    edges = {0, len(text), *blocks, *blocks.values(), *layout.heading_starts}
    edges |= {page for page in layout.pages if page < len(text) and not layout.block_around(page)}
    for start, stop in pairwise(sorted(edges)):
        part = text[start:stop]
        if start not in blocks:
            yield from _items(part, size)
        elif (tokens := OFFLINE.count(part)) <= largest_block:
            yield part, tokens
        else:
            lines = part.splitlines(keepends=True)
            for line, tokens in zip(lines, OFFLINE.count_each(lines), strict=True):
                yield from [(line, tokens)] if tokens <= size else _items(line, size)


def sentences(documents: Sequence[Document], size: int, *, at_commas: bool = False) -> list[Span]:
    """Each sentence, cut between words where it has more than `size` tokens."""
    split = _items if at_commas else _sentences
    spans = []
    for index, document in enumerate(documents):
        start = 0
        for piece, tokens in split(document.text, size) if document.text else [("", 0)]:
            spans.append(Span(index, start, start + len(piece), tokens))
            start += len(piece)
    return spans


def _items(text: str, size: int) -> Iterator[tuple[str, int]]:
    """Sentences. A run with no spaces that is too long, such as compact JSON, is cut at commas."""
    for piece, tokens in _sentences(text, size):
        if tokens <= size:
            yield piece, tokens
        else:
            items = [item for item in _AFTER_COMMA.split(piece) if item]
            yield from zip(items, OFFLINE.count_each(items), strict=True)


def _sentences(text: str, size: int, max_chars: int | None = None) -> Iterator[tuple[str, int]]:
    pieces = split_sentences(text, max_chars or len(text))
    for piece, tokens in zip(pieces, OFFLINE.count_each(pieces), strict=True):
        unbreakable = max_chars is not None and len(piece) > max_chars
        if tokens <= size or unbreakable or len(piece) == 1:
            yield piece, tokens
        else:
            yield from _sentences(piece, size, max(len(piece) * size // tokens * 9 // 10, 1))


def _cuts(
    first: int, last: int, sums: list[int], breaks: list[int], size: int, level: int, least: int = 0
) -> list[int]:
    """Where passages end: at breaks of this level if that is enough, and otherwise at weaker ones.

    Paragraphs and lines are joined until they have `least` tokens.
    """
    total = sums[last] - sums[first]
    if total <= size or last - first == 1:
        return [last]
    stops = [i for i in range(first + 1, last) if breaks[i] >= level]
    if level:
        parts = pairwise([first, *stops, last])
        stops = [cut for a, b in parts for cut in _cuts(a, b, sums, breaks, size, level - 1, least)]
        enough = min(size // 4, _FEWEST_TOKENS)  # a heading or a short line joins what follows it
        enough = {_SECTION: 0, _PAGE: enough}.get(level, max(enough, least))
    else:
        stops.append(last)
        enough = total // -(-total // size)  # even shares, so the last is not tiny
    cuts, start = [], first
    for stop, following in pairwise(stops):
        if sums[stop] - sums[start] >= enough or sums[following] - sums[start] > size:
            cuts.append(stop)
            start = stop
    return [*cuts, last]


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
