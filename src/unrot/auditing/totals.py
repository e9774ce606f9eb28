"""Sums over all the runs of an audit."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence

from unrot.analysis.trend import Trend
from unrot.auditing.composition import Part
from unrot.auditing.contrast import Contrasts
from unrot.auditing.result import Audit, Limit, LoggedRun, Replay
from unrot.auditing.verdict import Trends
from unrot.core.wording import count
from unrot.traffic.reading import lacks_text

_MOST_LISTED = 5_000


class Totals:
    def __init__(self) -> None:
        self.steps = self.tokens = 0
        self.estimated_steps = 0  # with no usage in the log
        self.textless_steps = 0
        self.models: Counter[str] = Counter()
        self.limits: dict[Limit, None] = {}
        self.composition: Counter[Part] = Counter()
        self.contrasts = Contrasts()
        self.trends = Trends()
        self._runs = self._tool_calls = self._runs_past = self._steps_past = 0
        self._gave_up = self._unlimited = 0
        self._largest: list[tuple[int, int, LoggedRun]] = []

    def keep(self, run: LoggedRun) -> None:
        self._runs += 1
        self.steps += run.steps
        self._tool_calls += run.tool_calls
        self._runs_past += run.passed_at_step is not None
        self._steps_past += run.steps_past
        self._gave_up += run.gave_up
        self._unlimited += run.limit is None
        push = heapq.heappush if len(self._largest) < _MOST_LISTED else heapq.heappushpop
        push(self._largest, (run.peak_tokens, -self._runs, run))

    def largest_runs(self) -> tuple[LoggedRun, ...]:
        return tuple(run for *_, run in sorted(self._largest, reverse=True))

    def result(self, *, files: int, replay: Replay | None, warnings: Sequence[str]) -> Audit:
        kinds: Counter[str] = Counter()
        for (kind, _), tokens in self.composition.items():
            kinds[kind] += tokens
        trends = self.trends.result()
        return Audit(
            verdict=trends.verdict,
            summary=trends.summary,
            steps=self.steps,
            run_count=self._runs,
            files=files,
            tool_calls=self._tool_calls,
            input_tokens=self.tokens,
            models={model or "unknown": calls for model, calls in self.models.most_common()},
            signals=trends.signals,
            context={kind: tokens for kind, tokens in kinds.most_common() if tokens > 0},
            tool_results={
                tool: tokens for (_, tool), tokens in self.composition.most_common() if tool
            },
            limits=tuple(self.limits),
            runs_past_limit=self._runs_past,
            steps_past_limit=self._steps_past,
            runs_that_gave_up=self._gave_up,
            runs=self.largest_runs(),
            replay=replay,
            contrasts=self.contrasts.result(),
            warnings=(*self._warnings(trends.signals["tool_errors"]), *warnings),
        )

    def _warnings(self, errors: Trend) -> Iterator[str]:
        if errors.observed >= 100 and not errors.events:
            yield (
                "No tool result was recognised as a failure. If some did fail, mark them with "
                '"is_error": true, or start their text with "Error".'
            )
        if self.estimated_steps:
            yield (
                f"The logs give no usage for {count(self.estimated_steps, 'call')}, whose sizes "
                "are estimated from the logged text."
            )
        if self.textless_steps:
            yield lacks_text(self.textless_steps)
        if self.limits and self._unlimited:
            yield f"The window is not known for {count(self._unlimited, 'run')}. Give --window."
        if self._runs > _MOST_LISTED:
            yield f"All runs are counted, but only the {_MOST_LISTED:,} largest are listed."
