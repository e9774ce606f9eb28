"""OpenAI's Chat Completions API, which most other servers speak too."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from unrot.core.media import MediaSupport
from unrot.core.reply import Reply, StopReason
from unrot.core.request import Media, Message, Tool, ToolCall
from unrot.dialects.base import TOOL_MODES, Dialect, declaration, tool_body
from unrot.dialects.content import answer_text, blocks_of, with_text
from unrot.dialects.media import content_of, file_name, url_of, with_text_results
from unrot.dialects.wire import (
    Json,
    arguments_text,
    broken_reply,
    dig,
    object_at,
    objects_at,
    text_at,
)

_STOPS: dict[str, StopReason] = {
    "length": "output_cap",
    "model_length": "output_cap",
    "model_context_window_exceeded": "output_cap",
    "content_filter": "refusal",
}
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
# Each delta repeats these fields in full. Its other strings are appended to the earlier ones.
_LABELS = ("role", "id", "type", "format", "channel")
_INDEXED = ("tool_calls", "reasoning_details")


class ChatDialect(Dialect):
    name = "openai"
    route = "/chat/completions"
    caps = ("max_completion_tokens", "max_tokens")
    media = MediaSupport(("image", "image_url", "pdf"), name)

    def write_messages(self, messages: Sequence[Message]) -> Json:
        fitted = [*map(self.media.fit, messages)]
        return super().write_messages(with_text_results(fitted, self.name))

    def reply(self, body: Json) -> Reply:
        choice = object_at(body, "choices", 0)
        message, finish = choice.get("message"), text_at(choice, "finish_reason")
        if not isinstance(message, dict):
            raise broken_reply("the reply holds no message")
        if finish in _BROKEN_OFF or choice.get("error"):
            why = text_at(choice, "error", "message") or finish
            raise broken_reply(f"the reply broke off: {why}")
        refusal = text_at(message, "refusal")
        reply = Reply(answer_text(message.get("content")) or refusal, read_tool_calls(message))
        return self._finished(reply, body, "refusal" if refusal else _STOPS.get(finish))

    def said(self, body: Json) -> list[Json]:
        message = object_at(body, "choices", 0, "message")
        # Some servers refuse the empty fields of their own replies, such as `tool_calls: []`.
        given = {name: value for name, value in message.items() if value not in (None, [])}
        return [{"role": "assistant", "content": None} | given] if message else []

    def assemble(self, events: list[Json]) -> Json:
        body: Json = {}
        choices: dict[int, Json] = {}
        for event in events:
            body |= {name: value for name, value in event.items() if value}
            for part in objects_at(event, "choices"):
                index = part["index"] if type(part.get("index")) is int else 0
                choice = choices.setdefault(index, {"index": index, "message": {}})
                _merge(choice["message"], object_at(part, "delta"))
                choice |= {n: part[n] for n in ("finish_reason", "error") if part.get(n)}
        if not dig(choices, 0, "finish_reason") and not object_at(events, -1, "usage"):
            raise broken_reply("the stream ended before the reply did")
        for choice in choices.values():
            choice["message"] = {"role": "assistant", "content": None} | choice["message"]
            for call in objects_at(choice, "message", "tool_calls"):
                call.pop("index", None)
        listed = [choices[index] for index in sorted(choices)] or [{"message": {}}]
        usage = object_at(body, "usage") or object_at(body, "x_groq", "usage")
        return body | {"object": "chat.completion", "choices": listed, "usage": usage or None}

    def _new_items(self, message: Message) -> list[Json]:
        if message.role == "tool":
            result = {"tool_call_id": message.tool_call_id, "content": message.content}
            return [{"role": "tool", **result}]
        if not message.tool_calls:
            return [{"role": message.role, "content": content_of(message, "text", _media_block)}]
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in message.tool_calls
        ]
        return [{"role": message.role, "content": message.content or None, "tool_calls": calls}]

    def _edited_items(self, message: Message, items: list[Json]) -> list[Json]:
        [old], [new] = items, self._new_items(message)
        old_calls = objects_at(old.pop("tool_calls", None))
        if len(old_calls) == len(message.tool_calls) > 0:  # Gemini signs each call
            new["tool_calls"] = [a | b for a, b in zip(old_calls, new["tool_calls"], strict=True)]
        content = with_text(old.get("content"), message.content, "text") or new["content"]
        return [old | new | {"content": content}]

    def _new_tool(self, tool: Tool) -> Json:
        return {"type": "function", "function": declaration(tool)}

    def _tool_choice(self, choice: str) -> Any:
        named = {"type": "function", "function": {"name": choice}}
        return choice if choice in TOOL_MODES else named


def _media_block(media: Media) -> Json:
    if media.kind == "pdf":
        return {"type": "file", "file": {"filename": file_name(media), "file_data": url_of(media)}}
    return {"type": "image_url", "image_url": {"url": url_of(media)}}


def completion_of(reply: Reply) -> Json:
    """Any provider's reply, as this API would have sent it."""
    [message] = ChatDialect()._new_items(Message("assistant", reply.text, reply.tool_calls))
    usual = "tool_calls" if reply.tool_calls else "stop"
    finish = {"output_cap": "length", "refusal": "content_filter"}.get(reply.stop_reason, usual)
    sent, written = (reply.usage.input_tokens, reply.usage.output_tokens) if reply.usage else (0, 0)
    usage = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    about = {
        "id": "unrot",
        "object": "chat.completion",
        "created": 0,
        "model": reply.served_by or "",
    }
    return about | {"choices": [choice], "usage": usage}


def stream_of(reply: Reply) -> str:
    """The same as server-sent events, with the whole reply in one."""
    chunk: Json = completion_of(reply) | {"object": "chat.completion.chunk"}
    choice: Json = chunk["choices"][0]
    choice["delta"] = choice.pop("message")
    for index, call in enumerate(choice["delta"].get("tool_calls", ())):
        call["index"] = index
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


def read_tool_calls(message: Json) -> tuple[ToolCall, ...]:
    """Of a reply, in which some servers leave out the ids."""
    bodies = [(call, tool_body(call)) for call in objects_at(message, "tool_calls")]
    return tuple(
        ToolCall(
            text_at(call, "id") or f"call_{place}",
            text_at(body, "name"),
            arguments_text(body.get("arguments", body.get("input"))),
        )
        for place, (call, body) in enumerate(bodies)
    )


def _merge(whole: Json, delta: Json) -> None:
    for name, value in delta.items():
        old = whole.get(name)
        if value is None or (name in _LABELS and old):
            continue
        if name in _INDEXED:
            for part in objects_at(value):
                _merge(_entry_for(whole.setdefault(name, []), part), part)
        elif isinstance(value, dict):
            _merge(whole.setdefault(name, {}) if isinstance(old, dict | None) else {}, value)
        elif isinstance(value, str | list) and type(old) is type(value):
            whole[name] = old + value  # type: ignore[operator]
        elif name == "content" and old:  # Mistral mixes strings with lists of parts
            whole[name] = blocks_of(old) + blocks_of(value or None)
        else:
            whole[name] = value


def _entry_for(entries: list[Json], part: Json) -> Json:
    """Some servers give every call the index 0, or none, so a new id also starts a new entry."""
    for entry in reversed(entries):
        if entry.get("index") == part.get("index"):
            if all(not part.get(n) or entry.get(n, part[n]) == part[n] for n in ("id", "type")):
                return entry
            # Others make up an id for each piece of one call, and name the tool only once.
            if "function" in part and not text_at(part, "function", "name"):
                return entry
            break
    entries.append({})
    return entries[-1]
