"""What every reader turns its format into."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from unrot.core.reply import Usage
from unrot.core.request import Media

InputKind = Literal["system", "tool_schemas", "user", "injected", "summary", "tool_results"]
STANDING = ("system", "tool_schemas")  # the kinds that stay in the context after a compaction


@dataclass(slots=True)
class Input:
    """Something that entered the context, and that answers no known tool call."""

    kind: InputKind
    text: str
    other_tokens: int = 0  # in images, files and blocks that are not text
    media: tuple[Media, ...] = ()


@dataclass(slots=True)
class ToolUse:
    id: str
    name: str
    arguments: str
    result: str | None = None
    other_tokens: int = 0  # of the result
    failed: bool | None = None  # None: no result, or the user stopped the call
    # The call is a command in the reply's text, and its result came as a user message.
    in_text: bool = False
    media: tuple[Media, ...] = ()  # in the result


@dataclass(slots=True)
class ModelResponse:
    """One model call, with the results of the tools that it called."""

    model: str = ""
    time: str = ""
    usage: Usage | None = None
    window: int | None = None
    text: str = ""
    thinking: str = ""
    tools: list[ToolUse] = field(default_factory=list)
    other_tokens: int = 0
    encrypted_tokens: int = 0  # reasoning that cannot be read
    counted: bool = True  # False for a copy of a call, or an example in a prompt
    conversation: str = ""  # the log's own id, which several runs can share
    has_prompt: bool = True  # False where the log kept the call's figures but not its text

    @property
    def empty(self) -> bool:
        return not (self.text or self.thinking or self.tools)


@dataclass(frozen=True, slots=True)
class Compaction:
    """Everything but the system prompt and the tool schemas has left the context."""


@dataclass(frozen=True, slots=True)
class Rewind:
    """The last few inputs and responses have left the context."""

    events: int


@dataclass(frozen=True, slots=True)
class Outcome:
    """How the run ended, where the log says: 1 for success and 0 for failure."""

    score: float


Event = Input | ModelResponse | Compaction | Rewind | Outcome
REWIND_REACH = 2_000  # in events; a rewind that goes further back is not followed


class Listener(Protocol):
    def add(self, event: Event) -> None: ...

    def close(self) -> None: ...


# Takes the name of a run within its file, which is empty for the main one.
StartRun = Callable[[str], Listener]


class Thread:
    """One context window. Holds a response back until all of its rows and results are in."""

    def __init__(self, listener: Listener) -> None:
        self.open: ModelResponse | None = None
        self.position = 0  # inputs and responses so far, less those that were rewound
        self._listener = listener
        self._waiting: list[Input] = []

    def begin(self, response: ModelResponse) -> ModelResponse:
        self.flush()
        self.open = response
        self.position += 1
        return response

    def say(self, given: Input) -> None:
        if not (given.text or given.other_tokens > 0):
            return
        self.position += 1
        self._waiting.append(given)
        # Text can come between the results of parallel calls.
        if self.open is None or len(self._waiting) > 50:
            self.flush()

    def answer(self, call_id: str, result: Input, failed: bool | None) -> None:
        """A result with no id answers the first call that has none yet."""
        tools = self.open.tools if self.open else []
        calls = [tool for tool in tools if tool.id == call_id]
        candidates = calls or [tool for tool in tools if not (call_id and tool.id)]
        if waiting := next((call for call in candidates if call.result is None), None):
            waiting.result, waiting.other_tokens = result.text, result.other_tokens
            waiting.media = result.media
            waiting.failed = waiting.failed or failed
        elif not (calls and call_id):
            self.say(result)

    def end_with(self, outcome: Outcome) -> None:
        self.flush()
        self._listener.add(outcome)

    def compact(self) -> None:
        self.flush()
        self._listener.add(Compaction())

    def rewind(self, position: int) -> None:
        if 0 < self.position - position <= REWIND_REACH:
            self.flush()
            self._listener.add(Rewind(self.position - position))
            self.position = position

    def is_new(self, response: ModelResponse) -> bool:
        """False for a call that was read before, in this file or another."""
        return True

    def flush(self) -> None:
        if response := self.open:
            response.counted = response.counted and self.is_new(response)
            self._listener.add(response)
        for given in self._waiting:
            self._listener.add(given)
        self.open, self._waiting = None, []

    def close(self) -> None:
        self.flush()
        self._listener.close()
