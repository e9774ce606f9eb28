"""Reads and edits messages of OpenAI's Chat and Responses APIs and of Anthropic's Messages API."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from unrot.core.errors import InputError
from unrot.core.request import Role, ToolCall
from unrot.core.tokens import OFFLINE

Json = dict[str, Any]

FRAMING = 4  # tokens around each message
# Pixels are not read, so an image counts as a full-size one and a file by its bytes.
_IMAGE_TOKENS = 1_600
_CHARS_PER_FILE_TOKEN = 40
_CHARS_PER_SEALED_TOKEN = 4

_ROLES: dict[str, Role] = {
    "system": "system", "developer": "system", "user": "user", "assistant": "assistant",
    "tool": "tool", "function": "tool",
}  # fmt: skip
_TEXT = ("text", "input_text", "output_text", "summary_text")
_THINKING = ("thinking", "redacted_thinking")
_IMAGES = ("image", "image_url", "input_image", "computer_screenshot")
_FILES = ("document", "file", "input_file", "input_audio", "audio")
_TEXT_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")
_NO_THINKING = "[reasoning archived]"


@dataclass(frozen=True, slots=True)
class Result:
    call_id: str
    text: str
    tokens: int  # images and files included
    original: Json
    block: int | None = None  # its place in an Anthropic message's content
    editable: bool = True


@dataclass(slots=True)
class Parsed:
    """What a message holds, whatever its shape. One with tool results has the role `tool`."""

    role: Role
    original: Json
    text: str = ""
    tokens: int = FRAMING  # all but results and thinking
    thinking: int = 0  # tokens in Anthropic's signed blocks
    calls: list[ToolCall] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)


def plain(value: Any) -> Any:
    """A copy as JSON values, with the SDKs' objects as they would be sent."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_unset=True, by_alias=True, warnings=False)
    return value


def snapshot(value: Any) -> Any:
    """A copy that shares its strings and objects, so that comparing it with `value` is quick."""
    if isinstance(value, dict):
        return {key: snapshot(item) for key, item in value.items()}
    return [snapshot(item) for item in value] if isinstance(value, list) else value


def canonical(message: Any) -> Any:
    """Without cache marks, which callers move from turn to turn, or fields that are unset."""
    if not isinstance(message, dict):
        return message
    kept = {k: v for k, v in message.items() if k not in _CACHE_MARKS and v is not None}
    if isinstance(content := kept.get("content"), list):
        blocks = kept["content"] = [canonical(block) for block in content]
        only = blocks[0] if len(blocks) == 1 and isinstance(blocks[0], dict) else {}
        if only.keys() == {"type", "text"}:
            kept["content"] = only["text"]
    return kept


