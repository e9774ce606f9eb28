"""Rows from CSV, TSV, XLSX, JSON, JSON Lines and YAML, with every value as it was typed."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from unrot.core.errors import InputError
from unrot.formats.columns import HEADER_WITHIN, Column, Line, filled, find_header, has_columns
from unrot.formats.delimited import find_layout, possible_headers, split_strictly
from unrot.formats.json_file import read_json_values
from unrot.formats.limits import MAX_ROWS, MAX_YAML_BYTES, too_large
from unrot.formats.text import DEFAULT_DECODER, Decoder, read_data_text, suffix_of

__all__ = ["Column", "MissingColumn", "Row", "read_table"]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_LIST_CELL = re.compile(rf"\[\s*(?:{_QUOTED}\s*,?\s*)*\]")


Reshape = Callable[[Any], Iterable[Any]]


class MissingColumn(InputError):
    """The file can be read, but is not a table with the required columns."""


@dataclass(frozen=True, slots=True)
class Row:
    """A requested column has our name for it, and any other the file's. Numbers are strings."""

    place: str  # such as "questions.csv, line 7"
    cells: Mapping[str, Any]
    header: Sequence[str] = ()  # the names as the file has them

    def text(self, name: str) -> str:
        """One value; empty where there is none."""
        values = self._flatten(self.cells.get(name), name)
        if len(values) > 1:
            raise InputError(f"{self.place}: the {name} is a list. Give one value.")
        return values[0] if values else ""

    def texts(self, name: str) -> tuple[str, ...]:
        """One value or several. Text is split only if it is a list of quoted strings."""
        values = self._flatten(self.cells.get(name), name)
        return tuple(dict.fromkeys(item for value in values for item in _split_list(value)))

    def _flatten(self, value: Any, name: str) -> list[str]:
        if isinstance(value, list):
            return [text for item in value for text in self._flatten(item, name)]
        if isinstance(value, dict) and "text" in value:  # as in SQuAD's answers
            return self._flatten(value["text"], name)
        if isinstance(value, str | bool):
            text = value.replace("\0", "").strip() if isinstance(value, str) else json.dumps(value)
            return [text] if text else []
        if value is None:
            return []
        raise InputError(f"{self.place}: the {name} must be text or a list of texts. Quote it.")


