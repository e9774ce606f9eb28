"""An upstream's reply, read as it passes."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import aiohttp

from unrot.core.errors import TransientError
from unrot.core.reply import Usage
from unrot.dialects import Dialect, EventReader, SseEvent
from unrot.dialects.routes import ends_reply, usage_so_far
from unrot.dialects.sse import error_in
from unrot.dialects.wire import Json
from unrot.proxy.bodies import UNREADABLE, decompressor, loads
from unrot.proxy.errors import log


class ReplyReader:
    """Takes a reply's bytes, streamed or not, and gives its whole body."""

    def __init__(self, dialect: Dialect, *, is_stream: bool, coding: str = "") -> None:
        self.is_stream = is_stream
        self.has_ended = False  # the stream's last event has come
        self._dialect = dialect
        self._decompress = decompressor(coding)
        self._reader = EventReader()
        self._events: list[Json] = []
        self._data = bytearray()

    @classmethod
    def of(cls, dialect: Dialect, response: aiohttp.ClientResponse, streams: bool) -> ReplyReader:
        """`streams` is what was asked for. It decides only where the server does not say."""
        kind = response.headers.get("Content-Type", "")
        is_stream = response.ok and ("event-stream" in kind or (streams and "json" not in kind))
        coding = response.headers.get("Content-Encoding", "")
        return cls(dialect, is_stream=is_stream, coding=coding)

    def feed(self, chunk: bytes) -> list[SseEvent]:
        """The events that this chunk completes. What cannot be read is still relayed."""
        try:
            data = self._decompress(chunk)
        except UNREADABLE:
            return []
        if not self.is_stream:
            self._data += data
            return []
        return self._keep(self._reader.feed(data))

    def close(self) -> list[SseEvent]:
        return self._keep(self._reader.close())

    @property
    def text(self) -> str:
        return self._data.decode(errors="replace")

    @property
    def has_failed(self) -> bool:
        return any(map(error_in, self._events))

    @cached_property
    def body(self) -> Json | None:
        """None if the reply is not whole."""
        self.close()
        body: Any = None
        try:
            if not self.is_stream:
                body = loads(bytes(self._data))
            elif not self.has_failed:
                body = self._dialect.assemble(self._events)
        except (TransientError, *UNREADABLE):
            pass
        except Exception:
            log.exception("A reply could not be read. It was relayed all the same.")
        return body if isinstance(body, dict) else None

    @property
    def usage(self) -> Usage | None:
        """A stream that broke off is billed too, and may have said for what."""
        return self._dialect.usage(self.body or usage_so_far(self._events))

    def _keep(self, events: list[SseEvent]) -> list[SseEvent]:
        self._events += [event.data for event in events if event.data]
        self.has_ended |= any(map(ends_reply, events))
        return events
