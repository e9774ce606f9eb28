"""Find the strategy that helps at a working length, confirm it, and write it as a policy."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from unrot.core.errors import BudgetExhausted, UnrotError
from unrot.experiment.calibration import calibrate, needs_calibration
from unrot.experiment.cells import Cell
from unrot.experiment.forecast import Forecast, Forecaster
from unrot.experiment.ledger import Done, Ledger
from unrot.session.downloads import asking_before_downloads
from unrot.session.lifecycle import Job, Run, save_manifest
from unrot.session.session import Session
from unrot.tuning.conclusion import Conclusion
from unrot.tuning.contest import Candidate, Contest
from unrot.tuning.plan import controls, plan_tuning, rescaled
from unrot.tuning.policy_file import policy_path
from unrot.tuning.pricing import TunePlan
from unrot.tuning.result import Tuning
from unrot.tuning.settings import TuneSettings
from unrot.tuning.store import TuningStore
from unrot.tuning.traffic import open_for_tuning, with_length


class _NotStored(Exception):
    pass


@asynccontextmanager
async def open_tuning(settings: TuneSettings) -> AsyncIterator[_Job]:
    # The most passages are the input, and the smaller numbers become candidates.
    top_k = settings.top_k and [max(settings.top_k)]
    bare = replace(settings, strategies=(), top_k=top_k, policy=None)
    async with open_for_tuning(bare, length=settings.length) as session:
        settings = with_length(settings, session)
        yield _Job(session, settings, await plan_tuning(session, settings))


class _Job(Job[Conclusion, Tuning]):
    def __init__(self, bare: Session, settings: TuneSettings, plan: TunePlan) -> None:
        full = plan.full
        arms = [candidate.arm for candidate in full.candidates]
        tryouts = {cell.id for arm in arms for cell in full.cells(arm, full.length, full.choosing)}
        own = {cell.id for arm in arms for cell in full.final(arm, full.confirming)}
        groups = [[full.bare, *arms]]
        if as_is := plan.as_is:
            # Like the tryouts, these trials have no place on a curve over lengths.
            tryouts |= {cell.id for arm in as_is.candidates.values() for cell in as_is.cells(arm)}
            groups.append([as_is.bare, *as_is.candidates.values()])
        own |= tryouts | {cell.id for cell in (*plan.first, *full.curve())}
        self.settings, self.plan = settings, plan
        self.schedule = plan.within_budget()
        self.store = TuningStore(bare.store.path, own, tryouts)
        self.session = replace(
            bare,
            settings=replace(bare.settings, strategies=[a.strategy for a in arms if a.strategy]),
            groups=groups,
            store=self.store,
        )
        policy_path(self.store)  # a copy always stays with the run, where `check` looks for it
        self.policy_path = policy_path(self.store, settings.policy)
        super().__init__(self.session)

    async def forecast(self, ledgers: Sequence[Ledger]) -> Forecast:
        [ledger] = ledgers

        async def stored(cells: Sequence[Cell]) -> list[Done]:
            if any(cell.id not in ledger.done for cell in cells):
                raise _NotStored
            return [ledger.done[cell.id] for cell in cells]

        async def assumed(_: Candidate) -> bool:
            return True

        plan, schedule = self.plan, self.schedule
        replay = Contest(schedule, stored, assumed, plan.affordable)
        left = plan.worst_case(schedule)
        try:
            await replay.run()
            left = iter(())
        except _NotStored:
            if replay.winner:
                left = schedule.final(replay.winner.arm, replay.confirming)
        unpaid = [cell for cell in left if cell.id not in ledger.done]
        price = plan.price(
            [*unpaid, *self._as_is_left(replay, ledger)],
            with_first=any(cell.id not in ledger.done for cell in plan.first),
        )
        labels = [", ".join(candidate.label for candidate in tier) for tier in schedule.tiers]
        may_grow = schedule.confirming != plan.full.confirming
        fresh = f"{len(schedule.confirming)}{' or more' if may_grow else ''}"
        notes = [
            "That is if the most expensive candidates keep winning. Most runs need less.",
            f"The choice is made on {len(schedule.choosing)} items, and confirmed on {fresh}.",
            f"Candidates: {labels[0]}.",
            *([f"Only if those fall short: {labels[1]}."] if labels[1] else []),
        ]
        return replace(price, warnings=(*(notes if price.calls else ()), *self.session.warnings()))

    def _as_is_left(self, replay: Contest, ledger: Ledger) -> Iterable[Cell]:
        """Padded cells that cost what the as-is ones will, since a strategy's budget caps both."""
        as_is, schedule, found = self.plan.as_is, self.schedule, replay.confirmation
        if not as_is or (replay.finished and not (found and found.is_no_worse)):
            return ()
        possible = [replay.winner] if replay.winner else schedule.candidates
        eligible = [each for each in possible if each.label in as_is.candidates]
        if not eligible:
            return ()
        costliest = max(eligible, key=lambda each: each.tokens)
        cells = as_is.cells(as_is.candidates[costliest.label])
        left = sum(cell.id not in ledger.done for cell in cells)
        return schedule.cells(costliest.arm, schedule.length, range(1)) * left

    async def run(self, runs: Sequence[Run]) -> Conclusion:
        [run] = runs
        session, runner, ask = self.session, run.runner, run.ask

        async def available(candidate: Candidate) -> bool:
            """A fallback candidate whose model cannot be downloaded is skipped, not fatal."""
            cell = contest.schedule.cells(candidate.arm, self.schedule.length, range(1))[0]
            try:
                if candidate.reserve and cell.id not in runner.ledger.done:
                    with asking_before_downloads(session.settings.yes, unattended=False):
                        await Forecaster(session.meter, None).add_cells([cell])
            except UnrotError as error:
                session.inputs.warn(f"{candidate.label} could not be tried: {error}")
                return False
            return True

        conclusion = partial(
            Conclusion, self.settings, self.plan, self.store, self.policy_path, run
        )
        contest = Contest(self.schedule, ask, available, self.plan.affordable)
        with suppress(BudgetExhausted):
            if needs_calibration(session.meter.backend):
                await calibrate(runner, run.groups[0][0])
            save_manifest([run])
            contest = replace(contest, schedule=rescaled(self.schedule, run.groups[0]))
            await ask(controls(session.settings, contest.schedule))
            await contest.run()
            winner, found, as_is = contest.winner, contest.confirmation, None
            if self.plan.as_is and contest.finished and winner and found and found.is_no_worse:
                as_is = await self.plan.as_is.confirm(winner, self.schedule.length, session, ask)
            return conclusion(contest, as_is=as_is)
        return conclusion(contest, out_of_budget=True)

    def summarize(self, runs: Sequence[Run], ending: Conclusion) -> Tuning:
        return ending.write()
