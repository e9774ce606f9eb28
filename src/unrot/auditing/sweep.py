"""Replays the logs under several budgets, and weighs what each saves against its harm."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from unrot.auditing.known import KnownModel
from unrot.auditing.replay import Replayer, RunReplay
from unrot.auditing.result import BudgetReplay, LoggedRun, Sweep
from unrot.auditing.runs import RunTracker
from unrot.auditing.totals import Totals
from unrot.strategies.manage import Manage
from unrot.traffic.reading import Log, read_logs

_BUDGETS = 5
_LEAST_ROOM = 1_000  # tokens of history, beside what a run starts with


def usual_budgets(runs: Sequence[LoggedRun]) -> list[int]:
    """Even steps on a log scale, from above a run's start to below the large runs' peaks."""
    runs = [run for run in runs if run.steps > 1]
    if not runs:
        return []
    start = median(run.first_tokens for run in runs)
    least, most = max(start + _LEAST_ROOM, 1.3 * start), runs[len(runs) // 10].peak_tokens
    steps = (least * (most / least) ** (n / _BUDGETS) for n in range(_BUDGETS))
    return sorted({int(float(f"{step:.2g}")) for step in steps}) if most > least else []


def sweep_budgets(
    logs: Sequence[Log],
    budgets: Sequence[int],
    manage: Manage,
    known: KnownModel,
    warnings: list[str],
) -> Sweep:
    """Reads the logs once more, for all the budgets together."""
    known = replace(known, effective_length=None, policy=None)  # only the budget may limit
    specs = [manage.model_copy(update={"budget": n, "effective_length": None}) for n in budgets]
    replayers = [Replayer(each.spec, partial(known.manager, each), known.cost) for each in specs]
    unused = Totals()

    def start_run(log: Log, name: str) -> RunTracker:
        return RunTracker(name, log.format, unused, known.limit, RunReplay(*replayers))

    if budgets:
        read_logs(logs, start_run, [])
        said = (*known.remarks, *replayers[-1].warnings())
        warnings += [warning for warning in said if warning not in warnings]
    return Sweep(tuple(map(BudgetReplay, budgets, (each.result() for each in replayers))))
