from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate
from typing import Literal

from unrot.core.reply import Model
from unrot.core.request import Request
from unrot.strategies.budget import nothing_fits, size_of
from unrot.strategies.chunks import sentences
from unrot.strategies.cutting import CutDocuments, Selection
from unrot.strategies.spans import Span, costs


class Truncate(CutDocuments):
    """Cut the documents to size without reading them: the baseline for the other strategies."""

    name = "truncate"

    drop: Literal["head", "tail", "middle"] = "middle"
    """The part to remove."""

    async def _cut(self, request: Request, room: int, model: Model) -> Selection:
        allowance = room
        spans = sentences(request.documents, room // 4, at_commas=self.version > 1)
        write = self._writer(request)
        while True:
            kept = self._keep(request, spans, allowance)
            if not kept:
                raise nothing_fits(self.budget, room, self.name)
            shorter = write(kept)
            after = size_of(shorter, self.budget)
            if after <= self.budget:
                return shorter, kept, f"dropped the {self.drop}"
            excess = after - self.budget
            # Labels can outweigh short documents, and their whole excess would then leave none.
            allowance -= min(excess, max(allowance // 4, 1)) if self.label else excess

    def _keep(self, request: Request, spans: list[Span], room: int) -> list[Span]:
        share = {"head": 0, "middle": room // 2, "tail": room}[self.drop]
        head, used = _take(request, spans[: max(share, 0)], share)
        if self.drop == "tail":
            return head
        tail, _ = _take(request, spans[len(head) :][::-1][: max(room, 0)], room - used)
        return head + tail[::-1]


def _take(request: Request, spans: list[Span], room: int) -> tuple[list[Span], int]:
    totals = list(accumulate(costs(request, spans, together=True)))
    count = bisect_right(totals, room)
    return spans[:count], totals[count - 1] if count else 0
