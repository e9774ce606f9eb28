"""Reading servers' JSON, which may hold anything where their documentation promises a shape."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from unrot.core.errors import TransientError

Json = dict[str, Any]

_LINE_END = re.compile(r"\r\n|\n|\r")  # str.splitlines would also cut at U+2028 inside a string
_OPEN_THOUGHT = re.compile(r"\s*<(?:think|thinking)>")
_CLOSE_THOUGHT = re.compile(r"</(?:think|thinking)>\s*")


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case


def encode(payload: Json) -> bytes:
    from pydantic_core import to_json  # several times faster than json on a long prompt

    try:
        return to_json(payload)
    except ValueError:  # a lone surrogate, which servers refuse
        return json.dumps(payload, ensure_ascii=False, default=str).encode(errors="replace")


def decode(text: str) -> Any:
    """The JSON value, or None."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def stream_events(text: str) -> list[Json]:
    """The objects of a server-sent event stream or of JSON lines."""
    events = []
    for line in _LINE_END.split(text):
        if line.startswith("error:"):  # older llama.cpp
            events.append({"error": decode(line[6:]) or line[6:]})
        elif isinstance(event := decode(line.removeprefix("data:")), dict):
            events.append(event)
    return events


def dig(value: Any, *path: str | int) -> Any:
    """The value at the end of `path`, or None."""
    for step in path:
        if not isinstance(value, dict | list):
            return None
        try:
            value = value[step]  # type: ignore[index]
        except (LookupError, TypeError):
            return None
    return value


def count_at(value: Any, *path: str | int) -> int:
    found = dig(value, *path)
    return int(found) if type(found) in (int, float) and 0 < found < 1e12 else 0


def text_at(value: Any, *path: str | int) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def object_at(value: Any, *path: str | int) -> Json:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def objects_at(value: Any, *path: str | int) -> list[Json]:
    found = dig(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def arguments_text(arguments: Any) -> str:
    """A tool call's arguments, which some servers give as an object and some as JSON text."""
    if isinstance(arguments, str):
        return arguments or "{}"
    return json.dumps(arguments or {}, ensure_ascii=False)


def arguments_object(arguments: str) -> Json:
    """For providers that take only an object, even where the model wrote broken JSON."""
    value = decode(arguments or "{}")
    return value if isinstance(value, dict) else {"arguments": arguments}


def visible_text(text: str) -> str:
    """Without inline reasoning. A chat template may have opened the block in the prompt."""
    if closed := _CLOSE_THOUGHT.search(text):
        return text[closed.end() :]
    return "" if _OPEN_THOUGHT.match(text) else text


def broken_reply(what: str) -> TransientError:
    """Half an answer is not a wrong answer, so it is asked for again."""
    return TransientError(what, maybe_billed=True)
