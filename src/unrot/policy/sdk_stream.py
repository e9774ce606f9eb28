"""Answers the manager's tools inside an SDK's stream.

Every kind of stream in both SDKs reads its HTTP response through one method. With that replaced,
the SDK parses the spliced events as it would the server's.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, suppress
from typing import Any

from unrot.conversation.callbacks import run_steps
from unrot.core.errors import TransientError
from unrot.dialects import EventReader, SseEvent
from unrot.dialects.routes import ends_reply
from unrot.dialects.splice import splice_for
from unrot.dialects.wire import Json, decode, object_at
from unrot.policy.exchange import Exchange


class _StreamSplicer:
    """The bytes of one reply after another go in, and those for the caller come out."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange, self._reader = exchange, EventReader()
        self._splice = splice_for(exchange.dialect, exchange.own_tools)
        self._events: list[Json] = []

    def feed(self, chunk: bytes | None) -> bytes:
        """None ends a reply."""
        events = self._reader.close() if chunk is None else self._reader.feed(chunk)
        return b"".join(map(self._show, events))

    def lookup(self) -> Json | None:
        """The reply that has just ended, if it is for the manager."""
        if not self._splice.is_lookup:
            return None
        reply, self._events = self._exchange.dialect.assemble(self._events), []
        self._splice.next_round(reply)
        return reply

    def _show(self, event: SseEvent) -> bytes:
        self._events += [event.data] * bool(event.data)
        if self._exchange.thinking.prefix:  # a reply that is not a stream is one event with no data
            self._exchange.thinking.note(event.data or object_at(decode(event.raw)))
        shown = self._splice.feed(event)
        if ends_reply(event) and not self._splice.is_lookup:  # the SDK may read no further
            with suppress(TransientError):
                self._exchange.finish(self._exchange.dialect.assemble(self._events))
        return shown


def splice_sync(stream: Any, exchange: Exchange, reopen: Callable[[ExitStack], Any]) -> Any:
    if not exchange.needs_replies:
        return stream
    response, rounds, later = _http_response(stream), _StreamSplicer(exchange), ExitStack()
    read_first, close_first = response.iter_bytes, response.close

    def read(chunk_size: int | None = None) -> Iterator[bytes]:
        chunks = read_first()
        with later:
            while True:
                yield from filter(None, map(rounds.feed, chunks))
                yield rounds.feed(None)
                if not ((reply := rounds.lookup()) and run_steps(exchange.following_up(reply))):
                    return
                following = _http_response(reopen(later))
                later.callback(following.close)
                chunks = following.iter_bytes()

    def close() -> None:
        later.close()
        close_first()

    response.iter_bytes, response.close = read, close
    return stream


def splice_async(
    stream: Any, exchange: Exchange, reopen: Callable[[AsyncExitStack], Awaitable[Any]]
) -> Any:
    if not exchange.needs_replies:
        return stream
    response, rounds, later = _http_response(stream), _StreamSplicer(exchange), AsyncExitStack()
    read_first, close_first = response.aiter_bytes, response.aclose

    async def read(chunk_size: int | None = None) -> AsyncIterator[bytes]:
        chunks = read_first()
        async with later:
            while True:
                async for chunk in chunks:
                    if shown := rounds.feed(chunk):
                        yield shown
                yield rounds.feed(None)
                if not ((reply := rounds.lookup()) and await exchange.follow_up(reply)):
                    return
                following = _http_response(await reopen(later))
                later.push_async_callback(following.aclose)
                chunks = following.aiter_bytes()

    async def close() -> None:
        await later.aclose()
        await close_first()

    response.aiter_bytes, response.aclose = read, close
    return stream


def _http_response(stream: Any) -> Any:
    """A raw response, a plain stream and OpenAI's stream helpers each have their name for it."""
    names = ("http_response", "response", "_response")
    return next(getattr(stream, name) for name in names if hasattr(stream, name))
