"""Where each request goes: to our own pages, through the policy, or straight upstream."""

from __future__ import annotations

import asyncio

import aiohttp
from aiohttp import web

from unrot.dialects import Dialect
from unrot.dialects.routes import dialect_at, error_body, opening
from unrot.dialects.wire import Json, text_at
from unrot.proxy import access, pages
from unrot.proxy.applying import ServedPolicy
from unrot.proxy.bodies import UNREADABLE, decompress, loads, read_body
from unrot.proxy.call import ClientCall
from unrot.proxy.call_record import CallRecord, CallSinks, now
from unrot.proxy.errors import Refusal
from unrot.proxy.identity import CONVERSATION_HEADER, Identity, identify, is_unmanaged
from unrot.proxy.managed import run_policy
from unrot.proxy.options import Options
from unrot.proxy.upstream import Upstream, break_off, reply_like, request_headers
from unrot.traffic.served import ServedCall

_RECORDED_NAMES = {"openai": "chat", "responses": "responses", "anthropic": "messages"}
_CLIENT_HUNG_UP = 499  # nobody reads it
_LONGEST_MODEL_NAME = 200


class RequestHandler:
    def __init__(
        self, options: Options, upstream: Upstream, policy: ServedPolicy | None, sinks: CallSinks
    ) -> None:
        self.is_draining = False
        self._options, self._upstream, self._policy = options, upstream, policy
        self._sinks, self._monitor = sinks, sinks.monitor
        strategy = policy.strategy if policy else None
        self._about = {"upstream": str(options.upstream), "strategy": strategy, "started": now()}

    async def handle(self, request: web.Request) -> web.StreamResponse:
        dialect, only_counts = dialect_at(request.path)
        self._monitor.in_flight += 1
        try:
            if self.is_draining:
                raise Refusal(503, "it is shutting down. Try again.")
            is_ours = f"{request.path}/".startswith(f"{pages.PREFIX}/")
            if is_ours and request.method != "DELETE":
                return self._own_page(request)
            access.check_call(request, self._options.host, self._options.allow_hosts)
            sent = await read_body(request, self._options.max_body)
            if is_ours:
                return await self._forget(request, sent)
            if dialect and request.method == "POST":
                return await self._model_call(request, sent, dialect, only_counts)
            return await self._relay(request, sent)
        except Refusal as refusal:
            body = error_body(dialect, refusal.status, str(refusal))
            out = web.json_response(body, status=refusal.status, headers=refusal.headers)
            if self.is_draining:
                out.force_close()
            return out
        except ConnectionError:
            return web.Response(status=_CLIENT_HUNG_UP)
        finally:
            self._monitor.in_flight -= 1

    def _own_page(self, request: web.Request) -> web.Response:
        name = request.path.removeprefix(pages.PREFIX).strip("/")
        if name == "health":  # a load balancer asks by any name, and learns nothing
            return web.Response(text="ok\n")
        access.check_page(request, self._options.allow_hosts)
        return pages.page(name, self._monitor, self._about)

    async def _relay(self, request: web.Request, sent: bytes) -> web.StreamResponse:
        async with self._upstream.send(request, request_headers(request), sent) as response:
            out = reply_like(response)
            try:
                await out.prepare(request)
                async for chunk in response.content.iter_any():
                    await out.write(chunk)
            except (aiohttp.ClientError, ConnectionError):
                break_off(request)
            return out

    async def _forget(self, request: web.Request, sent: bytes) -> web.Response:
        """Only the caller's own conversation, so it takes the headers and `user` of its calls."""
        identity = identify(request, self._json_of(request, sent) or {})
        if request.path != f"{pages.PREFIX}/conversation" or not identity.name:
            how = f"DELETE {pages.PREFIX}/conversation, with its key and {CONVERSATION_HEADER}"
            raise Refusal(400, f"to erase a conversation, send {how}.")
        if self._policy:
            await asyncio.to_thread(self._policy.forget, identity)
        return web.Response(status=204)

    async def _model_call(
        self, request: web.Request, sent: bytes, dialect: Dialect, only_counts: bool
    ) -> web.StreamResponse:
        if (body := self._json_of(request, sent)) is None:
            if self._policy and self._policy.has_guard:
                raise Refusal(400, "the body is not a JSON object, so it cannot be screened.")
            return await self._relay(request, sent)
        identity = identify(request, body)
        sinks = None if only_counts else self._sinks
        record = CallRecord(sinks, self._served_call(dialect, body, identity), body, identity.keys)
        call = ClientCall(request, sent, dialect, self._upstream, record)
        try:
            if self._policy is None:
                return await call.relay(body)
            return await run_policy(call, self._policy, identity, only_counts=only_counts)
        except Refusal as refusal:
            record.answer(refusal.status)
            refusal.headers |= record.headers()
            raise
        finally:
            await record.close()

    def _served_call(self, dialect: Dialect, body: Json, identity: Identity) -> ServedCall:
        call = ServedCall(
            time=now(),
            api=_RECORDED_NAMES[dialect.name],
            caller=identity.caller[:16],
            conversation=identity.conversation([] if identity.name else opening(dialect, body)),
            group="relayed",
            model=text_at(body, "model")[:_LONGEST_MODEL_NAME],
        )
        if self._policy:
            call.policy, call.limit = self._policy.strategy, self._policy.limit
        if self._policy and self._policy.strategy:  # or two equal groups would be compared
            call.unmanaged_share = share = self._options.unmanaged
            call.group = "unmanaged" if is_unmanaged(call.conversation, share) else "managed"
        return call

    def _json_of(self, request: web.Request, sent: bytes) -> Json | None:
        coding = request.headers.get("Content-Encoding", "")
        try:
            body = loads(decompress(sent, coding, self._options.max_body))
        except UNREADABLE:
            return None
        return body if isinstance(body, dict) else None
