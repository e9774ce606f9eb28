"""`openai-responses:`, OpenAI's Responses API."""

from __future__ import annotations

from unrot.core.reply import Reply, StopReason
from unrot.core.request import Message, Request, ToolCall
from unrot.models.openai_base import OpenAIBase, read_usage
from unrot.models.openai_chat import declaration
from unrot.models.wire import (
    Json,
    arguments_text,
    broken_reply,
    object_at,
    objects_at,
    text_at,
)

_SMALLEST_CAP = 16  # the API refuses less
_STOPS: dict[str, StopReason] = {"max_output_tokens": "output_cap", "content_filter": "refusal"}
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class OpenAIResponses(OpenAIBase):
    route = "/responses"
    cap_names = ("max_output_tokens",)

    def payload(self, request: Request) -> Json:
        cap = request.max_output_tokens
        # Strict is the default here, and would make a schema's optional fields required.
        tools = [{"type": "function", "strict": False} | declaration(t) for t in request.tools]
        items = [item for message in request.render() for item in _items(message)]
        ours = {
            "input": self.cacheable(items, request, "input_text"),
            "tools": tools or None,
            "max_output_tokens": max(cap, _SMALLEST_CAP) if cap else None,
        }
        return self.params.apply(self.defaults() | ours)

    def parse(self, body: Json) -> Reply:
        status, reason = text_at(body, "status"), text_at(body, "incomplete_details", "reason")
        if "output" not in body:
            raise broken_reply("the reply holds no message")
        if status not in ("", "completed") and reason not in _STOPS:
            raise broken_reply(f"the reply broke off: {reason or status}")
        output = objects_at(body, "output")
        messages = [item for item in output if item.get("type") == "message"]
        answers = [item for item in messages if item.get("phase") != "commentary"] or messages
        parts = [part for item in answers for part in objects_at(item, "content")]
        refusal = "".join(text_at(part, "refusal") for part in parts)
        calls = tuple(
            ToolCall(text_at(c, "call_id"), text_at(c, "name"), arguments_text(c.get("arguments")))
            for c in output
            if c.get("type") == "function_call"
        )
        stop = _STOPS.get(reason, "tool_calls" if calls else "stop")
        return Reply(
            text="".join(text_at(part, "text") for part in parts) or refusal,
            tool_calls=calls,
            usage=read_usage(object_at(body, "usage"), "input", "output"),
            stop_reason="refusal" if refusal else stop,
            served_by=text_at(body, "model") or None,
        )

    def join_stream(self, events: list[Json]) -> Json:
        last = next((event for event in events if event.get("type") in _LAST_EVENTS), None)
        if last is None:
            raise broken_reply("the stream ended before the reply did")
        return object_at(last, "response")


def _items(message: Message) -> list[Json]:
    if message.role == "tool":
        result = {"call_id": message.tool_call_id, "output": message.content}
        return [{"type": "function_call_output", **result}]
    calls: list[Json] = [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
        for c in message.tool_calls
    ]
    if calls and not message.content:
        return calls
    # The type is optional at OpenAI, but llama.cpp refuses an assistant's turn without it.
    kind = {"type": "message"} if message.role == "assistant" else {}
    return [kind | {"role": message.role, "content": message.content}, *calls]
