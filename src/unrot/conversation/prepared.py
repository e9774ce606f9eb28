"""A request that is ready to send, and the answers to the manager's own tools."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from unrot.conversation import tools
from unrot.conversation.archive import Archive, Archived
from unrot.conversation.briefing import Briefing
from unrot.conversation.callbacks import Callback, Calls, finish, finish_async
from unrot.conversation.messages import as_json, parse, result_messages
from unrot.conversation.records import Event, Health
from unrot.conversation.shelf import Shelf
from unrot.core.errors import ContextOverflow, InputError, UnrotError
from unrot.core.request import ToolCall

MOST_LOOKUPS = 24  # in a row, which is enough to page through a long result
_NOT_RUN = "Not run yet. Call it again if you still need it."


@dataclass(frozen=True, slots=True)
class Desk:
    """What the manager's own tools work from."""

    shelf: Shelf
    toolset: tools.Toolset
    most_tools: int | None
    own: frozenset[str]
    page: int  # the most tokens in an answer
    system: list[Any]
    pins: Callable[[], list[str]]
    aside_ref: str  # where an exchange with these tools is kept
    subagent: Callback | None
    save_notes: Callable[[str], None] | None
    again: Callable[[], Calls[Prepared]]


@dataclass(frozen=True, slots=True)
class Prepared:
    messages: list[Any]
    tools: list[Any] | None
    health: Health
    events: tuple[Event, ...]  # the edits made in this call
    log: tuple[Event, ...] = field(repr=False)  # every edit so far
    batches: int
    unmanaged_tokens: int  # the size of the request as it was given
    reused_tokens: int  # how much of its start is as in this conversation's last request
    _desk: Desk = field(repr=False, compare=False)

    @property
    def archive(self) -> Archive:
        return self._desk.shelf.archive

    def search(self, query: str) -> str:
        """Passages removed from this conversation, as the model gets them from `archive_search`."""
        found = self._desk.shelf.search(query, self._desk.page)
        return found or "Nothing archived matches. Try other words."

    def read(self, ref: str, start: int = 0) -> str:
        """One page of an archived item, as the model gets it from `archive_read`."""
        return self._desk.shelf.read(ref, start, self._desk.page)

    def handoff(self, task: str) -> list[Any]:
        """A clean context for a sub-agent: the system messages, the pins and the task."""
        pinned = Briefing(self._desk.pins()).body()
        return [*self._desk.system, {"role": "user", "content": f"{pinned}\n\n{task}".lstrip()}]

    def owns(self, tool: str) -> bool:
        """Whether the manager answers calls to this tool."""
        return tool in self._desk.own

    def run_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """The result of a call to one of the manager's tools. A model's slip gets advice."""
        return finish(self._run_tool(ToolCall("", name, as_json(arguments))))

    async def arun_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        return await finish_async(self._run_tool(ToolCall("", name, as_json(arguments))))

    def follow_up(self, reply: Sequence[Any]) -> Prepared | None:
        """If the reply's messages call the manager's tools, the request that answers them.

        The exchange is remembered, so the caller's history needs only the reply that ends it.
        """
        return finish(self._follow_up(reply))

    async def afollow_up(self, reply: Sequence[Any]) -> Prepared | None:
        return await finish_async(self._follow_up(reply))

    def _follow_up(self, reply: Sequence[Any]) -> Calls[Prepared | None]:
        parsed = [parse(message, f"reply[{number}]") for number, message in enumerate(reply)]
        calls = [call for message in parsed for call in message.calls]
        if not any(self.owns(call.name) for call in calls):
            return None
        answers = {}
        for call in calls:
            answers[call.id] = (
                (yield from self._run_tool(call)) if self.owns(call.name) else _NOT_RUN
            )
        exchange = [message.original for message in parsed]
        exchange += result_messages(answers, self._desk.toolset.shape)
        self.archive.put([Archived(self._desk.aside_ref, "aside", "", exchange)])
        return (yield from self._desk.again())

    def _run_tool(self, call: ToolCall) -> Calls[str]:
        desk, arguments = self._desk, tools.arguments_of(call)
        if not self.owns(call.name):
            raise InputError(f"{call.name} is not one of the manager's tools. Check with owns().")
        [key] = tools.OWN[call.name].parameters["required"]
        text, start = arguments.get(key), str(arguments.get("start") or 0)
        if not isinstance(text, str) or not text.strip():
            return f"Give `{key}` as a string."
        if call.name == tools.SEARCH.name:
            return self.search(text)
        if call.name == tools.READ.name:
            is_offset = start.isdecimal() and len(start) < 20
            return self.read(text.strip(), int(start)) if is_offset else "Give `start` as a number."
        if call.name == tools.FIND.name:
            found = ", ".join(desk.toolset.find(text)[: desk.most_tools])
            return f"You can now call: {found}." if found else "No tool matches. Try other words."
        if call.name == tools.DELEGATE.name and desk.subagent:
            return str((yield desk.subagent, self.handoff(text), False))
        if desk.save_notes:
            desk.save_notes(text)
        return "Saved."


class OverLimit(ContextOverflow):
    """No remedy brings the request within the limit. `prepared` is the smallest valid one."""

    def __init__(self, prepared: Prepared) -> None:
        health = prepared.health
        kinds = ", ".join(f"{k.replace('_', ' ')} {n:,}" for k, n in health.by_kind.items())
        super().__init__(
            f"The request takes {health.tokens:,} tokens after every allowed remedy ({kinds}), and "
            f"the limit is {health.limit:,}. System prompts, pins and the latest user message are "
            "never cut. Shorten them, set max_tools, or raise the limit.",
            limit=health.limit,
            sent=health.tokens,
        )
        self.prepared = prepared


class Stalled(UnrotError):
    """The agent goes round in circles. `prepared` is the request that would have been sent."""

    def __init__(self, message: str, prepared: Prepared) -> None:
        super().__init__(message)
        self.prepared = prepared


def repeating(prepared: Prepared, batches: int) -> Stalled:
    return Stalled(
        f"The context was filled and cut {batches} times in a row by calls that had already been "
        "made, with the same results. Add a user message to redirect the agent, raise the limit, "
        "or set max_repeats=0.",
        prepared,
    )


def too_many_lookups(prepared: Prepared) -> Stalled:
    return Stalled(
        f"The model called the manager's tools more than {MOST_LOOKUPS} times in a row without "
        "going on. Add a user message to redirect it, or raise the limit.",
        prepared,
    )
