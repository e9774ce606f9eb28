"""Find the user's function, and notice when it changes."""

from __future__ import annotations

import functools
import hashlib
import importlib
import inspect
import sys
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from unrot.core.errors import InputError

_PLAIN = (str, int, float, bool, type(None))


def load_function(spec: str) -> Callable[..., Any]:
    where, _, name = spec.removeprefix("python:").rpartition(":")
    if not where or not name:
        raise InputError(f"{spec!r}: write python:module:function or python:path/file.py:function.")
    if where.endswith(".py") and not Path(where).expanduser().is_file():
        raise InputError(f"{spec}: there is no file {where}.")
    try:
        module = _run_file(Path(where).expanduser()) if where.endswith(".py") else _import(where)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{spec}: cannot import {where}: {type(error).__name__}: {error}"
        ) from error
    try:
        function: Callable[..., Any] = attrgetter(name)(module)
    except AttributeError:
        raise InputError(f"{spec}: {where} defines no {name!r}.") from None
    if not callable(function) or inspect.isclass(function):
        raise InputError(f"{spec}: {name} is not a function.")
    return function


def source_digest(function: Callable[..., Any]) -> str:
    """Covers the file that defines the function, and the plain values bound into it."""
    parts: list[object] = []
    while isinstance(function, functools.partial):
        parts += [_plain(function.args), _plain(function.keywords)]
        function = function.func
    function = inspect.unwrap(function)
    if not inspect.isroutine(function):
        function = type(function).__call__
    if code := getattr(function, "__code__", None):
        file = Path(code.co_filename)
        # Two lambdas share a name and a file. A notebook's cell has no file at all.
        parts += [file.read_bytes(), code.co_firstlineno] if file.is_file() else _compiled(code)
        parts.append(_plain(inspect.getclosurevars(function).nonlocals))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _import(name: str) -> ModuleType:
    _search_in(Path.cwd())
    return importlib.import_module(name)


def _run_file(path: Path) -> ModuleType:
    """From the source each time, so that an edit takes effect in a notebook too."""
    path = path.resolve()
    _search_in(Path.cwd())
    _search_in(path.parent)
    module = ModuleType(f"_unrot_user_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look for their module there
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _search_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def _compiled(code: CodeType) -> list[object]:
    constants = [
        _compiled(c)
        if isinstance(c, CodeType)
        else sorted(map(repr, c))
        if isinstance(c, frozenset)
        else c
        for c in code.co_consts
    ]
    return [code.co_code, code.co_names, constants]


def _plain(values: tuple[Any, ...] | dict[str, Any]) -> list[object]:
    """Other objects print their address or change as they run, which would prevent resuming."""
    pairs = values.items() if isinstance(values, dict) else enumerate(values)
    return [(name, value) for name, value in pairs if isinstance(value, _PLAIN)]
