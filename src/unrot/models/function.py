"""`python:`, the user's own function: one call to a model, or a whole pipeline."""

from __future__ import annotations

import asyncio
import functools
import inspect
import os
import re
from collections.abc import Callable
from typing import Any

from unrot.core.backend import Backend, ModelOptions
from unrot.core.errors import CallFailed, InputError, ProviderUnusable, UnrotError
from unrot.core.imports import import_object, name_of
from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.core.sync import in_daemon_thread
from unrot.models.endpoint import redact
from unrot.models.function_source import fingerprint

_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
_Kind = inspect.Parameter


def open_function(spec: str, options: ModelOptions) -> FunctionModel:
    function = import_object(spec.removeprefix("python:"))
    if not callable(function) or inspect.isclass(function):
        raise InputError(f"{spec} is not a function.")
    return FunctionModel(function, options, spec)


class FunctionModel(Backend):
    opaque = True

    def __init__(self, function: Callable[..., Any], options: ModelOptions, spec: str = "") -> None:
        named = function.func if isinstance(function, functools.partial) else function
        super().__init__(spec or f"python:{name_of(named)}", options)
        self.paid = options.price is not None
        self._function = function
        self._source = fingerprint(function)
        self._arguments = _calling_convention(function, self.spec, options)
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"source": self._source}

    async def __call__(self, request: Request) -> Reply:
        call = functools.partial(self._function, *self._arguments(request), **self.options.params)
        try:
            async with asyncio.timeout(self.options.timeout) as deadline:
                result = call() if self._is_async else await in_daemon_thread(call)
                if inspect.isawaitable(result):
                    result = await result
        except UnrotError:
            raise
        except (Exception, SystemExit) as error:
            if deadline.expired():
                message = f"gave no reply in {self.options.timeout:g} s."
                raise CallFailed(f"{self.spec} {message}") from None
            secrets = [v for k, v in os.environ.items() if _SECRET_VARIABLE.search(k) and v[7:]]
            said = redact(str(error), secrets)[:400]
            raise CallFailed(f"{self.spec} raised {type(error).__name__}: {said}") from error
        if isinstance(result, Reply):
            return result
        if isinstance(result, str) or result is None:  # SDKs give None for an empty reply
            return Reply(result or "")
        raise ProviderUnusable(
            f"{self.spec} returned a {type(result).__name__}. Return a str or a Reply."
        )


def _calling_convention(
    function: Callable[..., Any], spec: str, options: ModelOptions
) -> Callable[[Request], tuple[Any, ...]]:
    try:
        signature = inspect.signature(function)
    except ValueError:  # built in
        return lambda request: (request.text(),)
    positional = (_Kind.POSITIONAL_ONLY, _Kind.POSITIONAL_OR_KEYWORD)
    slots = [p for p in signature.parameters.values() if p.kind in positional]
    second = slots[1] if slots[1:] and slots[1].name not in options.params else None
    if second and second.name not in ("documents", "docs", "passages", "context"):
        second = second if second.default is second.empty else None
    try:
        signature.bind(*[None] * (2 if second else 1), **options.params)
    except TypeError as error:
        raise InputError(
            f"{spec} cannot be called ({error}). It must take (request), (prompt: str) or "
            "(question, documents); other parameters need defaults."
        ) from None
    if second:
        return functools.partial(_question_and_documents, second)
    if slots and (_is_text(slots[0]) or slots[0].name in ("prompt", "text")):
        return lambda request: (request.text(),)
    return lambda request: (request,)


def _question_and_documents(second: inspect.Parameter, request: Request) -> tuple[Any, ...]:
    # A chat or a tool log has no documents, so its messages stand in for them.
    passages = [message.content for message in request.messages if message.content]
    passages += [document.render() for document in request.documents]
    documents: Any = passages
    if "Document" in str(second.annotation):
        documents = list(request.documents)
    elif _is_text(second) or (second.name == "context" and second.annotation is second.empty):
        documents = request.separator.join(passages)
    return request.query or request.instruction, documents


def _is_text(parameter: inspect.Parameter) -> bool:
    return parameter.annotation in (str, "str")