def ref_of(value: object) -> str:
    text = json.dumps(canonical(value), sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def parse(message: object, where: str) -> Parsed:
    original = plain(message)
    if not isinstance(original, dict):
        raise InputError(f"{where} is a {type(message).__name__}. Give a dict with role, content.")
    try:
        if "role" not in original and "type" in original:
            return _parse_item(original)
        if original.get("role") in _ROLES:
            return _parse_message(original)
        fault = f"has the role {original.get('role')!r}. Choose from {', '.join(_ROLES)}"
    except KeyError as error:
        fault = f"lacks the field {error}"
    except (AttributeError, TypeError):
        fault = "is not shaped like an OpenAI or Anthropic message"
    raise InputError(f"{where} {fault}.")


def read_content(content: Any) -> tuple[str, int]:
    """The text in a string or in blocks, and the tokens of all of it."""
    if content is None or isinstance(content, str):
        return content or "", OFFLINE.count(content) if content else 0
    texts, media = [], 0
    for block in [content] if isinstance(content, dict) else content:
        kind = "text" if isinstance(block, str) else block.get("type")
        source = block.get("source") if kind == "document" else None
        if kind in _TEXT:
            texts.append(block if isinstance(block, str) else block["text"])
        elif source and source.get("type") == "text":
            texts.append(source["data"])
        elif kind in _IMAGES:
            media += _IMAGE_TOKENS
        elif kind in _FILES:
            media += max(_IMAGE_TOKENS, len(as_json(block)) // _CHARS_PER_FILE_TOKEN)
        else:
            texts.append(as_json(block))
    text = "\n".join(texts)
    return text, OFFLINE.count(text) + media


def as_json(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _parse_message(message: Json) -> Parsed:
    parsed, content = Parsed(_ROLES[message["role"]], message), message.get("content")
    if parsed.role == "tool":
        call_id = message["name" if message["role"] == "function" else "tool_call_id"]
        parsed.results.append(Result(call_id, *read_content(content), message))
        return parsed
    if isinstance(content, list):
        content = [b for place, b in enumerate(content) if not _take_block(parsed, b, place)]
    for call in message.get("tool_calls") or ():
        body = call.get("custom") or call["function"]
        arguments = as_json(body.get("arguments", body.get("input", "")))
        parsed.calls.append(ToolCall(call["id"], body["name"], arguments))
    if old := message.get("function_call"):
        parsed.calls.append(ToolCall(old["name"], old["name"], old["arguments"]))
    parsed.text, tokens = read_content(content)
    unseen = [call.name + call.arguments for call in parsed.calls]
    unseen += [message[key] for key in ("refusal", "reasoning_content") if message.get(key)]
    parsed.tokens += tokens + sum(OFFLINE.count_each(unseen))
    return parsed


def _take_block(parsed: Parsed, block: Any, place: int) -> bool:
    """Record one of Anthropic's blocks that is more than content."""
    kind = None if isinstance(block, str) else block.get("type")
    if kind == "tool_use":
        parsed.calls.append(ToolCall(block["id"], block["name"], as_json(block.get("input", {}))))
    elif kind == "tool_result":
        parsed.role = "tool"
        text, tokens = read_content(block.get("content"))
        parsed.results.append(Result(block["tool_use_id"], text, tokens, block, place))
    elif kind in _THINKING:
        sealed = len(block.get("data") or block.get("signature") or "") // _CHARS_PER_SEALED_TOKEN
        parsed.thinking += OFFLINE.count(block.get("thinking") or "") or sealed or 1
    else:
        return False
    return True


def _parse_item(item: Json) -> Parsed:
    """An item of the Responses API that is not a message."""
    kind, parsed = item["type"], Parsed("assistant", item)
    if kind.endswith("_output") and "call_id" in item:
        text, tokens = read_content(item.get("output"))
        parsed.role = "tool"
        parsed.results.append(
            Result(item["call_id"], text, tokens, item, None, kind in _TEXT_OUTPUTS)
        )
    elif item.get("call_id"):
        arguments = as_json(item.get("arguments", item.get("input", item.get("action", ""))))
        parsed.calls.append(ToolCall(item["call_id"], item.get("name") or kind, arguments))
        parsed.tokens += OFFLINE.count(parsed.calls[0].name + arguments)
    elif sealed := item.get("encrypted_content"):
        parsed.tokens += len(sealed) // _CHARS_PER_SEALED_TOKEN
    else:
        is_image = kind == "image_generation_call"
        parsed.tokens += _IMAGE_TOKENS if is_image else OFFLINE.count(as_json(item))
    if kind == "compaction":  # the provider's own summary cannot be read, so it always stays
        parsed.role = "system"
    elif kind == "mcp_approval_response":
        parsed.role = "tool"
    return parsed


def with_result(message: Json, result: Result, text: str) -> Json:
    if result.block is None:
        return {**message, "content" if "role" in message else "output": text}
    content = list(message["content"])
    content[result.block] = {**plain(content[result.block]), "content": text}
    return {**message, "content": content}


def without_thinking(message: Json) -> Json:
    content = [block for block in message["content"] if _kind(block) not in _THINKING]
    return {**message, "content": content or [{"type": "text", "text": _NO_THINKING}]}


def with_preface(message: Json, text: str) -> Json:
    content = message.get("content") or ""
    if isinstance(content, str):
        return {**message, "content": f"{text}\n\n{content}"}
    is_item = any(str(_kind(block)).startswith("input_") for block in content)
    added = {"type": "input_text" if is_item else "text", "text": text}
    # The preface lasts one turn, so it must stay out of a prefix that is marked for caching.
    marked = any(mark in block for block in plain(content) for mark in _CACHE_MARKS)
    return {**message, "content": [*content, added] if marked else [added, *content]}


def _kind(block: object) -> object:
    return block.get("type") if isinstance(block, Mapping) else getattr(block, "type", None)


def result_messages(answers: Mapping[str, str], shape: str) -> list[Json]:
    """The messages that answer tool calls, by their ids."""
    pairs = answers.items()
    if shape == "anthropic":
        blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in pairs]
        return [{"role": "user", "content": blocks}]
    if shape == "responses":
        return [{"type": _TEXT_OUTPUTS[0], "call_id": id, "output": text} for id, text in pairs]
    return [{"role": "tool", "tool_call_id": id, "content": text} for id, text in pairs]
