"""The life of every run: lock the store, read it, confirm the cost, make the trials, summarize."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import Generic, TypeVar

from unrot.core.errors import InputError, UnrotError
from unrot.core.sync import sigterm_as_interrupt
from unrot.core.task import FAILED_CALLS
from unrot.core.trial import Trial
from unrot.core.wording import Housekeeping
from unrot.experiment.calibration import calibrate, needs_calibration
from unrot.experiment.cells import Cell
from unrot.experiment.forecast import Forecast
from unrot.experiment.ledger import Done, Ledger
from unrot.experiment.plan import Group
from unrot.experiment.rows import spending_row
from unrot.experiment.runner import Progress, Runner
from unrot.experiment.store import Manifest
from unrot.experiment.trials import TrialMaker
from unrot.report.progress import show_progress
from unrot.report.text import printable
from unrot.session.commands import Flags
from unrot.session.notice import traffic_notices
from unrot.session.rescoring import rescore_in_place
from unrot.session.session import Session

Ending = TypeVar("Ending")
Summary = TypeVar("Summary")

_LARGE_BLOCK = 30 * 2**20
_ABOUT_BATCHES = "A batch can take a day. Ctrl-C loses nothing: the same command collects it."
_RECORDED = "lengths samples max_length precision depths controls budget seed".split()


@dataclass(frozen=True)
class Run:
    """A session whose store is locked and whose models are ready for calls."""

    session: Session
    runner: Runner

    @property
    def groups(self) -> list[Group]:
        """The arms, with all that is known so far of how the server counts."""
        return self.session.scaled_groups(self.runner.ledger)

    async def calibrate(self) -> None:
        if needs_calibration(self.session.meter.backend):
            for bare, *_ in self.groups:
                await calibrate(self.runner, bare)

    async def ask(self, cells: Sequence[Cell]) -> list[Done]:
        """Their outcomes, after running those that this command has not run yet."""
        new = [cell for cell in cells if cell.id not in self.runner.ran]
        self.runner.expect(new)
        await self.runner.run(new)
        return [self.runner.ran[cell.id] for cell in cells]

    def warnings(self) -> list[str]:
        return [*self.session.warnings(), *self.runner.maker.watch.warnings]


class Job(ABC, Generic[Ending, Summary]):
    """What one command does. It has a session for each model, and lists keep their order."""

    asks_first = True  # before it spends money, unless the settings say yes
    shows_progress = True

    def __init__(self, *sessions: Session) -> None:
        self.sessions = sessions

    def needs_models(self) -> bool:
        """False spares a finished run the need for a key."""
        return True

    @abstractmethod
    async def forecast(self, ledgers: Sequence[Ledger]) -> Forecast:
        """What is left to pay for, given what is stored."""

    @abstractmethod
    async def run(self, runs: Sequence[Run]) -> Ending:
        """Make the trials. Catch BudgetExhausted here, so that what was paid for is summarized."""

    @abstractmethod
    def summarize(self, runs: Sequence[Run], ending: Ending) -> Summary: ...


async def dry_run(opening: AbstractAsyncContextManager[Job[Ending, Summary]]) -> Forecast:
    """Sends and writes nothing."""
    async with opening as job:
        forecast = await job.forecast([session.read_ledger() for session in job.sessions])
        return replace(forecast, warnings=(*traffic_notices(job.sessions), *forecast.warnings))


async def carry_out(opening: AbstractAsyncContextManager[Job[Ending, Summary]]) -> Summary:
    # Once it has freed a block this large, glibc reuses memory from one long prompt to the next.
    bytes(_LARGE_BLOCK)
    async with opening as job, AsyncExitStack() as locks:
        sessions = job.sessions
        for store in {each.store.trials_file: each.store for each in sessions}.values():
            locks.enter_context(store.writing())
        for session in sessions:
            await rescore_in_place(session)
        ledgers = [session.read_ledger() for session in sessions]
        for notice in traffic_notices(sessions):
            print(printable(notice), file=sys.stderr)
        if job.asks_first and any(session.must_ask for session in sessions):
            confirm(await job.forecast(ledgers))
        async with AsyncExitStack() as stack:
            for session in sessions if job.needs_models() else ():
                await _start_models(session)
            progress = None
            if job.shows_progress:
                models = ", ".join(session.meter.backend.spec for session in sessions)
                progress = stack.enter_context(show_progress(models))
            runs = [
                await _open_run(session, ledger, progress, stack)
                for session, ledger in zip(sessions, ledgers, strict=True)
            ]
            with sigterm_as_interrupt():
                ending = await job.run(runs)
        return job.summarize(runs, ending)


async def _start_models(session: Session) -> None:
    for backend in () if session.settings.ray else session.backends:
        await backend.start()
    if session.settings.batch:
        print(_ABOUT_BATCHES, file=sys.stderr)


async def _open_run(
    session: Session, ledger: Ledger, progress: Progress | None, stack: AsyncExitStack
) -> Run:
    maker: Callable[..., TrialMaker] = partial(
        TrialMaker, session.meter, session.judge, session.grader, session.store.journal
    )
    if session.settings.ray:
        from unrot.session.cluster import on_cluster

        maker = stack.enter_context(on_cluster(session))
    run = Run(session, Runner(session.store, ledger, maker, progress))
    arms = {arm.key: arm for group in run.groups for arm in group}
    for sent in ledger.unrecorded:
        if sent.queued_as is None:  # a queued call gets its row when its batch is collected
            origin = sent.origin
            cell = Cell(arms[origin.curve], origin.recipe, origin.cluster, origin.kind)
            session.store.append(spending_row(cell, [sent.call]))
    return run


def confirm(forecast: Forecast) -> None:
    if not forecast.calls:
        return
    print(f"This run makes {printable(str(forecast))}\nGo ahead? [y/N] ", end="", file=sys.stderr)
    try:
        answer = input()
    except (EOFError, OSError, RuntimeError):
        print(file=sys.stderr)
        raise InputError(
            "This run costs money, and nobody answered. Add --yes to start it."
        ) from None
    if answer.strip().lower() not in ("y", "yes"):
        raise UnrotError("Nothing was sent.")


def trials_of(runs: Sequence[Run]) -> Iterator[Trial]:
    """Those that this command asked for, with the probes of its curves. The runs share a store."""
    curves = {curve for run in runs for curve in run.session.curves()}
    for trial in runs[0].session.store.trials():
        is_asked = any(trial.id in run.runner.ran for run in runs)
        if is_asked or (trial.kind == "probe" and trial.setup.key() in curves):
            yield trial


def every_trial_failed(runs: Sequence[Run]) -> bool:
    outcomes = {d.outcome for run in runs for d in run.runner.ran.values() if d.kind == "trial"}
    return bool(outcomes) and outcomes.issubset(FAILED_CALLS)


def save_manifest(
    runs: Sequence[Run],
    warnings: Sequence[str] = (),
    notes: Sequence[str] = (),
    next_step: str = "",
    flags: Flags | None = None,
) -> None:
    """For runs that share one store."""
    session = runs[0].session
    recorded = {name: getattr(session.settings, name) for name in _RECORDED}
    arms = (arm for run in runs for group in run.groups for arm in group)
    session.store.save_manifest(
        Manifest(
            unrot_version=version("unrot"),
            settings=recorded | {"curves": [arm.setup.model_dump() for arm in arms]},
            scales={key: s for run in runs for key, s in run.runner.ledger.scales.items()},
            warnings=list(warnings),
            housekeeping=[each for each in warnings if isinstance(each, Housekeeping)],
            notes=list(notes),
            flags=flags or {},
            next_step=next_step,
        )
    )
