"""One logged message, read by `dialects`, and the events that it adds to a run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from unrot.core.reply import Usage
from unrot.core.request import Role, ToolCall
from unrot.core.tokens import FRAMING, OFFLINE
from unrot.dialects import Parsed, ToolResult, parse
from unrot.dialects.content import Content, read_content
from unrot.dialects.logged import provider_usage
from unrot.dialects.wire import Json, arguments_text, object_at
from unrot.traffic.events import Input, InputKind, ModelResponse, Thread, ToolUse
from unrot.traffic.fields import label
from unrot.traffic.signals import reads_as_failure, was_stopped

_INJECTED = (
    "<system-reminder", "<environment_context", "<user_instructions", "<permissions",
    "<command-", "<local-command-", "<task-notification", "# AGENTS.md instructions",
)  # fmt: skip


@dataclass(slots=True)
class Turn:
    """A message, with what the log says beside it."""

    message: Parsed
    usage: Usage | None = None
    model: str = ""
    time: str = ""
    id: str = ""  # rows with one id are parts of one reply
    is_item: bool = False  # the Responses API gives one reply as several items
    command: str = ""  # of an agent that writes its actions in the reply's text
    odd_role: str = ""  # a role that is not known, and was read as the user's


def provider_turn(row: Json) -> Turn:
    own_id = label(row, "id")
    return Turn(
        parse(row),
        provider_usage(object_at(row, "usage")),
        label(row, "model"),
        label(row, "timestamp"),
        "" if own_id == "__fake_id__" else own_id,  # the Agents SDK gives every item this one
        is_item="type" in row and "usage" not in row,
    )


def tool_call(row: Json, id_field: str, name_field: str, arguments_field: str) -> ToolCall:
    arguments = arguments_text(row.get(arguments_field))
    return ToolCall(label(row, id_field), label(row, name_field), arguments)


def new_turn(
    role: Role, content: Any = None, calls: Sequence[ToolCall] = (), reasoning: Sequence[str] = ()
) -> Turn:
    return Turn(Parsed(role, {}, read_content(content), list(calls), reasoning=list(reasoning)))


def result_turn(call_id: str, content: Any, failed: bool = False) -> Turn:
    """Frameworks mark only exceptions as failures, so any other result is judged by its text."""
    result = ToolResult(call_id, read_content(content), {"is_error": True} if failed else {})
    return Turn(Parsed("tool", {}, results=[result]))


def system_turns(content: Any) -> list[Turn]:
    return [new_turn("system", content)] if content else []


def add_output(response: ModelResponse, message: Parsed, *, is_next_item: bool = False) -> None:
    """Add an assistant message, or a part of one.

    The Responses API's next item is a message of its own. Any other part may repeat what is there.
    """
    join = _appended if is_next_item else _joined
    response.text = join(response.text, message.text)
    response.thinking = join(response.thinking, "\n".join(message.reasoning))
    response.other_tokens += FRAMING * is_next_item
    response.encrypted_tokens += message.encrypted_tokens
    if not message.is_compaction:
        response.other_tokens += _other_tokens(message.content)
    for call in message.calls:
        if not call.id or all(tool.id != call.id for tool in response.tools):
            response.tools.append(ToolUse(call.id, call.name or "unnamed", call.arguments))


def add_compaction(thread: Thread, message: Parsed) -> None:
    """The provider's own summary replaces all that came before it."""
    thread.compact()
    # Anthropic's is part of a reply, whose framing and reasoning are counted with that reply.
    other = -FRAMING if message.role == "assistant" else message.encrypted_tokens
    thread.say(Input("summary", "\n".join(message.content.unknown), other))


def add_input(
    thread: Thread, message: Parsed, kind: InputKind = "user", *, flagged: bool = False
) -> None:
    """Add a message that the model did not write. With `flagged`, `is_error` marks all failures."""
    # Each event is counted with a message's framing, so it is taken off all but the first.
    framing = 0
    for result in message.results:
        failed = result.is_error
        if failed is None:
            failed = not flagged and reads_as_failure(result.text)
        judged = None if was_stopped(result.text) else failed
        other, media = result.content.media_tokens + framing, result.content.media
        thread.answer(result.call_id, Input("tool_results", result.text, other, media), judged)
        framing = -FRAMING
    parts: dict[InputKind, list[str]] = {}
    kind = "system" if message.role == "system" else kind
    for text in message.content.texts:
        injected = kind == "user" and text[:200].lstrip().startswith(_INJECTED)
        parts.setdefault("injected" if injected else kind, []).append(text)
    other, media = _other_tokens(message.content), message.content.media
    for part, texts in (parts or {kind: []}).items():
        thread.say(Input(part, "\n".join(texts), other + framing, media))
        other, media, framing = 0, (), -FRAMING


def _other_tokens(content: Content) -> int:
    unknown = sum(OFFLINE.count_each(content.unknown)) if content.unknown else 0
    return content.media_tokens + unknown


def _appended(text: str, more: str) -> str:
    return "\n".join(filter(None, [text, more]))


def _joined(text: str, more: str) -> str:
    if more.startswith(text):  # a streamed snapshot repeats what came before
        return more
    return text if more in text else f"{text}\n{more}"
