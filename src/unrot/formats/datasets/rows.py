"""Checked rows from JSON, JSONL, CSV and parquet files, gzipped or not."""

from __future__ import annotations

import csv
import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TextIO, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from unrot.core.errors import InputError, explain_invalid, missing_extra
from unrot.formats.delimited import find_layout
from unrot.formats.text import suffix_of

_FAULTS_SHOWN = 3
_USUAL_FIX = "Correct the row, or check that this is the right file for the task."


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]


class CheckedRow(BaseModel):
    """The columns that we use; others are ignored."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)


R = TypeVar("R", bound=BaseModel)


def read_rows(path: Path, shape: type[R], *, under: str | None = None) -> list[R]:
    """Rows count from 1. `under` is the list's key, where a JSON file wraps it in an object."""
    rows = []
    try:
        for number, record in _records(path, under):
            rows.append(check_row(record, shape, f"{path}, row {number}"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Download it again.") from None
    except RecursionError:
        raise InputError(f"{path}, row {len(rows) + 1}: nested too deeply to be a row.") from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"{path}, row {len(rows) + 1}: cannot be read: {error}") from None
    if not rows:
        raise InputError(f"{path} has no rows.")
    return rows


def check_row(record: Any, shape: type[R], where: str, fix: str = _USUAL_FIX) -> R:
    try:
        return shape.model_validate(record)
    except ValidationError as error:
        faults = explain_invalid(error, where).splitlines()[:_FAULTS_SHOWN]
        if not isinstance(record, dict):  # pydantic would name our class
            faults = [f"{where}: expected an object with named fields, not {record!r:.40}"]
        raise InputError("\n".join([*faults, fix])) from None


def _records(path: Path, under: str | None) -> Iterator[tuple[int, Any]]:
    kind = suffix_of(path)
    if kind == ".parquet":
        yield from enumerate(parquet_rows(path), 1)
        return
    if kind not in (".json", ".jsonl", ".csv"):
        raise InputError(f"{path}: a data set must be a .json, .jsonl, .csv or .parquet file.")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
        if kind == ".json":
            yield from enumerate(_json_list(file, path, under), 1)
        elif kind == ".csv":
            yield from _csv_rows(file)
        else:
            yield from _json_lines(file, path)


def _csv_rows(file: TextIO) -> Iterator[tuple[int, Any]]:
    """Streamed and unstripped, unlike a user's table: these hold gigabytes of exact prompts."""
    first = file.readline()
    if (layout := find_layout(first)) is None:
        return
    names = ["_".join(name.lower().split()) for name in layout.header]
    separator = layout.separator
    is_spaced = f"{separator} " in first
    lines = csv.reader(file, delimiter=separator, skipinitialspace=is_spaced, strict=True)
    for number, cells in enumerate(lines, 1):
        if any(cell.strip() for cell in cells):
            yield number, dict(zip(names, cells, strict=False))


def _json_list(file: TextIO, path: Path, under: str | None) -> list[Any]:
    try:
        content = json.load(file, parse_float=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}."
        ) from None
    if under and isinstance(content, dict):
        content = content.get(under)
    if not isinstance(content, list):
        place = f" under {under!r}" if under else ""
        raise InputError(f"{path}: expected a list of rows{place}. Is this the right file?")
    return content


def _json_lines(file: TextIO, path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file, 1):
        if line.strip():
            try:
                yield number, json.loads(line, parse_float=str)
            except json.JSONDecodeError as error:
                fault = f"not valid JSON: {error.msg}: column {error.pos + 1}"
                raise InputError(f"{path}, row {number}: {fault}.") from None


def parquet_rows(path: Path) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise missing_extra(f"Reading {path.name}", "parquet") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(batch_size=16):
                yield from batch.to_pylist()
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a readable parquet file: {error}") from None
