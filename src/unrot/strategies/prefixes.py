from __future__ import annotations

from itertools import accumulate

from unrot.core.request import Request
from unrot.core.specs import Tokens
from unrot.strategies.spans import Span, merge
from unrot.strategies.verdicts import ClassifyParts
from unrot.strategies.windows import sliding_windows


class Prefixes(ClassifyParts):
    """Classify each growing prefix of the documents, as a live monitor would see them."""

    name = "prefixes"

    step: Tokens = 2000
    """The most tokens that a prefix adds to the one before. Halving it doubles the cost."""

    def _views(self, request: Request) -> list[list[Span]]:
        steps = (merge(window) for window in sliding_windows(request, self.step, overlap=0))
        return list(accumulate(steps))
