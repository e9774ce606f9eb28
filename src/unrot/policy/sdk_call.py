"""One call of a wrapped client: the SDK's arguments as JSON for the policy, and back."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from unrot.conversation.callbacks import run_steps, run_steps_async
from unrot.core.errors import InputError
from unrot.core.sync import run_sync
from unrot.dialects import Dialect
from unrot.dialects.usage import add_usage
from unrot.dialects.wire import Json, decode, object_at, plain
from unrot.policy.exchange import Exchange
from unrot.policy.records import recorded
from unrot.policy.runtime import Runtime
from unrot.policy.sdk_stream import splice_async, splice_sync

_KEY_HEADERS = ("authorization", "x-api-key", "api-key")


@dataclass(frozen=True)
class SdkMethod:
    """The method that the caller reached, such as `chat.completions.with_raw_response.parse`."""

    dialect: Dialect
    client: Any
    call: Callable[..., Any]
    create: Callable[..., Any]  # the plain method beside it, for inner calls
    name: str
    view: str

    @property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self.client.post)

    @property
    def is_context_manager(self) -> bool:
        return self.name == "stream" or self.view == "with_streaming_response"

    async def send(self, call: Callable[..., Any], body: Json) -> Any:
        return await (call(**body) if self.is_async else asyncio.to_thread(call, **body))

    async def ask(self, body: Json) -> Json:
        """An inner call."""
        return _json_of(await self.send(self.create, body))


class SdkCall:
    """Where the SDK's method is a context manager, so is this: it waits to be entered."""

    def __init__(self, runtime: Runtime, method: SdkMethod, arguments: Json) -> None:
        new_task, name = arguments.pop("new_task", False), arguments.pop("conversation_id", None)
        if (new_task or name) and runtime.manager is None:
            given = "new_task" if new_task else "conversation_id"
            raise InputError(f"{given}= needs wrap(client, policy, conversation=True).")
        dialect, self._method = method.dialect, method
        body = {k: list(v) if isinstance(v, Iterator) else v for k, v in arguments.items()}
        # Tools stay as they are, since the SDKs' helpers attach their parsers to them.
        body |= {k: plain(body[k]) for k in (dialect.turns, dialect.system) if body.get(k)}
        self._streams = method.name == "stream" or bool(body.get("stream"))
        # `parse` insists on strict tools, and a response that is read lazily cannot be asked again.
        can_answer = self._streams or not (method.name == "parse" or method.is_context_manager)
        self.exchange = Exchange(
            runtime,
            dialect,
            body,
            method.ask,
            caller=_credential(method.client, body),
            conversation=name,
            new_task=bool(new_task),
            offer_tools=can_answer,
        )
        self._replies: list[Json] = []

    def send(self) -> Any:
        """In the caller's own thread, where Ctrl-C and tracing work as they did."""
        exchange = self.exchange
        if self._chooses:
            return run_sync(self.asend())
        run_sync(exchange.begin())
        if self._streams or self._method.is_context_manager:
            self._entered = ExitStack()
            return recorded(splice_sync(self._open(self._entered), exchange, self._open), exchange)
        return self._summed(run_steps(exchange.answering(self._open, self._read)))

    async def asend(self) -> Any:
        exchange, method = self.exchange, self._method
        if self._chooses:
            send = partial(method.send, method.call)
            return recorded(await exchange.choose(send, _json_of), exchange)
        await exchange.begin()
        if self._streams or method.is_context_manager:
            self._aentered = AsyncExitStack()
            stream = await self._aopen(self._aentered)
            return recorded(splice_async(stream, exchange, self._aopen), exchange)
        return self._summed(await run_steps_async(exchange.answering(self._aopen, self._read)))

    def __enter__(self) -> Any:
        return self.send()

    def __exit__(self, *failure: Any) -> Any:
        return self._entered.__exit__(*failure)

    async def __aenter__(self) -> Any:
        return await self.asend()

    async def __aexit__(self, *failure: Any) -> Any:
        return await self._aentered.__aexit__(*failure)

    @property
    def _chooses(self) -> bool:
        return self.exchange.reads_replies and not (self._method.view or self._streams)

    def _open(self, stack: Any) -> Any:
        """Sends the exchange's latest request. `stack` is needed only for a context manager."""
        while True:
            try:
                result = self._method.call(**self.exchange.body)
                return stack.enter_context(result) if self._method.is_context_manager else result
            except Exception as error:
                if not self.exchange.retry(getattr(error, "status_code", None), str(error)):
                    raise

    async def _aopen(self, stack: Any) -> Any:
        while True:
            try:
                result = self._method.call(**self.exchange.body)
                is_entered = self._method.is_context_manager
                return await (stack.enter_async_context(result) if is_entered else result)
            except Exception as error:
                if not self.exchange.retry(getattr(error, "status_code", None), str(error)):
                    raise

    def _read(self, response: Any) -> Json:
        self._replies.append(_json_of(response))
        return self._replies[-1]

    def _summed(self, response: Any) -> Any:
        """After lookups, the response's usage covers every request."""
        if self.exchange.thinking.prefix:
            self.exchange.thinking.note(_json_of(response))
        if len(self._replies) > 1 and (usage := getattr(response, "usage", None)):
            total = reduce(add_usage, [object_at(reply, "usage") for reply in self._replies])
            response.usage = type(usage).construct(**total)
        return recorded(response, self.exchange)


def _json_of(response: Any) -> Json:
    raw = getattr(response, "http_response", None)
    return object_at(plain(response) if raw is None else decode(raw.content))


def _credential(client: Any, body: Json) -> str:
    """The keys that tell callers apart. The manager keeps only a hash of them."""
    headers = {**getattr(client, "_custom_headers", {}), **(body.get("extra_headers") or {})}
    keys = [getattr(client, name, None) for name in ("api_key", "auth_token")]
    keys += [value for name, value in headers.items() if name.lower() in _KEY_HEADERS]
    return "\n".join([key for key in keys if isinstance(key, str)])
