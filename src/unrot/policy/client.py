"""Put a policy around an OpenAI or Anthropic client."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from unrot.core.errors import InputError
from unrot.core.reply import Edit, Strategy
from unrot.core.sync import run_sync
from unrot.policy.applying import steps_of
from unrot.policy.call import Call, Edits
from unrot.policy.dialects import Arguments, Chat, Dialect, Messages, Responses
from unrot.policy.inner_calls import ClientModel, call_sdk
from unrot.policy.notices import warn
from unrot.policy.policy import Policy
from unrot.policy.records import recorded

Client = TypeVar("Client")
Route = tuple[str, ...]

_DIALECTS: dict[Route, Dialect] = {
    ("chat", "completions"): Chat(),
    ("responses",): Responses(),
    ("messages",): Messages(),
}
_DIALECTS |= {("beta", *route): dialect for route, dialect in _DIALECTS.items()}
_ON_THE_WAY = {route[:length] for route in _DIALECTS for length in range(1, len(route) + 1)}
_VIEWS = ("with_raw_response", "with_streaming_response")
_COPIES = ("with_options", "with_middleware", "copy")
_GENERATES = ("create", "parse", "stream")
_OWN_LOOPS = ("tool_runner", "thread", "connect")


def wrap(
    client: Client,
    policy: Policy | str | os.PathLike[str],
    *,
    on_edit: Callable[[Edit], object] | None = None,
) -> Client:
    """The same client with the policy applied to each call, which also takes `documents=`.

    `on_edit` gets the record of each step of the strategy. The client itself is not changed.
    """
    if isinstance(client, _Proxy):
        raise InputError("This client is wrapped already. Wrap the original.")
    if isinstance(client, type) or not all(hasattr(client, name) for name in ("post", "copy")):
        raise InputError(
            f"wrap takes an OpenAI or Anthropic client, such as OpenAI(), not {client!r:.60}. "
            "With any other, use Policy.load(path).prepare(question, documents)."
        )
    if not isinstance(policy, Policy):
        policy = Policy.load(policy)
    setup = _Setup(policy, steps_of(policy.strategy), on_edit)
    return cast(Client, _Proxy(client, _Place(setup, client)))


@dataclass(frozen=True)
class _Setup:
    policy: Policy
    steps: tuple[Strategy, ...]
    on_edit: Callable[[Edit], object] | None

    def report(self, edits: Edits) -> None:
        if self.on_edit:
            for edit in edits:
                self.on_edit(edit)


@dataclass(frozen=True)
class _Place:
    """Where in the client an attribute lies, such as `chat.completions.with_raw_response`."""

    setup: _Setup
    client: Any
    route: Route = ()
    view: str = ""


class _Proxy:
    """Forwards everything, and steps in only on the way to a method that generates."""

    _target: Any
    _place: _Place

    def __init__(self, target: Any, place: _Place) -> None:
        vars(self).update(_target=target, _place=place)

    # Frameworks check a client with isinstance before they take it.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._target)

    def __getattr__(self, name: str) -> Any:
        found, place = getattr(self._target, name), self._place
        setup, route = place.setup, place.route
        if name in _VIEWS:
            return vars(self).setdefault(name, _Proxy(found, replace(place, view=name)))
        if (route_on := (*route, name)) in _ON_THE_WAY:
            return vars(self).setdefault(name, _Proxy(found, replace(place, route=route_on)))
        if name in _COPIES and not route:

            def copy(*given: Any, **options: Any) -> _Proxy:
                other = found(*given, **options)
                return _Proxy(other, _Place(setup, other))

            return copy
        if route in _DIALECTS and name in _GENERATES:
            return _Method(found, name, place).function()
        if route in _DIALECTS and name in _OWN_LOOPS:
            warn(f"{name} makes its calls inside the SDK, where the policy does not apply.")
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        # A tracer's patch calls our method. On the target, the policy would then apply twice.
        if name in _GENERATES:
            vars(self)[name] = value
        else:
            setattr(self._target, name, value)

    def __delattr__(self, name: str) -> None:
        if vars(self).pop(name, None) is None:
            delattr(self._target, name)

    def __copy__(self) -> _Proxy:
        return self  # otherwise a copy of the bare client would come back

    def __dir__(self) -> list[str]:
        return dir(self._target)

    def __repr__(self) -> str:
        return f"wrap({self._target!r})"

    def __enter__(self) -> _Proxy:
        self._target.__enter__()
        return self

    def __exit__(self, *failure: object) -> Any:
        return self._target.__exit__(*failure)

    async def __aenter__(self) -> _Proxy:
        await self._target.__aenter__()
        return self

    async def __aexit__(self, *failure: object) -> Any:
        return await self._target.__aexit__(*failure)


class _Method:
    """`create`, `parse` or `stream`, with the policy in front of it."""

    def __init__(self, method: Callable[..., Any], name: str, place: _Place) -> None:
        self._method, self._place, self._setup = method, place, place.setup
        self._dialect = _DIALECTS[place.route]
        self._is_async = inspect.iscoroutinefunction(place.client.post)
        self._is_manager = name == "stream" or place.view == "with_streaming_response"

    def function(self) -> Callable[..., Any]:
        async def awaited(**arguments: Any) -> Any:
            return await self._start(**arguments)

        def plain(**arguments: Any) -> Any:
            return self._start(**arguments)

        is_awaited = self._is_async and not self._is_manager
        return functools.wraps(self._method)(awaited if is_awaited else plain)

    def _start(self, **arguments: Any) -> Any:
        if not arguments.get(self._dialect.turns):  # such as resuming a stream
            if arguments.pop("documents", None) is not None:
                raise InputError(f"documents= needs a question, in {self._dialect.turns}=.")
            return self._method(**arguments)
        call = Call(self._setup.policy, self._setup.steps, self._dialect, arguments)
        create = functools.reduce(getattr, self._place.route, self._place.client).create
        inner = ClientModel(create, self._is_async, self._dialect, call.arguments)

        async def prepare() -> tuple[Arguments, Edits]:
            prepared, edits = await call.prepare(inner)
            self._setup.report(edits)
            return prepared, edits

        if self._is_manager:
            return _Stream(self._method, prepare)
        if call.reads_replies and not (self._place.view or arguments.get("stream")):
            choosing = self._choose(call, inner)
            return choosing if self._is_async else run_sync(choosing)
        if self._is_async:
            return self._send(prepare)
        # In the caller's own thread, where Ctrl-C and tracing work as they did.
        prepared, edits = run_sync(prepare())
        return recorded(self._method(**prepared), edits)

    async def _send(self, prepare: Callable[[], Awaitable[tuple[Arguments, Edits]]]) -> Any:
        prepared, edits = await prepare()
        return recorded(await self._method(**prepared), edits)

    async def _choose(self, call: Call, inner: ClientModel) -> Any:
        send = functools.partial(call_sdk, self._method, self._is_async)
        response, edits = await call.choose(inner, send)
        self._setup.report(edits)
        return recorded(response, edits)


@dataclass
class _Stream:
    """Like the SDK's own stream manager, it does nothing until it is entered."""

    method: Callable[..., Any]
    prepare: Callable[[], Any]

    def __enter__(self) -> Any:
        prepared, edits = run_sync(self.prepare())
        self._manager = self.method(**prepared)
        return recorded(self._manager.__enter__(), edits)

    def __exit__(self, *failure: object) -> Any:
        return self._manager.__exit__(*failure)

    async def __aenter__(self) -> Any:
        prepared, edits = await self.prepare()
        self._manager = self.method(**prepared)
        return recorded(await self._manager.__aenter__(), edits)

    async def __aexit__(self, *failure: object) -> Any:
        return await self._manager.__aexit__(*failure)
