"""OpenAI's Responses API."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from unrot.core.media import EVERY_KIND, MediaSupport
from unrot.core.reply import Reply, StopReason
from unrot.core.request import Media, Message, Tool, ToolCall
from unrot.dialects.base import TOOL_MODES, Dialect, declaration
from unrot.dialects.content import with_text
from unrot.dialects.media import content_of, file_name, url_of
from unrot.dialects.messages import Parsed, parse
from unrot.dialects.wire import Json, arguments_text, broken_reply, object_at, objects_at, text_at

LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_STOPS: dict[str, StopReason] = {"max_output_tokens": "output_cap", "content_filter": "refusal"}


class ResponsesDialect(Dialect):
    name = "responses"
    route = "/responses"
    turns = "input"
    system = "instructions"
    caps = ("max_output_tokens",)
    stored_history = ("previous_response_id", "conversation")
    media = MediaSupport(EVERY_KIND, name)

    def read_messages(self, items: Sequence[Json]) -> tuple[Message, ...]:
        """One reply's reasoning, text and calls are items of their own, and become one message."""
        turns: list[list[Parsed]] = []
        for parsed in map(parse, items):
            same_reply = turns and turns[-1][0].role == parsed.role == "assistant"
            if same_reply and not (parsed.text and any(part.text for part in turns[-1])):
                turns[-1].append(parsed)
            else:
                turns.append([parsed])
        return tuple([self._as_message(*parts) for parts in turns])

    def reply(self, body: Json) -> Reply:
        status, reason = text_at(body, "status"), text_at(body, "incomplete_details", "reason")
        if "output" not in body:
            raise broken_reply("the reply holds no message")
        if status not in ("", "complete", "completed") and reason not in _STOPS:
            raise broken_reply(f"the reply broke off: {reason or status}")
        output = self.said(body)
        messages = [item for item in output if item.get("type") == "message"]
        answers = [item for item in messages if item.get("phase") != "commentary"] or messages
        parts = [part for item in answers for part in objects_at(item, "content")]
        refusal = "".join(text_at(part, "refusal") for part in parts)
        calls = tuple(
            ToolCall(
                text_at(call, "call_id"),
                text_at(call, "name"),
                arguments_text(call.get("arguments", call.get("input"))),
            )
            for call in output
            if call.get("type") in ("function_call", "custom_tool_call")
        )
        reply = Reply("".join(text_at(part, "text") for part in parts) or refusal, calls)
        return self._finished(reply, body, "refusal" if refusal else _STOPS.get(reason))

    def said(self, body: Json) -> list[Json]:
        return objects_at(body, "output")

    def assemble(self, events: list[Json]) -> Json:
        last = next((event for event in events if event.get("type") in LAST_EVENTS), None)
        if last is None:
            raise broken_reply("the stream ended before the reply did")
        body = object_at(last, "response")
        # Some servers do not repeat the items in the last event.
        done = [e for e in events if e.get("type") == "response.output_item.done"]
        return body | {"output": body.get("output") or [object_at(e, "item") for e in done]}

    def _resent(self, body: Json) -> list[Json]:
        items = self.said(body)
        kept = [
            item
            for item in items
            if item.get("type") != "reasoning"
            or item.get("encrypted_content")
            or item.get("content")
        ]
        # The server cannot look up reasoning that has only an id, and would ask for it if the
        # other items kept theirs.
        return items if kept == items else [_without_id(item) for item in kept]

    def _new_items(self, message: Message) -> list[Json]:
        content = content_of(message, "input_text", _media_block)
        if message.role == "tool":
            result = {"call_id": message.tool_call_id, "output": content}
            return [{"type": "function_call_output", **result}]
        calls: list[Json] = [
            {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
            for c in message.tool_calls
        ]
        if calls and not message.content:
            return calls
        # The type is optional at OpenAI, but llama.cpp refuses an assistant's turn without it.
        kind = {"type": "message"} if message.role == "assistant" else {}
        return [kind | {"role": message.role, "content": content}, *calls]

    def _edited_items(self, message: Message, items: list[Json]) -> list[Json]:
        if message.role == "tool":
            output = with_text(items[0].get("output"), message.content, "input_text")
            return [items[0] | {"call_id": message.tool_call_id, "output": output}]
        if message.role != "assistant":
            content = with_text(items[0].get("content"), message.content, "input_text")
            return [items[0] | {"content": content}]
        kept = [item for item in items if "role" not in item and not parse(item).calls]
        return kept + self._new_items(message)

    def _new_tool(self, tool: Tool) -> Json:
        # Strict is the default here, and would make a schema's optional fields required.
        return {"type": "function", **declaration(tool), "strict": False}

    def _tool_choice(self, choice: str) -> Any:
        return choice if choice in TOOL_MODES else {"type": "function", "name": choice}


def declares_tools(items: Sequence[Any]) -> bool:
    """Codex gives its newer models their tools in the history's first item, and not in `tools`."""
    return bool(items) and text_at(items[0], "type") == "additional_tools"


def with_declared(items: list[Json], added: list[Json]) -> list[Json]:
    """More tools in that item: in its namespace for plain functions, if it has one."""
    first, tools = items[0], list(objects_at(items[0], "tools"))
    for place, tool in enumerate(tools):
        if (tool.get("type"), tool.get("name")) == ("namespace", "functions"):
            tools[place], added = tool | {"tools": objects_at(tool, "tools") + added}, []
    return [first | {"tools": tools + added}, *items[1:]]


def _media_block(media: Media) -> Json:
    if media.kind == "pdf":
        return {"type": "input_file", "filename": file_name(media), "file_data": url_of(media)}
    if media.kind == "pdf_url":
        return {"type": "input_file", "file_url": media.source}
    return {"type": "input_image", "image_url": url_of(media), "detail": "auto"}


def _without_id(item: Json) -> Json:
    return {name: value for name, value in item.items() if name != "id"}
