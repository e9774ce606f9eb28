"""`apply`: a policy on one request, JSON in and JSON out. `wrap` and `serve` are built on it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from unrot.conversation import Prepared
from unrot.conversation.callbacks import Steps, run_steps, run_steps_async
from unrot.conversation.loop import ToolLoop
from unrot.conversation.request import RequestOptions
from unrot.core.errors import InputError
from unrot.core.reply import Edit, Reply
from unrot.core.request import ANSWER, Request
from unrot.dialects import ANTHROPIC, Dialect
from unrot.dialects.thinking import binds_thinking, refuses_thinking
from unrot.dialects.wire import Json, text_at
from unrot.policy.applying import ask, asks_once, is_guard, prepare, reads_history
from unrot.policy.documents import as_documents
from unrot.policy.inner_calls import ClientModel, Send, no_reply, read_reply
from unrot.policy.managing import ClientSummarizer, managed_body, own_tools_in
from unrot.policy.notices import warn, warn_of_length, warn_of_model
from unrot.policy.reading import EditableRequest
from unrot.policy.runtime import Runtime
from unrot.policy.thinking import StaleThinking
from unrot.strategies.manage import edit_of


async def apply(
    runtime: Runtime, dialect: Dialect, body: Json, send: Send, **options: Any
) -> Exchange:
    """Edit a request. The result's `body` is what to send. `options` are those of `Exchange`."""
    exchange = Exchange(runtime, dialect, body, send, **options)
    await exchange.begin()
    return exchange


