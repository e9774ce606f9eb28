"""Measure how long a context a model can be trusted with."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import chain

from unrot.analysis.result import Result
from unrot.analysis.summary import summarize
from unrot.core.errors import BudgetExhausted, InputError, UnrotError
from unrot.core.trial import Setup
from unrot.experiment.adaptive import Adaptive
from unrot.experiment.as_is import AsIs
from unrot.experiment.calibration import count_warnings, needs_calibration, probe_cells
from unrot.experiment.cells import DEFAULT_DEPTHS
from unrot.experiment.forecast import Forecast, Forecaster, total_of
from unrot.experiment.ledger import Ledger
from unrot.experiment.plan import Grid, Group, Plan, control_cells
from unrot.formats.limits import MOST_TRIALS
from unrot.session.commands import flags_of, runnable
from unrot.session.lifecycle import (
    Job,
    Run,
    every_trial_failed,
    save_manifest,
    trials_of,
)
from unrot.session.session import Session
from unrot.session.settings import Settings
from unrot.session.several import open_sessions

_DEFAULT_SAMPLES = 20
_MOST_TO_DECIDE = 200  # trials for --min-score, unless --samples says otherwise


class RunFailed(UnrotError):
    """Every call failed. `result` holds what was stored."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


@asynccontextmanager
async def open_measurement(settings: Settings) -> AsyncIterator[_Measurement]:
    async with open_sessions(settings) as sessions:
        yield _Measurement(*sessions)


class _Measurement(Job[list[str], Result]):
    def __init__(self, *sessions: Session) -> None:
        super().__init__(*sessions)
        self._plans = [make_plan(session.settings, session.groups) for session in sessions]
        for number, plan in enumerate(self._plans):
            if isinstance(plan, Adaptive):
                self._plans[number] = replace(plan, earlier_notes=_notes_of_same_search(sessions))

    async def forecast(self, ledgers: Sequence[Ledger]) -> Forecast:
        each_model = zip(self.sessions, self._plans, ledgers, strict=True)
        return total_of([await self._forecast(*each) for each in each_model])

    async def _forecast(self, session: Session, plan: Plan, ledger: Ledger) -> Forecast:
        groups, forecaster = (
            session.scaled_groups(ledger),
            Forecaster(session.meter, session.judge, beside_bare=True),
        )
        batches = []
        if needs_calibration(session.meter.backend):
            batches += [iter(probe_cells(group[0])) for group in groups]
        if session.settings.controls:
            batches.append(control_cells(plan, groups))
        if isinstance(plan, Grid):
            batches.append(chain.from_iterable(plan.rounds(groups, ledger.done)))
        for cells in batches:
            await forecaster.add_cells(cell for cell in cells if cell.id not in ledger.done)
        if isinstance(plan, Adaptive):
            unfinished = [g for g in groups if not plan.has_ended(session.meter, ledger, g)]
            forecaster.add_search(plan, unfinished)
        elif session.settings.min_score:
            forecaster.note("That is the most: the run stops as soon as the score is clear.")
        for warning in session.warnings():
            forecaster.note(warning)
        return forecaster.result()

    async def run(self, runs: Sequence[Run]) -> list[str]:
        """Returns the plans' notes. Models run at once, so that each gets a part of the budget."""
        work = [self._run(run, plan, runs) for run, plan in zip(runs, self._plans, strict=True)]
        try:
            async with asyncio.TaskGroup() as models:
                tasks = list(map(models.create_task, work))
        except ExceptionGroup as failed:
            raise failed.exceptions[0] from None
        return list(dict.fromkeys(note for task in tasks for note in task.result()))

    async def _run(self, run: Run, plan: Plan, runs: Sequence[Run]) -> list[str]:
        session = run.session
        try:
            await run.calibrate()
            save_manifest(runs)
            groups = run.groups
            controls = list(control_cells(plan, groups)) if session.settings.controls else []
            run.runner.expect(controls)
            return await plan.run(run.runner, groups, controls)
        except BudgetExhausted:
            if not any(done.kind == "trial" for done in run.runner.ran.values()):
                session.inputs.warn(
                    f"{session.meter.backend.spec} was not measured: the budget had no room for "
                    "the most that one call could cost. Raise --budget, or lower "
                    "--max-output-tokens."
                )
            session.inputs.warn(
                f"The run stopped at its budget of {session.meter.spending.budget}, with trials "
                "still to do. The same command with a higher --budget goes on from here."
            )
            return []

    def summarize(self, runs: Sequence[Run], ending: list[str]) -> Result:
        """Analyse the trials that this command asked for, and write the manifest and report."""
        session, store = self.sessions[0], self.sessions[0].store
        warnings = [each for run in runs for each in (*run.warnings(), *count_warnings(run.runner))]
        next_step = ""
        if bar := session.settings.min_score:
            command = f"unrot check {shlex.quote(str(store.path))} --min-score {bar:g}"
            next_step = f"Run `{command}` to pass or fail it."
        flags = flags_of(self.sessions)
        save_manifest(runs, warnings, ending, next_step, flags)
        trials = trials_of(runs)
        result = summarize(
            trials,
            retain=session.settings.retain,
            warnings=warnings,
            notes=ending,
            min_score=bar,
            models=[each.meter.backend.spec for each in self.sessions],
        )
        result = replace(result, path=store.path)
        result = replace(result, next_step=next_step or runnable(result, flags))
        if store.report_file:
            from unrot.report.html import write_html

            write_html(result, store.report_file)
        for run in runs:
            if every_trial_failed([run]):
                whose = f" of {run.session.meter.backend.spec}" if len(runs) > 1 else ""
                told = f"Every trial{whose} failed. The last error: {run.runner.last_error}"
                raise RunFailed(told, result)
        return result


