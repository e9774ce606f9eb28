"""Sits between strategies and the provider: counts, caps, paces and retries every call."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from unrot.core.backend import Backend
from unrot.core.errors import (
    CallFailed,
    ContextOverflow,
    ProviderUnusable,
    RunStopped,
    TransientError,
)
from unrot.core.reply import Model, Reply
from unrot.core.request import JUDGE, PROBE, Request
from unrot.core.trial import Trial
from unrot.experiment.budget import Account
from unrot.experiment.call_log import AnsweredCall, CallLog
from unrot.experiment.journal import Key
from unrot.experiment.limits import LEAST_OUTPUT, SAME_LENGTH, KnownLimit, Limits
from unrot.experiment.pacing import Pacer
from unrot.experiment.retrying import DEFAULT_RETRIES, Retrying
from unrot.experiment.sending import Sender

_DEFAULT_OUTPUT = 512
# Unused output room is free, and asking again pays for the whole prompt again.
_LEAST_PAID_OUTPUT = 256
_ROOM_TO_THINK = 8_192
_SIGN_OF_LIFE = Request(query="Reply with OK.", purpose=PROBE, max_output_tokens=LEAST_OUTPUT)


class Meter:
    def __init__(
        self,
        backend: Backend,
        spending: Account | None = None,
        *,
        concurrency: int = 4,
        retries: int = DEFAULT_RETRIES,
        least_backoff: float = 0.0,
        pacer: Pacer | None = None,
        max_output_tokens: int | None = None,
    ) -> None:
        self.backend = backend
        self.spending = spending or Account()
        self.spending.require_price(backend)
        window = backend.window if backend.window_is_certain else None
        self.limits = Limits(window, LEAST_OUTPUT if backend.generates else 0)
        self.concurrency = min(concurrency, backend.max_concurrency or concurrency)
        self.has_answered = False
        self._sender = Sender(backend, self.spending, pacer or Pacer(), self.limits)
        self._retrying = Retrying(backend.spec, retries, least_backoff)
        self._max_output_tokens = max_output_tokens
        self._slots = asyncio.Semaphore(self.concurrency)
        self._checking = asyncio.Lock()
        self._learned_room: dict[tuple[str, int], int] = {}

    def model(self, log: CallLog, inner: Model | None = None) -> Model:
        async def metered(request: Request) -> Reply:
            try:
                return await self.call(request, log, inner)
            except CallFailed:
                log.has_failed_call = True
                raise

        return metered

    def stop(self, reason: RunStopped) -> None:
        """Calls in flight finish, and no other starts."""
        self._sender.stopped = self._sender.stopped or reason

    def learn_from(self, trial: Trial) -> None:
        """Take in what a stored trial shows of the server's limits and counts."""
        if trial.outcome == "overflow" and trial.limit:
            self.limits.window = trial.limit
        for call in trial.all_calls:
            if call.truncated:
                self.limits.note_truncation(call.sent_tokens, trial.limit)
            if call.purpose != JUDGE:
                self._sender.worst_case.learn(call, trial.setup.scale)

    def size(self, request: Request, log: CallLog) -> int:
        if log.counted is None or log.counted[0] is not request:
            log.counted = request, self.backend.tokenizer.count_request(request)
        return log.scale.to_model(log.counted[1])

    def output_room(self, request: Request) -> int:
        wanted = request.max_output_tokens or _DEFAULT_OUTPUT
        if self.backend.paid:
            wanted = max(wanted, _LEAST_PAID_OUTPUT)
        return self._max_output_tokens or wanted + self.backend.reasoning_room

    async def call(self, request: Request, log: CallLog, inner: Model | None = None) -> Reply:
        """A capped reply is asked again once, and later calls of its kind start with that room."""
        room, key = self.output_room(request), self._key(request, log)
        kind = request.purpose, room
        if learned := self._learned_room.get(kind):
            return await self._reuse_or_send(request, log, learned, inner, key)
        reply = await self._reuse_or_send(request, log, room, inner, key)
        if reply.stop_reason != "output_cap" or log.out_of_window or self.backend.fixed_output_cap:
            return reply
        more = 4 * room if reply.text.strip() else max(4 * room, room + _ROOM_TO_THINK)
        try:
            reply = await self._reuse_or_send(request, log, more, inner, key)
        except ContextOverflow:
            log.out_of_window = True
            return reply
        self._learned_room[kind] = more
        return reply

    async def call_once(self, request: Request, log: CallLog, room: int) -> Reply:
        return await self._reuse_or_send(request, log, room, None, self._key(request, log))

    def _key(self, request: Request, log: CallLog) -> Key | None:
        """A simulated reply is free, and depends on more than its request, so none is kept."""
        if log.accounting is None or self.backend.simulated:
            return None
        return log.accounting.next_key(self.backend, request)

    async def _reuse_or_send(
        self, request: Request, log: CallLog, room: int, inner: Model | None, key: Key | None
    ) -> Reply:
        size = self.size(request, log)
        if key and log.accounting:
            async with log.accounting.journal.turn(key):
                kept = log.accounting.journal.kept(key)
                is_cut_short = kept and kept.reply.stop_reason == "output_cap"
                if kept and not (is_cut_short and kept.room < self._fitted(room, size)):
                    reply, self.has_answered = kept.reply, True
                    log.calls.append(kept.call.model_copy(update={"reused": True}))
                else:
                    reply = await self._send_within_window(request, size, log, room, inner, key)
        else:
            reply = await self._send_within_window(request, size, log, room, inner, None)
        log.last_key = key
        reported = reply.usage.context_tokens if reply.usage else 0
        log.exchanges.append(AnsweredCall(request, size, reported or None, len(log.calls) - 1))
        self.limits.largest_answered = max(self.limits.largest_answered, size)
        if reply.stop_reason == "output_cap" and (window := self.limits.window):
            fitted = self._fitted(room, size)
            used = (reported or size) + (reply.usage.output_tokens if reply.usage else fitted)
            log.out_of_window |= fitted < room or used >= window
        return reply

    def _fitted(self, room: int, size: int) -> int:
        """The output room that the window leaves, less a little in case our estimate is low."""
        window = self.limits.window
        return min(room, max(int(window - size / SAME_LENGTH), LEAST_OUTPUT)) if window else room

    async def _send_within_window(
        self,
        request: Request,
        size: int,
        log: CallLog,
        room: int,
        inner: Model | None,
        key: Key | None,
    ) -> Reply:
        async with self._slots:
            while True:
                self.limits.check(size)
                window, fitted = self.limits.window, self._fitted(room, size)
                try:
                    fitting = replace(request, max_output_tokens=fitted)
                    return await self._send_with_retries(fitting, size, log, inner, key)
                except ProviderUnusable as error:
                    self.stop(error)
                    raise
                except KnownLimit:  # found while this call waited: the server has refused nothing
                    raise
                except ContextOverflow as error:
                    limit = error.limit
                    # Some servers count the output allowance: then the prompt itself does fit.
                    fits = limit and size / SAME_LENGTH + LEAST_OUTPUT < limit < size + fitted
                    if not (fits and limit != window):
                        self.limits.note_overflow(size, limit)
                        raise
                    self.limits.window = limit

    async def _send_with_retries(
        self, request: Request, size: int, log: CallLog, inner: Model | None, key: Key | None
    ) -> Reply:
        attempts = billed = 0
        while True:
            try:
                await self._stop_if_stalled(log)
                reply = await self._sender.send(request, size, log, inner, key)
            except TransientError as error:
                attempts, billed = attempts + 1, billed + error.maybe_billed
                delay = self._retrying.delay(error, attempts, billed)
                if stopped := self._sender.stopped:
                    raise stopped from None
                if delay is None:
                    self._retrying.note_failure(error, has_answered=self.has_answered)
                    raise
                await asyncio.sleep(delay)
            else:
                self.has_answered = True
                self._retrying.note_answer()
                return reply

    async def _stop_if_stalled(self, log: CallLog) -> None:
        """After several lost calls, a very short one tells a dead server from one that is slow."""
        async with self._checking:
            if not self._retrying.may_have_stalled:
                return
            key = self._key(_SIGN_OF_LIFE, log)
            try:
                await self._sender.send(_SIGN_OF_LIFE, LEAST_OUTPUT, log, None, key)
            except CallFailed as error:
                if isinstance(error, TransientError) and error.maybe_billed:
                    stalled = ProviderUnusable(
                        f"{self.backend.spec} is not answering, even a very short call: {error}\n"
                        "Once it is back, the same command resumes the run."
                    )
                    self.stop(stalled)
                    raise stalled from None
            self._retrying.note_alive()
