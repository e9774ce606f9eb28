"""Claude's signed thinking blocks, which newer models bind to all that comes before them."""

from __future__ import annotations

import re
from typing import Any

from unrot.dialects.edits import asks, without_thinking
from unrot.dialects.messages import THINKING_BLOCKS, parse
from unrot.dialects.wire import Json, object_at, objects_at, text_at

_CLAUDE_VERSION = re.compile(r"claude\D*(\d+)(?:[-.](\d{1,2})(?!\d))?")
_FIRST_BOUND = (5, 1)
_REFUSAL = re.compile(r"bound to a different conversation|invalid .?signature.? in .?thinking")


def binds_thinking(model: object) -> bool | None:
    """None for a model that is not named as a Claude."""
    version = _CLAUDE_VERSION.search(model.lower()) if isinstance(model, str) else None
    return (int(version[1]), int(version[2] or 0)) >= _FIRST_BOUND if version else None


def refuses_thinking(status: object, error: str) -> bool:
    """Whether the server refused a request because a block no longer follows its prefix."""
    return status == 400 and bool(_REFUSAL.search(error.lower()))


def signatures_in(holder: Json) -> list[str]:
    """Of a message, a reply's body or a stream's event. A redacted block is known by its data."""
    parts = objects_at(holder, "content") or [
        object_at(holder, "content_block") or object_at(holder, "delta")
    ]
    signed = [part for part in parts if part.get("type") in (*THINKING_BLOCKS, "signature_delta")]
    return [
        text for part in signed if (text := text_at(part, "signature") or text_at(part, "data"))
    ]


def last_signature(items: list[Any]) -> tuple[str, bool]:
    """The history's last one, if it has any, and whether it follows the latest question."""
    for place in reversed(range(len(items))):
        if signatures := signatures_in(items[place]):
            return signatures[-1], not any(map(asks, items[place + 1 :]))
    return "", False


def without_stale_thinking(items: list[Any], *, this_turn_too: bool) -> list[Any]:
    """The API lets a history go without its thinking, if all before some point is left out."""
    asked = max((place for place, item in enumerate(items) if asks(item)), default=0)
    stop = len(items) if this_turn_too else asked
    earlier = [without_thinking(item) if parse(item).is_signed else item for item in items[:stop]]
    return earlier + items[stop:]
