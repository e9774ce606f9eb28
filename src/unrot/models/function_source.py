"""Notice when the user's function changes, so that its old results are not reused."""

from __future__ import annotations

import dis
import functools
import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from types import CodeType
from typing import Any

from unrot.core.imports import source_digest

_PLAIN = (str, int, float, bool, type(None))


def fingerprint(function: Callable[..., Any]) -> str:
    """Covers the file that defines the function, its code, and the plain values bound into it."""
    parts: list[object] = []
    while isinstance(function, functools.partial):
        parts += [_plain(dict(enumerate(function.args))), _plain(function.keywords)]
        function = function.func
    function = inspect.unwrap(function)
    if not inspect.isroutine(function):
        function = type(function).__call__
    if code := getattr(function, "__code__", None):
        # Two lambdas share a name and a file, and a notebook's cell has no file at all.
        parts += [source_digest(code), _compiled(code)]
        parts.append(_plain(dict(enumerate(getattr(function, "__defaults__", None) or ()))))
        parts.append(_plain(_enclosed(function)))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _enclosed(function: Any) -> dict[str, Any]:
    """The enclosing scope's values, but not the function's own running state, such as a counter."""
    assigned = {op.argval for op in dis.get_instructions(function) if op.opname == "STORE_DEREF"}
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if name not in assigned:
            with suppress(ValueError):  # not yet bound
                values[name] = cell.cell_contents
    return values


def _compiled(value: object) -> object:
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, [_compiled(item) for item in value.co_consts]]
    # A set's order differs from one process to the next.
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def _plain(values: dict[Any, Any]) -> list[object]:
    """Other objects print their address or change as they run, which would prevent resuming."""
    return [(name, value) for name, value in values.items() if isinstance(value, _PLAIN)]
