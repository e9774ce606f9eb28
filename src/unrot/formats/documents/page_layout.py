"""Lines, paragraphs and tables, from phrases that know only their place on a page."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from unrot.formats.documents import markdown

# Distances between baselines, in heights of the text.
_SAME_ROW = 0.6
_PARAGRAPH_GAP = 1.6
_TABLE_GAP = 3.0
_WRAPPED_LINES = 5  # of one cell; a longer way back up the page starts a new column of prose
_LONGEST_LABEL = 2  # lines in a row that have one cell, inside a table
_MARKER = re.compile(r"[^\w\s–—-]|\(?(?:\d{1,3}(?:\.\d+)*|[a-z]|[ivx]+)[.)]", re.IGNORECASE)


class PlacedPhrase(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float  # upwards from the foot of the page
    height: float


_Line = list[PlacedPhrase]
_Column = tuple[float, float]


def page_text(phrases: Sequence[PlacedPhrase]) -> str:
    """`phrases` are in the order in which the file draws them, which is the reading order."""
    lines, text, at = _lines(phrases), "", 0
    while at < len(lines):
        if (end := _end_of_table(lines, at)) > at:
            text += f"\n\n{_table(lines[at:end])}\n"
            at = end
            continue
        opens_paragraph = at and _drop(lines[at - 1], lines[at]) > _PARAGRAPH_GAP
        text += "\n\n" if opens_paragraph else "\n"
        text += " ".join(phrase.text for phrase in lines[at])
        at += 1
    return text.strip()


def _lines(phrases: Sequence[PlacedPhrase]) -> list[_Line]:
    lines: list[_Line] = []
    for new in phrases:
        beside = [
            line
            for line in lines[-_WRAPPED_LINES:]
            if abs(line[0].baseline - new.baseline) < _SAME_ROW * new.height
            and not any(_overlaps(new, (phrase.left, phrase.right)) for phrase in line)
        ]
        if not beside:
            lines.append([new])
            continue
        line = beside[0]
        # A bullet, a list's number or a currency sign is no cell of its own.
        if line[-1].text in "$€£¥" or (len(line) == 1 and _MARKER.fullmatch(line[0].text)):
            before = line.pop()
            new = new._replace(text=f"{before.text} {new.text}", left=min(before.left, new.left))
        line.append(new)
    return lines


def _drop(above: _Line, below: _Line) -> float:
    return (above[0].baseline - below[0].baseline) / max(above[0].height, below[0].height)


def _overlaps(phrase: PlacedPhrase, column: _Column) -> bool:
    return phrase.left < column[1] and phrase.right > column[0]


def _end_of_table(lines: Sequence[_Line], start: int) -> int:
    """Where the table that begins at `start` ends, or `start` if none begins there."""
    if len(lines[start]) < 2:
        return start
    rows, widest, end = 1, lines[start], start + 1
    for at in range(start + 1, len(lines)):
        line = lines[at]
        if abs(_drop(lines[at - 1], line)) > _TABLE_GAP or at - end > _LONGEST_LABEL:
            break
        under = [cell for cell in widest if _overlaps(line[0], (cell.left, cell.right))]
        if len(line) > 1:
            rows, widest, end = rows + 1, max(widest, line, key=len), at + 1
        elif len(under) > 1:
            break  # prose
        elif at == end and under and under[0] is not widest[0]:
            end = at + 1  # a value alone in its row, or the rest of a wrapped cell
    return end if rows > 1 else start


def _table(lines: Sequence[_Line]) -> str:
    columns, rows = _columns(lines), []
    for line in lines:
        row = [""] * len(columns)
        for phrase in line:
            under = [at for at, column in enumerate(columns) if _overlaps(phrase, column)] or [0]
            # A label that runs over several columns belongs to the first, and a header to all.
            for at in under[:1] if under[0] == 0 else under:
                row[at] = f"{row[at]} {phrase.text}"
        rows.append(row)
    return markdown.table(rows)


def _columns(lines: Sequence[_Line]) -> list[_Column]:
    """The fullest rows set the columns, and the others widen them or add to them."""
    columns: list[_Column] = []
    for line in sorted(lines, key=len, reverse=True):
        line = sorted(line, key=lambda phrase: phrase.left)
        # In a full row the order decides, since a number may stand well to the right of its header.
        if len(line) == len(columns):
            widened = [
                _widened(column, phrase) for column, phrase in zip(columns, line, strict=True)
            ]
            if all(one[1] <= other[0] for one, other in pairwise(widened)):
                columns = widened
                continue
        for phrase in line:
            under = [at for at, column in enumerate(columns) if _overlaps(phrase, column)]
            if not under:
                columns = sorted([*columns, (phrase.left, phrase.right)])
            elif len(under) == 1:
                columns[under[0]] = _widened(columns[under[0]], phrase)
    return columns


def _widened(column: _Column, phrase: PlacedPhrase) -> _Column:
    return min(column[0], phrase.left), max(column[1], phrase.right)
