"""Score a run's stored replies again, into a copy. The model is never asked again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from unrot.analysis.result import Result
from unrot.analysis.summary import summarize
from unrot.core.errors import InputError
from unrot.core.sync import run_sync
from unrot.core.task import Task
from unrot.core.trial import Trial
from unrot.experiment import rows
from unrot.experiment.cells import build_case, trial_id
from unrot.experiment.store import Store, read_trials
from unrot.formats.marks import read_marks, write_sheet
from unrot.formats.text import Decoder
from unrot.report.html import write_html
from unrot.results.judging import is_for_the_judge, judged
from unrot.results.reconstructing import UserFiles, reopen_task
from unrot.session.arms import inputs_digest
from unrot.session.rescoring import can_be_rescored, has_a_reply, rescored
from unrot.session.settings import Settings
from unrot.tasks.scoring.abstention import failure
from unrot.tasks.scoring.grading import Grader, ScoringFunction

_MARKED = "marked by hand"


@dataclass(frozen=True)
class Changes:
    """What to score with. The run's own tolerance and function stay where none is given."""

    tolerance: str | float | None = None
    scorer: str | ScoringFunction | None = None
    marks: Path | None = None
    judge: Settings | None = None  # the judge as their model, with its address, price and budget


def rescore_run(results: Path, out: Path, files: UserFiles, changes: Changes) -> Result:
    store = Store(out)
    if next(store.trials(), None):
        raise InputError(f"{out} already holds trials. Choose a new --out.")
    trials = list(read_trials(results))
    replies = _rows_with_replies(trials)
    marks = read_marks(changes.marks, replies, Decoder(files.encoding)) if changes.marks else {}
    for id, is_right in marks.items():
        trials[replies[id]] = _marked(trials[replies[id]], is_right)
    tasks = run_sync(_rescore(trials, files, changes))
    warnings: list[str] = []
    with store.writing():
        unsure = [row for row in replies.values() if is_for_the_judge(trials[row])]
        if changes.judge and unsure:
            asked = [(trials[row], tasks[row]) for row in unsure]
            asking = judged(asked, changes.judge, store, warnings)
            for row, trial in zip(unsure, run_sync(asking), strict=True):
                trials[row] = trial
        for trial in trials:
            store.append(trial)
        result = summarize(trials)
        result = replace(result, path=store.path, warnings=(*warnings[:1], *result.warnings))
        if store.report_file:
            write_html(result, store.report_file)
    return result


def export_sheet(results: Path, sheet: Path) -> int:
    """Returns how many replies it holds."""
    trials = list(read_trials(results))
    if not (replies := _rows_with_replies(trials)):
        raise InputError(f"{results} holds no replies to mark.")
    write_sheet(sheet, (trials[row] for row in replies.values()))
    return len(replies)


def _rows_with_replies(trials: list[Trial]) -> dict[str, int]:
    """By trial id. Only a trial's last row counts."""
    last = {trial.id: row for row, trial in enumerate(trials)}
    return {id: row for id, row in last.items() if has_a_reply(trials[row])}


def _marked(trial: Trial, is_right: bool) -> Trial:
    outcome = "correct" if is_right else failure(rows.stored_reply(trial)).outcome
    if not is_right and trial.score == 0:
        outcome = trial.outcome
    elif not is_right and trial.unanswerable:
        outcome = "wrong"
    detail = trial.detail if outcome == "distractor" else _MARKED
    fields = {"score": float(is_right), "outcome": outcome, "detail": detail}
    return trial.model_copy(update={**fields, "unsure": False, "marked": True})


async def _rescore(trials: list[Trial], files: UserFiles, changes: Changes) -> list[Task]:
    """Changes the rows in place, and returns each one's task."""
    tasks = []
    replies = set(_rows_with_replies(trials).values())
    given = Grader.of(changes.tolerance, changes.scorer)
    opened: dict[str, tuple[Task, dict[str, object]]] = {}
    graders: dict[object, Grader] = {}
    for row, trial in enumerate(trials):
        key = trial.setup.key("strategy")
        if key not in opened:
            task = reopen_task(trial.setup, files)
            opened[key] = task, _as_it_is_now(task)
        task, now = opened[key]
        tasks.append(task)
        setup = trial.setup.model_copy(update=now)
        if row in replies and can_be_rescored(trial):
            case = build_case(task, setup, trial.recipe)
            if rows.shown_question(case) != trial.question:
                raise InputError(
                    f"Item {trial.recipe.item} was {trial.question!r} and is now "
                    f"{rows.shown_question(case)!r}. Only answers may change: keep the same "
                    "questions, in the same order."
                )
            stored = trial.scoring
            tolerance = stored.tolerance if changes.tolerance is None else given.tolerance
            grader = graders.setdefault(
                stored, Grader(tolerance, given.function or stored.function)
            )
            trial = await rescored(trial, task, case, grader)
        id = trial_id(setup.key(), trial.kind, trial.recipe) if trial.prompt_hash else trial.id
        trials[row] = trial.model_copy(update={"setup": setup, "id": id})
    return tasks


def _as_it_is_now(task: Task) -> dict[str, object]:
    docs, questions = task.inputs.docs, task.inputs.questions
    return {
        "task_version": task.version,
        "inputs_digest": inputs_digest(task),
        "encoding": task.inputs.encoding,
        "docs": str(docs.resolve()) if docs else None,
        "questions": str(questions.resolve()) if questions else None,
    }
