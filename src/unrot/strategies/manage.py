from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, ClassVar, Literal

from unrot.conversation import Event, Manager, OverLimit, Prepared, Stalled
from unrot.conversation.callbacks import Callback
from unrot.conversation.messages import Json
from unrot.conversation.prepared import MOST_LOOKUPS, too_many_lookups
from unrot.conversation.settings import Settings
from unrot.conversation.tools import schema_of
from unrot.core.reply import Edit, Model, Reply
from unrot.core.request import DEFAULT_TEMPLATE, Message, Request, Tool, ToolCall
from unrot.strategies.base import BaseStrategy, with_edit
from unrot.strategies.inner import fault_in

_DEFAULT_BUDGET = 2000  # as for the other strategies


class Manage(BaseStrategy, Settings):
    """Keep a long chat or a tool loop within a limit, by editing its history in batches."""

    name: ClassVar[str] = "manage"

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

    def _idle_options(self) -> set[str]:
        idle = {"token_ratio", "keep_tools", "thinking"}
        return idle if self.summary == "model" else {*idle, "summary_window"}

    async def _summarize(self, prompt: str, model: Model) -> str:
        room = min(self.summary_window, self.budget or self.summary_window) // 4
        reply = await model(Request(query=prompt, max_output_tokens=room, purpose="summarize"))
        return reply.text if reply.stop_reason == "output_cap" or not fault_in(reply) else ""

    async def _answer(self, request: Request, model: Model, manager: Manager) -> Reply:
        history = [_as_json(message) for message in request.render()]
        work = manager.aprepare(
            history,
            tools=[schema_of(tool, "openai") for tool in request.tools],
            max_output_tokens=request.max_output_tokens,
        )
        events: list[Event] = []
        for lookups in count():
            try:
                prepared = await work
            except OverLimit as over:
                prepared = over.prepared  # as other strategies do when they have nothing to cut
            except Stalled as stalled:
                prepared, reply = stalled.prepared, Reply(f"Stopped: {stalled}")
                events += prepared.events
                break
            events += prepared.events
            reply = await model(_as_request(prepared, request, history))
            if not request.tools or not any(prepared.owns(c.name) for c in reply.tool_calls):
                return _recorded(reply, prepared, events, lookups, stalled=False)
            if lookups == MOST_LOOKUPS:
                reply = Reply(f"Stopped: {too_many_lookups(prepared)}", usage=reply.usage)
                break
            work = _follow_up(prepared, reply)
        return _recorded(reply, prepared, events, lookups, stalled=True)


async def _follow_up(prepared: Prepared, reply: Reply) -> Prepared:
    said = _as_json(Message("assistant", reply.text, reply.tool_calls))
    return await prepared.afollow_up([said]) or prepared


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


def _as_json(message: Message) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": message.content}
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in message.tool_calls
    ]
    said = {"role": message.role, "content": message.content}
    return {**said, "tool_calls": calls} if calls else said


def _as_message(message: Mapping[str, Any]) -> Message:
    calls = tuple(
        ToolCall(call["id"], **call["function"]) for call in message.get("tool_calls", ())
    )
    return Message(message["role"], message["content"], calls, message.get("tool_call_id"))


def _as_request(prepared: Prepared, request: Request, history: list[Json]) -> Request:
    """The question and the documents keep their structure, for the strategies that follow."""
    if not prepared.log:
        return request
    shown = prepared.messages[bool(request.system) :]
    tools = tuple(Tool(**schema["function"]) for schema in prepared.tools or ())
    request = replace(request, tools=tools, shared_documents=())
    if len(history) > len(request.messages) + bool(request.system):  # it has a last prompt
        last = shown[-1]
        if last is history[-1]:
            shown = shown[:-1]
        elif last["role"] == "user" and not request.documents:  # with recalled passages before it
            query, shown = last["content"], shown[:-1]
            request = replace(request, query=query, instruction="", template=DEFAULT_TEMPLATE)
        else:
            request = replace(request, query="", documents=(), instruction="")
    return replace(request, messages=tuple(map(_as_message, shown)))
