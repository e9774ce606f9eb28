"""Anthropic's Messages API."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from unrot.core.media import EVERY_KIND, MediaSupport
from unrot.core.reply import Reply, StopReason
from unrot.core.request import Media, Message, Tool, ToolCall
from unrot.dialects.base import TOOL_MODES, Dialect, declaration
from unrot.dialects.content import answer_text, blocks_of, with_text
from unrot.dialects.media import base64_of, content_of, mime_type
from unrot.dialects.messages import parse
from unrot.dialects.wire import (
    Json,
    arguments_object,
    arguments_text,
    broken_reply,
    count_at,
    object_at,
    objects_at,
    text_at,
)

_STOPS: dict[str, StopReason] = {
    "max_tokens": "output_cap",
    "model_context_window_exceeded": "output_cap",
    "refusal": "refusal",
}
_BROKEN_OFF = ("pause_turn", "server_timeout", "compaction", "schema_enforcement_failed")


class AnthropicDialect(Dialect):
    name = "anthropic"
    route = "/v1/messages"
    system = "system"
    caps = ("max_tokens",)
    media = MediaSupport(EVERY_KIND, name)

    def read_messages(self, items: Sequence[Json]) -> tuple[Message, ...]:
        """Each tool result becomes a message, and what the user says beside them another."""
        messages = []
        for item in items:
            parsed = parse(item)
            if not parsed.results:
                messages.append(self._as_message(parsed))
                continue
            rest = [b for b in blocks_of(item.get("content")) if b.get("type") != "tool_result"]
            pieces = [[result.original] for result in parsed.results] + [rest] * bool(rest)
            for place, blocks in enumerate(pieces):
                piece = parse({**item, "content": blocks})
                if place:  # with no role, it is written back into the turn before it
                    piece = replace(piece, original={"content": blocks})
                messages.append(self._as_message(piece, framed=not place))
        return tuple(messages)

    def write_messages(self, messages: Sequence[Message]) -> Json:
        """New system messages join the system prompt. New neighbours of one role share a turn."""
        system: list[str] = []
        turns: list[Json] = []
        follows_new = False
        for message in messages:
            is_new = not message.original or message.original.dialect != self.name
            if is_new and message.role == "system":
                system.append(message.content)
                continue
            for item in self.write_message(message):
                joins = is_new or follows_new or "role" not in item
                turn = {"role": "user"} | item
                if joins and turns and turns[-1]["role"] == turn["role"]:
                    blocks = blocks_of(turns[-1]["content"]) + blocks_of(turn["content"])
                    blocks.sort(key=lambda block: block.get("type") != "tool_result")
                    turn = turns.pop() | turn | {"content": blocks}
                turns.append(turn)
                follows_new = is_new
        return ({"system": "\n\n".join(system)} if any(system) else {}) | {"messages": turns}

    def with_items(self, body: Json, items: Sequence[Json | Message]) -> Json:
        """New system messages join the system prompt, and a new user turn joins the next one."""
        system: list[str] = []
        turns: list[Json] = []
        follows_new = False
        for item in items:
            if isinstance(item, Message) and item.role == "system":
                system.append(item.content)
                continue
            for turn in self.write_message(item) if isinstance(item, Message) else [item]:
                turn = turn if "role" in turn else {"role": "user"} | turn
                if follows_new and parse(turn).role == "user":
                    blocks = blocks_of(turns.pop()["content"]) + blocks_of(turn["content"])
                    turn = turn | {"content": blocks}
                turns.append(turn)
                follows_new = isinstance(item, Message) and item.role == "user"
        if not system:
            return body | {"messages": turns}
        own, added = body.get("system") or "", "\n\n".join(system)
        if isinstance(own, str):
            return body | {"messages": turns, "system": f"{own}\n\n{added}" if own else added}
        return body | {"messages": turns, "system": [*own, *blocks_of(added)]}

    def reply(self, body: Json) -> Reply:
        stop = text_at(body, "stop_reason")
        if "content" not in body:
            raise broken_reply("the reply holds no message")
        if stop in _BROKEN_OFF:
            raise broken_reply(f"the reply broke off: {stop}")
        calls = tuple(
            ToolCall(text_at(b, "id"), text_at(b, "name"), arguments_text(b.get("input")))
            for b in objects_at(body, "content")
            if b.get("type") == "tool_use"
        )
        return self._finished(Reply(answer_text(body["content"]), calls), body, _STOPS.get(stop))

    def said(self, body: Json) -> list[Json]:
        # Models write blank text blocks, which the API does not take back.
        blocks = objects_at(body, "content")
        kept = [b for b in blocks if b.get("type") != "text" or text_at(b, "text").strip()]
        return [{"role": "assistant", "content": kept}] if kept else []

    def assemble(self, events: list[Json]) -> Json:
        body: Json = {}
        usage: Json = {}
        blocks: dict[int, Json] = {}
        for event in events:
            kind, index = event.get("type"), count_at(event, "index")
            if kind == "message_start":
                body |= object_at(event, "message")
                usage |= object_at(body, "usage")
            elif kind == "content_block_start":
                blocks[index] = dict(object_at(event, "content_block"))
            elif kind == "content_block_delta":
                _merge(blocks.setdefault(index, {"type": "text"}), object_at(event, "delta"))
            elif kind == "message_delta":
                body |= object_at(event, "delta")
                usage |= {name: n for name, n in object_at(event, "usage").items() if n}
        if not body.get("stop_reason") and text_at(events, -1, "type") != "message_stop":
            raise broken_reply("the stream ended before the reply did")
        for block in blocks.values():
            if arguments := block.pop("partial_json", ""):
                block["input"] = arguments_object(arguments)
        return body | {"content": [*objects_at(body, "content"), *blocks.values()], "usage": usage}

    def _new_items(self, message: Message) -> list[Json]:
        content = content_of(message, "text", _media_block)
        if message.role == "tool":
            result = {"tool_use_id": message.tool_call_id, "content": content}
            return [{"role": "user", "content": [{"type": "tool_result", **result}]}]
        blank = not (message.media or message.content.strip())  # the API refuses such a block
        if not message.tool_calls:
            return [] if blank else [{"role": message.role, "content": content}]
        blocks = [] if blank else blocks_of(content)
        return [{"role": message.role, "content": blocks + _calls(message)}]

    def _edited_items(self, message: Message, items: list[Json]) -> list[Json]:
        [old] = items
        blocks = blocks_of(old.get("content"))
        if message.role == "tool":
            content = with_text(blocks[0].get("content"), message.content, "text")
            result = blocks[0] | {"tool_use_id": message.tool_call_id, "content": content}
            return [old | {"content": [result]}]
        said = with_text(
            [b for b in blocks if b.get("type") != "tool_use"], message.content, "text"
        )
        if isinstance(said, str):
            return self._new_items(message)
        return [old | {"content": said + _calls(message)}]

    def _new_tool(self, tool: Tool) -> Json:
        return declaration(tool, "input_schema")

    def _tool_choice(self, choice: str) -> Any:
        if choice in TOOL_MODES:
            return {"type": "any" if choice == "required" else choice}
        return {"type": "tool", "name": choice}


def _media_block(media: Media) -> Json:
    source = {"type": "url", "url": media.source}
    if media.kind in ("image", "pdf"):
        source = {"type": "base64", "media_type": mime_type(media.source), "data": base64_of(media)}
    return {"type": "image" if media.kind.startswith("image") else "document", "source": source}


def _calls(message: Message) -> list[Json]:
    return [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": arguments_object(c.arguments)}
        for c in message.tool_calls
    ]


def _merge(block: Json, delta: Json) -> None:
    for name, value in delta.items():
        if name == "citation":
            block["citations"] = [*objects_at(block, "citations"), value]
        elif name != "type":
            block[name] = text_at(block, name) + value if isinstance(value, str) else value
