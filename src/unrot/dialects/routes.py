"""What a server of the three APIs needs: which one a path names, and how it reports an error."""

from __future__ import annotations

import posixpath

from unrot.dialects import ANTHROPIC, CHAT, DIALECTS, RESPONSES, Dialect, SseEvent, parse
from unrot.dialects.responses import LAST_EVENTS
from unrot.dialects.sse import write_event
from unrot.dialects.wire import Json, object_at, objects_at, text_at

_COUNTING = {"/messages/count_tokens": ANTHROPIC, "/responses/input_tokens": RESPONSES}
_ANTHROPIC_ERRORS = {403: "permission_error", 413: "request_too_large", 429: "rate_limit_error"}


def dialect_at(path: str) -> tuple[Dialect | None, bool]:
    """The API that a POST to this path speaks, and whether it only counts tokens."""
    path = posixpath.normpath(path).lower()  # no other spelling may slip past a guard
    for route, dialect in _COUNTING.items():
        if path.endswith(route):
            return dialect, True
    return next((d for d in DIALECTS.values() if path.endswith(d.route)), None), False


def opening(dialect: Dialect, body: Json) -> list[str]:
    """What the user said before the first reply. Unlike a system prompt, it never changes."""
    if text := text_at(body, dialect.turns):
        return [text]
    texts = []
    for message in map(parse, objects_at(body, dialect.turns)):
        if message.role == "user":
            texts.append(message.text)
        elif message.role != "system" and texts:
            break
    return texts


def end_user(body: Json) -> list[str]:
    """Whom an application that shares one key says that it is calling for."""
    paths = (("user",), ("safety_identifier",), ("metadata", "user_id"))
    return [text_at(body, *path) for path in paths]


def ends_reply(event: SseEvent) -> bool:
    """A client may hang up as soon as it has read this event."""
    return event.payload == b"[DONE]" or event.data.get("type") in ("message_stop", *LAST_EVENTS)


def error_body(dialect: Dialect | None, status: int, message: str) -> Json:
    kind = "api_error" if status >= 500 else "invalid_request_error"
    if dialect is ANTHROPIC:
        error = {"type": _ANTHROPIC_ERRORS.get(status, kind), "message": message}
        return {"type": "error", "error": error}
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def error_event(dialect: Dialect, body: Json) -> bytes:
    """An error's body as the last event of a stream that has already begun."""
    error = body["error"] if isinstance(body.get("error"), dict) else {"message": str(body)}
    if dialect is CHAT:
        return write_event({"error": error})
    if dialect is ANTHROPIC:
        return write_event({"type": "error", "error": error})
    # The SDKs raise on `error`, and Codex reads only a failed response.
    failed: Json = {"object": "response", "status": "failed", "error": error, "output": []}
    return write_event({"type": "response.failed", "response": failed, "error": error})


def usage_so_far(events: list[Json]) -> Json:
    """A body with the latest usage that a stream gave before it broke off."""
    holders = (h for e in reversed(events) for h in (e, e.get("message"), e.get("response")))
    return next((holder for holder in holders if object_at(holder, "usage")), None) or {}
