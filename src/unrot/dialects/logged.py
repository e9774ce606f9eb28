"""Requests and replies as logs keep them, with nothing to say which API they belong to."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from unrot.core.errors import TransientError
from unrot.core.reply import Usage
from unrot.core.request import Tool
from unrot.dialects import ANTHROPIC, CHAT, DIALECTS, RESPONSES, Dialect, read_usage, stream_events
from unrot.dialects.base import tool_name
from unrot.dialects.gemini import usage_of as gemini_usage
from unrot.dialects.wire import Json, count_at, decode, dig, object_at, objects_at, text_at

_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\s]\d{3})+")


def is_history_item(row: Json) -> bool:
    """Whether it is a message, or one of the Responses API's other items."""
    kind = text_at(row, "type")
    is_call = kind.endswith(("_call", "_call_output")) and "call_id" in row
    return isinstance(row.get("role"), str) or is_call or kind in ("reasoning", "compaction")


def system_prompt(request: Json) -> Any:
    gemini = dig(request, "systemInstruction", "parts")
    return request.get("system") or request.get("instructions") or gemini


def read_tool(schema: Json) -> Tool | None:
    """None for a tool that the provider runs itself, or that has no name."""
    is_hosted = text_at(schema, "type") not in ("", "function", "custom")
    return CHAT.read_tool(schema) if tool_name(schema) and not is_hosted else None


def previous_reply(request: Json) -> str:
    """The id of the reply whose history the server holds, so that the request leaves it out."""
    return text_at(request, "previous_response_id")


def assembled(reply: Any) -> Any:
    """The body of a reply that was logged as its stream. Any other value is returned as it is."""
    if isinstance(reply, str) and reply.startswith(("data: {", "data:{", "event:", ": ")):
        events = stream_events(reply)
        for dialect in DIALECTS.values():
            with suppress(TransientError):
                if _dialect_of(body := dialect.assemble(events)) is dialect:
                    return body
    return reply


def reply_items(body: Json) -> list[Json] | None:
    """What a reply adds to the history. None if it is not a provider's reply."""
    if dialect := _dialect_of(body):
        return dialect.said(body)
    gemini_turn = object_at(body, "candidates", 0, "content")
    return [gemini_turn] if gemini_turn else None


def reply_usage(body: Json) -> Usage | None:
    usage, tier = object_at(body, "usage"), text_at(body, "service_tier")
    return gemini_usage(body) or provider_usage(usage, tier)


def provider_usage(usage: Json, tier: str = "") -> Usage | None:
    """None where it gives no input. Exports from databases give its counts as strings."""
    counts = dict(usage)
    for name, value in usage.items():
        if name.endswith("tokens"):
            counts[name] = as_count(value) if isinstance(value, str) else value
        elif name.endswith("tokens_details") and isinstance(value, dict):
            counts[name] = {part: as_count(count) for part, count in value.items()}
    found = read_usage(counts, tier)
    return found if found and found.input_tokens else None


def as_count(value: Any) -> int:
    """0 unless it is a count. OTLP and CSV give one as a string, and a spreadsheet as 1,234."""
    if isinstance(value, str):
        value = decode(re.sub(r"\D", "", value) if _GROUPED.fullmatch(value) else value)
    return count_at(value) if count_at(value) == value else 0


def repeated_request(body: Json) -> Json:
    """A reply of the Responses API repeats its request's instructions and tools."""
    return body if _dialect_of(body) is RESPONSES else {}


def is_error(body: Json) -> bool:
    return bool(body.get("error")) and not any(map(body.get, ("choices", "output", "content")))


def _dialect_of(body: Json) -> Dialect | None:
    if object_at(body, "choices", 0, "message"):
        return CHAT
    if any(text_at(item, "type") for item in objects_at(body, "output")):
        return RESPONSES
    return ANTHROPIC if "stop_reason" in body and objects_at(body, "content") else None
