"""Ollama's own chat API."""

from __future__ import annotations

from unrot.core.media import MediaSupport
from unrot.core.reply import Reply, StopReason, Usage
from unrot.core.request import Message, Request
from unrot.dialects import CHAT
from unrot.dialects.chat import read_tool_calls
from unrot.dialects.media import base64_of, with_text_results
from unrot.dialects.wire import Json, arguments_object, broken_reply, count_at, objects_at, text_at

MEDIA = MediaSupport(("image",), "ollama")


def write_request(request: Request) -> Json:
    messages = with_text_results([*map(MEDIA.fit, request.render())], MEDIA.dialect)
    names = {call.id: call.name for message in messages for call in message.tool_calls}
    tools = {"tools": [CHAT.write_tool(tool) for tool in request.tools]} if request.tools else {}
    return {"messages": [_message(message, names) for message in messages]} | tools


def read_reply(body: Json) -> Reply:
    message = body.get("message")
    if not isinstance(message, dict):
        raise broken_reply("the reply holds no message")
    if not body.get("done"):
        raise broken_reply("the reply broke off")
    calls = read_tool_calls(message)
    usage = Usage(count_at(body, "prompt_eval_count"), count_at(body, "eval_count"))
    stop: StopReason = "tool_calls" if calls else "stop"
    return Reply(
        text=text_at(message, "content"),
        tool_calls=calls,
        usage=usage if usage != Usage() else None,
        stop_reason="output_cap" if body.get("done_reason") == "length" else stop,
        served_by=text_at(body, "model") or None,
    )


def assemble(events: list[Json]) -> Json:
    message = {
        "content": "".join(text_at(event, "message", "content") for event in events),
        "tool_calls": [c for e in events for c in objects_at(e, "message", "tool_calls")],
    }
    return events[-1] | {"message": message}


def _message(message: Message, names: dict[str, str]) -> Json:
    written: Json = {"role": message.role, "content": message.content}
    if message.media:
        written["images"] = [*map(base64_of, message.media)]
    if message.tool_call_id:
        written["tool_name"] = names.get(message.tool_call_id, "")
    if message.tool_calls:
        written["tool_calls"] = [
            {"function": {"name": call.name, "arguments": arguments_object(call.arguments)}}
            for call in message.tool_calls
        ]
    return written
