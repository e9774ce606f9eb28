"""CSV and its relatives: which separator a file uses, and its lines as cells."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from unrot.core.errors import InputError
from unrot.formats.columns import HEADER_WITHIN, Column, Line, filled, find_header

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_LONGEST_CELL = 2**31 - 1  # one cell can hold a whole prompt


@dataclass(frozen=True, slots=True)
class CsvLayout:
    separator: str
    header_line: int
    header: list[str]


def find_layout(
    text: str, columns: Sequence[Column] = (), prefer_tabs: bool = False
) -> CsvLayout | None:
    """The separator that gives a header with the required columns, and where that header is."""
    csv.field_size_limit(_LONGEST_CELL)
    found = [
        CsvLayout(separator, *head[at])
        for separator, head in _first_lines(text, prefer_tabs).items()
        if (at := find_header(head, columns)) is not None
    ]
    return min(found, key=lambda each: (len(each.header) < 2, each.header_line), default=None)


def as_text_cell(text: str) -> str:
    """A spreadsheet runs text that starts like a formula; an apostrophe keeps it text."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text[:1] == "\t" else text


def possible_headers(text: str) -> list[list[str]]:
    return [cells for head in _first_lines(text).values() for _, cells in head]


def _first_lines(text: str, prefer_tabs: bool = False) -> dict[str, list[Line]]:
    """The start of the text, split by each separator that it may use."""
    separators = "\t,;|" if prefer_tabs else ",;\t|"
    if declared := _SEPARATOR_LINE.match(text):
        separators, text = declared[1], text[declared.end() - 1 :]
    return {s: list(islice(_split(text[:1_000_000], s), HEADER_WITHIN)) for s in separators}


def _split(text: str, separator: str, quoted: bool = True) -> Iterator[Line]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    number = 1
    for cells in reader:
        yield from filled([(number, cells)])
        number = reader.line_num + 1


def split_strictly(path: Path, text: str, layout: CsvLayout) -> Iterator[Line]:
    """The lines from the header on. A stray quote or separator would shift text between cells."""
    separator, first, header = layout.separator, layout.header_line, layout.header
    text = "\n" * (first - 1) + text.split("\n", first - 1)[-1]
    s = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]++|"")*+" *+|(?!")[^{s}\n]*+)'
    well_formed = re.match(rf"(?:{cell}(?:[{s}\n]|\Z))*+", text)
    stop = well_formed.end() if well_formed else 0
    # Many programs write tab-separated text with no quoting at all.
    if stop < len(text) and separator != "\t":
        number = text.count("\n", 0, stop) + 1
        raise InputError(
            f"{path}, line {number}: a quoted value does not end where its cell does. "
            'Put the whole value in quotes, and double any quote inside it ("").'
        )
    width = max(at for at, name in enumerate(header) if name) + 1
    for number, cells in _split(text, separator, quoted=stop == len(text)):
        if any(cells[width:]) and len(cells) > len(header):
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells under a header of {width}. "
                f"Put quotes around any value that holds {separator!r}."
            )
        yield number, cells
