"""The one reader of a message, whichever of the three APIs it belongs to.

Their shapes do not clash, and callers of the manager and many logs do not say which they use.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from unrot.core.request import Role, ToolCall
from unrot.core.tokens import FRAMING, OFFLINE
from unrot.dialects.content import Content, blocks_of, read_content
from unrot.dialects.wire import Json, as_json, object_at, objects_at, text_at

THINKING_BLOCKS = ("thinking", "redacted_thinking")
ROLES: dict[str, Role] = {
    "system": "system", "developer": "system", "user": "user", "assistant": "assistant",
    "tool": "tool", "function": "tool",
}  # fmt: skip
_CHARS_PER_ENCRYPTED_TOKEN = 4
_TEXT_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_HOSTED_CALLS = ("server_tool_use", "mcp_tool_use")
_CLIENT_CALLS = ("function_call", "custom_tool_call")
_ALWAYS_ANSWERED = (*_CLIENT_CALLS, "program", "computer_call", "shell_call", "apply_patch_call")
_LABELS = ("type", "id", "call_id", "name", "namespace", "status", "execution", "caller")
_SETTINGS_ITEMS = ("compaction", "configuration_update", "additional_tools")


@dataclass(frozen=True, slots=True)
class ToolResult:
    """A tool's result."""

    call_id: str
    content: Content
    original: Json
    block: int | None = None  # its place in an Anthropic message's content
    editable: bool = True  # whether the API takes plain text in its place

    @property
    def text(self) -> str:
        content = self.content
        return "\n".join(content.texts + content.unknown) if content.unknown else content.text

    @property
    def tokens(self) -> int:
        return self.content.tokens

    @property
    def is_error(self) -> bool | None:
        """None where the message does not say."""
        failed = self.original.get("status") in ("error", "failed") or None
        flag = self.original.get("is_error", failed)
        return None if flag is None else str(flag).lower() in ("true", "1")


@dataclass
class Parsed:
    """What a message holds. One with tool results has the role `tool`."""

    role: Role
    original: Json
    content: Content = field(default_factory=Content)  # all but calls, results and reasoning
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)  # readable, signed or not
    encrypted_tokens: int = 0  # an estimate, for reasoning that cannot be read
    is_signed: bool = False  # the reasoning is in Anthropic's blocks, which must not be altered
    is_compaction: bool = False  # it holds the provider's own summary, which replaces all before it
    continues: bool = False  # it goes on with a hosted tool's run, begun in an earlier message
    is_running: bool = False  # it begins such a run, and does not end it
    # For each call that it makes or answers, by id: whether a later message will refer to it.
    pending: dict[str, bool] = field(default_factory=dict)
    fault: str = ""  # why no service would take it, such as "lacks the field 'id'"

    @property
    def text(self) -> str:
        return self.content.text

    @cached_property
    def reasoning_tokens(self) -> int:
        return sum(OFFLINE.count_each(self.reasoning)) + self.encrypted_tokens

    @cached_property
    def tokens(self) -> int:
        """The whole message."""
        calls = sum(OFFLINE.count_each([call.name + call.arguments for call in self.calls]))
        results = sum([result.tokens for result in self.results])
        return FRAMING + self.content.tokens + self.reasoning_tokens + calls + results

    @property
    def is_item(self) -> bool:
        """Whether it is one of the Responses API's items that are not messages."""
        return "role" not in self.original

    @property
    def needs_results(self) -> bool:
        """Whether the caller must answer its calls. A tool that the server runs may go without."""
        return not self.is_item or self.original.get("type") in _CLIENT_CALLS

    @property
    def is_temporary(self) -> bool:
        """Whether it is a system message that the next user message ends."""
        return self.original.get("clear_at") == "next_user_message"

    def required(self, holder: Json, name: str) -> str:
        if holder.get(name) is None:
            self.fault = self.fault or f"lacks the field {name!r}"
            return ""
        return as_json(holder[name])


def parse(message: Json) -> Parsed:
    """Never raises: a value of the wrong type counts as absent, and `fault` says what is wrong."""
    role, kind = message.get("role"), text_at(message, "type")
    is_reference = message.keys() - {"type"} == {"id"}  # to an item that the server holds
    if kind in _SETTINGS_ITEMS or (role is None and kind not in ("", "message")) or is_reference:
        return _parse_item(message, kind)
    parsed = Parsed(ROLES.get(str(role), "user"), message)
    content = message.get("content")
    if str(role) not in ROLES:
        parsed.fault = f"has the role {role!r}. Choose from {', '.join(ROLES)}"
    if parsed.role == "tool":
        call_id = parsed.required(message, "name" if role == "function" else "tool_call_id")
        parsed.results.append(ToolResult(call_id, read_content(content), message))
    elif isinstance(content, str):
        parsed.content.texts.append(content)
    else:
        if not isinstance(content, list | tuple | dict | None):
            parsed.fault = "is not shaped like an OpenAI or Anthropic message"
        blocks = blocks_of(content)
        for place, block in enumerate(blocks):
            _add_block(parsed, block, place)
        if parsed.role == "assistant":
            runs = [text_at(b, "tool_use_id") or text_at(b, "caller", "tool_id") for b in blocks]
            parsed.continues = bool(set(runs) - {"", *(text_at(b, "id") for b in blocks)})
            hosted = {text_at(b, "id") for b in blocks if b.get("type") in _HOSTED_CALLS}
            parsed.is_running = bool(hosted - {text_at(b, "tool_use_id") for b in blocks})
    if parsed.role == "assistant":
        _add_chat_fields(parsed, message)
    return parsed


