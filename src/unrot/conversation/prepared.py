"""A request that is ready to send, and the answers to the manager's own tools."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from unrot.conversation import tools
from unrot.conversation.archive import Archive
from unrot.conversation.briefing import Briefing
from unrot.conversation.callbacks import SLOW, Callback, Steps, run_steps, run_steps_async
from unrot.conversation.lookups import ReplyPoint, Round, is_private
from unrot.conversation.reading import read_message
from unrot.conversation.records import Event, Health
from unrot.conversation.search import ArchiveSearch
from unrot.core.errors import ContextOverflow, InputError, UnrotError
from unrot.core.request import Message, ToolCall
from unrot.dialects import CHAT, DIALECTS
from unrot.dialects.wire import as_json

_NOT_RUN = "Not run yet. Call it again if you still need it."


@dataclass(frozen=True, slots=True)
class ToolContext:
    """What the manager's own tools work from."""

    archive: Archive
    searcher: ArchiveSearch
    toolset: tools.Toolset
    most_tools: int | None
    own: frozenset[str]
    page: int  # the most tokens in an answer
    system: list[Any]
    pins: Callable[[], list[str]]
    point: ReplyPoint  # where an exchange with these tools is kept
    private: tuple[Round, ...]  # the private rounds of this turn so far
    has_lookups: bool
    subagent: Callback | None
    save_notes: Callable[[str], None] | None
    again: Callable[[tuple[Round, ...]], Steps[Prepared]]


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
    _context: ToolContext = field(repr=False, compare=False)

    @property
    def archive(self) -> Archive:
        return self._context.archive

    @property
    def has_lookups(self) -> bool:
        """Whether an exchange with the manager's tools was put back into this history."""
        return self._context.has_lookups

    def search(self, query: str) -> str:
        """Passages removed from this conversation, as the model gets them from `archive_search`."""
        found = self._context.searcher.search(query, self._context.page)
        return found or "Nothing archived matches. Try other words."

    def read(self, ref: str, start: int = 0) -> str:
        """One page of an archived item, as the model gets it from `archive_read`."""
        return self._context.searcher.read(ref, start, self._context.page)

    def handoff(self, task: str) -> list[Any]:
        """A clean context for a sub-agent: the system messages, the pins and the task."""
        pinned = Briefing(self._context.pins()).body()
        asked = Message("user", f"{pinned}\n\n{task}".lstrip())
        return [*self._context.system, *CHAT.write_message(asked)]

    def owns(self, tool: str) -> bool:
        """Whether the manager answers calls to this tool."""
        return tool in self._context.own

    def run_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """The result of a call to one of the manager's tools. Bad arguments get advice."""
        return run_steps(self._run_tool(ToolCall("", name, as_json(arguments))))

    async def arun_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        return await run_steps_async(self._run_tool(ToolCall("", name, as_json(arguments))))

    def follow_up(self, reply: Sequence[Any]) -> Prepared | None:
        """If the reply's messages call the manager's tools, the request that answers them.

        The exchange is remembered, so the caller's history needs only the reply that ends it.
        """
        return run_steps(self.following_up(reply))

    async def afollow_up(self, reply: Sequence[Any]) -> Prepared | None:
        return await run_steps_async(self.following_up(reply))

    def following_up(
        self, reply: Sequence[Any], *, is_last: bool = False
    ) -> Steps[Prepared | None]:
        """`follow_up` as steps. With `is_last`, the reply ends the turn whatever it calls."""
        context = self._context
        parsed = [
            read_message(each, f"reply[{number}]", strict=False)
            for number, each in enumerate(reply)
        ]
        calls = [call for message in parsed for call in message.calls]
        if is_last or not any(self.owns(call.name) for call in calls):
            if context.private:
                context.point.keep_private(context.private, parsed)
            return None
        yield SLOW  # the first search builds an index
        answers = {}
        for call in calls:
            answers[call.id] = (
                (yield from self._run_tool(call)) if self.owns(call.name) else _NOT_RUN
            )
        messages = [message.original for message in parsed]
        messages += DIALECTS[context.toolset.shape].results(answers)
        if not (context.private or is_private(parsed)):
            context.point.add_shared_round(messages)
            return (yield from context.again(()))
        context.point.keep_private(rounds := (*context.private, messages))
        return (yield from context.again(rounds))

    def _run_tool(self, call: ToolCall) -> Steps[str]:
        context, arguments = self._context, tools.arguments_of(call)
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
            found = ", ".join(context.toolset.find(text)[: context.most_tools])
            return f"You can now call: {found}." if found else "No tool matches. Try other words."
        if call.name == tools.DELEGATE.name and context.subagent:
            return str((yield context.subagent, self.handoff(text), False))
        if context.save_notes:
            context.save_notes(text)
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
