"""Try the candidates, cheapest first, until one has passed and none that is left can be cheaper."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from unrot.analysis.collect import collect
from unrot.analysis.score_bar import Answer
from unrot.analysis.standings import standing
from unrot.comparing.conclusion import conclude
from unrot.comparing.plan import ComparePlan, PricedArm, plan_comparison, price_order
from unrot.comparing.result import CandidateStatus, ComparisonResult
from unrot.comparing.settings import CompareSettings
from unrot.core.errors import BudgetExhausted, UnrotError
from unrot.experiment.calibration import needs_calibration, probe_cells
from unrot.experiment.forecast import Forecast, Forecaster, total_of
from unrot.experiment.ledger import Ledger
from unrot.session.lifecycle import Job, Run, every_trial_failed, save_manifest
from unrot.session.session import Session
from unrot.session.several import open_sessions
from unrot.tuning.contest import answers_to
from unrot.tuning.policy_file import policy_path
from unrot.tuning.traffic import open_for_tuning

Rulings = dict[str, CandidateStatus]  # by curve

# Prices are estimates until a candidate is asked, so one has to look clearly cheaper.
_CLEARLY_CHEAPER = 0.8


@asynccontextmanager
async def open_comparison(settings: CompareSettings) -> AsyncIterator[_Comparison]:
    opener = partial(open_for_tuning, length=settings.length)
    async with open_sessions(replace(settings, policy=None), opener) as sessions:
        path = policy_path(sessions[0].store, settings.policy)
        yield _Comparison(sessions, await plan_comparison(settings, sessions), path)


class _Comparison(Job[Rulings, ComparisonResult]):
    def __init__(self, sessions: Sequence[Session], plan: ComparePlan, path: Path) -> None:
        super().__init__(*sessions)
        self._plan, self._policy_path = plan, path

    async def forecast(self, ledgers: Sequence[Ledger]) -> Forecast:
        """If only the most expensive candidate passes, and each takes as long as a perfect one."""
        plan, parts = self._plan, []
        fewest = plan.rules.fewest_trials()
        for number, (session, ledger) in enumerate(zip(self.sessions, ledgers, strict=True)):
            own = [each for each in plan.candidates if each.session == number]
            cells = [c for each in own for c in plan.cells(each)[:fewest]]
            if needs_calibration(session.meter.backend):
                cells += probe_cells(session.groups[0][0])
            forecaster = Forecaster(session.meter, session.judge)
            await forecaster.add_cells(cell for cell in cells if cell.id not in ledger.done)
            parts.append(forecaster.result())
        total = total_of(parts)
        notes = [
            f"That is if every candidate is tried {fewest} times. The run "
            "stops at the cheapest that passes, and a poor one fails sooner. One that is close to "
            f"the bar can take {plan.rules.most_trials} trials; --budget caps it.",
            *(warning for session in self.sessions for warning in session.warnings()),
        ]
        warnings = tuple(dict.fromkeys([*total.warnings, *notes]))
        # A stopped run may have more to ask than is counted here, so it asks first too.
        return replace(total, calls=max(total.calls, 1), warnings=warnings)

    async def run(self, runs: Sequence[Run]) -> Rulings:
        rulings: Rulings = {}
        to_beat = None
        for candidate in self._plan.candidates:
            if to_beat and candidate.price >= to_beat:
                break
            run, key = runs[candidate.session], candidate.arm.key
            if not candidate.input_tokens:
                rulings[key] = "too_long"
                continue
            try:
                await run.calibrate()
                save_manifest(runs)
                rulings[key] = await self._try(candidate, run)
            except BudgetExhausted:
                rulings[key] = "out_of_budget"
                break
            if rulings[key] == "passed":
                cost, tokens = _measured_price(candidate, run)
                found = _CLEARLY_CHEAPER * cost, _CLEARLY_CHEAPER * tokens
                to_beat = min(to_beat or found, found)
        return rulings

    async def _try(self, candidate: PricedArm, run: Run) -> CandidateStatus:
        rules, cells = self._plan.rules, self._plan.cells(candidate, run)
        answers: list[Answer] = []
        for asked in rules.rounds():
            answers += await answers_to(cells[len(answers) : asked], run.ask)
            if ruling := rules.rule(answers):
                return ruling
        return "undecided"

    def summarize(self, runs: Sequence[Run], ending: Rulings) -> ComparisonResult:
        found = conclude(runs, self._plan, ending, self._policy_path)
        if every_trial_failed(runs):
            error = next(filter(None, (run.runner.last_error for run in runs)), "")
            raise UnrotError(f"Every trial failed. The last error: {error}")
        return found


def _measured_price(candidate: PricedArm, run: Run) -> tuple[float, float]:
    """Hidden reasoning can make a candidate far more expensive than it looked."""
    everything, _ = collect(t for t in run.session.store.trials() if t.id in run.runner.ran)
    series = next(each for each in everything if each.setup.key() == candidate.arm.key)
    found = standing(series, "", candidate.length)
    return price_order(found.cost_usd, found.input_tokens or 0)
