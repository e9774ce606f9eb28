"""Score stored replies with today's scorer, so that a better one never buys them again."""

from __future__ import annotations

from dataclasses import replace

from unrot.core.errors import InputError
from unrot.core.imports import is_users_own
from unrot.core.reply import Usage
from unrot.core.task import Case, Task
from unrot.core.trial import Trial
from unrot.experiment import rows
from unrot.experiment.cells import build_case
from unrot.session.session import Session
from unrot.tasks.scoring.grading import Grader


async def rescore_in_place(session: Session) -> None:
    """Before a resume, append a row for each stored reply whose scoring has changed since."""
    tasks = {arm.key: arm.task for group in session.groups for arm in group}
    now = session.grader.scoring
    stale: dict[str, Trial] = {}
    for trial in session.store.trials():
        stale.pop(trial.id, None)
        is_stale = trial.scoring != now or (now.function and not now.function_digest)
        if is_stale and can_be_rescored(trial) and trial.setup.key() in tasks:
            stale[trial.id] = trial
    for trial in stale.values():
        task = tasks[trial.setup.key()]
        is_upgrade = replace(trial.scoring, version=now.version) == now and not now.function
        if is_upgrade and is_users_own(type(task).score):
            continue  # the user's task has its own scorer, which has not changed
        case = build_case(task, trial.setup, trial.recipe)
        if case.request.digest() != trial.prompt_hash:
            continue
        new = await rescored(trial, task, case, session.grader)
        if not is_upgrade or _verdict(new) != _verdict(trial):
            unpaid = {"calls": (), "reused_calls": trial.all_calls, "usage": Usage(), "cost_usd": 0}
            session.store.append(new.model_copy(update=unpaid))


def has_a_reply(trial: Trial) -> bool:
    """One that was made from the whole prompt, and so can be right or wrong."""
    is_fair = trial.score is not None or trial.outcome in ("output_cap", "judge_error")
    # The first release did not store tool calls.
    is_whole = trial.tool_calls or (trial.reply and trial.stop_reason != "tool_calls")
    return bool(trial.kind != "probe" and is_fair and is_whole)


def can_be_rescored(trial: Trial) -> bool:
    """A person's mark and a judge's verdict outrank the scorer."""
    is_settled = trial.marked or trial.was_judged or trial.outcome == "judge_error"
    return has_a_reply(trial) and not is_settled


async def rescored(trial: Trial, task: Task, case: Case, grader: Grader) -> Trial:
    try:
        score = await grader(task, case, rows.stored_reply(trial), None)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{grader.scoring.function or task.name} failed on the reply {trial.reply!r:.80}: "
            f"{type(error).__name__}: {error}"
        ) from error
    return trial.model_copy(update={**rows.score_fields(case, score), "scoring": grader.scoring})


def _verdict(trial: Trial) -> tuple[object, ...]:
    return trial.outcome, trial.score, trial.unsure
