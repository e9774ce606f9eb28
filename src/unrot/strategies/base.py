"""What all strategies share: options that turn into text and back, and composition."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from unrot.core.errors import InputError, explain_invalid
from unrot.core.reply import Edit, Model, Reply, Strategy, as_shipped
from unrot.core.request import Request
from unrot.core.specs import format_spec
from unrot.strategies.functions import import_path

# What would end a value, or be trimmed from it, when a spec is read.
_RESERVED = re.compile(r"[%+\x00-\x1f]|,(?=.*=)|^\s|\s\Z", re.DOTALL)


class _Addable:
    def __add__(self: Strategy, other: Strategy) -> Chain:
        return chain(self, other)

    def __radd__(self: Strategy, other: Strategy) -> Chain:
        return chain(other, self)


class BaseStrategy(_Addable, BaseModel, ABC):
    """Fields are the strategy's options, and the docstring's first line is its summary."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )

    name: ClassVar[str]
    has_versions: ClassVar[bool] = False  # its option `version=1` gives the prompts of unrot 0.1

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            known = list(type(self).model_fields)
            raise InputError(explain_invalid(error, self.name, known)) from None

    @property
    def spec(self) -> str:
        """Spells out the defaults too, so that it keeps its meaning if they change."""
        fields = type(self).model_fields
        left_out = {name for name in self._options_left_out() if _is_default(self, name)}
        values = {name: getattr(self, name) for name in fields if name not in left_out}
        return format_spec(self.name, {k: _as_text(v) for k, v in values.items() if v is not None})

    def _options_left_out(self) -> set[str]:
        """Options that the spec omits while they have their default values."""
        return {"concurrency", "version"} if self.has_versions else {"concurrency"}

    def __call__(self, model: Model) -> Model:
        return partial(self.run, model=model)

    @abstractmethod
    async def run(self, request: Request, model: Model) -> Reply:
        """Answer the request with the model, and add an `Edit` to the reply."""


class Rewrite(BaseStrategy):
    """A strategy that changes the request and then asks the model once."""

    cuts_to_budget: ClassVar[bool] = False

    @property
    def reads_history(self) -> bool:
        """If not, a shipped policy spares the work of reading the earlier turns."""
        return not self.cuts_to_budget

    @abstractmethod
    async def rewrite(self, request: Request, model: Model) -> tuple[Request, Edit]:
        """The request to send, and the record of the change. `model` is for inner calls."""

    async def run(self, request: Request, model: Model) -> Reply:
        rewritten, edit = await self.rewrite(request, model)
        return with_edit(await model(rewritten), edit)

    def in_a_chat(self, model: Model) -> Model:
        """As it is measured and shipped: earlier turns, tools and images take none of the budget.

        Otherwise each turn of a chat would leave less room for the documents, and in the end none.
        """
        return (
            partial(self._run_beside_history, model=model) if self.cuts_to_budget else self(model)
        )

    async def _run_beside_history(self, request: Request, model: Model) -> Reply:
        has_more = request.messages or request.tools or request.media
        if not (request.query and request.documents and has_more):
            return await self.run(request, model)

        async def with_history(asked: Request) -> Reply:
            return await model(self._with_history(asked, request))

        return await self.run(replace(request, messages=(), tools=(), media=()), with_history)

    def _with_history(self, asked: Request, whole: Request) -> Request:
        if asked.purpose != whole.purpose:
            return asked
        messages = (*whole.messages, *asked.messages)
        return replace(asked, messages=messages, tools=whole.tools, media=whole.media)

    def _unchanged(self, request: Request, size: int, why: str) -> tuple[Request, Edit]:
        return request, Edit(self.name, f"unchanged: {why}", size, size)


@dataclass(frozen=True)
class Chain(_Addable):
    """Strategies in a row. The first sees the request first."""

    steps: tuple[Strategy, ...]

    @property
    def spec(self) -> str:
        return "+".join(step.spec for step in self.steps)

    def __call__(self, model: Model) -> Model:
        for step in reversed(self.steps):
            model = step(model)
        return model

    def in_a_chat(self, model: Model) -> Model:
        for step in reversed(self.steps):
            model = as_shipped(step, model)
        return model


def chain(*strategies: Strategy) -> Chain:
    groups = (s.steps if isinstance(s, Chain) else (s,) for s in strategies)
    return Chain(tuple(step for group in groups for step in group))


def with_edit(reply: Reply, edit: Edit) -> Reply:
    """Edits are listed in the order in which they were made, so an outer one goes in front."""
    return replace(reply, edits=(edit, *reply.edits))


def _is_default(strategy: BaseStrategy, name: str) -> bool:
    field = type(strategy).model_fields.get(name)
    return field is not None and getattr(strategy, name) == field.default


def _as_text(value: object) -> str:
    if callable(value):
        return import_path(value)
    if isinstance(value, bool):
        return str(value).lower()
    text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return _RESERVED.sub(lambda found: "".join(f"%{b:02X}" for b in found[0].encode()), text)
