"""Messages as frameworks write them: LangChain, pydantic-ai, OpenTelemetry, Inspect, SWE-agent.

A tracing tool stores whatever the application gave it, so any of these can turn up in any log.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from unrot.core.request import Role
from unrot.dialects import parse
from unrot.dialects.chat import read_tool_calls
from unrot.dialects.gemini import read_logged_turn
from unrot.dialects.logged import is_history_item, provider_usage
from unrot.dialects.messages import ROLES
from unrot.dialects.wire import Json, dig, object_at, objects_at, text_at
from unrot.traffic.fields import first_of, label, number, text_of, usage_from
from unrot.traffic.turns import Turn, new_turn, provider_turn, result_turn, system_turns, tool_call

_ROLES: dict[str, Role] = ROLES | {"human": "user", "ai": "assistant", "model": "assistant"}
_LANGCHAIN_TYPES = ("system", "human", "ai", "tool", "AIMessageChunk")


def is_message(row: Json) -> bool:
    return is_history_item(row) or _is_pydantic_ai(row) or bool(_langchain_fields(row))


def read_turns(messages: Any) -> list[Turn]:
    """Of a list of messages, or of a batch that holds one such list."""
    if isinstance(dig(messages, 0, 0), dict):
        messages = messages[0]
    turns: list[Turn] = []
    for row in objects_at(messages):
        if _is_pydantic_ai(row) and not turns:  # every request repeats the instructions
            turns += system_turns(text_at(row, "instructions"))
        turns += read_message(row)
    return turns


def read_message(row: Json) -> list[Turn]:
    if fields := _langchain_fields(row):
        return [_langchain(fields)]
    if _is_pydantic_ai(row):
        return list(_pydantic_ai(row))
    written = text_at(row, "role")
    role = _ROLES.get(written.strip().lower())
    if written == "exit":  # mini-swe-agent's own last word, which no model sees
        return []
    if parsed := read_logged_turn(row):
        return [Turn(parsed)]
    if isinstance(row.get("parts"), list) and "content" not in row:
        return list(_from_parts(role or "user", objects_at(row, "parts")))
    if role == "tool" and (row.get("error") or "tool_call_ids" in row):  # Inspect, SWE-agent
        call_id = label(row, "tool_call_id") or text_at(row, "tool_call_ids", 0)
        content = row.get("content") or text_at(row, "error", "message")
        return [result_turn(call_id, content, failed=bool(row.get("error")))]
    turn = provider_turn(row | {"role": role} if role and written not in ROLES else row)
    turn.odd_role = "" if role else written[:40]
    if role == "assistant":
        _add_framework_fields(turn, row)
    return [turn]


def _add_framework_fields(turn: Turn, row: Json) -> None:
    message, calls = turn.message, objects_at(row, "tool_calls")
    if any(text_at(call, "function") for call in calls):  # Inspect names the tool there
        message.calls = [tool_call(call, "id", "function", "arguments") for call in calls]
    message.calls = message.calls or list(read_tool_calls(object_at(row, "additional_kwargs")))
    turn.command = "" if message.calls else text_at(row, "action")
    if response := object_at(row, "extra", "response"):  # mini-swe-agent
        turn.usage = provider_usage(object_at(response, "usage"))
        turn.model = label(response, "model")


def _langchain_fields(row: Json) -> Json:
    """From `dumpd`, `messages_to_dict` or `model_dump`."""
    if "role" in row:
        return {}
    if "lc" in row and (kind := text_at(row, "id", -1)).endswith(("Message", "MessageChunk")):
        return object_at(row, "kwargs") | {"type": kind.partition("Message")[0].lower()}
    fields = object_at(row, "data") or row
    is_known = row.get("type") in _LANGCHAIN_TYPES and "content" in fields
    return fields | {"type": text_at(row, "type").partition("Message")[0]} if is_known else {}


def _langchain(fields: Json) -> Turn:
    role = _ROLES.get(text_at(fields, "type").lower(), "user")
    if role == "tool":
        failed = fields.get("status") == "error"
        return result_turn(label(fields, "tool_call_id"), fields.get("content"), failed)
    # The content is in the provider's own blocks.
    message = parse({"role": role, "content": fields.get("content")})
    message.calls = (
        [tool_call(call, "id", "name", "args") for call in objects_at(fields, "tool_calls")]
        or message.calls
        or list(read_tool_calls(object_at(fields, "additional_kwargs")))
    )
    counts, about = object_at(fields, "usage_metadata"), object_at(fields, "response_metadata")
    cache = object_at(counts, "input_token_details")
    usage = usage_from(
        number(counts, "input_tokens"),
        number(counts, "output_tokens"),
        number(cache, "cache_read"),
        number(cache, "cache_creation"),
    )
    usage = usage or provider_usage(object_at(first_of(about, "token_usage", "usage")))
    return Turn(message, usage, label(about, "model_name", "model"))


def _is_pydantic_ai(row: Json) -> bool:
    return row.get("kind") in ("request", "response") and isinstance(row.get("parts"), list)


def _pydantic_ai(row: Json) -> Iterator[Turn]:
    parts = objects_at(row, "parts")
    if row["kind"] == "response":
        counts = object_at(row, "usage")
        usage = usage_from(
            number(counts, "input_tokens", "request_tokens"),
            number(counts, "output_tokens", "response_tokens"),
            number(counts, "cache_read_tokens"),
            number(counts, "cache_write_tokens"),
        )
        if usage:
            usage = replace(usage, cache_write_1h_tokens=number(counts, "cache_write_1h_tokens"))
        by_kind = defaultdict(list)
        for part in parts:
            by_kind[text_at(part, "part_kind")].append(part)
        turn = new_turn(
            "assistant",
            [text_at(part, "content") for part in by_kind["text"]],
            [tool_call(part, "tool_call_id", "tool_name", "args") for part in by_kind["tool-call"]],
            [text_at(part, "content") for part in by_kind["thinking"]],
        )
        yield Turn(turn.message, usage, label(row, "model_name"), label(row, "timestamp"))
        return
    for part in parts:
        kind, content = part.get("part_kind"), part.get("content")
        if part.get("tool_name"):
            failed = kind == "retry-prompt" or part.get("outcome") == "failed"
            yield result_turn(label(part, "tool_call_id"), text_of(content), failed)
        else:
            role: Role = "system" if kind == "system-prompt" else "user"
            yield _with_media(role, content if isinstance(content, list) else [text_of(content)])


def _from_parts(role: Role, parts: list[Json]) -> Iterator[Turn]:
    """OpenTelemetry's shape, in which one message can hold several tools' results."""
    said: list[Any] = []
    calls, reasoning = [], []
    for part in parts:
        kind = part.get("type")
        if kind == "tool_call_response":
            yield result_turn(label(part, "id"), text_of(first_of(part, "response", "result")))
        elif kind == "tool_call":
            calls.append(tool_call(part, "id", "name", "arguments"))
        elif kind in ("reasoning", "thinking"):
            reasoning.append(text_at(part, "content"))
        elif kind in ("blob", "uri", "file", "binary", "image-url"):
            said.append(part)
        else:
            said.append(text_of(first_of(part, "content", "text")))
    if said or calls or reasoning:
        turn = _with_media("user" if role == "tool" else role, said)
        turn.message.calls, turn.message.reasoning = calls, reasoning
        yield turn


def _with_media(role: Role, parts: list[Any]) -> Turn:
    """Any part that is not text is an image or a file."""
    turn = new_turn(role)
    for part in parts:
        if isinstance(part, str):
            turn.message.content.texts.append(part)
        elif isinstance(part, dict):
            turn.message.content.attach(part)
    return turn
