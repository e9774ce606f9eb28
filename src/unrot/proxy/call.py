"""One model call of a client: the requests that go upstream, and the reply that comes back."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from unrot.dialects import Dialect
from unrot.dialects.wire import Json
from unrot.proxy.bodies import READABLE, dumps
from unrot.proxy.call_record import CallRecord
from unrot.proxy.replies import ReplyReader
from unrot.proxy.upstream import Upstream, break_off, reply_like, request_headers

_BODY_HEADERS = ("Content-Encoding", "Content-Length", "Content-MD5", "Content-Digest", "Digest")


@dataclass(frozen=True, slots=True)
class UpstreamReply:
    """Its headers have come, and its body may still be on the way."""

    response: aiohttp.ClientResponse
    reply: ReplyReader


@dataclass(frozen=True, slots=True)
class ClientCall:
    """It is recorded before its last bytes go out, so a call that has finished is never lost."""

    request: web.Request
    sent: bytes
    dialect: Dialect
    upstream: Upstream
    record: CallRecord

    async def relay(self, body: Json) -> web.StreamResponse:
        async with self.send(body) as answer:
            return await self.pass_on(answer)

    @asynccontextmanager
    async def send(self, body: Json, *, is_own: bool = False) -> AsyncIterator[UpstreamReply]:
        """The client's body goes as the client's bytes. `is_own` marks a call the policy adds."""
        headers, data = request_headers(self.request), self.sent
        _accept_only_readable(headers)
        if is_own:
            headers.popall("Idempotency-Key", None)  # or it would get the client's reply
        if body is not self.record.body:
            _drop_body_headers(headers)
            data = dumps(body)
        async with self.upstream.send(self.request, headers, data) as response:
            reply = ReplyReader.of(self.dialect, response, bool(body.get("stream")))
            self.record.bill(reply, is_own=is_own)
            yield UpstreamReply(response, reply)

    async def read(self, answer: UpstreamReply) -> bytes:
        try:
            data = await answer.response.read()
        except aiohttp.ClientError as error:
            raise self.upstream.no_answer(error) from None
        answer.reply.feed(data)
        return data

    async def pass_on(self, answer: UpstreamReply) -> web.StreamResponse:
        """Relay each piece of the body as it comes."""
        out, content = await self.begin(answer), answer.response.content
        try:
            async for chunk in content.iter_any():
                answer.reply.feed(chunk)
                if answer.reply.has_ended or content.at_eof():
                    await self.record.close()
                await out.write(chunk)
        except (aiohttp.ClientError, ConnectionError):
            await self.record.close()
            break_off(self.request)
        return out

    async def send_whole(
        self, answer: UpstreamReply, data: bytes, shown: ReplyReader | None = None
    ) -> web.StreamResponse:
        """Send the client a reply that has been read to its end."""
        out = await self.begin(answer, shown)
        await self.record.close()
        await out.write(data)
        return out

    async def begin(
        self, answer: UpstreamReply, shown: ReplyReader | None = None
    ) -> web.StreamResponse:
        """Send the headers. `shown` collects the client's reply, if that is not the upstream's."""
        out = reply_like(answer.response)
        if shown:
            _drop_body_headers(out.headers)
        self.record.answer(out.status, shown or answer.reply)
        out.headers.update(self.record.headers())
        await out.prepare(self.request)
        return out


def _accept_only_readable(headers: CIMultiDict[str]) -> None:
    codings = [coding.strip() for coding in headers.get("Accept-Encoding", "").split(",")]
    readable = [coding for coding in codings if coding.partition(";")[0].lower() in READABLE]
    if readable != codings:
        headers["Accept-Encoding"] = ", ".join(readable) or "identity"


def _drop_body_headers(headers: CIMultiDict[str]) -> None:
    for name in _BODY_HEADERS:
        headers.popall(name, None)