def is_system_prompt(message: object) -> bool:
    return (
        isinstance(message, Mapping)
        and message.get("role") in ("system", "developer")
        and "content" in message
    )


def _add_chat_fields(parsed: Parsed, message: Json) -> None:
    for call in objects_at(message, "tool_calls"):
        body = object_at(call, "custom") or object_at(call, "function") or call
        call_id, name = parsed.required(call, "id"), parsed.required(body, "name")
        parsed.calls.append(ToolCall(call_id, name, _arguments(body)))
    if old := object_at(message, "function_call"):  # its result names the function, with no id
        name = parsed.required(old, "name")
        parsed.calls.append(ToolCall(name, name, _arguments(old)))
    if refusal := text_at(message, "refusal"):
        parsed.content.texts = [*filter(None, parsed.content.texts), refusal]
    # Gateways repeat the same reasoning under several names.
    details = objects_at(message, "reasoning_details")
    detailed = "".join([text_at(d, "text") or text_at(d, "summary") for d in details])
    if text := text_at(message, "reasoning_content") or text_at(message, "reasoning") or detailed:
        parsed.reasoning.append(text)
    parsed.encrypted_tokens += sum([_encrypted(detail, "data") for detail in details])


def _add_block(parsed: Parsed, block: Json, place: int) -> None:
    kind = block.get("type")
    if kind == "tool_use":
        call_id, name = parsed.required(block, "id"), parsed.required(block, "name")
        parsed.calls.append(ToolCall(call_id, name, as_json(block.get("input", {}))))
    elif kind == "tool_result":
        parsed.role, content = "tool", block.get("content")
        # A reference loads a deferred tool, which would go with the result's text.
        loads_tool = any(part.get("type") == "tool_reference" for part in objects_at(content))
        call_id = parsed.required(block, "tool_use_id")
        parsed.pending[call_id] = block.get("status") == "running"
        parsed.results.append(
            ToolResult(call_id, read_content(content), block, place, not loads_tool)
        )
    elif kind in THINKING_BLOCKS:
        thinking = block.get("thinking")
        parsed.is_signed |= not isinstance(thinking, list)  # Mistral's parts are not signed
        if text := read_content(thinking).text:
            parsed.reasoning.append(text)
        else:
            parsed.encrypted_tokens += _encrypted(block, "data") or _encrypted(block, "signature")
    elif kind == "compaction":
        # With no content, the compaction failed and the server ignores the block.
        if summary := text_at(block, "content"):
            parsed.is_compaction = True
            parsed.content.unknown.append(summary)
    else:
        parsed.content.add([block])


def _parse_item(item: Json, kind: str) -> Parsed:
    """An item of the Responses API that is not a message."""
    parsed = Parsed("system" if kind in _SETTINGS_ITEMS else "assistant", item)
    parsed.is_compaction = kind == "compaction"
    parsed.continues = bool(item.get("approval_request_id"))
    # The server answers a tool that it runs itself within one reply, and may give it no id.
    call_id = "" if item.get("execution") == "server" else text_at(item, "call_id")
    if kind == "local_shell_call_output":  # the one output that may name its call in `id`
        call_id = call_id or text_at(item, "id")
    if kind in _TEXT_OUTPUTS or (call_id and kind.endswith("_output")):
        parsed.role, parsed.pending[call_id] = "tool", False
        parsed.results.append(ToolResult(call_id, _output(item), item, None, kind in _TEXT_OUTPUTS))
    elif call_id:
        parsed.calls.append(ToolCall(call_id, text_at(item, "name") or kind, _arguments(item)))
        parsed.pending[call_id] = kind in _ALWAYS_ANSWERED
    elif encrypted := _encrypted(item, "encrypted_content"):
        parsed.encrypted_tokens = encrypted
    elif kind == "reasoning":
        parsed.reasoning = read_content(item.get("content") or item.get("summary")).texts
    elif kind == "image_generation_call":
        parsed.content.attach(item)
    else:
        parsed.content.unknown.append(as_json(item))
    if kind == "mcp_approval_request":
        parsed.pending[text_at(item, "id")] = True
    elif kind == "mcp_approval_response":
        parsed.role, parsed.is_running = "tool", bool(item.get("approve"))
        parsed.pending[text_at(item, "approval_request_id")] = False
    elif kind in _CLIENT_CALLS:
        parsed.required(item, "call_id")
    return parsed


def _output(item: Json) -> Content:
    if item["type"] == "video_read_call_output" and (video := object_at(item, "output")):
        frames = [{"type": "input_image", **frame} for frame in objects_at(video, "frames")]
        return read_content(frames + [{"type": "input_audio"}] * bool(video.get("audio")))
    if "output" in item:
        return read_content(item["output"])
    other = as_json(item["tools"]) if "tools" in item else item.get("result")
    return read_content(_payload(item) if other is None else other)


def _arguments(call: Json) -> str:
    names = ("arguments", "input", "action", "actions", "operation", "args", "code")
    given = next((call[name] for name in names if call.get(name) is not None), None)
    return _payload(call) if given is None else as_json(given)


def _payload(item: Json) -> str:
    """Of a kind of call or output that we do not know: all but its labels."""
    rest = {k: v for k, v in item.items() if k not in _LABELS and v is not None}
    return as_json(rest) if rest else ""


def _encrypted(holder: Any, name: str) -> int:
    return -(-len(text_at(holder, name)) // _CHARS_PER_ENCRYPTED_TOKEN)
