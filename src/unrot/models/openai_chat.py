"""`openai:`, the chat completions API, which most other servers speak too."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from unrot.core.reply import Reply, StopReason
from unrot.core.request import Message, Request, Tool, ToolCall
from unrot.models.openai_base import OpenAIBase, read_usage
from unrot.models.wire import (
    Json,
    arguments_text,
    broken_reply,
    count_at,
    dig,
    object_at,
    objects_at,
    text_at,
)

_STOPS: dict[str, StopReason] = {
    "length": "output_cap",
    "model_length": "output_cap",
    "content_filter": "refusal",
}
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


class OpenAIChat(OpenAIBase):
    route = "/chat/completions"
    cap_names = ("max_tokens", "max_completion_tokens")

    @property
    def cap_name(self) -> str:
        # Some compatible servers ignore the newer name, and would then write without limit.
        newer = self.is_official or self.is_openai_reasoner
        return "max_completion_tokens" if newer else "max_tokens"

    def payload(self, request: Request) -> Json:
        streamed = self.params.given.get("stream")
        messages = [chat_message(message) for message in request.render()]
        ours = {
            "messages": self.cacheable(messages, request, "text"),
            "tools": chat_tools(request.tools),
            self.cap_name: request.max_output_tokens,
            "stream_options": {"include_usage": True} if streamed else None,
        }
        return self.params.apply(self.defaults() | ours)

    def parse(self, body: Json) -> Reply:
        choice = object_at(body, "choices", 0)
        message, finish = choice.get("message"), text_at(choice, "finish_reason")
        if not isinstance(message, dict):
            raise broken_reply("the reply holds no message")
        if finish in _BROKEN_OFF or choice.get("error"):
            raise broken_reply(
                f"the reply broke off: {text_at(choice, 'error', 'message') or finish}"
            )
        calls, refusal = read_tool_calls(message), text_at(message, "refusal")
        stop = _STOPS.get(finish, "tool_calls" if calls else "stop")
        return Reply(
            text=content_text(message.get("content")) or refusal,
            tool_calls=calls,
            usage=read_usage(object_at(body, "usage"), "prompt", "completion"),
            stop_reason="refusal" if refusal else stop,
            served_by=text_at(body, "model") or None,
        )

    def join_stream(self, events: list[Json]) -> Json:
        choices = [c for e in events for c in objects_at(e, "choices") if not c.get("index")]
        finish = _last(text_at(choice, "finish_reason") for choice in choices)
        usage = _last(object_at(event, "usage") for event in events)
        if not finish and not object_at(events[-1], "usage"):
            raise broken_reply("the stream ended before the reply did")
        calls: dict[int, Json] = {}
        for choice in choices:
            for part in objects_at(choice, "delta", "tool_calls"):
                empty = {"id": part.get("id"), "function": {"name": "", "arguments": ""}}
                function = calls.setdefault(count_at(part, "index"), empty)["function"]
                for field in function:
                    function[field] += text_at(part, "function", field)
        message = {
            "content": "".join(content_text(dig(c, "delta", "content")) for c in choices),
            "refusal": "".join(text_at(c, "delta", "refusal") for c in choices),
            "tool_calls": list(calls.values()),
        }
        return {
            "choices": [{"message": message, "finish_reason": finish}],
            "usage": usage,
            "model": _last(text_at(event, "model") for event in events),
        }


def chat_message(message: Message) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": message.content}
    if not message.tool_calls:
        return {"role": message.role, "content": message.content}
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in message.tool_calls
    ]
    return {"role": message.role, "content": message.content or None, "tool_calls": calls}


def chat_tools(tools: tuple[Tool, ...]) -> list[Json] | None:
    return [{"type": "function", "function": declaration(tool)} for tool in tools] or None


def declaration(tool: Tool, schema_name: str = "parameters") -> Json:
    return {"name": tool.name, "description": tool.description, schema_name: dict(tool.parameters)}


def read_tool_calls(message: Json) -> tuple[ToolCall, ...]:
    return tuple(
        ToolCall(
            text_at(call, "id") or f"call_{place}",
            text_at(call, "function", "name"),
            arguments_text(dig(call, "function", "arguments")),
        )
        for place, call in enumerate(objects_at(message, "tool_calls"))
    )


def content_text(content: Any) -> str:
    """Content is a string, null, or a list of parts of which some are reasoning."""
    if isinstance(content, str):
        return content
    parts = [part for part in objects_at(content) if part.get("type", "text") == "text"]
    return "".join(text_at(part, "text") for part in parts)


def _last(values: Iterable[Any]) -> Any:
    return dig([value for value in values if value], -1)
