"""Gemini's generateContent API, as far as a measurement needs it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from unrot.core.errors import CallFailed
from unrot.core.media import MediaSupport
from unrot.core.reply import Reply, StopReason, Usage
from unrot.core.request import Media, Message, Original, Request, ToolCall
from unrot.dialects.base import TOOL_MODES, declaration
from unrot.dialects.content import read_content
from unrot.dialects.media import base64_of, in_order, mime_type, with_text_results
from unrot.dialects.messages import Parsed, ToolResult
from unrot.dialects.wire import (
    Json,
    arguments_object,
    arguments_text,
    as_json,
    broken_reply,
    count_at,
    object_at,
    objects_at,
    text_at,
)

_NAME = "gemini"
MEDIA = MediaSupport(("image", "pdf"), _NAME)
_REFUSALS = "SAFETY RECITATION BLOCKLIST PROHIBITED_CONTENT SPII LANGUAGE MODEL_ARMOR IMAGE_SAFETY"
_STOPS: dict[str, StopReason] = {
    "STOP": "stop",
    "MAX_TOKENS": "output_cap",
    "CONTINUATION": "output_cap",
    **dict.fromkeys(_REFUSALS.split(), "refusal"),
}
# The model ran and was billed, and the same request would end the same way.
_FINAL = (
    "UNEXPECTED_TOOL_CALL", "MALFORMED_FUNCTION_CALL", "TOO_MANY_TOOL_CALLS",
    "MISSING_THOUGHT_SIGNATURE",
)  # fmt: skip
# Google's documented stand-in for a call that the model did not make itself.
_NO_SIGNATURE = "skip_thought_signature_validator"
_MEDIA_PARTS = ("inlineData", "inline_data", "fileData", "file_data")
_OUR_ID = "gemini_call_"  # older models give their calls no id
_call_numbers = count()


def write_request(request: Request, *, takes_ids: bool) -> Json:
    """Without `takes_ids`, a call has an id only if the model itself gave it that one."""
    messages = with_text_results([*map(MEDIA.fit, request.render())], _NAME)
    body: Json = {"contents": _contents(messages, takes_ids)}
    if system := [{"text": m.content} for m in messages if m.role == "system"]:
        body["systemInstruction"] = {"parts": system}
    if request.tools:
        functions = [declaration(tool, "parametersJsonSchema") for tool in request.tools]
        body["tools"] = [{"functionDeclarations": functions}]
        if choice := request.tool_choice:
            config: Json = {"mode": choice.upper() if choice in ("auto", "none") else "ANY"}
            config |= {} if choice in TOOL_MODES else {"allowedFunctionNames": [choice]}
            body["toolConfig"] = {"functionCallingConfig": config}
    return body


def read_reply(body: Json) -> Reply:
    candidate, usage = object_at(body, "candidates", 0), usage_of(body)
    finish = text_at(candidate, "finishReason") or "STOP"
    if text_at(body, "promptFeedback", "blockReason"):
        finish = "SAFETY"
    elif not candidate:
        raise broken_reply("the reply holds no message")
    if finish in _FINAL:
        raise CallFailed(f"the reply ended with {finish}", usage=usage)
    if finish not in _STOPS:
        raise broken_reply(f"the reply broke off: {finish}")
    parts = objects_at(candidate, "content", "parts")
    calls = tuple(
        ToolCall(
            text_at(call, "id") or f"{_OUR_ID}{next(_call_numbers)}",
            text_at(call, "name"),
            arguments_text(call.get("args")),
        )
        for part in parts
        if (call := object_at(part, "functionCall"))
    )
    return Reply(
        text=_text(parts),
        tool_calls=calls,
        usage=usage,
        stop_reason="tool_calls" if calls and finish == "STOP" else _STOPS[finish],
        served_by=text_at(body, "modelVersion") or None,
        original=Original(_NAME, tuple(parts)) if parts else None,
    )


def read_logged_turn(turn: Json) -> Parsed | None:
    """One entry of `contents`, or None if its parts are not Gemini's. Never raises."""
    parts = objects_at(turn, "parts")
    if not parts or any("type" in part for part in parts):
        return None
    parsed = Parsed("assistant" if turn.get("role") == "model" else "user", turn)
    for part in parts:  # the Python SDK logs its fields in snake case
        if call := object_at(part, "functionCall") or object_at(part, "function_call"):
            arguments = arguments_text(call.get("args"))
            parsed.calls.append(ToolCall(text_at(call, "id"), text_at(call, "name"), arguments))
        elif done := object_at(part, "functionResponse") or object_at(part, "function_response"):
            parsed.role, content = "tool", read_content(as_json(done.get("response", "")))
            parsed.results.append(ToolResult(text_at(done, "id"), content, part))
        elif text := text_at(part, "text"):
            (parsed.reasoning if part.get("thought") else parsed.content.texts).append(text)
        elif any(map(part.get, _MEDIA_PARTS)):
            parsed.content.attach(part)
    return parsed


