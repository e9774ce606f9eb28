"""Load the user's own code by name."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from unrot.core.errors import InputError

_refusal: ContextVar[str | None] = ContextVar("refusal", default=None)


@contextmanager
def imports_refused(advice: str) -> Iterator[None]:
    """While a file is read whose author may not be the user."""
    token = _refusal.set(advice)
    try:
        yield
    finally:
        _refusal.reset(token)


def import_object(name: str) -> Any:
    """`package.module:name` or `path/to/file.py:name`. The working directory is searched too."""
    place, _, attribute = name.rpartition(":")
    if not place or not attribute:
        raise InputError(f"{name!r}: write module:name or file.py:name.")
    if advice := _refusal.get():
        raise InputError(f"it would import and run {name!r}. {advice}")
    try:
        module = _import_file(Path(place)) if place.endswith(".py") else _import_module(place)
    except Exception as error:
        raise InputError(f"Could not import {place}: {type(error).__name__}: {error}") from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise InputError(f"{place} defines no {attribute!r}.") from None


def name_of(code: Any) -> str:
    """`module:name` of a function or a class, or else of the object's class. Text stays."""
    if isinstance(code, str):
        return code
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"


def source_digest(code: Any) -> str:
    """Changes when the file that defines `code` does; empty where there is no such file."""
    try:
        source = Path(inspect.getfile(code)).read_bytes()
    except (OSError, TypeError):
        return ""
    return hashlib.sha256(source).hexdigest()[:16]


def is_users_own(code: Any) -> bool:
    """Whether a class or a function was defined outside unrot."""
    return not code.__module__.startswith("unrot.")


def _import_module(name: str) -> ModuleType:
    _search(Path.cwd())
    importlib.invalidate_caches()
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    path = path.resolve()
    version = hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:8]
    name = f"{path.stem}_{version}"
    if name in sys.modules:
        return sys.modules[name]
    _search(path.parent)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader  # always, for a name that ends in .py
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
