from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import partial
from itertools import accumulate
from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from unrot.core.request import Request
from unrot.core.specs import Tokens
from unrot.core.tokens import OFFLINE
from unrot.strategies.chunks import sentences
from unrot.strategies.spans import Span, costs
from unrot.strategies.verdicts import ClassifyParts


class Windows(ClassifyParts):
    """Classify the documents one sliding window at a time, and combine the verdicts."""

    name = "windows"

    size: Tokens = 256
    """The most tokens of documents in a window. Windows begin and end between sentences."""
    sentences: PositiveInt | None = None
    """The most sentences in a window, for a classifier that was trained on a sentence or two."""
    overlap: Annotated[float, Field(ge=0, lt=1)] = 0.25
    """The most that a window repeats of the one before, as a share of its size."""
    join: bool = True
    """Whether a window may hold several documents. If not, none is diluted by its neighbours.
    By default false with `combine=confident`, whose verdict dilution would hide."""

    @model_validator(mode="after")
    def _keep_documents_apart(self) -> Self:
        if self.combine == "confident" and "join" not in self.model_fields_set:
            vars(self)["join"] = False
        return self

    def _views(self, request: Request) -> list[list[Span]]:
        slide = partial(sliding_windows, size=self.size, overlap=self.overlap, most=self.sentences)
        if self.join:
            return slide(request)
        return [
            [span._replace(document=index) for span in window]
            for index, document in enumerate(request.documents)
            if document.render().strip()
            for window in slide(Request(documents=(document,)))
        ]


def sliding_windows(
    request: Request, size: int, overlap: float, most: int | None = None
) -> list[list[Span]]:
    """Runs of sentences, of at most `size` tokens and `most` sentences."""
    spans = sentences(request.documents, size)
    most = most or len(spans)
    if len(spans) <= min(size, most) and OFFLINE.count(request.context()) <= size:
        return [spans]
    together, alone = costs(request, spans, together=True), costs(request, spans)
    sums = [0, *accumulate(together)]
    windows, start, stop = [], 0, 0
    while stop < len(spans):
        title = alone[start] - together[start]
        fitting = bisect_right(sums, sums[start] + size - title) - 1
        reach = min(max(fitting, start + 1), start + most)
        if reach <= stop:  # the next sentence does not fit beside so much overlap
            start += 1
            continue
        windows.append(spans[start:reach])
        start, stop = max(bisect_left(sums, sums[reach] - size * overlap), start + 1), reach
    return windows
