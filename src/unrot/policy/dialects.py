"""The three APIs' arguments and replies, as far as a policy needs to read and write them."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from unrot.conversation.tools import Shape
from unrot.core.reply import Reply, StopReason
from unrot.core.request import Message, ToolCall
from unrot.policy.documents import field

Arguments = dict[str, Any]

TEXT_PARTS = ("text", "input_text", "output_text")
_STOPS: dict[str, StopReason] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens"), "output_cap"),
    "model_context_window_exceeded": "output_cap",
    **dict.fromkeys(("content_filter", "refusal"), "refusal"),
    **dict.fromkeys(("tool_calls", "tool_use"), "tool_calls"),
}


class Dialect(ABC):
    turns: ClassVar[str] = "messages"  # the argument that holds the conversation
    system: ClassVar[str | None] = None  # the one that may hold the system prompt
    caps: ClassVar[tuple[str, ...]]
    shape: ClassVar[Shape]
    stored_history: ClassVar[tuple[str, ...]] = ()  # arguments that name turns on the server

    def items(self, arguments: Arguments) -> list[Any]:
        turns = arguments[self.turns]
        return [{"role": "user", "content": turns}] if isinstance(turns, str) else list(turns)

    def write(self, arguments: Arguments, items: list[Any]) -> Arguments:
        """`items` mixes the caller's own, which go out untouched, with new `Message`s."""
        return arguments | {self.turns: [_native(item) for item in items]}

    @abstractmethod
    def read(self, item: Any) -> list[Message]:
        """The text of one item, and its tool calls or results. Never empty."""

    @abstractmethod
    def reply(self, response: Any) -> Reply: ...

    @abstractmethod
    def said(self, response: Any) -> list[Any]:
        """The items that a response adds to the history."""


class Chat(Dialect):
    caps = ("max_completion_tokens", "max_tokens")
    shape = "openai"

    def read(self, item: Any) -> list[Message]:
        calls = tuple(
            _tool_call(field(c, "id"), field(c, "function")) for c in _parts(item, "tool_calls")
        )
        return [
            Message(
                _role(item), text_of(field(item, "content")), calls, field(item, "tool_call_id")
            )
        ]

    def reply(self, response: Any) -> Reply:
        choice = next(iter(_parts(response, "choices")), None)
        message = field(choice, "message")
        stop = "refusal" if field(message, "refusal") else field(choice, "finish_reason")
        return Reply(text_of(field(message, "content")), stop_reason=_STOPS.get(stop, "stop"))

    def said(self, response: Any) -> list[Any]:
        return [m for choice in _parts(response, "choices")[:1] if (m := field(choice, "message"))]


class Responses(Dialect):
    turns = "input"
    system = "instructions"
    caps = ("max_output_tokens",)
    shape = "responses"
    stored_history = ("previous_response_id", "conversation")

    def read(self, item: Any) -> list[Message]:
        if field(item, "role"):
            return [Message(_role(item), text_of(field(item, "content")))]
        call_id = field(item, "call_id")
        if str(field(item, "type")).endswith("_output"):
            return [Message("tool", text_of(field(item, "output")), tool_call_id=call_id)]
        return [Message("assistant", tool_calls=(_tool_call(call_id, item),) if call_id else ())]

    def reply(self, response: Any) -> Reply:
        said = [item for item in _parts(response, "output") if field(item, "type") == "message"]
        answers = [item for item in said if field(item, "phase") != "commentary"] or said
        parts = [part for item in answers for part in _parts(item, "content")]
        refused = any(field(part, "refusal") for part in parts)
        stop = "refusal" if refused else field(field(response, "incomplete_details"), "reason")
        return Reply(text_of(parts, ""), stop_reason=_STOPS.get(stop, "stop"))

    def said(self, response: Any) -> list[Any]:
        return _parts(response, "output")


class Messages(Dialect):
    system = "system"
    caps = ("max_tokens",)
    shape = "anthropic"

    def read(self, item: Any) -> list[Message]:
        blocks = _parts(item, "content")
        results = [
            Message("tool", text_of(field(b, "content")), tool_call_id=field(b, "tool_use_id"))
            for b in blocks
            if field(b, "type") == "tool_result"
        ]
        calls = [_tool_call(field(b, "id"), b) for b in blocks if field(b, "type") == "tool_use"]
        said = Message(_role(item), text_of(field(item, "content")), tuple(calls))
        return results if results and not said.content else [*results, said]

    def write(self, arguments: Arguments, items: list[Any]) -> Arguments:
        """As in a measurement, new system messages join the system prompt and neighbours merge."""
        orders: list[str] = []
        turns: list[Any] = []
        follows_ours = False
        for item in items:
            if isinstance(item, Message) and item.role == "system":
                orders.append(item.content)
                continue
            turn = _native(item)
            if (
                follows_ours
                and field(turn, "role") == "user"
                and not self.read(turn)[0].tool_call_id
            ):
                turn = {
                    **turn,
                    "content": [*_blocks(turns.pop()["content"]), *_blocks(turn["content"])],
                }
            turns.append(turn)
            follows_ours = isinstance(item, Message) and item.role == "user"
        written = arguments | {"messages": turns}
        if orders:
            own = arguments.get("system") or ""
            if isinstance(own, str):
                written["system"] = "\n\n".join(filter(None, [own, *orders]))
            else:
                written["system"] = [*own, *_blocks("\n\n".join(orders))]
        return written

    def reply(self, response: Any) -> Reply:
        stop = _STOPS.get(field(response, "stop_reason"), "stop")
        return Reply(text_of(field(response, "content"), ""), stop_reason=stop)

    def said(self, response: Any) -> list[Any]:
        return [{"role": "assistant", "content": _parts(response, "content")}]


def text_of(content: Any, between: str = "\n\n") -> str:
    if not isinstance(content, list | tuple):
        return content if isinstance(content, str) else ""
    return between.join([text for part in content if (text := _text_in(part))])


def _text_in(part: Any) -> str:
    if field(part, "type") in TEXT_PARTS:
        return str(field(part, "text") or "")
    # Anthropic's documents and search results: a guard has to see them.
    source = field(part, "source")
    if field(part, "type") == "search_result":
        return text_of(field(part, "content"))
    if field(source, "type") == "text":
        return text_of(field(source, "data"))
    return text_of(field(source, "content"))


def _parts(item: Any, name: str) -> list[Any]:
    parts = field(item, name)
    return list(parts) if isinstance(parts, list | tuple) else []


def _role(item: Any) -> Any:
    role = field(item, "role")
    return {"developer": "system", "function": "tool"}.get(role, role)


def _tool_call(call_id: str, function: Any) -> ToolCall:
    given = field(function, "arguments") or field(function, "input") or "{}"
    text = (
        json.dumps(given, ensure_ascii=False, default=str) if isinstance(given, Mapping) else given
    )
    return ToolCall(call_id, field(function, "name") or "", str(text))


def _native(item: Any) -> Any:
    return {"role": item.role, "content": item.content} if isinstance(item, Message) else item


def _blocks(content: Any) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
