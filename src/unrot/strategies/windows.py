from __future__ import annotations

from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import Annotated, ClassVar

from pydantic import Field

from unrot.core.request import Request
from unrot.core.specs import Tokens
from unrot.core.tokens import OFFLINE
from unrot.strategies.chunks import Span, costs, sentences
from unrot.strategies.verdicts import Classifies


class Windows(Classifies):
    """Classify the documents one sliding window at a time, and combine the verdicts."""

    name: ClassVar[str] = "windows"

    size: Tokens = 256
    """The most tokens of documents in a window. Windows begin and end between sentences."""
    overlap: Annotated[float, Field(ge=0, lt=1)] = 0.25
    """The most that a window repeats of the one before, as a share of its size."""
    join: bool = True
    """Whether a window may hold several documents. If not, none is diluted by its neighbours."""

    def _views(self, request: Request) -> list[list[Span]]:
        if self.join:
            return sliding_windows(request, self.size, self.overlap)
        return [
            [span._replace(document=index) for span in window]
            for index, document in enumerate(request.documents)
            if document.render().strip()
            for window in sliding_windows(Request(documents=(document,)), self.size, self.overlap)
        ]


def sliding_windows(request: Request, size: int, overlap: float) -> list[list[Span]]:
    spans = sentences(request.documents, size)
    if len(spans) <= size and OFFLINE.count(request.context()) <= size:
        return [spans]
    together, alone = costs(request, spans, together=True), costs(request, spans)
    sums = [0, *accumulate(together)]
    windows, start, stop = [], 0, 0
    while stop < len(spans):
        title = alone[start] - together[start]
        reach = max(bisect_right(sums, sums[start] + size - title) - 1, start + 1)
        if reach <= stop:  # the next sentence does not fit beside so much overlap
            start += 1
            continue
        windows.append(spans[start:reach])
        start, stop = max(bisect_left(sums, sums[reach] - size * overlap), start + 1), reach
    return windows