def _contents(messages: Sequence[Message], takes_ids: bool) -> list[Json]:
    contents: list[Json] = []
    names: dict[str | None, str] = {}
    ids: dict[str | None, Json] = {}
    previous = ""
    for message in messages:
        is_own = message.original and message.original.dialect == _NAME
        ids |= {call.id: _id(call.id) for call in message.tool_calls if takes_ids or is_own}
        names |= {call.id: call.name for call in message.tool_calls}
        parts = _parts(message, names, ids)
        if message.role == "system" or not parts:
            continue
        if message.role != previous:  # parallel calls' results share one turn
            role = "model" if message.role == "assistant" else "user"
            contents.append({"role": role, "parts": []})
        contents[-1]["parts"] += parts
        previous = message.role
    return contents


def _parts(
    message: Message, names: dict[str | None, str], ids: dict[str | None, Json]
) -> list[Json]:
    if message.role == "tool":
        name = names.get(message.tool_call_id, "")
        result = {"name": name, "response": {"output": message.content}}
        return [{"functionResponse": ids.get(message.tool_call_id, {}) | result}]
    if message.media:
        return [{"text": p} if isinstance(p, str) else _inline(p) for p in in_order(message)]
    original = message.original
    own = [dict(part) for part in original.items] if original and original.dialect == _NAME else []
    signed = [part for part in own if "functionCall" in part]
    parts: list[Json] = [{"text": message.content}] if message.content else []
    if own and _text(own) == message.content and len(signed) == len(message.tool_calls):
        parts = own
    else:
        for call in message.tool_calls:
            written = {"name": call.name, "args": arguments_object(call.arguments)}
            kept = signed.pop(0) if signed else {}
            parts.append(kept | {"functionCall": ids.get(call.id, {}) | written})
    if first := next((part for part in parts if "functionCall" in part), None):
        first.setdefault("thoughtSignature", _NO_SIGNATURE)
    return parts


def _inline(media: Media) -> Json:
    return {"inlineData": {"mimeType": mime_type(media.source), "data": base64_of(media)}}


def _id(call_id: str | None) -> Json:
    return {"id": call_id} if call_id and not call_id.startswith(_OUR_ID) else {}


def _text(parts: Sequence[Json]) -> str:
    return "".join(text_at(part, "text") for part in parts if not part.get("thought"))


def usage_of(body: Json) -> Usage | None:
    if not (usage := object_at(body, "usageMetadata")):
        return None
    prompt, thoughts = count_at(usage, "promptTokenCount"), count_at(usage, "thoughtsTokenCount")
    from_tools = count_at(usage, "toolUsePromptTokenCount")  # billed, but no part of our prompt
    tier = f"{text_at(usage, 'serviceTier')} {text_at(usage, 'trafficType')}".lower()
    return Usage(
        input_tokens=prompt + from_tools,
        output_tokens=count_at(usage, "candidatesTokenCount") + thoughts,
        cached_input_tokens=count_at(usage, "cachedContentTokenCount"),
        reasoning_tokens=thoughts,
        last_input_tokens=prompt if from_tools else 0,
        tier=next((name for name in ("flex", "priority") if name in tier), ""),
    )