def _notes_of_same_search(sessions: Sequence[Session]) -> list[str]:
    """Why the last command's searches stopped, if it was this command and ran to its end."""

    def goals(setups: Iterable[Setup]) -> set[tuple[str, float, int | None]]:
        return {(setup.key(), setup.retain, setup.window) for setup in setups}

    session = sessions[0]
    manifest, options = session.store.manifest(), ("lengths", "max_length", "precision", "budget")
    if manifest.next_step or not manifest.notes:
        return []
    if any(manifest.settings.get(name) != getattr(session.settings, name) for name in options):
        return []
    before = goals(map(Setup.model_validate, manifest.settings.get("curves", ())))
    now = goals(arm.setup for each in sessions for group in each.groups for arm in group)
    return manifest.notes if before == now else []


def make_plan(settings: Settings, groups: Sequence[Group]) -> Plan:
    depths = settings.depths or DEFAULT_DEPTHS
    plan: Plan = Adaptive(settings.max_length, settings.precision, depths)
    if any(group[0].task.as_is_length for group in groups):
        plan = replace(AsIs.of(groups, settings.samples), min_score=settings.min_score)
    elif settings.min_score and len(settings.lengths or ()) != 1:
        raise InputError(
            "--min-score passes or fails one length. Give it one, as in --lengths 32k, or --as-is."
        )
    elif settings.lengths:
        items = min(group[0].task.item_count or _MOST_TO_DECIDE for group in groups)
        usual = min(items, _MOST_TO_DECIDE) if settings.min_score else _DEFAULT_SAMPLES
        plan = Grid(settings.lengths, settings.samples or usual, depths, settings.min_score)
        trials = len(plan.lengths) * plan.samples * sum(map(len, groups))
        if trials > MOST_TRIALS:
            raise InputError(
                f"That is {trials:,} trials, and the limit is {MOST_TRIALS:,}. Lower --samples."
            )
    for group in groups:
        plan.check(group[0].task)
    return plan
