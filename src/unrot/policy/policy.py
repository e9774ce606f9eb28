"""The policy file: what was measured, and the strategy to ship."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import PositiveFloat, ValidationError, model_validator

from unrot.conversation import Manager
from unrot.core.errors import InputError, explain_invalid
from unrot.core.files import write_file
from unrot.core.reply import Edit, Reply
from unrot.core.request import Request
from unrot.core.specs import Tokens
from unrot.core.sync import run_sync
from unrot.policy.applying import Prepared, any_model, ask, prepare, steps_of
from unrot.policy.documents import Documents, as_documents
from unrot.policy.managing import ClientSummarizer, manage_step
from unrot.policy.notices import warn_of_input, warn_of_model
from unrot.policy.parts import FileSection, Frame, Gain, MeasuredInput, MeasuredLength
from unrot.policy.trust import parse_untrusted
from unrot.strategies import parse_strategy
from unrot.strategies.budget import size_of
from unrot.strategies.registry import pinned_to_version_1

POLICY_FORMAT = 2
_MOST_BYTES = 16_000_000

T = TypeVar("T", Prepared, Reply)
AnyModel = str | Callable[..., Any]  # whatever `measure` takes: a spec or a function


class Policy(FileSection):
    """A strategy, with the measurement behind it."""

    format_version: Literal[2] = 2
    model: str | None = None
    task: str | None = None
    simulated: bool = False
    strategy: str | None = None  # a spec; None means "change nothing"
    effective_length: MeasuredLength | None = None
    window: Tokens | None = None
    working_length: Tokens | None = None
    # The model's tokens for each o200k_base token, in which strategies count their budgets.
    token_ratio: PositiveFloat = 1.0
    measured: Gain | None = None
    measured_input: MeasuredInput | None = None
    prompt: Frame = Frame()
    manager_version: Literal[1, 2] = 2  # for a conversation that no `manage` step describes

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        """Format 1 was measured with version 1 of each strategy, and must go on sending that."""
        if not isinstance(fields, dict) or fields.get("format_version") != 1:
            return fields
        spec = fields.get("strategy")
        pinned = pinned_to_version_1(spec) if isinstance(spec, str) else spec
        return {**fields, "format_version": POLICY_FORMAT, "strategy": pinned, "manager_version": 1}

    @classmethod
    def load(cls, path: str | os.PathLike[str] | Policy, *, trust: bool = False) -> Policy:
        """Read and check a policy file. One that is already loaded is returned as it is.

        A strategy that names code, a server or a key's variable is refused without `trust`.
        """
        if isinstance(path, Policy):
            return path
        fields = _read(Path(path).expanduser())
        try:
            policy = cls.model_validate(fields)
            if policy.strategy is not None:
                (parse_strategy if trust else parse_untrusted)(policy.strategy)
        except ValidationError as error:
            raise InputError(explain_invalid(error, str(path))) from None
        except InputError as error:
            raise InputError(f"{path}: strategy: {error}") from error.__cause__
        return policy

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Replace the file in one step, so that a server never reads half of it."""
        target = Path(path).expanduser()
        text = json.dumps(self.model_dump(), indent=2, ensure_ascii=False) + "\n"
        try:
            write_file(target, text, errors="backslashreplace")  # a lone surrogate's JSON escape
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None
        return target

    def prepare(
        self, question: str, documents: Documents = (), model: AnyModel | None = None
    ) -> Prepared:
        """The prompt to send. `model` is only for a strategy's own calls, such as summaries."""
        request = self._request(question, documents, model)
        return run_sync(self._apply(prepare, request, model))

    async def aprepare(
        self, question: str, documents: Documents = (), model: AnyModel | None = None
    ) -> Prepared:
        return await self._apply(prepare, self._request(question, documents, model), model)

    def answer(self, question: str, documents: Documents, model: AnyModel) -> Reply:
        """Ask the model through the strategy. The reply's `edits` say what was dropped."""
        return run_sync(self._apply(ask, self._request(question, documents, model), model))

    async def aanswer(self, question: str, documents: Documents, model: AnyModel) -> Reply:
        return await self._apply(ask, self._request(question, documents, model), model)

    def manager(self, **options: Any) -> Manager:
        """A managed conversation within the measured limit. `options` are those of `Manager`.

        If the strategy has a `manage` step, its options are the defaults.
        """
        limit = self.effective_length.limit if self.effective_length else None
        known: dict[str, Any] = {"effective_length": limit, "token_ratio": self.token_ratio}
        step = manage_step(steps_of(self.strategy))
        if step is None:
            known |= {"window": self.window, "version": self.manager_version}
            return Manager(**known | options)
        # The effective length sets the phases, but must not move a limit that was measured.
        is_inside = step.budget and limit and step.budget * self.token_ratio <= limit
        if is_inside and not (step.effective_length or step.window):
            options = known | options
        summarizer = ClientSummarizer(step) if step.summary == "model" else None
        return step.manager(**{"summarizer": summarizer} | options)

    async def _apply(
        self, run: Callable[..., Awaitable[T]], request: Request, model: AnyModel | None
    ) -> T:
        async with any_model(model) as opened:
            done = await run(steps_of(self.strategy), request, opened)
        self._warn_if_unlike_measured(request, done.edits)
        return done

    def _warn_if_unlike_measured(self, request: Request, edits: Sequence[Edit]) -> None:
        measured = self.measured_input
        if measured is None and self.working_length:  # as in a policy of unrot 0.1
            longest = ceil(self.working_length / self.token_ratio)
            measured = MeasuredInput(as_is=False, shortest=0, longest=longest)
        if measured and request.documents and (edits or measured.as_is):
            warn_of_input(edits[0].tokens_before if edits else size_of(request), measured)

    def _request(self, question: str, documents: Documents, model: AnyModel | None) -> Request:
        if not isinstance(question, str):
            raise InputError(f"The question must be text, not a {type(question).__name__}.")
        name = model if isinstance(model, str) else None
        warn_of_model(self.model, name, simulated=self.simulated)
        return replace(self.prompt.request(), query=question, documents=as_documents(documents))


def _read(path: Path) -> dict[str, Any]:
    again = "Restore it, or run `unrot tune` again."
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError(f"it is over {_MOST_BYTES // 10**6} MB")
        fields = json.loads(data, object_pairs_hook=_without_repeats)
    except InputError as error:
        raise InputError(f"{path} is not a policy: {error}. {again}") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name the file that `unrot tune` wrote."
        ) from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}). {again}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not JSON in UTF-8. {again}") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if type(version) is int and version > POLICY_FORMAT:
        raise InputError(
            f"{path} has policy format {version}, and this unrot reads format {POLICY_FORMAT}. "
            "Upgrade unrot."
        )
    # A missing strategy must not pass for "change nothing".
    if version is None or "strategy" not in fields:
        raise InputError(f"{path} is not a policy: it needs format_version and strategy. {again}")
    return dict(fields)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A merge can leave two strategies, and JSON would quietly take the last."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise InputError(f"it gives {name!r} twice")
        fields[name] = value
    return fields