class Exchange:
    """One call of a client, and the requests that it takes.

    The given body is never changed, and `body` is that very object if it needs no edit. `send`
    makes a strategy's inner calls, and raises an error with a `status_code` if one is refused.
    A `dry` exchange, for counting tokens, changes no state and calls no model.
    """

    def __init__(
        self,
        runtime: Runtime,
        dialect: Dialect,
        body: Json,
        send: Send,
        *,
        caller: str | None = None,
        conversation: str | None = None,
        new_task: bool = False,
        offer_tools: bool = True,
        dry: bool = False,
    ) -> None:
        documents = None if body.get("documents") is None else as_documents(body["documents"])
        if "documents" in body:
            body = {name: value for name, value in body.items() if name != "documents"}
        self.dialect, self.body = dialect, body
        self.edits: list[Edit] = []
        self.prepared: Prepared | None = None  # the manager's latest request
        self.reads_replies = not all(map(asks_once, runtime.steps))  # so it needs `choose`
        self._runtime, self._given, self._dry = runtime, body, dry
        self._steps = [step for step in runtime.steps if not (dry and is_guard(step))]
        self._inner = no_reply if dry else ClientModel(send, dialect, body)
        self.thinking = StaleThinking(runtime.bindings, dialect.items(body))
        policy, model = runtime.policy, text_at(body, "model") or None
        self._manager = runtime.manager
        if self._manager and (stored := next(filter(body.get, dialect.stored_history), None)):
            warn(f"With {stored}= the server holds the history, so it is not managed. Send it all.")
            self._manager = None
        self._options = RequestOptions(
            model=model,
            shape=dialect.name,
            offer_tools=offer_tools and dialect.gives_one_reply(body) and not self.reads_replies,
            new_task=new_task,
            conversation=conversation,
            caller=caller,
        )
        self._loop = ToolLoop(self._take, may_exceed=runtime.may_exceed)
        self._reading = None
        if self._steps or documents is not None:
            with_history = any(map(reads_history, self._steps))
            frame = policy.prompt.request()
            self._reading = EditableRequest(
                dialect, body, frame, documents, with_history=with_history
            )
        is_cut = self._steps and self._reading and self._reading.request.documents
        limit = policy.effective_length and policy.effective_length.limit
        if limit and runtime.warns_of_length and not (self._manager or is_cut):
            whole = self._reading.body(self._reading.request) if self._reading else body
            warn_of_length(
                dialect.read_request(whole), limit, policy.token_ratio, bool(self._steps)
            )
        warn_of_model(policy.model, model, simulated=policy.simulated)

    @property
    def own_tools(self) -> frozenset[str]:
        """The manager's tools that `body` offers. If there are none, any reply is the client's."""
        return own_tools_in(self.prepared)

    @property
    def needs_replies(self) -> bool:
        """Whether a stream has to be read on its way to the client."""
        return bool(self.own_tools or self.thinking.prefix)

    async def begin(self) -> None:
        request = None
        if self._reading:
            prepared = await prepare(self._steps, self._reading.request, self._inner)
            self._report(*prepared.edits)
            self._runtime.policy._warn_if_unlike_measured(self._reading.request, prepared.edits)
            request = prepared.request
        await self._write(request)

    async def follow_up(self, reply: Json) -> Json | None:
        """The next request, if the reply calls the manager's tools. Pass every reply."""
        return await run_steps_async(self.following_up(reply))

    def finish(self, reply: Json) -> None:
        """In place of `follow_up`, for a streamed reply that the client has seen to its end."""
        if self.prepared:
            run_steps(self.prepared.following_up(self.dialect.said(reply), is_last=True))

    def retry(self, status: object, error: str) -> Json | None:
        """The request to send instead, if the server refused thinking that an edit made stale."""
        if not refuses_thinking(status, error):
            return None
        self.thinking.refused()
        refused, self.body = self.body, self._with_valid_thinking(self.body)
        return None if self.body is refused else self.body

    async def choose(self, send: Callable[[Json], Any], read: Callable[[Any], Json] = dict) -> Any:
        """For a strategy that asks several times: the result of `send` that it settles on."""
        assert self._reading  # there is such a strategy
        answered: list[tuple[Any, str]] = []
        one_at_a_time = asyncio.Lock()

        async def model(request: Request) -> Reply:
            if request.purpose != ANSWER:
                return await self._inner(request)
            async with one_at_a_time:
                await self._write(request)
                body = self.body
            response = await send(body)
            self.thinking.note(given := read(response))
            reply = read_reply(self.dialect, given)
            answered.append((response, reply.text))
            return replace(reply, details={"response": len(answered) - 1})

        reply = await ask(self._steps, self._reading.request, model)
        number = reply.details.get("response")
        if number is None or answered[number][1] != reply.text:
            raise InputError(
                "This policy's strategy writes its own reply, which a client cannot return. "
                "Use Policy.answer."
            )
        self._report(*reply.edits)
        return answered[number][0]

    # As steps, which plain code runs with `run_steps`.

    def answering(self, send: Callable[[Any], Any], read: Callable[[Any], Json]) -> Steps[Any]:
        """The result of `send` that is for the client. `send` takes its request from `body`."""
        if not self.own_tools:
            return (yield send, None, False)
        return (yield from self._loop.run(send, lambda reply: self.dialect.said(read(reply))))

    def following_up(self, reply: Json) -> Steps[Json | None]:
        if self.own_tools and (yield from self._loop.follow_up(self.dialect.said(reply))):
            return self.body
        return None

    async def _write(self, request: Request | None) -> None:
        dialect, reading, body = self.dialect, self._reading, self._given
        if reading and request:
            body = reading.body(request)
        if dialect is ANTHROPIC and binds_thinking(body.get("model")):
            is_rewritten = reading and request and reading.changes_question(request)
            self.thinking.expect(request.prompt() if request and is_rewritten else None)
        self._unmanaged = body
        if self._manager is None:
            self.body = self._with_valid_thinking(body)
            return
        options = self._options | RequestOptions(
            system=body.get(dialect.system),
            tools=body.get("tools") or None,
            max_output_tokens=dialect.cap(body),
        )
        own = self._manager.summarizer
        summarizer = own.through(self._inner) if isinstance(own, ClientSummarizer) else None
        items = dialect.items(body)
        preparing = self._manager.preparing(items, options, dry=self._dry, summarizer=summarizer)
        await run_steps_async(self._loop.begin(preparing))

    def _take(self, prepared: Prepared) -> None:
        self.prepared = prepared
        self.body = self._with_valid_thinking(managed_body(self.dialect, self._unmanaged, prepared))
        edit = edit_of(prepared, prepared.events)
        if self._loop.lookups:
            reason = f"asked again, with the results of the manager's tools; {edit.reason}"
            edit = replace(edit, reason=reason)
        self._report(edit)

    def _with_valid_thinking(self, body: Json) -> Json:
        if not self.thinking.prefix:
            return body
        items = self.dialect.items(body)
        kept = self.thinking.removed_from(items)
        return body if kept == items else body | {self.dialect.turns: kept}

    def _report(self, *edits: Edit) -> None:
        self.edits += edits
        if on_edit := self._runtime.on_edit:
            for edit in edits:
                on_edit(edit)
