"""One message of a history, and how much of it the model still sees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from unrot.conversation.archive import Archived
from unrot.core.request import ToolCall
from unrot.dialects import Parsed, ToolResult, edits
from unrot.dialects.wire import plain


@dataclass(slots=True)
class ShownResult:
    """A tool result, and what is shown of it."""

    result: ToolResult
    call: ToolCall
    ref: str
    tokens: int
    shown: str | None = None  # None while it is whole
    values: tuple[str, ...] = ()  # those that its stub lists

    @property
    def label(self) -> str:
        return f"{self.call.name}({self.call.arguments})"

    def archived(self) -> Archived:
        return Archived(self.ref, self.label, self.result.text, self.result.original)


@dataclass(slots=True)
class Entry:
    parsed: Parsed
    ref: str
    position: int | None  # in the caller's history; None for an exchange with our own tools
    order: int
    opens_group: bool  # cutting here keeps every call with its result, and reasoning with its item
    slots: list[ShownResult] = field(default_factory=list)
    base: int = 0  # the tokens of all but its results and signed thinking
    thinking: int = 0  # the tokens of signed thinking that is still shown
    recalled: str = ""
    has_stale_citations: bool = False

    @property
    def tokens(self) -> int:
        return self.base + self.thinking + sum([slot.tokens for slot in self.slots])

    @property
    def user_words(self) -> str:
        return self.parsed.text if self.parsed.role in ("user", "tool") else ""

    def archived(self) -> Archived:
        parsed = self.parsed
        calls = [call.name + call.arguments for call in parsed.calls]
        text = "\n".join(filter(None, [parsed.text, *parsed.content.unknown, *calls]))
        speaker = "assistant" if parsed.role == "assistant" else "user"
        return Archived(self.ref, speaker, text, parsed.original)

    def render(self, history: Sequence[Any]) -> Any:
        """The caller's own object unless it was edited, so that their cache marks stay put."""
        parsed = self.parsed
        message = plain(parsed.original) if self.position is None else history[self.position]
        is_bare = parsed.is_signed and not self.thinking
        edited = self.slots and [slot for slot in self.slots if slot.shown is not None]
        if not (edited or is_bare or self.recalled or self.has_stale_citations):
            return message
        if not isinstance(message, dict):
            message = plain(parsed.original)
        for slot in edited:
            message = edits.with_result(message, slot.result, slot.shown or "")
        if self.recalled:
            message = edits.with_preface(message, self.recalled)
        if self.has_stale_citations:
            message = edits.without_citations(message)
        return edits.without_thinking(message) if is_bare else message
