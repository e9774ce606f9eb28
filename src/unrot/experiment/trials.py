"""One cell, from case to row: ask, check for truncation, score."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from unrot.core.errors import CallFailed, ContextOverflow, InputError, RunStopped
from unrot.core.reasoning import visible_text
from unrot.core.reply import Model, Reply, as_shipped
from unrot.core.request import PROBE, REFERENCE
from unrot.core.scoring import Scoring
from unrot.core.task import DID_NOT_FIT, Case, Score, Task
from unrot.core.trial import Trial
from unrot.experiment import rows
from unrot.experiment.budget import Account
from unrot.experiment.call_log import Accounting, CallLog
from unrot.experiment.cells import Cell
from unrot.experiment.journal import Journal
from unrot.experiment.limits import KnownLimit
from unrot.experiment.meter import Meter
from unrot.experiment.truncation import TruncationWatch


class TrialGrader(Protocol):
    @property
    def scoring(self) -> Scoring: ...

    async def __call__(
        self, task: Task, case: Case, reply: Reply, judge: Model | None
    ) -> Score: ...


class TrialMaker:
    """Whatever was paid for goes to `save`, even when the run is stopped halfway through."""

    def __init__(
        self,
        meter: Meter,
        judge: Meter | None,
        grader: TrialGrader,
        journal: Journal,
        save: Callable[[Trial], None],
        *,
        account: Account | None = None,
        watch: TruncationWatch | None = None,
    ) -> None:
        self.meter = meter
        self.judge = judge
        self.watch = watch or TruncationWatch(meter)
        self._grader = grader
        self._journal = journal
        self._account = account or meter.spending
        self._save = save

    @property
    def slots(self) -> int:
        """How many trials can be made at once."""
        return self.meter.concurrency

    def stop(self, reason: RunStopped) -> None:
        self.meter.stop(reason)

    async def run(self, cell: Cell, case: Case, unjudged: Trial | None = None) -> None:
        """`unjudged` is an earlier row of this cell whose reply only lacks its verdict."""
        accounting, scale = Accounting(cell, self._account, self._journal), cell.arm.setup.scale
        log, probes = CallLog(scale, accounting), CallLog(scale, accounting)
        judging = CallLog(accounting=accounting)
        started = time.perf_counter()
        fields: dict[str, Any] = {"prompt_tokens": self.meter.size(case.request, log)}
        fields["scoring"] = self._grader.scoring
        score: Score | None = None
        try:
            if unjudged:
                reply = rows.stored_reply(unjudged)
                fields |= {name: getattr(unjudged, name) for name in _ABOUT_THE_CALL}
            else:
                reply = await self._ask_both(cell, case, log, probes)
                fields |= rows.about_the_call(cell, case, log, time.perf_counter() - started)
            fields |= rows.about_the_reply(reply)
            score = Score(None, "judge_error", detail="the run stopped before this was scored")
            score = await self._score(cell, case, reply, log, probes, judging)
            if score.outcome == "judge_error":
                judging.forget_last_reply()
            if score.outcome in DID_NOT_FIT:
                limits = self.meter.limits
                fields["limit"] = (
                    limits.window if score.outcome == "overflow" else limits.kept_when_truncated
                )
        except ContextOverflow as error:
            outcome = error.outcome if isinstance(error, KnownLimit) else "overflow"
            score = Score(None, outcome, detail=str(error))
            fields |= {"limit": error.limit, "skipped": isinstance(error, KnownLimit)}
        except (RunStopped, InputError):
            raise
        except Exception as error:
            score = Score(None, "error", detail=_describe(error))
            log.forget_last_reply()
        finally:
            try:
                await accounting.finish()
            finally:
                calls = log.calls + judging.calls
                if score is None:
                    probes.calls += calls
                else:
                    self._save(rows.trial_row(cell, case, score, calls, fields))
                if not all(call.reused for call in probes.calls):
                    self._save(rows.spending_row(cell, probes.calls))

    async def _ask_both(self, cell: Cell, case: Case, log: CallLog, aside: CallLog) -> Reply:
        """A reference reply serves every length and arm, so its call is no one trial's."""
        if case.reference is None or cell.kind == "probe":
            return await self._ask(cell, case, log)
        reference = await self.meter.model(aside, self.meter.backend.for_case(case))(case.reference)
        if not visible_text(reference.text).strip() and not reference.tool_calls:
            return reference  # nothing could match it, so the long call is spared
        reply = await self._ask(cell, case, log)
        return replace(reply, details={**reply.details, REFERENCE: rows.as_details(reference)})

    async def _ask(self, cell: Cell, case: Case, log: CallLog) -> Reply:
        model = self.meter.model(log, self.meter.backend.for_case(case))
        if cell.kind == "probe":
            request = replace(case.request, purpose=PROBE, max_output_tokens=64)
            return await self.meter.call_once(request, log, self.meter.output_room(request))
        strategy = cell.arm.strategy
        if case.act and not strategy:  # or the steps before the limit would be paid for in vain
            self.meter.limits.check(self.meter.size(case.request, log))
        return await cell.arm.task.ask(case, as_shipped(strategy, model) if strategy else model)

    async def _score(
        self, cell: Cell, case: Case, reply: Reply, log: CallLog, probes: CallLog, judging: CallLog
    ) -> Score:
        if cell.kind == "probe":
            return rows.NOT_SCORED
        if await self._truncated(log, probes, failed=False):
            return _TRUNCATED
        score = await self._grade(cell, case, reply, judging)
        if score.value != 1:
            if await self._truncated(log, probes, failed=True):
                return _TRUNCATED
            if log.out_of_window:
                return Score(None, "overflow", detail="the window left no room for the reply")
        return score

    async def _grade(self, cell: Cell, case: Case, reply: Reply, log: CallLog) -> Score:
        judge = self.judge.model(log, self.judge.backend.for_case(case)) if self.judge else None
        try:
            return await self._grader(cell.arm.task, case, reply, judge)
        except (RunStopped, InputError):
            raise
        except Exception as error:  # the reply is kept, and scored again when the run resumes
            return Score(None, "judge_error", detail=_describe(error))

    async def _truncated(self, log: CallLog, probes: CallLog, *, failed: bool) -> bool:
        for exchange in log.exchanges:
            if await self.watch.was_truncated(exchange, probes, failed=failed):
                log.calls[exchange.index] = log.calls[exchange.index].model_copy(
                    update={"truncated": True}
                )
                return True
        return False


_TRUNCATED = Score(None, "truncated", detail="the server did not read the whole prompt")
_ABOUT_THE_CALL = ("reported_tokens", "evidence_survived", "seconds")


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, CallFailed) else f"{type(error).__name__}: {error}"
