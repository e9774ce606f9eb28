"""Tell a server that silently cuts prompts from a model that rots."""

from __future__ import annotations

import asyncio
import random
from bisect import bisect
from dataclasses import replace
from itertools import accumulate, cycle

from unrot.core.errors import CallFailed
from unrot.core.media import media_in
from unrot.core.request import PROBE, Request
from unrot.core.sentences import split_sentences
from unrot.experiment.call_log import AnsweredCall, CallLog
from unrot.experiment.limits import SAME_LENGTH
from unrot.experiment.meter import Meter

_PROBE_OUTPUT = 64
_GROSS_SHORTFALL = 0.8
_PAD_SENTENCE = "This line only makes the message a little longer, so please pass over it. "
_PLACES = ("opening", "middle", "closing")
_MARKER_TRIES = 3
_MARKER_QUESTION = (
    "This message holds an opening, a middle and a closing marker. List the three numbers."
)
_MARKER_CHARS = 400
# With no count from the server, prompts of one length may lie on both sides of its limit.
_STRETCH = 1.1


class TruncationWatch:
    """Tokenizers differ, so a low count alone does not prove truncation. A probe checks it."""

    def __init__(self, meter: Meter) -> None:
        self.usage_is_trusted = True
        self.warnings: list[str] = []
        self._meter = meter
        self._limits = meter.limits
        self._lock = asyncio.Lock()
        self._lowest_intact_ratio = 1.0
        self._probed_up_to = {False: 0, True: 0}  # by whether the prompt had images or files
        self._peak = 0
        self._sizes_at_peak: set[int] = set()
        self._finds_markers: bool | None = None

    async def was_truncated(self, exchange: AnsweredCall, probes: CallLog, *, failed: bool) -> bool:
        """A slight shortfall is worth a probe only where the trial `failed`."""
        backend = self._meter.backend
        if backend.opaque or backend.counts_exactly:
            return False
        reported = exchange.reported if self.usage_is_trusted else None
        suspect = reported is None or self._looks_cut(exchange.size, reported, failed)
        if suspect:
            stretch = _STRETCH if reported is None and failed else 1.0
            async with self._lock:
                probed = self._probed_up_to[_has_media(exchange)]
                is_new = exchange.size * stretch * SAME_LENGTH > probed
                if is_new and not self._limits.truncates(exchange.size):
                    await self._probe(exchange, reported, stretch, probes)
        return self._limits.truncates(exchange.size)

    def _looks_cut(self, size: int, reported: int, failed: bool) -> bool:
        if reported > self._peak:
            self._peak, self._sizes_at_peak = reported, set()
        if reported == self._peak:
            self._sizes_at_peak.add(size)
            if (
                len(self._sizes_at_peak) >= 4
                and max(self._sizes_at_peak) > min(self._sizes_at_peak) + 8
            ):
                return True  # prompts of different sizes got the same count, which suggests a limit
        if size <= self._limits.largest_intact:
            return False
        expected = size * self._lowest_intact_ratio
        if reported >= expected * 0.995 - 8:
            if not self._limits.truncates(size):
                self._limits.largest_intact = size
            return False
        return failed or reported < expected * _GROSS_SHORTFALL

    async def _probe(
        self, exchange: AnsweredCall, reported: int | None, stretch: float, probes: CallLog
    ) -> None:
        reach = int(exchange.size * stretch)
        try:
            if reported is None:
                is_cut = self._limits.truncates(reach) or await self._loses_marker(
                    exchange.request, stretch, probes
                )
            else:
                is_cut = await self._stops_growing(exchange, reported, probes)
        except CallFailed:
            # The probe failed, so only a large shortfall counts as truncation.
            is_cut = reported is not None and reported < exchange.size * _GROSS_SHORTFALL
        if is_cut:
            self._limits.note_truncation(exchange.size, reported)
            return
        self._probed_up_to[_has_media(exchange)] = reach
        if not _has_media(exchange):
            self._limits.largest_intact = max(self._limits.largest_intact, exchange.size)

    async def _stops_growing(self, exchange: AnsweredCall, reported: int, probes: CallLog) -> bool:
        """Send the prompt again, a little longer. A server that cuts reports no more than before.

        The extra text goes first, so that a count that left out a cached prefix is seen as well.
        """
        is_gross = reported < exchange.size * _GROSS_SHORTFALL
        pad = _PAD_SENTENCE * max(4, exchange.size // (150 if is_gross else 800))
        request = exchange.request
        await self._ask(replace(request, system=pad + request.system), probes)
        again = probes.exchanges[-1]
        if again.reported is None:
            return is_gross
        growth = (again.reported - reported) / (again.size - exchange.size)
        # A count that collapses shows that the probe crossed a limit which the trial was under.
        if growth < 0.35 and (is_gross or again.reported > reported * _GROSS_SHORTFALL):
            return True
        if growth > 0 and not _has_media(exchange):
            self._lowest_intact_ratio = min(self._lowest_intact_ratio, again.reported / again.size)
        return False

    async def _loses_marker(self, request: Request, stretch: float, probes: CallLog) -> bool:
        """Truncation always loses one marker and always keeps another. Rot loses them at random."""
        sentences = split_sentences(request.text().removesuffix(request.query))
        if self._finds_markers is None:
            self._finds_markers = not await self._lost_places(sentences[:3], 0, probes)
        if not self._finds_markers:
            self.warnings[:] = [
                "The server reports no usable token counts, and the model fails the truncation "
                "check even on a short prompt, so silent truncation cannot be ruled out."
            ]
            return False
        sentences = _resized(sentences, int(len(request.text()) * stretch) - _MARKER_CHARS)
        always_lost, ever_lost = set(_PLACES), set[str]()
        for attempt in range(1, _MARKER_TRIES + 1):
            lost = await self._lost_places(sentences, attempt, probes)
            always_lost &= lost
            ever_lost |= lost
            if not always_lost or len(ever_lost) == len(_PLACES):
                return False
        return True

    async def _lost_places(self, sentences: list[str], attempt: int, probes: CallLog) -> set[str]:
        numbers = random.Random(f"canary/{attempt}").sample(range(100_000, 1_000_000), len(_PLACES))
        opening, middle, closing = (
            f"The {place} marker is {number}."
            for place, number in zip(_PLACES, numbers, strict=True)
        )
        ends = list(accumulate(map(len, sentences), initial=0))
        half = bisect(ends, ends[-1] / 2) - 1
        first, second = "".join(sentences[:half]), "".join(sentences[half:])
        # The question stands at both ends, since either may be the one that is cut.
        parts = opening, _MARKER_QUESTION, first, middle, second, _MARKER_QUESTION, closing
        text = await self._ask(Request(query="\n\n".join(parts)), probes)
        return {p for p, number in zip(_PLACES, numbers, strict=True) if str(number) not in text}

    async def _ask(self, request: Request, probes: CallLog) -> str:
        request = replace(request, purpose=PROBE, max_output_tokens=_PROBE_OUTPUT)
        reply = await self._meter.call_once(request, probes, self._meter.output_room(request))
        return reply.text.replace(",", "")


def _has_media(exchange: AnsweredCall) -> bool:
    """An image's size is a guess, so such a prompt does not show how much text a server takes."""
    return bool(media_in(exchange.request))


def _resized(sentences: list[str], characters: int) -> list[str]:
    """Drops the last sentences, or repeats the first ones."""
    kept = []
    for sentence in cycle(filter(None, sentences)):
        characters -= len(sentence)
        if characters < 0:
            break
        kept.append(sentence)
    return kept or sentences
