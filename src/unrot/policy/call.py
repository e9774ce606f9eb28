"""One call of a wrapped client, from the caller's arguments to those that are sent."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from unrot.core.errors import InputError
from unrot.core.reply import Edit, Model, Reply, Strategy
from unrot.core.request import ANSWER, Request
from unrot.core.tokens import OFFLINE
from unrot.policy.applying import Step, ask, prepare
from unrot.policy.dialects import Arguments, Dialect
from unrot.policy.documents import as_documents
from unrot.policy.inner_calls import ClientModel, call_sdk
from unrot.policy.managing import Turn
from unrot.policy.notices import warn, warn_of_model
from unrot.policy.reading import Reading
from unrot.policy.records import Record
from unrot.policy.setup import Setup
from unrot.strategies import Rewrite

OWN_ARGUMENTS = ("documents", "new_task", "conversation_id")


@dataclass(frozen=True)
class Way:
    """How the caller reaches the API."""

    dialect: Dialect
    create: Callable[..., Any]  # the plain method, for inner calls
    is_async: bool
    streams: bool  # the caller reads the reply as it comes, so it cannot be asked again
    parses: bool  # the SDK insists on strict tools, and adds fields that cannot be sent back
    is_raw: bool


class Call:
    def __init__(self, setup: Setup, way: Way, given: Arguments) -> None:
        policy, self._setup, self._way = setup.policy, setup, way
        self._arguments = {
            name: list(value) if isinstance(value, Iterator) else value  # it is read twice
            for name, value in given.items()
            if name not in OWN_ARGUMENTS
        }
        documents = None if given.get("documents") is None else as_documents(given["documents"])
        self._inner = ClientModel(way.create, way.is_async, way.dialect, self._arguments)
        self._steps = [_beside_history(step) for step in setup.steps]
        self.reads_replies = not all(map(_asks_once, setup.steps))
        self._edits: list[Edit] = []
        self._turn = self._managed_turn(bool(given.get("new_task")), given.get("conversation_id"))
        self._reading = None
        if self._steps or documents is not None or not self._turn:
            frame = policy.prompt.request()
            self._reading = Reading(way.dialect, self._arguments, frame, documents)
            if not self._turn:
                self._warn_of_length(self._reading.request)
        model = given.get("model")
        warn_of_model(
            policy.model, model if isinstance(model, str) else None, simulated=policy.simulated
        )

    @property
    def record(self) -> Record:
        return Record(tuple(self._edits), self._turn.prepared if self._turn else None)

    @property
    def may_follow_up(self) -> bool:
        return bool(self._turn and self._turn.offered_own_tools and not self._way.streams)

    async def prepare(self) -> Arguments:
        if self._reading is None:
            return await self._managed(self._arguments)
        prepared = await prepare(self._steps, self._reading.request, self._inner)
        self._report(*prepared.edits)
        return await self._managed(self._reading.arguments(prepared.request))

    async def follow_up(self, response: Any) -> Arguments | None:
        """The next request, if the response calls the manager's own tools."""
        if not (self._turn and self.may_follow_up):
            return None
        if self._way.is_raw and inspect.isawaitable(response := response.parse()):
            response = await response
        if (request := await self._turn.follow_up(response)) is None:
            return None
        self._report(request[1])
        return request[0]

    async def choose(self, method: Callable[..., Any]) -> Any:
        """For a strategy that asks several times: the SDK's response that it settled on."""
        reading, way = self._reading, self._way
        assert reading  # there is such a strategy
        answered: list[tuple[Any, str]] = []

        async def model(request: Request) -> Reply:
            if request.purpose != ANSWER:
                return await self._inner(request)
            arguments = await self._managed(reading.arguments(request))
            response = await call_sdk(method, way.is_async, arguments)
            reply = way.dialect.reply(response)
            answered.append((response, reply.text))
            return replace(reply, details={"response": len(answered) - 1})

        reply = await ask(self._steps, reading.request, model)
        number = reply.details.get("response")
        if number is None or answered[number][1] != reply.text:
            raise InputError(
                "This policy's strategy writes its own reply, which a client cannot return. "
                "Use Policy.answer."
            )
        self._report(*reply.edits)
        return answered[number][0]

    def _managed_turn(self, new_task: bool, name: str | None) -> Turn | None:
        setup, way = self._setup, self._way
        if setup.conversation is None:
            if new_task or name:
                given = "new_task" if new_task else "conversation_id"
                raise InputError(f"{given}= needs wrap(client, policy, conversation=True).")
            return None
        if stored := next(filter(self._arguments.get, way.dialect.stored_history), None):
            warn(f"With {stored}= the server holds the history, so it is not managed. Send it all.")
            return None
        has_one_reply = (self._arguments.get("n") or 1) == 1 and not self.reads_replies
        can_answer = setup.stream_tools if way.streams else not way.parses
        offer_tools = has_one_reply and can_answer
        return Turn(setup.conversation, way.dialect, self._inner, offer_tools, new_task, name)

    async def _managed(self, arguments: Arguments) -> Arguments:
        if self._turn:
            arguments, edit = await self._turn.begin(arguments)
            self._report(edit)
        return arguments

    def _report(self, *edits: Edit) -> None:
        self._edits += edits
        if self._setup.on_edit:
            for edit in edits:
                self._setup.on_edit(edit)

    def _warn_of_length(self, request: Request) -> None:
        policy = self._setup.policy
        limit = policy.effective_length and policy.effective_length.limit
        if not limit or (request.documents and self._steps):
            return
        # A token is at least a byte, which spares most prompts the count.
        if len(request.text()) * 4 * policy.token_ratio <= limit:
            return
        if OFFLINE.count_request(request) * policy.token_ratio > limit:
            advice = (
                "Pass them as documents=[...], or for a long chat wrap(..., conversation=True)."
            )
            warn(
                f"This prompt is past the {limit:,} tokens that the model was measured to hold. "
                + (f"No documents were found in it to cut. {advice}" if self._steps else "")
            )


def _asks_once(step: Strategy) -> bool:
    return isinstance(step, Rewrite) or getattr(step, "name", "") == "guard"


def _beside_history(step: Strategy) -> Step:
    """Keep earlier turns out of a budget that was measured without them.

    Otherwise each turn of a chat would leave less room for the documents, and then none.
    """
    if not isinstance(step, Rewrite) or not hasattr(step, "budget"):
        return step

    def apply(model: Model) -> Model:
        async def run(request: Request) -> Reply:
            async def with_history(asked: Request) -> Reply:
                if asked.purpose == ANSWER:
                    asked = replace(asked, messages=request.messages + asked.messages)
                return await model(asked)

            return await step(with_history)(replace(request, messages=()))

        return run

    return apply
