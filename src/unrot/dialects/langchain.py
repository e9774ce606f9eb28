"""LangChain's message objects, in the shape of Chat Completions. It needs the `langchain` extra."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from unrot.dialects.wire import Json

_ROLES = {
    HumanMessage: "user",
    AIMessage: "assistant",
    ToolMessage: "tool",
    SystemMessage: "system",
}
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call")  # they repeat `tool_calls`


def answered_calls(messages: Sequence[Any]) -> set[str]:
    return {m.tool_call_id for m in messages if _role_of(m.__class__) == "tool"}


def with_edits(source: BaseMessage, edited: Json) -> BaseMessage:
    """`source` with the content that the manager left of it."""
    content = edited["content"]
    if isinstance(source, AIMessage) and isinstance(content, list):
        if any(map(_is_signed, content)):
            return source
        content = [block for block in source.content if not _is_signed(block)] or content
    return source.model_copy(update={"content": content})


def as_chat(message: Any, answered: set[str]) -> Json:
    """Runs on every message of every turn, so it avoids pydantic's slow `isinstance`."""
    role = _role_of(message.__class__)
    if role == "tool":
        return {"role": role, "tool_call_id": message.tool_call_id, "content": message.content}
    if role != "assistant":
        return {"role": role or getattr(message, "role", message.type), "content": message.content}
    unparsed = [call for call in message.invalid_tool_calls if call["id"] in answered]
    calls = [
        {"id": call["id"], "function": {"name": call["name"] or "", "arguments": call["args"]}}
        for call in (*message.tool_calls, *unparsed)
    ]
    content = message.content if isinstance(message.content, str) else _blocks(message.content)
    return {"role": "assistant", "content": content, "tool_calls": calls}


@cache
def _role_of(kind: type) -> str | None:
    return next((role for base, role in _ROLES.items() if issubclass(kind, base)), None)


def _blocks(content: Sequence[Any]) -> list[Any]:
    kept = [b for b in content if isinstance(b, str) or b.get("type") not in _CALL_BLOCKS]
    return [
        {"type": "thinking", "thinking": block.get("reasoning", ""), **block["extras"]}
        if _is_signed(block) and block["type"] == "reasoning"
        else block
        for block in kept
    ]


def _is_signed(block: Any) -> bool:
    """Anthropic's thinking, as it comes or as one of LangChain's standard blocks."""
    kind = block.get("type") if isinstance(block, dict) else None
    is_standard = kind == "reasoning" and "signature" in block.get("extras", {})
    return is_standard or kind in ("thinking", "redacted_thinking")
