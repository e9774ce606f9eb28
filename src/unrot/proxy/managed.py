"""A call under a policy. It can take several requests, and the client sees one reply."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress

import aiohttp
from aiohttp import web

from unrot.core.errors import UnrotError
from unrot.dialects import SseEvent, parse
from unrot.dialects.routes import error_body, error_event
from unrot.dialects.splice import splice_for
from unrot.dialects.wire import Json
from unrot.policy.exchange import Exchange
from unrot.proxy.applying import ServedPolicy
from unrot.proxy.bodies import dumps
from unrot.proxy.call import ClientCall, UpstreamReply
from unrot.proxy.errors import Refusal
from unrot.proxy.identity import Identity
from unrot.proxy.recording import without_echo
from unrot.proxy.replies import ReplyReader
from unrot.proxy.upstream import break_off


class InnerCallFailed(UnrotError):
    def __init__(self, status_code: int, text: str) -> None:
        super().__init__(f"The upstream answered a call of the policy with {status_code}. {text}")
        self.status_code = status_code


async def run_policy(
    call: ClientCall, policy: ServedPolicy, identity: Identity, *, only_counts: bool
) -> web.StreamResponse:
    record = call.record

    async def whole_reply(body: Json) -> tuple[UpstreamReply, bytes]:
        async with call.send(body, is_own=True) as answer:
            data = await call.read(answer)
        status = answer.response.status
        if not answer.response.ok or answer.reply.body is None:
            # The text tells an overflow from other errors. That of a 401 quotes the key.
            text = without_echo(answer.reply.text, record.keys)[:1_000] if status == 400 else ""
            raise InnerCallFailed(status, text)
        return answer, data

    async def ask(body: Json) -> Json:
        return (await whole_reply(body))[0].reply.body or {}

    exchange = await policy.begin(record, identity, call.dialect, ask, dry=only_counts)
    if exchange and exchange.reads_replies:
        try:
            answer, data = await exchange.choose(whole_reply, lambda each: each[0].reply.body or {})
        except Exception as error:
            exchange = await policy.fall_back(error, record, call.dialect, ask, is_screened=False)
        else:
            record.edit(exchange.edits, is_edited=True)
            record.bill(answer.reply, is_own=False)
            return await call.send_whole(answer, data)
    if exchange is None:
        return await call.relay(record.body)
    record.edit(exchange.edits, is_edited=exchange.body is not record.body)
    if only_counts:
        return await call.relay(exchange.body)

    async def unedited(error: Exception) -> Json:
        plain = await policy.fall_back(error, record, call.dialect, ask, is_screened=True)
        return plain.body if plain else record.body

    return await _LookupLoop(call, exchange, unedited).run()


class _LookupLoop:
    """Asks again for as long as the model calls the manager's tools."""

    def __init__(
        self, call: ClientCall, exchange: Exchange, unedited: Callable[[Exception], Awaitable[Json]]
    ) -> None:
        self._call, self._exchange, self._unedited = call, exchange, unedited
        self._splice = splice_for(call.dialect, exchange.own_tools)
        self._shown = ReplyReader(call.dialect, is_stream=True)
        self._out: web.StreamResponse | None = None  # once the client's stream has begun
        self._has_failed = False

    async def run(self) -> web.StreamResponse:
        step: Json | web.StreamResponse = self._exchange.body
        try:
            while not isinstance(step, web.StreamResponse):
                async with self._call.send(step, is_own=self._splice.lookups > 0) as answer:
                    step = await self._take(answer)
            return step
        except Refusal as refusal:
            if self._out is None:
                raise
            return await self._fail(error_body(self._call.dialect, refusal.status, str(refusal)))

    async def _take(self, answer: UpstreamReply) -> Json | web.StreamResponse:
        """The next request, or the client's finished reply."""
        call, status, reply = self._call, answer.response.status, answer.reply
        if status == 200 and not (self._splice.own or self._exchange.thinking.prefix):
            return await call.pass_on(answer)
        if status == 200 and reply.is_stream:
            return await self._stream(answer)
        data = await call.read(answer)
        if status != 200 and (again := self._exchange.retry(status, reply.text)):
            return again
        if self._out is not None:
            said = f"The upstream answered {status}, where a stream was expected."
            is_error = reply.body and reply.body.get("error")
            return await self._fail(
                (is_error and reply.body) or error_body(call.dialect, 502, said)
            )
        if status != 200 or reply.body is None:
            return await call.send_whole(answer, data)
        self._exchange.thinking.note(reply.body)
        if following := await self._follow_up(reply.body):
            return following
        if (whole := self._splice.whole(reply.body)) is reply.body:
            return await call.send_whole(answer, data)
        shown = ReplyReader(call.dialect, is_stream=False)
        shown.feed(data := dumps(whole))
        return await call.send_whole(answer, data, shown)

    async def _stream(self, answer: UpstreamReply) -> Json | web.StreamResponse:
        splice, reply = self._splice, answer.reply
        if self._out is None:
            self._out = await self._call.begin(answer, self._shown)
        try:
            async for chunk in answer.response.content.iter_any():
                await self._show(reply.feed(chunk), reply)
                if splice.is_lookup and reply.has_ended:
                    break
            await self._show(reply.close(), reply)
        except (aiohttp.ClientError, ConnectionError):
            await self._call.record.close()
            break_off(self._call.request)
            return self._out
        if not splice.is_lookup or self._shown.has_failed:
            return self._out
        if not (following := reply.body and await self._follow_up(reply.body)):
            raise Refusal(502, "the upstream's reply broke off.")
        return following

    async def _show(self, events: list[SseEvent], reply: ReplyReader) -> None:
        assert self._out is not None
        for event in events if self._exchange.thinking.prefix else ():
            self._exchange.thinking.note(event.data)
        data = b"".join(map(self._splice.feed, events))
        had_ended = self._shown.has_ended
        self._shown.feed(data)
        if self._shown.has_ended and not had_ended:
            try:
                if reply.body and not self._has_failed:
                    self._exchange.finish(reply.body)
            except Exception as error:
                self._call.record.fail(error, "its lookups may not be remembered")
            await self._call.record.close()
        if data:
            await self._out.write(data)

    async def _follow_up(self, reply: Json) -> Json | None:
        if self._has_failed:
            return None
        try:
            following = await self._exchange.follow_up(reply)
        except Exception as error:
            self._has_failed = True
            following = await self._unedited(error)
            said = map(parse, self._call.dialect.said(reply))
            if not any(call.name in self._splice.own for item in said for call in item.calls):
                return None  # the reply is paid for, and is the client's
        if following:
            self._splice.next_round(reply)
        return following

    async def _fail(self, error: Json) -> web.StreamResponse:
        assert self._out is not None
        await self._call.record.close()
        with suppress(ConnectionError):
            await self._out.write(error_event(self._call.dialect, error))
        return self._out
