"""Run cells concurrently, and never pay for one that is already stored."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from itertools import chain
from typing import Protocol

from unrot.core.errors import RunStopped
from unrot.core.task import FAILED_CALLS, Case
from unrot.core.trial import Trial
from unrot.experiment.caching import families, stages
from unrot.experiment.cells import Cell
from unrot.experiment.ledger import Done, Ledger, done_of
from unrot.experiment.store import Store
from unrot.experiment.trials import TrialMaker

_SECONDS_TO_FINISH = 3.0
_MOST_EMPTY = 20  # a run stops if this many replies come back empty before any is scored


class Progress(Protocol):
    def expect(self, lengths: Iterable[int]) -> None:
        """More trials are coming."""

    def advance(self, length: int, was_stored: bool, input_tokens: int, cost_usd: float) -> None:
        """A trial has ended. The totals are the whole run's."""


class Runner:
    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        make_maker: Callable[[Callable[[Trial], None]], TrialMaker],
        progress: Progress | None = None,
    ) -> None:
        self.ledger = ledger
        self.maker = make_maker(self.save)
        self.meter = self.maker.meter
        self.ran: dict[str, Done] = {}  # every cell of this command, stored earlier or not
        self.last_error = ""
        self._store = store
        self._progress = progress
        self._failure: BaseException | None = None
        self._empty = 0

    def expect(self, cells: Iterable[Cell]) -> None:
        if self._progress:
            self._progress.expect(cell.recipe.length for cell in cells)

    async def run(self, cells: Iterable[Cell], *, reuse: bool = True) -> None:
        """After a failure or a Ctrl-C, replies that are already on their way are still stored."""
        groups = families(cells) if self.meter.backend.caches else ([cell] for cell in cells)
        running: set[asyncio.Task[None]] = set()
        free = asyncio.Semaphore(self.maker.slots)
        try:
            for family in groups:
                await free.acquire()
                if self._failure:
                    break
                task = asyncio.create_task(self._guarded(self._run_family(family, reuse)))
                running.add(task)
                task.add_done_callback(running.discard)
                task.add_done_callback(lambda _: free.release())
            await _all_of(running)
        except asyncio.CancelledError as interrupt:
            self._fail(interrupt)
            await _all_of(running, _SECONDS_TO_FINISH)
            raise
        finally:
            for task in running:
                task.cancel()
            await _all_of(running)
        if self._failure:
            raise self._failure

    async def _guarded(self, work: Awaitable[None]) -> None:
        try:
            await work
        except Exception as error:
            self._fail(error)

    async def _run_family(self, family: list[Cell], reuse: bool) -> None:
        jobs = [(cell, cell.build()) for cell in family if cell.id not in self.ran]
        jobs = [job for job in jobs if not (reuse and self._reuse(*job))]
        for stage in stages(jobs) if len(jobs) > 1 else [jobs]:
            if not self._failure:
                await asyncio.gather(*(self._guarded(self._run_cell(*job)) for job in stage))

    def _reuse(self, cell: Cell, case: Case) -> bool:
        done = self.ledger.done.get(cell.id)
        if done is None or done.prompt_hash != case.request.digest():
            return False
        self.ran[cell.id] = done
        self._advance(cell, was_stored=True)
        return True

    async def _run_cell(self, cell: Cell, case: Case) -> None:
        unjudged = self.ledger.unjudged.get(cell.id)
        if unjudged and unjudged.prompt_hash != case.request.digest():
            unjudged = None
        await self.maker.run(cell, case, unjudged)
        self._advance(cell, was_stored=False)

    def _advance(self, cell: Cell, *, was_stored: bool) -> None:
        if self._progress and cell.kind != "probe":
            spending = self.meter.spending
            self._progress.advance(
                cell.recipe.length, was_stored, spending.input_tokens, spending.cost_usd
            )

    def save(self, trial: Trial) -> None:
        self._store.append(trial)
        self.ran[trial.id] = done_of(trial)
        if trial.outcome in FAILED_CALLS:
            self.last_error = trial.detail
        if trial.kind != "probe" and trial.outcome in ("empty", "output_cap") and not trial.reply:
            self._note_empty(trial)

    def _note_empty(self, trial: Trial) -> None:
        self._empty += 1
        earlier = chain(self.ledger.done.values(), self.ran.values())
        if self._empty == _MOST_EMPTY and all(done.score is None for done in earlier):
            advice = (
                "They end at the output cap: raise --max-output-tokens."
                if trial.outcome == "output_cap"
                else "Check the model's name and the server's log, then use a new --out."
            )
            model = self.meter.backend.spec
            self._fail(
                RunStopped(
                    f"Stopped: {model}'s first {_MOST_EMPTY} replies were all empty. {advice}"
                )
            )

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self.maker.stop(error if isinstance(error, RunStopped) else RunStopped("Stopped."))


async def _all_of(tasks: set[asyncio.Task[None]], timeout: float | None = None) -> None:
    if tasks:
        await asyncio.wait(tasks, timeout=timeout)
