"""A request and its reply, from the many ways in which logs wrap them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from unrot.core.reply import Usage
from unrot.dialects import logged
from unrot.dialects.wire import Json, dig, object_at, objects_at, text_at
from unrot.traffic.fields import first_of, label, loaded, text_of
from unrot.traffic.messages import is_message, read_turns
from unrot.traffic.turns import Turn, new_turn, system_turns

HISTORY_FIELDS = ("messages", "input", "traj", "history", "contents")


@dataclass
class LoggedExchange:
    history: list[Turn] = field(default_factory=list)
    # None for a plain list of messages, in which every assistant turn is a model call.
    reply: list[Turn] | None = None
    tools: str = ""  # the schemas, as JSON
    model: str = ""
    time: str = ""
    usage: Usage | None = None
    conversation: str = ""
    caller: str = ""  # requests of different callers are never one conversation
    id: str = ""
    follows: str = ""  # the id of an exchange whose history this one does not repeat
    score: float | None = None


def read_exchange(request: Any, reply: Any) -> LoggedExchange:
    """Each side can be a provider's body, messages of any framework, or plain text."""
    exchange = read_request(request)
    reply = logged.assembled(loaded(reply))
    body = object_at(reply)
    if (items := logged.reply_items(body)) is not None:
        reply, exchange.id = items, label(body, "id")
    turns = exchange.reply = _reply_turns(reply)
    exchange.usage = logged.reply_usage(body) or next((t.usage for t in turns if t.usage), None)
    exchange.model = label(body, "model") or (turns[0].model if turns else "") or exchange.model
    if request_again := logged.repeated_request(body):  # tracing tools leave these out
        exchange.tools = exchange.tools or text_of(objects_at(request_again, "tools") or None)
        exchange.follows = exchange.follows or logged.previous_reply(request_again)
        if exchange.history and exchange.history[0].message.role != "system":
            exchange.history[:0] = system_turns(text_at(logged.system_prompt(request_again)))
    return exchange


def read_request(request: Any) -> LoggedExchange:
    request = loaded(request)
    body = object_at(request)
    if is_message(body):
        return LoggedExchange(read_turns([body]))
    listed = first_of(body, *HISTORY_FIELDS, "prompts", "prompt") if body else request
    tools = objects_at(first_of(body, "tools", "functions"))
    entries = listed if isinstance(listed, list) else []
    if any(isinstance(each, list) or is_message(object_at(each)) for each in entries):
        # Langfuse's LangChain handler logs each tool's schema as a message.
        schemas = [row for row in objects_at(listed) if _is_schema(row)]
        tools += [row["content"] for row in schemas]
        history = read_turns([row for row in listed if row not in schemas])
    else:
        history = [new_turn("user", listed)] if listed else []
    return LoggedExchange(
        system_turns(logged.system_prompt(body)) + history,
        tools=text_of(tools or None),
        model=label(body, "model"),
        follows=logged.previous_reply(body),
    )


def _is_schema(row: Json) -> bool:
    is_described = any(dig(row, "content", key) for key in ("function", "input_schema"))
    return row.get("role") == "tool" and "tool_call_id" not in row and is_described


def _reply_turns(reply: Any) -> list[Turn]:
    body = object_at(reply)
    if generation := dig(body, "generations", 0, 0) or dig(body, "generations", 0):  # LangChain's
        reply = first_of(generation, "message", "text")
    elif body and not is_message(body):
        reply = first_of(body, "message", "messages", "output", "content", "text") or reply
    rows = objects_at(reply if isinstance(reply, list) else [reply])
    if any(map(is_message, rows)):
        return [turn for turn in read_turns(rows) if turn.message.role != "user"]
    is_blocks = all(text_at(row, "type") for row in rows)
    return [new_turn("assistant", reply if is_blocks else text_of(reply))] if reply else []
