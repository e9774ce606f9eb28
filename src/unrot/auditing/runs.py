"""Follows each run as it is read, and keeps figures but no text."""

from __future__ import annotations

from array import array
from collections.abc import Callable

from unrot.auditing.composition import Composition, parts_of
from unrot.auditing.faults import FaultTracker
from unrot.auditing.replay import RunReplay
from unrot.auditing.result import Limit, LoggedRun
from unrot.auditing.totals import Totals
from unrot.traffic.events import STANDING, Compaction, Event, ModelResponse, Outcome, Rewind
from unrot.traffic.signals import declines

_CHART_POINTS = 48

# Takes the model's name and the window that the log gives.
FindLimit = Callable[[str, int | None], Limit | None]


class RunTracker:
    def __init__(
        self,
        name: str,
        format: str,
        totals: Totals,
        find_limit: FindLimit,
        replay: RunReplay | None = None,
    ) -> None:
        self._name, self._format = name, format
        self._totals = totals
        self._find_limit = find_limit
        self._replay = replay
        self._composition = Composition(totals.composition)
        self._faults = FaultTracker(totals.trends)
        self._sizes = array("q")
        self._model = self._passed_time = ""
        self._limit: int | None = None
        self._passed_step: int | None = None
        self._declined: bool | None = None  # of the first call
        self._outcome: float | None = None
        self._past = self._compactions = 0

    def add(self, event: Event) -> None:
        if isinstance(event, Outcome):
            self._outcome = event.score
            return
        size = 0
        if isinstance(event, ModelResponse):
            reported = event.usage.context_tokens if event.usage else None
            size = self._composition.send(reported, counted=event.counted)
            if event.counted:
                self._call(event, size)
        if self._replay:
            self._replay.add(event, size, self._composition.logged)
        if isinstance(event, Compaction):
            self._compactions += 1
            self._composition.clear(keep=STANDING)
            self._faults.end_stretch()
        elif isinstance(event, Rewind):
            self._composition.rewind(event.events)
        else:
            self._composition.add(parts_of(event))

    def close(self) -> None:
        if self._replay:
            self._replay.close(self._outcome)
        self._composition.clear()
        self._faults.end_stretch()
        if not (sizes := self._sizes):
            return
        if self._outcome is not None:
            self._totals.contrasts.add("runs", "succeeded", max(sizes), self._outcome)
        if len(sizes) == 1 and self._declined is not None:
            event = "got no answer, or one that declines"
            self._totals.contrasts.add("single calls", event, sizes[0], self._declined)
        stride = -(-len(sizes) // _CHART_POINTS)
        self._totals.keep(
            LoggedRun(
                name=self._name,
                format=self._format,
                model=self._model or None,
                steps=len(sizes),
                first_tokens=sizes[0],
                peak_tokens=max(sizes),
                limit=self._limit,
                passed_at_step=self._passed_step,
                passed_at_time=self._passed_time or None,
                steps_past=self._past,
                compactions=self._compactions,
                tool_calls=self._faults.tool_calls,
                tool_errors=self._faults.tool_errors,
                gave_up=self._faults.gave_up,
                outcome=self._outcome,
                _sizes=tuple(max(sizes[at : at + stride]) for at in range(0, len(sizes), stride)),
            )
        )

    def _call(self, response: ModelResponse, size: int) -> None:
        if not self._sizes and response.has_prompt:
            self._declined = not response.tools and declines(response.text)
        self._sizes.append(size)
        self._model = response.model or self._model
        self._totals.tokens += size
        self._totals.textless_steps += not response.has_prompt
        self._totals.estimated_steps += response.usage is None
        self._totals.models[self._model] += 1
        self._check_limit(response, size)
        self._faults.add(response, self._model, size)

    def _check_limit(self, response: ModelResponse, size: int) -> None:
        if not (limit := self._find_limit(self._model, response.window)):
            return
        self._totals.limits[limit] = None
        self._past += size > limit.tokens
        if self._passed_step is None:
            self._limit = limit.tokens
            if size > limit.tokens:
                self._passed_step, self._passed_time = len(self._sizes), response.time
