"""A strategy's inner calls: those that it makes besides the one that answers."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, TypeVar

from pydantic import Field

from unrot.core.errors import RunStopped
from unrot.core.reply import Reply

T = TypeVar("T")
R = TypeVar("R")

Concurrency = Annotated[int, Field(ge=1, description="The most inner calls in flight.")]


async def map_concurrently(
    work: Callable[[T], Awaitable[R]], items: Sequence[T], limit: int
) -> list[R]:
    """Results in order, `limit` at a time. The first failure cancels the rest, and is raised."""
    results: dict[int, R] = {}
    waiting = enumerate(items)
    failed = False

    async def worker() -> None:
        nonlocal failed
        for index, item in waiting:
            if failed:
                return
            try:
                results[index] = await work(item)
            except BaseException:
                failed = True
                raise

    workers = [asyncio.ensure_future(worker()) for _ in range(min(limit, len(items)))]
    try:
        await asyncio.gather(*workers)
    except BaseException:
        for task in workers:
            task.cancel()
        for outcome in await asyncio.gather(*workers, return_exceptions=True):
            if isinstance(outcome, RunStopped):
                raise outcome from outcome.__cause__
        raise
    return [results[index] for index in range(len(items))]


def fault_in(reply: Reply) -> str | None:
    """Why a reply that came back is of no use."""
    if reply.stop_reason != "stop":
        return reply.stop_reason.replace("_", " ")
    return None if reply.text.strip() else "empty reply"
