"""Runs work that needs the caller's functions, whether those and the caller are async or not."""

from __future__ import annotations

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar

from unrot.core.errors import RunStopped
from unrot.core.sync import run_sync

T = TypeVar("T")
Callback = Callable[[Any], str | Awaitable[str]]
# Yields a function, its argument and whether it may fail, and is sent the result.
Calls = Generator[tuple[Callback, Any, bool], Any, T]

_log = logging.getLogger("unrot.conversation")


def finish(work: Calls[T]) -> T:
    result = None
    try:
        while True:
            try:
                function, argument, may_fail = work.send(result)
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]
            try:
                result = function(argument)
                if inspect.isawaitable(result):
                    result = run_sync(_awaited(result))
            except Exception as error:
                result = _fallback(error, may_fail)
    finally:
        work.close()


async def finish_async(work: Calls[T]) -> T:
    result = None
    try:
        while True:
            try:
                function, argument, may_fail = work.send(result)
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]
            try:
                result = await _call(function, argument)
            except Exception as error:
                result = _fallback(error, may_fail)
    finally:
        work.close()


async def _awaited(result: Awaitable[T]) -> T:
    return await result


async def _call(function: Callback, argument: object) -> object:
    if inspect.iscoroutinefunction(function):
        return await function(argument)
    result = await asyncio.to_thread(function, argument)  # it may block on the network
    return await result if inspect.isawaitable(result) else result


def _fallback(error: Exception, may_fail: bool) -> str:
    if not may_fail or isinstance(error, RunStopped):
        raise error
    # Only the type is logged, since other libraries' messages can hold a key.
    _log.warning("The summariser failed (%s). Going on without it.", type(error).__name__)
    return ""
