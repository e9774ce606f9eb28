"""Have a judge settle the stored replies that the scorer is unsure of."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from unrot.analysis.collect import holds_answer
from unrot.core.errors import BudgetExhausted, RunStopped
from unrot.core.reply import Usage
from unrot.core.request import Request
from unrot.core.sync import sigterm_as_interrupt
from unrot.core.task import Case, Score, Task
from unrot.core.tokens import OFFLINE
from unrot.core.trial import Call, Trial
from unrot.experiment import rows
from unrot.experiment.budget import Account, Budget
from unrot.experiment.call_log import Accounting, CallLog
from unrot.experiment.cells import Arm, Cell, trial_id
from unrot.experiment.forecast import Forecast
from unrot.experiment.meter import Meter
from unrot.experiment.store import Store
from unrot.models import open_model
from unrot.session.lifecycle import confirm
from unrot.session.session import load_env, model_options
from unrot.session.settings import Settings
from unrot.tasks.scoring.judge import settle
from unrot.tasks.scoring.strict import NO_MATCH

_RUBRIC_TOKENS, _VERDICT_TOKENS = 150, 5


def is_for_the_judge(trial: Trial) -> bool:
    may_be_reworded = trial.detail == NO_MATCH and trial.setup.traits.reads_questions
    return trial.unsure or (may_be_reworded and not trial.was_judged) or holds_answer(trial)


async def judged(
    unsure: Sequence[tuple[Trial, Task]], judge: Settings, store: Store, warnings: list[str]
) -> list[Trial]:
    """The same trials with the judge's verdicts and calls. Where it fails, the guess stays.

    The store's journal keeps each call, so that after a stop none is bought again.
    """
    load_env()
    account = Account(Budget.parse(judge.budget) if judge.budget else None)
    earlier: dict[str, list[Call]] = defaultdict(list)  # by trial
    for sent in store.load_journal(lambda sent: True):
        origin = sent.origin
        earlier[trial_id(origin.curve, origin.kind, origin.recipe)].append(sent.call)
        account.charge([sent.call])
    backend = open_model(judge.model, model_options(judge))

    async def settled(trial: Trial, task: Task) -> Trial:
        cell = Cell(Arm(trial.setup, task), trial.recipe, trial.cluster, trial.kind)
        log = CallLog(accounting=Accounting(cell, account, store.journal))
        return await _judged(trial, meter, log, earlier[cell.id], warnings)

    try:
        await backend.describe()
        meter = Meter(backend, account)
        if backend.paid and not judge.yes:
            left = [trial for trial, _ in unsure if trial.id not in earlier]
            sent_tokens = sum(OFFLINE.count(f"{t.question} {t.reply}") for t in left)
            usage = Usage(sent_tokens + _RUBRIC_TOKENS * len(left), _VERDICT_TOKENS * len(left))
            confirm(
                Forecast(
                    calls=len(left),
                    input_tokens=usage.input_tokens,
                    output_tokens=usage.output_tokens,
                    cost_usd=backend.cost(usage),
                )
            )
        await backend.start()
        with sigterm_as_interrupt():  # calls in flight end before a failure is raised
            ends = await asyncio.gather(*(settled(*d) for d in unsure), return_exceptions=True)
    finally:
        await backend.close()
    done = [end for end in ends if isinstance(end, Trial)]
    for end in ends:
        if isinstance(end, BudgetExhausted):
            raise RunStopped(
                f"The budget of {account.budget} ran out after {len(done):,} of {len(ends):,} "
                "replies. Their verdicts are kept: run the same command with a higher --budget."
            )
        if isinstance(end, BaseException):
            raise end
    return done


async def _judged(
    trial: Trial, meter: Meter, log: CallLog, earlier: Sequence[Call], warnings: list[str]
) -> Trial:
    case = Case(Request(query=trial.question), trial.expected, unanswerable=trial.unanswerable)
    guess = Score(trial.score, trial.outcome, trial.metrics, trial.detail, trial.unsure)
    judge = meter.model(log, meter.backend.for_case(case))
    score = await settle(guess, case, rows.stored_reply(trial), judge)
    if score.value is None:
        warnings.append(f"Some replies keep the scorer's guess: {score.detail}")
    fields = rows.score_fields(case, guess if score.value is None else score)
    spent = rows.spending([*trial.calls, *earlier, *(c for c in log.calls if not c.reused)])
    kept = {"time": trial.time, "reused_calls": trial.reused_calls}
    return trial.model_copy(update=fields | spent | kept)
