"""Notes the faults of one run for the trend tests, a stretch between compactions at a time."""

from __future__ import annotations

from array import array
from collections import defaultdict

from unrot.auditing.verdict import Trends
from unrot.traffic.events import ModelResponse
from unrot.traffic.signals import Repeats, gives_up

_SHORTEST_BEFORE_A_FALL = 20  # calls
_LONGEST_STRETCH = 20_000  # calls; no window holds more, and it bounds the memory


class FaultTracker:
    def __init__(self, trends: Trends) -> None:
        self.tool_calls = self.tool_errors = 0
        self.gave_up = False  # in the latest reply
        self._trends = trends
        self._repeats = Repeats()
        self._steps = self._size = 0
        self._kinds: dict[tuple[str, str], int] = {}
        # Rows of step, context, kind and fault.
        self._observed: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def add(self, response: ModelResponse, model: str, size: int) -> None:
        # Some harnesses compact and leave no mark.
        fell = self._steps >= _SHORTEST_BEFORE_A_FALL and size < self._size / 2
        if fell or self._steps == _LONGEST_STRETCH:
            self.end_stretch()
        self._steps, self._size = self._steps + 1, size
        self.gave_up = gives_up(response.text)
        self._observe("giving_up", (model, "acts" if response.tools else "replies"), self.gave_up)
        for tool in response.tools:
            self.tool_calls += 1
            self.tool_errors += bool(tool.failed)
            self._observe("tool_errors", (model, tool.name), tool.failed)
            self._observe("repeated_calls", (model, tool.name), self._repeats.check(tool))

    def end_stretch(self) -> None:
        for signal, rows in self._observed.items():
            self._trends.add(signal, *(rows[column::4] for column in range(4)))
        self._observed.clear()
        self._kinds.clear()
        self._steps = 0

    def _observe(self, signal: str, kind: tuple[str, str], fault: bool | None) -> None:
        if fault is not None:
            like = self._kinds.setdefault(kind, len(self._kinds))
            self._observed[signal].extend((self._steps, self._size, like, fault))
