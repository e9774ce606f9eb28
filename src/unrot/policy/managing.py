"""A wrapped client's call as one turn of a managed conversation."""

from __future__ import annotations

from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from unrot.conversation import Manager, OverLimit, Prepared
from unrot.conversation.prepared import MOST_LOOKUPS, too_many_lookups
from unrot.conversation.view import ACKNOWLEDGEMENT
from unrot.core.errors import InputError
from unrot.core.reply import Edit, Model, Reply, Strategy
from unrot.core.request import Request
from unrot.policy.dialects import Arguments, Dialect
from unrot.policy.documents import field
from unrot.strategies.manage import Manage, edit_of

# One manager serves many calls, and each has its own client, model and headers.
_calling: ContextVar[Model | None] = ContextVar("calling", default=None)


async def calling_client(request: Request) -> Reply:
    """The model of the wrapped call that is being prepared."""
    if (model := _calling.get()) is None:
        raise InputError("Outside a wrapped client, give the manager a summarizer.")
    return await model(request)


def manage_step(steps: Sequence[Strategy]) -> Manage | None:
    found = [step for step in steps if isinstance(step, Manage)]
    if len(found) > 1:
        raise InputError("A conversation has one manager, and this policy has several `manage`.")
    return found[0] if found else None


@dataclass(frozen=True)
class Conversation:
    manager: Manager
    # As in its measurement, a policy's `manage` step sends a request that it cannot cut further.
    may_exceed: bool


@dataclass
class Turn:
    """The request for the caller's turn, then one for each use of the manager's own tools."""

    conversation: Conversation
    dialect: Dialect
    inner: Model
    offer_tools: bool
    new_task: bool
    conversation_id: str | None

    def __post_init__(self) -> None:
        self.prepared: Prepared | None = None
        self._arguments: Arguments = {}
        self._lookups = 0

    @property
    def offered_own_tools(self) -> bool:
        prepared = self.prepared
        return bool(prepared and any(prepared.owns(_name(tool)) for tool in prepared.tools or ()))

    async def begin(self, arguments: Arguments) -> tuple[Arguments, Edit]:
        dialect, self._arguments = self.dialect, arguments
        model = arguments.get("model")
        work = self.conversation.manager.aprepare(
            dialect.items(arguments),
            system=arguments.get(dialect.system or ""),
            tools=arguments.get("tools") or None,
            max_output_tokens=next(filter(None, map(arguments.get, dialect.caps)), None),
            model=model if isinstance(model, str) else None,
            shape=dialect.shape,
            offer_tools=self.offer_tools,
            new_task=self.new_task,
            conversation=self.conversation_id,
        )
        prepared = await self._within_limit(work)
        assert prepared  # only a follow-up can be absent
        return self._request(prepared)

    async def follow_up(self, response: Any) -> tuple[Arguments, Edit] | None:
        """None unless the response calls the manager's own tools."""
        assert self.prepared  # it follows `begin`
        prepared = await self._within_limit(self.prepared.afollow_up(self.dialect.said(response)))
        if prepared is None:
            return None
        self._lookups += 1
        if self._lookups > MOST_LOOKUPS:
            raise too_many_lookups(prepared)
        arguments, edit = self._request(prepared)
        reason = f"asked again, with the results of the manager's tools; {edit.reason}"
        return arguments, replace(edit, reason=reason)

    async def _within_limit(self, work: Awaitable[Prepared | None]) -> Prepared | None:
        try:
            with _called_by(self.inner):
                return await work
        except OverLimit as over:
            if not self.conversation.may_exceed:
                raise
            return over.prepared

    def _request(self, prepared: Prepared) -> tuple[Arguments, Edit]:
        self.prepared, arguments = prepared, self._arguments
        if prepared.messages != self.dialect.items(arguments):
            arguments = arguments | {self.dialect.turns: self._typed(prepared.messages)}
        if prepared.tools is not None:
            arguments = arguments | {"tools": _with_chosen(prepared.tools, arguments)}
        return arguments, edit_of(prepared, prepared.events)

    def _typed(self, turns: list[Any]) -> list[Any]:
        """llama.cpp's Responses route refuses an assistant's turn that does not name its type."""
        if self.dialect.shape != "responses":
            return turns
        ours = {"role": "assistant", "content": ACKNOWLEDGEMENT}
        return [ours | {"type": "message"} if turn == ours else turn for turn in turns]


@contextmanager
def _called_by(model: Model) -> Iterator[None]:
    token = _calling.set(model)
    try:
        yield
    finally:
        _calling.reset(token)


def _with_chosen(offered: list[Any], arguments: Arguments) -> list[Any]:
    """A provider refuses a `tool_choice` that names a tool which `max_tools` left out."""
    choice = arguments.get("tool_choice")
    allowed = field(field(choice, "allowed_tools") or choice, "tools") or [choice]
    missing = set(map(_name, allowed)) - set(map(_name, offered)) - {None}
    return [*offered, *(tool for tool in arguments["tools"] if _name(tool) in missing)]


def _name(tool: Any) -> Any:
    return field(field(tool, "function") or field(tool, "custom") or tool, "name")
