"""What comes back from a model."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from unrot.core.request import Request, ToolCall

StopReason = Literal["stop", "tool_calls", "output_cap", "refusal"]


@dataclass(frozen=True, slots=True)
class Usage:
    """Input includes cache reads and writes, and output includes reasoning, for every provider."""

    input_tokens: int = 0  # 0 means that the server did not say
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_input_tokens + other.cached_input_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.reasoning_tokens + other.reasoning_tokens,
        )


@dataclass(frozen=True, slots=True)
class Edit:
    """What one strategy did to one request, and why."""

    strategy: str
    reason: str
    tokens_before: int
    tokens_after: int
    dropped: tuple[str, ...] = ()  # a short label for each thing removed


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage | None = None
    stop_reason: StopReason = "stop"
    served_by: str | None = None  # the model that the server says answered
    edits: tuple[Edit, ...] = ()
    # JSON values kept with the trial: a classifier's "probabilities", an agent's "steps".
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)


Model = Callable[[Request], Awaitable[Reply]]


@runtime_checkable
class Strategy(Protocol):
    """Wraps a model. The object that an experiment measures is the one that the user ships."""

    @property
    def spec(self) -> str:
        """The whole configuration as text, such as `retrieve:budget=1000`."""

    def __call__(self, model: Model) -> Model: ...
