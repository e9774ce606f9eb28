"""Space calls out to stay under a provider's rate limits, stated or discovered."""

from __future__ import annotations

import asyncio
import time
from collections import deque

_SLOWDOWN, _RECOVERY = 1.5, 0.98
_SLOWEST = 60.0  # seconds between calls


class Pacer:
    def __init__(self, rpm: float | None = None, tpm: float | None = None) -> None:
        self._per_request = 60 / rpm if rpm else 0.0
        self._per_token = 60 / tpm if tpm else 0.0
        self._learned_gap = 0.0
        self._free_at = self._slowed_at = 0.0
        self._accepted: deque[float] = deque(maxlen=30)
        self._turn = asyncio.Lock()  # first come, first served, so that no call starves

    async def wait(self, tokens: int) -> float:
        """Returns the moment at which the call may go."""
        async with self._turn:
            while (delay := self._free_at - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            now = time.monotonic()
            self._free_at = now + max(
                self._per_request, tokens * self._per_token, self._learned_gap
            )
            return now

    def accepted(self, sent_at: float) -> None:
        self._accepted.append(sent_at)
        self._learned_gap *= _RECOVERY

    def rate_limited(self, sent_at: float, delay: float) -> None:
        """One 429 holds back every call, and the pace drops below the one that met it."""
        now = time.monotonic()
        self._free_at = max(self._free_at, now + delay)
        if sent_at < self._slowed_at or len(self._accepted) < 2:
            return  # calls that were already in flight say nothing of the new pace
        recent_gap = (max(self._accepted) - min(self._accepted)) / (len(self._accepted) - 1)
        self._learned_gap = min(_SLOWDOWN * max(self._learned_gap, recent_gap), _SLOWEST)
        self._slowed_at = now
        self._accepted.clear()
