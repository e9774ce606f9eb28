from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from unrot.conversation import Event, Manager, Prepared, Stalled
from unrot.conversation.callbacks import Callback, run_steps_async
from unrot.conversation.loop import ToolLoop
from unrot.conversation.request import RequestOptions
from unrot.conversation.settings import ManagerSettings
from unrot.conversation.tools import OWN
from unrot.core.media import media_in
from unrot.core.reply import Edit, Model, Reply
from unrot.core.request import DEFAULT_TEMPLATE, Request
from unrot.dialects import ANTHROPIC, CHAT, DIALECTS, RESPONSES, Dialect
from unrot.dialects.wire import Json
from unrot.strategies.base import BaseStrategy, with_edit
from unrot.strategies.inner import fault_in

_DEFAULT_BUDGET = 2000  # as for the other strategies


class Manage(BaseStrategy, ManagerSettings):
    """Keep a long chat or a tool loop within a limit, by editing its history in batches."""

    name = "manage"
    has_versions = True

    summary: Literal["digest", "model"] = "digest"
    """Old turns always get a digest made by code. `model` adds a generated summary."""

    def manager(self, **overrides: Any) -> Manager:
        """The manager that this strategy runs. With no limit from either, the budget is 2,000."""
        options = self.model_dump(exclude={"summary"})
        options.update({name: value for name, value in overrides.items() if value is not None})
        if not (options["budget"] or options["effective_length"] or options["window"]):
            options["budget"] = _DEFAULT_BUDGET
        return Manager(**options)

    def summarizer(self, model: Model) -> Callback | None:
        """For `manager(summarizer=...)`: None unless `summary` is `model`."""
        return partial(self._summarize, model=model) if self.summary == "model" else None

    def __call__(self, model: Model) -> Model:
        # One manager for all of the model's requests, so that a tool loop is read only once.
        return partial(
            self._answer, model=model, manager=self.manager(summarizer=self.summarizer(model))
        )

    async def run(self, request: Request, model: Model) -> Reply:
        return await self(model)(request)

    def _options_left_out(self) -> set[str]:
        left_out = {"token_ratio", "keep_tools", "thinking", "observations", "version"}
        return left_out if self.summary == "model" else {*left_out, "summary_window"}

    async def _summarize(self, prompt: str, model: Model) -> str:
        room = min(self.summary_window, self.budget or self.summary_window) // 4
        reply = await model(Request(query=prompt, max_output_tokens=room, purpose="summarize"))
        return reply.text if reply.stop_reason == "output_cap" or not fault_in(reply) else ""

    async def _answer(self, request: Request, model: Model, manager: Manager) -> Reply:
        # Messages that keep their original are managed in its shape, so that nothing is lost.
        shapes = (m.original.dialect for m in request.messages if m.original)
        # For the others, only the Responses API's shape holds media in tool results too.
        dialect = DIALECTS.get(next(shapes, ""), RESPONSES if media_in(request) else CHAT)
        body = dialect.write_request(request)
        history = dialect.items(body)
        options = RequestOptions(
            system=body.get(dialect.system),
            tools=body.get("tools", []),
            max_output_tokens=request.max_output_tokens,
            shape=dialect.name,
        )
        events: list[Event] = []
        # As other strategies do when they have nothing to cut, it sends what does not fit.
        loop = ToolLoop(lambda sent: events.extend(sent.events), may_exceed=True)

        async def ask(prepared: Prepared) -> Reply:
            return await model(_as_request(prepared, request, history, dialect))

        def said(reply: Reply) -> list[Json]:
            return dialect.write_message(reply.message()) if request.tools else []

        try:
            await run_steps_async(loop.begin(manager.preparing(history, options)))
            reply = await run_steps_async(loop.run(ask, said))
        except Stalled as stalled:
            reply, events = Reply(f"Stopped: {stalled}"), [*events, *stalled.prepared.events]
            return _recorded(reply, stalled.prepared, events, loop.lookups, stalled=True)
        return _recorded(reply, loop.prepared, events, loop.lookups, stalled=False)


def edit_of(prepared: Prepared, events: Sequence[Event]) -> Edit:
    """From the whole history to what was sent. `dropped` lists what these events removed."""
    health = prepared.health
    if events:
        reason = ", ".join(dict.fromkeys(event.remedy for event in events))
    elif prepared.log:
        reason = "earlier edits kept"
    elif health.tokens <= health.limit:
        reason = f"unchanged: already within {health.limit:,} tokens"
    else:
        reason = "unchanged"
    if health.tokens > health.limit:
        reason += f": over {health.limit:,} tokens, but the rest cannot be cut"
    dropped = dict.fromkeys(removed.label for event in events for removed in event.removed)
    return Edit(Manage.name, reason, prepared.unmanaged_tokens, health.tokens, tuple(dropped))


def _recorded(
    reply: Reply, prepared: Prepared, events: list[Event], lookups: int, *, stalled: bool
) -> Reply:
    details = {
        "batches": prepared.batches,
        "phase": prepared.health.phase,
        "lookups": lookups,
        "stalled": stalled,
    }
    reply = replace(reply, details={**reply.details, Manage.name: details})
    return with_edit(reply, edit_of(prepared, events))


def _as_request(
    prepared: Prepared, request: Request, history: list[Json], dialect: Dialect
) -> Request:
    """The question and the documents keep their structure, for the strategies that follow."""
    if not prepared.log:
        return request
    shown = prepared.messages[bool(request.system) and dialect is not ANTHROPIC :]
    messages = dialect.read_messages(shown)
    tools = {tool.name: tool for tool in (*OWN.values(), *request.tools)}
    names = [dialect.read_tool(schema).name for schema in prepared.tools or ()]
    request = replace(request, tools=tuple([tools[name] for name in names]), shared_documents=())
    if request.query or request.documents or request.instruction:  # it has a last prompt
        last = messages[-1]
        if shown[-1] is history[-1] and last.content == request.prompt():
            messages = messages[:-1]
        elif last.role == "user" and not request.documents:  # with recalled passages before it
            query, messages = last.content, messages[:-1]
            request = replace(request, query=query, instruction="", template=DEFAULT_TEMPLATE)
        else:
            request = replace(request, query="", documents=(), media=(), instruction="")
    return replace(request, messages=messages)
