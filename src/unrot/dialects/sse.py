"""Server-sent events, read as their bytes arrive."""

from __future__ import annotations

import re
from functools import cached_property

from unrot.dialects.wire import Json, decode, dig, encode, object_at

_BLANK_LINE = re.compile(rb"(?:\r\n|\n|\r(?!\n))(?:\r\n|\n|\r(?=[^\n]))")
_LINE_END = re.compile(r"\r\n|\n|\r")  # str.splitlines would also cut at U+2028 inside a string


class SseEvent:
    def __init__(self, raw: bytes) -> None:
        self.raw = raw  # as it came, with the blank line that ends it

    @cached_property
    def payload(self) -> bytes:
        lines = self.raw.removeprefix(b"\xef\xbb\xbf").splitlines()
        return b"\n".join([line[5:] for line in lines if line.startswith(b"data:")]).strip()

    @cached_property
    def data(self) -> Json:
        """Empty for a comment, for `[DONE]` and for anything else that is not a JSON object."""
        return object_at(decode(self.payload))


def error_in(event: Json) -> Json | None:
    """The error in a 200's body or in one event of its stream, without the rest of the reply."""
    if error := event.get("error") or dig(event, "response", "error"):
        return {"error": error}
    is_error = event.get("type") in ("error", "response.failed") or event.get("object") == "error"
    return {"error": event} if is_error else None


def write_event(data: Json) -> bytes:
    """Anthropic and the Responses API repeat an event's type as its name."""
    name = f"event: {data['type']}\n".encode() if "type" in data else b""
    return name + b"data: " + encode(data) + b"\n\n"


class EventReader:
    """Takes a stream cut at any byte. The events' `raw` bytes join back to the stream."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[SseEvent]:
        buffer, events, start = self._buffer, [], 0
        searched = max(len(buffer) - 3, 0)  # a blank line may begin in the previous chunk
        buffer += chunk
        for blank in _BLANK_LINE.finditer(buffer, searched):
            events.append(SseEvent(bytes(buffer[start : blank.end()])))
            start = blank.end()
        del buffer[:start]
        return events

    def close(self) -> list[SseEvent]:
        """The last event, if no blank line ended it."""
        rest, self._buffer = bytes(self._buffer), bytearray()
        return [SseEvent(rest)] if rest else []


def stream_events(text: str) -> list[Json]:
    """The objects of a whole event stream, or of JSON lines."""
    events = []
    for line in _LINE_END.split(text):
        if line.startswith("error:"):  # older llama.cpp
            events.append({"error": decode(line[6:]) or line[6:]})
        elif isinstance(event := decode(line.removeprefix("data:")), dict):
            events.append(event)
    return events
