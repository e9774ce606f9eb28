"""Fields of a log's rows. A value of the wrong type counts as absent."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from unrot.core.reply import Usage
from unrot.dialects.logged import as_count
from unrot.dialects.wire import Json, as_json, decode, dig


def first_of(row: Any, *names: str) -> Any:
    """The value of the first of these fields that has one."""
    values = (row.get(name) for name in names) if isinstance(row, dict) else ()
    return next((value for value in values if value not in (None, "")), None)


def label(row: Any, *names: str) -> str:
    """An id or a name, which some logs give as a number."""
    value = first_of(row, *names)
    return str(value) if type(value) in (str, int) else ""


def number(row: Any, *names: str) -> int:
    return as_count(first_of(row, *names))


def text_of(value: Any) -> str:
    return "" if value is None else as_json(value)


def loaded(value: Any, *path: str | int) -> Any:
    """Tracing tools often store an object or a list as JSON text."""
    value = dig(value, *path)
    if isinstance(value, str) and value[:20].lstrip().startswith(("{", "[")):
        parsed = decode(value)
        return value if parsed is None else parsed
    return value


def objects(values: Iterable[Any]) -> Iterator[Json]:
    """Rows, also where they were gathered into one array."""
    for value in values:
        rows = value if isinstance(value, list) else [value]
        yield from (row for row in rows if isinstance(row, dict))


def usage_from(given: int, output: int, read: int = 0, written: int = 0) -> Usage | None:
    """`given` should include the cache. Where it is the smaller, the producer left that out."""
    if read + written > given:
        given += read + written
    return Usage(given, output, read, written) if given else None
