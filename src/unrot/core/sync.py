"""Run async code from plain code, a notebook's running event loop included, and the reverse."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_in_thread(work)
    return asyncio.run(work)


async def in_daemon_thread(call: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, a call that hangs cannot keep Ctrl-C from ending the run."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except StopIteration:  # a future cannot carry it
                future.set_exception(RuntimeError("StopIteration"))
            except BaseException as error:
                future.set_exception(error)

    Thread(target=copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(future)


def _run_in_thread(work: Coroutine[Any, Any, T]) -> T:
    started: Future[asyncio.Task[T]] = Future()

    async def main() -> T:
        task = asyncio.ensure_future(work)
        started.set_result(task)
        return await task

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(copy_context().run, lambda: asyncio.run(main()))
        try:
            return done.result()
        except KeyboardInterrupt:
            # Otherwise an interrupted notebook cell would go on spending money.
            task = started.result()
            task.get_loop().call_soon_threadsafe(task.cancel)
            raise
