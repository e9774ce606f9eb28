"""Space calls out to stay under a provider's rate limits."""

from __future__ import annotations

import asyncio
import time


class Pacer:
    def __init__(self, rpm: int | None = None, tpm: int | None = None) -> None:
        self._per_request = 60 / rpm if rpm else 0.0
        self._per_token = 60 / tpm if tpm else 0.0
        self._free_at = 0.0

    async def wait(self, tokens: int) -> None:
        while (delay := self._free_at - time.monotonic()) > 0:
            await asyncio.sleep(delay)
        self._free_at = time.monotonic() + max(self._per_request, tokens * self._per_token)

    def rate_limited(self, delay: float) -> None:
        """One 429 holds back every call, not only the one that met it."""
        self._free_at = max(self._free_at, time.monotonic() + delay)
