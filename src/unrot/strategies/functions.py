"""A user's function as an option: an object in code, and `module:function` in text."""

from __future__ import annotations

import asyncio
import inspect
import sys
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator

from unrot.core.errors import CallFailed, InputError, UnrotError
from unrot.core.imports import import_object

# An object, or a function from `file.py:name`, does not know the path that it was loaded by.
_loaded: dict[str, object] = {}


def _load(path: object) -> object:
    if not isinstance(path, str):
        return path
    found = import_object(path)
    _loaded[path] = found
    return found


Function = Annotated[Callable[..., Any], BeforeValidator(_load, json_schema_input_type=str)]


def import_path(function: object) -> str:
    for path, found in _loaded.items():
        if found == function:
            return path
    module = getattr(function, "__module__", "")
    name = getattr(function, "__qualname__", "")
    if name and getattr(sys.modules.get(module), name, None) is function:
        return f"{module}:{name}"
    raise InputError(
        f"{name or type(function).__name__} cannot be saved or measured, because it has no import "
        "path. Define it at the top level of a module, or name it as 'module:function'."
    )


async def call(what: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Run sync or async code without blocking the event loop. Its failure fails the call."""
    try:
        result = await asyncio.to_thread(function, *arguments)
        return await result if inspect.isawaitable(result) else result
    except UnrotError:
        raise
    except Exception as error:
        raise CallFailed(f"{what} failed: {type(error).__name__}: {error}") from error
