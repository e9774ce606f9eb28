"""One call of a wrapped client, from the caller's arguments to those that are sent."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from unrot.core.errors import InputError
from unrot.core.reply import Edit, Model, Reply, Strategy
from unrot.core.request import ANSWER, Request
from unrot.core.tokens import OFFLINE
from unrot.policy.applying import Step, ask, prepare
from unrot.policy.dialects import Arguments, Dialect
from unrot.policy.documents import as_documents
from unrot.policy.notices import warn, warn_of_model
from unrot.policy.policy import Policy
from unrot.policy.reading import Reading
from unrot.strategies import Rewrite

Edits = tuple[Edit, ...]


class Call:
    def __init__(
        self, policy: Policy, steps: Sequence[Strategy], dialect: Dialect, arguments: Arguments
    ) -> None:
        given = arguments.get("documents")
        documents = None if given is None else as_documents(given)
        self.arguments = {
            name: list(value) if isinstance(value, Iterator) else value  # it is read twice
            for name, value in arguments.items()
            if name != "documents"
        }
        self._dialect = dialect
        self._reading = Reading(dialect, self.arguments, policy.prompt.request(), documents)
        self._steps = [_beside_history(step) for step in steps]
        self.reads_replies = not all(map(_asks_once, steps))
        model = arguments.get("model")
        warn_of_model(
            policy.model, model if isinstance(model, str) else None, simulated=policy.simulated
        )
        self._warn_of_length(policy)

    async def prepare(self, inner: Model) -> tuple[Arguments, Edits]:
        prepared = await prepare(self._steps, self._reading.request, inner)
        return self._reading.arguments(prepared.request), prepared.edits

    async def choose(
        self, inner: Model, send: Callable[[Arguments], Awaitable[Any]]
    ) -> tuple[Any, Edits]:
        """For a strategy that asks several times: the SDK's response that it settled on."""
        answered: list[tuple[Any, str]] = []

        async def model(request: Request) -> Reply:
            if request.purpose != ANSWER:
                return await inner(request)
            response = await send(self._reading.arguments(request))
            reply = self._dialect.reply(response)
            answered.append((response, reply.text))
            return replace(reply, details={"response": len(answered) - 1})

        reply = await ask(self._steps, self._reading.request, model)
        number = reply.details.get("response")
        if number is None or answered[number][1] != reply.text:
            raise InputError(
                "This policy's strategy writes its own reply, which a client cannot return. "
                "Use Policy.answer."
            )
        return answered[number][0], reply.edits

    def _warn_of_length(self, policy: Policy) -> None:
        request = self._reading.request
        limit = policy.effective_length and policy.effective_length.limit
        if not limit or (request.documents and self._steps):
            return
        # A token is at least a byte, which spares most prompts the count.
        if len(request.text()) * 4 * policy.token_ratio <= limit:
            return
        if OFFLINE.count_request(request) * policy.token_ratio > limit:
            advice = "Pass them as documents=[...], or manage a long chat with conversation=."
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
