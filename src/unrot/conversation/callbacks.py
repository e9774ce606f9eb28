"""Runs work that needs the caller's functions, whether those and the caller are async or not."""

from __future__ import annotations

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from unrot.core.errors import RunStopped
from unrot.core.sync import run_sync

T = TypeVar("T")
Callback = Callable[[Any], str | Awaitable[str]]
# Work that serves plain and async callers alike. To call a function, it yields that function, its
# argument and whether a failure may be ignored, and is sent the result. It yields SLOW to say that
# the rest of its own work should be kept off an event loop.
Steps = Generator[tuple[Callable[[Any], Any], Any, bool] | None, Any, T]
SLOW = None

_log = logging.getLogger("unrot.conversation")


def run_steps(work: Steps[T]) -> T:
    result = None
    try:
        while not isinstance(step := _advance(work, result), StopIteration):
            if step is not SLOW:
                function, argument, may_fail = step
                try:
                    result = function(argument)
                    if inspect.isawaitable(result):
                        result = run_sync(_awaited(result))
                except Exception as error:
                    result = _fallback(error, may_fail)
        return step.value  # type: ignore[no-any-return]
    finally:
        work.close()


async def run_steps_async(work: Steps[T]) -> T:
    try:
        step, result, is_slow = _advance(work, None), None, False
        while not isinstance(step, StopIteration):
            if step is SLOW:
                is_slow = True
            else:
                function, argument, may_fail = step
                try:
                    result = await _call(function, argument)
                except Exception as error:
                    result = _fallback(error, may_fail)
            advance = partial(_advance, work, result)
            step = await asyncio.to_thread(advance) if is_slow else advance()
        return step.value  # type: ignore[no-any-return]
    finally:
        with suppress(ValueError):  # after a cancellation, its thread may still be running it
            work.close()


def _advance(work: Steps[T], result: object) -> Any:
    """The next step. StopIteration is returned, since a future cannot raise it."""
    try:
        return work.send(result)
    except StopIteration as done:
        return done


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
