"""The harm of a replay's edits: values that later logged calls use, and that are gone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from unrot.core.wording import percent
from unrot.dialects.wire import Json, as_json
from unrot.traffic.events import ModelResponse
from unrot.traffic.values import values_passed


@dataclass(slots=True)
class Harm:
    """A value is an id, path or figure that a tool call took from its context."""

    calls: int = 0  # made after an edit, and using a value
    lacking: int = 0  # of those, the calls with a value that the edits had removed
    successful_runs: int = 0  # by the log's own outcome
    successful_runs_harmed: int = 0

    @property
    def share(self) -> float:
        return self.lacking / max(self.calls, 1)

    @property
    def summary(self) -> str:
        if not self.calls:
            return "No tool call after an edit uses an earlier value, so no harm could be seen."
        return (
            f"{self.lacking:,} of {self.calls:,} later tool calls ({percent(self.share)}) use a "
            "value that would have been removed."
        )

    def check(self, response: ModelResponse, history: Sequence[Json], sent: Sequence[Json]) -> None:
        """Count one call whose history was edited into `sent`."""
        passed = {value for tool in response.tools for value in values_passed(tool.arguments)}
        if not passed:
            return
        kept = as_json(sent)
        lost = [value for value in passed if value not in kept]
        whole = as_json(history) if lost else ""
        is_harmed = any(value in whole for value in lost)
        # A call whose values are all new, such as a file that it creates, needs no context.
        self.calls += is_harmed or len(lost) < len(passed)
        self.lacking += is_harmed
