"""One attempt at a call: set its cost aside, write it down, send it, and settle it."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from uuid import uuid4

from unrot.core.backend import Backend
from unrot.core.errors import CallFailed, ContextOverflow, RunStopped, TransientError
from unrot.core.overflow import OVERFLOW, is_overflow_notice
from unrot.core.reply import Model, Reply, Usage
from unrot.core.request import PROBE, Request
from unrot.core.trial import Call
from unrot.experiment.budget import Account, highest_cost
from unrot.experiment.call_log import CallLog
from unrot.experiment.journal import Kept, Key, Sent
from unrot.experiment.limits import Limits
from unrot.experiment.pacing import Pacer
from unrot.experiment.retrying import LONGEST_WAIT
from unrot.experiment.worst_case import WorstCase


class Sender:
    def __init__(self, backend: Backend, account: Account, pacer: Pacer, limits: Limits) -> None:
        self.stopped: RunStopped | None = None
        self.worst_case = WorstCase(backend)
        self._backend, self._account, self._pacer, self._limits = backend, account, pacer, limits

    async def send(
        self, request: Request, size: int, log: CallLog, inner: Model | None, key: Key | None
    ) -> Reply:
        """The reply is kept in the log's journal under `key`, if there is one.

        A strategy cancels its other calls when one fails. Those already sent go on, as they are
        paid for.
        """
        was_sent = asyncio.Event()
        call = asyncio.ensure_future(self._send(request, size, log, inner, key, was_sent))
        try:
            return await asyncio.shield(call)
        except asyncio.CancelledError:
            if was_sent.is_set() and log.accounting:
                log.accounting.abandoned.append(call)
            else:
                call.cancel()
            raise

    async def _send(
        self,
        request: Request,
        size: int,
        log: CallLog,
        inner: Model | None,
        key: Key | None,
        was_sent: asyncio.Event,
    ) -> Reply:
        backend = self._backend.immediate if request.purpose == PROBE else self._backend
        is_queued = backend is not backend.immediate
        account = log.accounting.account if log.accounting else self._account
        journal = log.accounting.journal if log.accounting and key else None
        earlier = journal.take_queued(key) if journal and key else None
        lost = self._if_lost(
            backend, request, size, log, earlier.id if earlier else uuid4().hex[:16]
        )

        def settle(call: Call | None, reply: Reply | None = None) -> None:
            if call:
                log.calls.append(call)
                account.charge([call])
                self.worst_case.learn(call, log.scale)
            if journal and key and call and reply:
                journal.keep(key, Kept(call, reply, request.max_output_tokens or 0))
            elif journal:
                journal.settle(lost.id, call)

        async with account.reserve(account.amount_of(lost), instead_of=earlier):
            sent_at = await self._pacer.wait(size)
            if self.stopped:
                raise self.stopped
            self._limits.check(size)
            if journal and log.accounting:
                journal.note_sent(Sent(log.accounting.origin, lost, key if is_queued else None))
            was_sent.set()
            try:
                reply = await (inner or backend)(backend.immediate.with_media_it_takes(request))
            except CallFailed as error:
                if isinstance(error, TransientError) and error.rate_limited:
                    wait = error.retry_after or 0
                    self._pacer.rate_limited(sent_at, wait if wait <= LONGEST_WAIT else 0)
                maybe_billed = isinstance(error, TransientError) and error.maybe_billed
                if error.usage or (maybe_billed and (backend.paid or account.budget)):
                    settle(_ended(lost, backend, error.usage, sent_at))
                else:
                    settle(None)
                raise
            except BaseException as error:
                if not is_queued:  # or it stays open, until a later run collects the batch
                    counts = not isinstance(error, RunStopped) and (backend.paid or account.budget)
                    settle(_ended(lost, backend, None, sent_at) if counts else None)
                raise
            self._pacer.accepted(sent_at)
            call = _ended(lost, backend, reply.usage, sent_at, reply)
            if is_overflow_notice(reply.text) and not OVERFLOW.search(request.text()):
                settle(call)
                raise ContextOverflow(f"{backend.spec} replied: {reply.text}")
            settle(call, reply)
            return reply

    def _if_lost(
        self, backend: Backend, request: Request, size: int, log: CallLog, call_id: str
    ) -> Call:
        """The call as it is counted if no reply ever says what it cost."""
        most = self.worst_case.usage(request, size, log.scale)
        return Call(
            id=call_id,
            purpose=request.purpose,
            sent_tokens=size,
            cost_usd=backend.cost(Usage(size)),
            failed=True,
            most_tokens=most.input_tokens,
            most_usd=highest_cost(backend, most),
        )


def _ended(
    lost: Call, backend: Backend, usage: Usage | None, sent_at: float, reply: Reply | None = None
) -> Call:
    call = lost.model_copy(update={"usage": usage})
    listed = replace(call.billed, cost_usd=None)  # at list prices, not as the server says
    saved = 0.0
    if listed.cached_input_tokens:
        uncached = backend.cost(replace(listed, cached_input_tokens=0))
        saved = max((uncached or 0.0) - (backend.cost(listed) or 0.0), 0.0)
    update: dict[str, object] = {
        "failed": reply is None,
        "seconds": round(time.monotonic() - sent_at, 4),
        "cost_usd": backend.cost(call.billed),
        "cache_saved_usd": saved,
    }
    if usage and usage.input_tokens:
        update |= {"most_tokens": None, "most_usd": None}
    elif reply and backend.opaque:  # the user's own function: ours is the only count there is
        written = Usage(call.sent_tokens, backend.tokenizer.count(reply.text))
        update |= {"most_tokens": None, "most_usd": backend.cost(written)}
    return call.model_copy(update=update)
