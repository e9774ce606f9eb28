"""What a manager reports: the state of a conversation, and the edits that it made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Phase = Literal["fresh", "functional", "diluted", "saturated", "unreliable"]
Action = Literal["cap", "clear", "summarize", "restart", "tools", "thinking", "recall"]

_PHASE_ENDS: dict[Phase, float] = {"fresh": 0.25, "functional": 0.5, "diluted": 0.8, "saturated": 1}


@dataclass(frozen=True, slots=True)
class Health:
    by_kind: Mapping[str, int]  # system, tool_schemas, tool_results, turns
    limit: int
    note: str  # where the limit comes from
    effective_length: int | None = None  # in o200k_base tokens, like the rest

    @property
    def tokens(self) -> int:
        return sum(self.by_kind.values())

    @property
    def phase(self) -> Phase:
        """By the share of the effective length in use, or of the limit if none was measured."""
        used = self.tokens / (self.effective_length or self.limit)
        return next((phase for phase, end in _PHASE_ENDS.items() if used <= end), "unreliable")

    def __str__(self) -> str:
        kinds = ", ".join(f"{kind.replace('_', ' ')} {n:,}" for kind, n in self.by_kind.items())
        return f"{self.phase}: {self.tokens:,} of {self.limit:,} tokens ({kinds}). {self.note}"


@dataclass(frozen=True, slots=True)
class Removed:
    ref: str  # its key in the archive; for a tool that is no longer offered, its name
    label: str
    tokens: int


@dataclass(frozen=True, slots=True)
class Event:
    remedy: Action
    at: int  # the number of messages in the history at the time
    tokens_before: int
    tokens_after: int
    removed: tuple[Removed, ...] = ()
    note: str = ""