def read_table(
    path: str | Path,
    columns: Sequence[Column] = (),
    decoder: Decoder = DEFAULT_DECODER,
    reshape: Reshape | None = None,
) -> list[Row]:
    """Every row that holds anything. The required `columns` tell the header from a title.

    `reshape` turns each JSON or YAML record into the flat records that it holds.
    """
    path = Path(path)
    rows = list(islice(_rows(path, columns, decoder, reshape), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise too_large(path, f"{MAX_ROWS:,} rows")
    return rows


def _rows(
    path: Path, columns: Sequence[Column], decoder: Decoder, reshape: Reshape | None
) -> Iterator[Row]:
    suffix = suffix_of(path)
    if suffix in (".xls", ".ods", ".numbers", ".parquet"):
        raise InputError(f"{path}: {suffix} files are not read. Save it as .xlsx or .csv.")
    if suffix in WORKBOOK_SUFFIXES:
        return _workbook_rows(path, columns)
    if suffix in (".yaml", ".yml"):
        from unrot.formats.yaml_file import parse_yaml

        value = parse_yaml(read_data_text(path, MAX_YAML_BYTES, decoder), path, as_typed=True)
        return _record_rows(path, [(1, value)], columns, reshape)
    if suffix in JSON_SUFFIXES:
        return _record_rows(path, read_json_values(path, decoder), columns, reshape)
    return _delimited_rows(path, columns, decoder)


def _split_list(text: str) -> list[str]:
    if not _LIST_CELL.fullmatch(text):
        return [text]
    try:
        items = [
            json.loads(item, strict=False) if item[0] == '"' else ast.literal_eval(item)
            for item in re.findall(_QUOTED, text)
        ]
    except (ValueError, SyntaxError):
        return [text]
    return [item.strip() for item in items if item.strip()]


def _missing(where: object, headers: list[list[str]], columns: Sequence[Column]) -> InputError:
    if not headers:
        return MissingColumn(f"{where}: the file is empty.")
    header = max(headers, key=lambda h: (sum(bool(c.find(h)) for c in columns), len(h)))
    lacking = " or ".join(
        repr(c.only or c.name) for c in columns if c.required and not c.find(header)
    )
    found = ", ".join(repr(name[:30]) for name in header[:12] if name)
    return MissingColumn(
        f"{where}: nothing is named {lacking}; found {found or 'no names'}. "
        "Rename the column, or add a header row."
    )


def _layout(header: Sequence[str], columns: Sequence[Column], where: str) -> dict[str, list[int]]:
    layout = {c.name: found for c in columns if (found := c.find_unambiguous(header, where))}
    taken = {at for found in layout.values() for at in found}
    return {name: [at] for at, name in enumerate(header) if name and at not in taken} | layout


def _row(
    place: str, header: Sequence[str], values: Sequence[Any], layout: dict[str, list[int]]
) -> Row:
    picked = {name: [values[at] for at in ats if at < len(values)] for name, ats in layout.items()}
    return Row(place, {name: v[0] if len(v) == 1 else v for name, v in picked.items() if v}, header)


def _grid_rows(where: str, lines: Iterator[Line], columns: Sequence[Column]) -> Iterator[Row]:
    """`lines` begins with the header."""
    number, header = next(lines)
    layout = _layout(header, columns, f"{where} {number}")
    for number, cells in lines:
        if cells != header:  # joined files repeat it
            yield _row(f"{where} {number}", header, cells, layout)


def _workbook_rows(path: Path, columns: Sequence[Column]) -> Iterator[Row]:
    from unrot.formats.xlsx import read_sheets

    sheets = {name: list(filled(lines)) for name, lines in read_sheets(path).items()}
    starts = {name: find_header(lines, columns) for name, lines in sheets.items()}
    if all(start is None for start in starts.values()):
        headers = [cells for lines in sheets.values() for _, cells in lines[:HEADER_WITHIN]]
        raise _missing(path, headers, columns)
    for name, start in starts.items():
        if start is not None:
            where = f"{path}, sheet {name!r}, row"
            yield from _grid_rows(where, iter(sheets[name][start:]), columns)


def _delimited_rows(path: Path, columns: Sequence[Column], decoder: Decoder) -> Iterator[Row]:
    text = read_data_text(path, decoder=decoder)
    csv_layout = find_layout(text, columns, prefer_tabs=suffix_of(path) == ".tsv")
    if csv_layout is None:
        raise _missing(path, possible_headers(text), columns)
    return _grid_rows(f"{path}, line", split_strictly(path, text, csv_layout), columns)


def _record_rows(
    path: Path,
    values: Iterable[tuple[int, Any]],
    columns: Sequence[Column],
    reshape: Reshape | None,
) -> Iterator[Row]:
    values = iter(values)
    head = list(islice(values, 2))

    def flat(record: Any, where: object) -> list[Any]:
        try:
            return list(reshape(record)) if reshape else [record]
        except InputError as error:
            raise InputError(f"{where}: {error}") from None

    records: Iterable[tuple[str, Any]]
    if len(head) == 1:
        entries = (entry for r in _unwrap(head[0][1], columns) for entry in flat(r, path))
        records = ((f"entry {n}", entry) for n, entry in enumerate(entries, 1))
    else:
        lines = chain(head, values)
        records = ((f"line {n}", e) for n, r in lines for e in flat(r, f"{path}, line {n}"))
    layouts: dict[tuple[str, ...], dict[str, list[int]]] = {}
    for place, record in records:
        where = f"{path}, {place}"
        if not record:
            continue
        if not isinstance(record, dict):
            names = ", ".join(column.name for column in columns if column.required)
            raise MissingColumn(f"{where}: expected named fields ({names}), not a bare value.")
        header = tuple(map(str, record))
        if header not in layouts:
            # Only the first record must have the columns. In later ones they count as empty.
            if not layouts and not any(c.find(header) for c in columns) and columns:
                raise _missing(where, [list(header)], columns)
            layouts[header] = _layout(header, columns, where)
        yield _row(where, header, list(record.values()), layouts[header])
    if not layouts:
        raise _missing(path, [], columns)


def _unwrap(value: Any, columns: Sequence[Column]) -> list[Any]:
    """The records of one JSON or YAML document, in the shapes that people and pandas write."""
    if isinstance(value, list):
        if value and all(isinstance(item, list) for item in value):
            return [dict(zip(map(str, value[0]), item, strict=False)) for item in value[1:]]
        return value
    if not isinstance(value, dict) or not value:
        return [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return _unwrap([value["columns"], *value["data"]], columns)
    parts = list(value.values())
    if has_columns(list(map(str, value)), columns) and columns:
        if all(isinstance(part, dict) for part in parts):
            return [{name: part.get(key) for name, part in value.items()} for key in parts[0]]
        if all(isinstance(part, list) for part in parts):
            return [dict(zip(value, cells, strict=True)) for cells in zip_longest(*parts)]
        return [value]
    if all(_is_record(part, columns) for part in parts):  # keyed by id
        return parts
    nested = [_unwrap(part, columns) for part in parts if isinstance(part, list | dict)]
    return [r for part in nested if part and _is_record(part[0], columns) for r in part] or [value]


def _is_record(value: Any, columns: Sequence[Column]) -> bool:
    return isinstance(value, dict) and has_columns(list(map(str, value)), columns)
