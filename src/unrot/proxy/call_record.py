"""What became of each call: told in its reply's headers, counted, and recorded."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from unrot.core.errors import UnrotError
from unrot.core.reply import Edit
from unrot.dialects.wire import Json, decode
from unrot.proxy.errors import Refusal, log
from unrot.proxy.monitor import ProxyMonitor
from unrot.proxy.recording import Recorder, without_echo, without_keys
from unrot.proxy.replies import ReplyReader
from unrot.traffic.served import Change, PriceOf, ServedCall

_LONGEST_REASON = 200  # characters: servers and clients refuse long headers


@dataclass(frozen=True)
class CallSinks:
    """Where finished calls are counted and recorded."""

    monitor: ProxyMonitor
    recorder: Recorder | None
    price_of: PriceOf


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass
class CallRecord:
    """One call of a client, while it runs. With no sinks, it is neither counted nor recorded."""

    sinks: CallSinks | None
    call: ServedCall
    body: Json  # as it came
    keys: tuple[str, ...] = field(repr=False)

    def __post_init__(self) -> None:
        self._edits: list[Change] = []  # one for each step, whether it changed anything or not
        self._is_edited = False
        self._fault = ""
        self._is_closed = False
        self._started = time.monotonic()
        self._shown: ReplyReader | None = None
        self._first: ReplyReader | None = None
        self._own: list[ReplyReader] = []

    def edit(self, edits: Sequence[Edit], *, is_edited: bool) -> None:
        self._is_edited = is_edited
        self._edits = [
            Change(
                edit.strategy, edit.reason[:_LONGEST_REASON], edit.tokens_before, edit.tokens_after
            )
            for edit in edits
        ]

    def bill(self, reply: ReplyReader, *, is_own: bool) -> None:
        if is_own:
            self._own.append(reply)
        else:  # a strategy that asks several times says only at the end which was the answer
            self._first, self._own = reply, [each for each in self._own if each is not reply]

    def answer(self, status: int, shown: ReplyReader | None = None) -> None:
        self.call.status, self._shown = status, shown

    def fail(self, error: Exception, outcome: str) -> None:
        """Note that our own code failed, and what became of the call."""
        self._fault = type(error).__name__
        if isinstance(error, UnrotError | Refusal):
            log.error("The policy failed, so %s: %r", outcome, str(error))
        else:
            log.error("The policy failed, so %s.", outcome, exc_info=error)
        if self.sinks:
            self.sinks.monitor.faults += 1

    def headers(self) -> dict[str, str]:
        told = {
            "x-unrot-group": self.call.group,
            "x-unrot-edited": json.dumps(self._is_edited),
            "x-unrot-edits": json.dumps([*map(asdict, self._edits)]),  # in ASCII, on one line
        }
        return told | ({"x-unrot-fault": self._fault} if self._fault else {})

    async def close(self) -> None:
        """Count and record the call, once. An error in that never fails the call."""
        if (sinks := self.sinks) is None or self._is_closed:
            return
        self._is_closed = True
        try:
            self._complete(sinks.price_of)
            sinks.monitor.add(self.call)
            if sinks.recorder:
                row = self.call.row(self._reply(), without_keys(self.body))
                await sinks.recorder.write(row, self.keys)
        except Exception:
            sinks.monitor.faults += 1
            log.exception("A call was served, but could not be counted or recorded.")

    def _complete(self, price_of: PriceOf) -> None:
        call = self.call
        call.seconds = round(time.monotonic() - self._started, 3)
        call.finished = bool(200 <= call.status < 300 and self._shown and self._shown.body)
        call.usage = self._first.usage if self._first else None
        call.extra_usage = [usage for reply in self._own if (usage := reply.usage)]
        call.cost_usd = call.priced(price_of)
        if self._is_edited:
            call.edits = [e for e in self._edits if not e.reason.startswith("unchanged")]

    def _reply(self) -> Any:
        if self._shown is None or self.call.status in (401, 403):  # they quote part of the key
            return None
        if self.call.status < 400:
            return without_keys(self._shown.body)
        text = without_echo(self._shown.text, self.keys)
        return decode(text) or text
