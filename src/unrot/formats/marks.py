"""Stored replies in a spreadsheet, where a person marks them right or wrong."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from unrot.core.errors import InputError
from unrot.core.files import explained, write_file
from unrot.core.trial import Trial
from unrot.formats.delimited import as_text_cell
from unrot.formats.tables import Column, read_table
from unrot.formats.text import Decoder

_HEADER = ["mark", "scored", "unsure", "reason", "question", "expected", "reply", "length", "trial"]
_WIDTHS = [8, 10, 8, 30, 45, 25, 70, 9, 24]
_ID_PREFIX = "t-"  # or a spreadsheet would read an id such as 12e45 as a number
_LONGEST_CELL = 32_000  # Excel's limit is 32,767
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_MARKS = {
    **dict.fromkeys("right correct yes y true 1 1.0 pass ok ✓ ✔".split(), True),
    **dict.fromkeys("wrong incorrect no n false 0 0.0 fail ✗ ✘".split(), False),
}


def write_sheet(path: Path, trials: Iterable[Trial]) -> None:
    """A .csv or .xlsx file, with the replies that the scorer is unsure of first."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{path}: replies go to a .csv or .xlsx file.")
    if path.exists():
        raise InputError(f"{path} exists, and may hold your marks. Give another name.")
    ordered = sorted(trials, key=lambda t: (not t.unsure, t.score == 1, t.question))
    rows = [_HEADER, *map(_cells, ordered)]
    with explained("write", path):
        write_file(path, _as_csv(rows) if path.suffix.lower() == ".csv" else _as_workbook(rows))


def read_marks(path: Path, known: Container[str], decoder: Decoder) -> dict[str, bool]:
    """Whether each marked trial is right, by its id. Rows with no mark are left out."""
    marks: dict[str, bool] = {}
    columns = [Column("trial", required=True), Column("mark", required=True)]
    for row in read_table(path, columns, decoder):
        mark, trial = row.text("mark"), row.text("trial").removeprefix(_ID_PREFIX)
        if not mark:
            continue
        is_right = _MARKS.get(mark.casefold())
        if is_right is None:
            raise InputError(f"{row.place}: the mark is {mark!r:.40}. Write right or wrong.")
        if trial not in known:
            raise InputError(
                f"{row.place}: this run has no reply {trial!r:.40}. Mark a sheet that "
                "`unrot rescore --export` wrote from this run."
            )
        if marks.setdefault(trial, is_right) != is_right:
            raise InputError(f"{row.place}: an earlier row gives this trial the opposite mark.")
    if not marks:
        raise InputError(f"{path} has no marks. Write right or wrong in its `mark` column.")
    return marks


def _cells(trial: Trial) -> list[str]:
    scored = "right" if trial.score == 1 else "wrong" if trial.score == 0 else trial.outcome
    cells = [
        scored if trial.marked else "",
        scored,
        "unsure" if trial.unsure else "",
        trial.detail,
        trial.question,
        "(no answer exists)" if trial.unanswerable else " | ".join(trial.expected),
        trial.reply or "",
        str(trial.reported_tokens or trial.recipe.length),
        _ID_PREFIX + trial.id,
    ]
    return [_CONTROL.sub(" ", cell)[:_LONGEST_CELL] for cell in cells]


def _as_csv(rows: Sequence[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the byte-order mark, Excel garbles UTF-8


def _as_workbook(rows: Sequence[list[str]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment

    book, file = Workbook(), io.BytesIO()
    sheet, wrapped = book.worksheets[0], Alignment(wrap_text=True, vertical="top")
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, text)
            cell.data_type, cell.alignment = "s", wrapped  # text, even if it opens with =
    for letter, width in zip("ABCDEFGHI", _WIDTHS, strict=True):
        sheet.column_dimensions[letter].width = width
    sheet.freeze_panes = "A2"
    book.save(file)
    return file.getvalue()
