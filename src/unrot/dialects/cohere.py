"""Version 2 of Cohere's chat API, whose messages are those of Chat Completions."""

from __future__ import annotations

from unrot.core.media import MediaSupport, edit_media
from unrot.core.reply import Reply, StopReason, Usage
from unrot.core.request import Request
from unrot.dialects import CHAT
from unrot.dialects.chat import read_tool_calls
from unrot.dialects.content import answer_text
from unrot.dialects.wire import Json, broken_reply, count_at, object_at, text_at

MEDIA = MediaSupport(("image", "image_url"), CHAT.name)
_STOPS: dict[str, StopReason] = {
    "COMPLETE": "stop",
    "STOP_SEQUENCE": "stop",
    "TOOL_CALL": "tool_calls",
    "MAX_TOKENS": "output_cap",
}


def write_request(request: Request) -> Json:
    body = CHAT.write_request(edit_media(request, MEDIA.fit))
    body["messages"] = [{k: v for k, v in m.items() if v is not None} for m in body["messages"]]
    if body.pop("tool_choice", "auto") != "auto":  # the API cannot name one tool
        body["tool_choice"] = "NONE" if request.tool_choice == "none" else "REQUIRED"
    return body


def read_reply(body: Json) -> Reply:
    message, finish = body.get("message"), text_at(body, "finish_reason")
    if not isinstance(message, dict):
        raise broken_reply("the reply holds no message")
    if finish not in _STOPS:
        raise broken_reply(f"the reply broke off: {finish}")
    return Reply(
        text=answer_text(message.get("content")),
        tool_calls=read_tool_calls(message),
        usage=_usage(object_at(body, "usage")),
        stop_reason=_STOPS[finish],
    )


def _usage(usage: Json) -> Usage | None:
    """The prompt opens with a preamble of Cohere's own, which is read but not billed."""
    billed = object_at(usage, "billed_units") or object_at(usage, "tokens")
    if not billed:
        return None
    given, read = count_at(billed, "input_tokens"), count_at(usage, "tokens", "input_tokens")
    preamble = max(read - given, 0)
    return Usage(
        input_tokens=given,
        output_tokens=count_at(billed, "output_tokens"),
        cached_input_tokens=max(count_at(usage, "cached_tokens") - preamble, 0),
        last_input_tokens=read if preamble else 0,
    )
