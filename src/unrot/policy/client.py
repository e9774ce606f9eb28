"""Put a policy around an OpenAI or Anthropic client."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from unrot.conversation import Manager
from unrot.core.errors import InputError
from unrot.core.reply import Edit
from unrot.core.sync import run_sync
from unrot.policy.call import OWN_ARGUMENTS, Call, Way
from unrot.policy.dialects import Chat, Dialect, Messages, Responses
from unrot.policy.notices import warn
from unrot.policy.policy import Policy
from unrot.policy.records import recorded
from unrot.policy.setup import Setup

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
    policy: Policy | str | os.PathLike[str] | None = None,
    *,
    conversation: Manager | bool = False,
    stream_tools: bool = False,
    on_edit: Callable[[Edit], object] | None = None,
) -> Client:
    """The same client with the policy applied to each call, which also takes `documents=`.

    `conversation` also keeps the history within a limit: the policy's if True, or a manager's.
    Plain calls answer the manager's own tools. Streams offer them only with `stream_tools`, and
    the caller then answers them through `conversation_of(stream)`.

    `on_edit` gets the record of each step of the strategy. The client itself is not changed.
    """
    if isinstance(client, _Proxy):
        raise InputError("This client is wrapped already. Wrap the original.")
    if isinstance(client, type) or not all(hasattr(client, name) for name in ("post", "copy")):
        raise InputError(
            f"wrap takes an OpenAI or Anthropic client, such as OpenAI(), not {client!r:.60}. "
            "With any other, use Policy.load(path).prepare(question, documents)."
        )
    if policy is None and isinstance(conversation, Manager):
        policy = Policy()
    elif isinstance(policy, str | os.PathLike):
        policy = Policy.load(policy)
    elif not isinstance(policy, Policy):
        raise InputError(
            "wrap needs a policy or its path, as in wrap(client, 'policy.json'), or a manager, as "
            "in wrap(client, conversation=Manager(budget='32k'))."
        )
    setup = Setup.of(policy, conversation, stream_tools, on_edit)
    return cast(Client, _Proxy(client, _Place(setup, client)))


@dataclass(frozen=True)
class _Place:
    """Where in the client an attribute lies, such as `chat.completions.with_raw_response`."""

    setup: Setup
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
        self._method, self._name, self._place = method, name, place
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
        place, dialect = self._place, self._dialect
        if not arguments.get(dialect.turns):  # such as resuming a stream
            for name in OWN_ARGUMENTS:
                if arguments.pop(name, None) not in (None, False):
                    raise InputError(f"{name}= needs a question, in {dialect.turns}=.")
            return self._method(**arguments)
        way = Way(
            dialect,
            create=functools.reduce(getattr, place.route, place.client).create,
            is_async=self._is_async,
            streams=self._is_manager or bool(arguments.get("stream")),
            parses=self._name == "parse",
            is_raw=bool(place.view),
        )
        call = Call(place.setup, way, arguments)
        if self._is_manager:
            return _Stream(self._method, call)
        if call.reads_replies and not (way.is_raw or way.streams):
            return self._choose(call) if self._is_async else run_sync(self._choose(call))
        return self._asend(call) if self._is_async else self._send(call)

    def _send(self, call: Call) -> Any:
        """In the caller's own thread, where Ctrl-C and tracing work as they did."""
        response = self._method(**run_sync(call.prepare()))
        while call.may_follow_up and (again := run_sync(call.follow_up(response))):
            response = self._method(**again)
        return recorded(response, call.record)

    async def _asend(self, call: Call) -> Any:
        response = await self._method(**await call.prepare())
        while again := await call.follow_up(response):
            response = await self._method(**again)
        return recorded(response, call.record)

    async def _choose(self, call: Call) -> Any:
        return recorded(await call.choose(self._method), call.record)


@dataclass
class _Stream:
    """Like the SDK's own stream manager, it does nothing until it is entered."""

    method: Callable[..., Any]
    call: Call

    def __enter__(self) -> Any:
        self._manager = self.method(**run_sync(self.call.prepare()))
        return recorded(self._manager.__enter__(), self.call.record)

    def __exit__(self, *failure: object) -> Any:
        return self._manager.__exit__(*failure)

    async def __aenter__(self) -> Any:
        self._manager = self.method(**await self.call.prepare())
        return recorded(await self._manager.__aenter__(), self.call.record)

    async def __aexit__(self, *failure: object) -> Any:
        return await self._manager.__aexit__(*failure)
