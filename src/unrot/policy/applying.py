"""Run a policy's strategy: to the answer, or only as far as the prompt."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from unrot.core.errors import InputError, UnrotError
from unrot.core.reply import Edit, Model, Passage, Reply, Strategy, as_shipped, kept_passages
from unrot.core.request import ANSWER, Request
from unrot.dialects import CHAT
from unrot.strategies import Chain, Rewrite, parse_strategy

_NOT_YET_ASKED = "\0not yet asked\0"


class Blocked(UnrotError):
    """A guard stopped the request before it reached the model."""

    def __init__(self, message: str, edits: tuple[Edit, ...] = ()) -> None:
        super().__init__(message)
        self.edits = edits


@dataclass(frozen=True, slots=True)
class Prepared:
    """The prompt as the strategy left it, and the record of what was dropped."""

    request: Request
    edits: tuple[Edit, ...]

    @property
    def passages(self) -> tuple[Passage, ...]:
        """The passages that the strategy kept, with source, page and offsets."""
        return kept_passages(self.edits)

    @property
    def messages(self) -> list[Any]:
        """For a chat API: the system prompt, if there is one, then the user's message."""
        return CHAT.items(CHAT.write_messages(self.request.render()))

    @property
    def prompt(self) -> str:
        """The same as one string."""
        return self.request.text()


def steps_of(spec: str | None) -> tuple[Strategy, ...]:
    if spec is None:
        return ()
    strategy = parse_strategy(spec)
    return strategy.steps if isinstance(strategy, Chain) else (strategy,)


def is_guard(step: Strategy) -> bool:
    return getattr(step, "is_guard", False)


def asks_once(step: Strategy) -> bool:
    return isinstance(step, Rewrite) or is_guard(step)


def reads_history(step: Strategy) -> bool:
    return not isinstance(step, Rewrite) or step.reads_history


async def ask(steps: Sequence[Strategy], request: Request, model: Model) -> Reply:
    for step in reversed(steps):
        model = as_shipped(step, model)
    reply = await model(request)
    if reply.details.get("blocked"):
        raise Blocked(f"The request was {reply.edits[-1].reason}.", reply.edits)
    return reply


async def prepare(steps: Sequence[Strategy], request: Request, model: Model) -> Prepared:
    """Inner calls go to `model`. The call for the answer is held back for the caller to make."""
    held: list[Request] = []

    async def hold(asked: Request) -> Reply:
        if asked.purpose != ANSWER:
            return await model(asked)
        if held:
            raise _needs_replies()
        held.append(asked)
        return Reply(_NOT_YET_ASKED)

    reply = await ask(steps, request, hold)
    if reply.text != _NOT_YET_ASKED:
        raise _needs_replies()
    return Prepared(held[0], reply.edits)


def _needs_replies() -> InputError:
    return InputError(
        "This policy's strategy reads the model's replies to give its answer, so there is no one "
        "prompt to prepare or to stream. Use Policy.answer, or a wrapped client's plain create."
    )


@asynccontextmanager
async def any_model(model: str | Callable[..., Any] | None) -> AsyncIterator[Model]:
    """A spec or a function, opened as `measure` opens it."""
    if model is None:
        yield _no_model
        return
    from unrot.models import open_model

    backend = open_model(model)

    async def call(request: Request) -> Reply:
        if request.max_output_tokens:
            room = request.max_output_tokens + backend.reasoning_room
            request = replace(request, max_output_tokens=room)
        return await backend(request)

    try:
        await backend.describe()
        await backend.start()
        yield call
    finally:
        if backend is not model:
            await backend.close()


async def _no_model(request: Request) -> Reply:
    raise InputError(
        f"This policy's {request.purpose} step calls a model. Give one, as in "
        "prepare(question, documents, model='openai:gpt-5.4-mini')."
    )
