"""Reads the logs, follows each run, and sums up."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from unrot.auditing.billed import billed_savings
from unrot.auditing.known import KnownModel
from unrot.auditing.next_step import next_step
from unrot.auditing.page import write_audit
from unrot.auditing.replay import Replayer, RunReplay
from unrot.auditing.result import Audit
from unrot.auditing.runs import RunTracker
from unrot.auditing.sweep import sweep_budgets, usual_budgets
from unrot.auditing.totals import Totals
from unrot.core.errors import InputError
from unrot.core.files import explained
from unrot.core.specs import parse_tokens
from unrot.core.wording import listed
from unrot.policy.applying import steps_of
from unrot.strategies.manage import Manage
from unrot.traffic.reading import READABLE, Log, find_logs, read_logs

_NO_CACHE_PRICES = (
    "--price gives no cache prices, so cached tokens are billed in full. That overstates the "
    "saving. Give all four, like 3,15,0.3,3.75."
)


def audit_logs(
    paths: Sequence[str | os.PathLike[str]],
    known: KnownModel,
    *,
    strategy: str | None,
    budgets: Sequence[int] | None,
    html: str | os.PathLike[str] | None,
    encoding: str | None,
) -> Audit:
    """`budgets` are swept. With an empty list, they are chosen from the sizes of the runs."""
    warnings: list[str] = []
    manage = _manage_step(known, strategy, warnings)
    logs = find_logs(paths, warnings, encoding)
    page = None if html is None else _page(Path(html).expanduser(), logs)
    if not (known.window or known.measured):
        known = replace(known, compacted_at=max(log.compacted_at() for log in logs))
    replayer = Replayer(manage.spec, partial(known.manager, manage), known.cost) if manage else None
    totals = Totals()
    folder = os.path.commonpath([log.path.absolute().parent for log in logs])

    def start_run(log: Log, part: str) -> RunTracker:
        file = log.path.absolute().relative_to(folder).as_posix()
        name = f"{file} ({part})" if part else file
        replay = RunReplay(replayer) if replayer else None
        return RunTracker(name, log.format, totals, known.limit, replay)

    read_logs(logs, start_run, warnings)
    if not totals.steps:
        raise InputError(
            " ".join([f"{logs[0].path} holds no model calls.", *warnings[:1], READABLE])
        )
    warnings[:0] = [*known.warnings(totals.models), *(replayer.warnings() if replayer else ())]
    replay = replayer.result() if replayer else None
    savings = billed_savings(logs, known, warnings)
    sweep = None
    if budgets is not None:
        budgets = sorted(set(budgets)) or usual_budgets(totals.largest_runs())
        sweep = sweep_budgets(logs, budgets, manage or Manage(), known, warnings)
    if (replay or sweep) and known.price and known.price.cached_input is None:
        warnings.insert(0, _NO_CACHE_PRICES)
    result = totals.result(files=len(logs), replay=replay, warnings=warnings)
    result = replace(result, savings=savings, sweep=sweep)
    step = next_step(result, paths, known, encoding, totals.steps - totals.textless_steps)
    result = replace(result, next_step=step)
    if page:
        with explained("write", page):
            write_audit(result, page)
    return result


def _manage_step(known: KnownModel, strategy: str | None, warnings: list[str]) -> Manage | None:
    """What to replay the logs under, if anything."""
    if strategy is None and known.policy is None:
        return None
    steps = steps_of(known.policy.strategy if known.policy and strategy is None else strategy)
    manage = next((step for step in steps if isinstance(step, Manage)), None)
    others = [step.spec for step in steps if step is not manage]
    if others and strategy:
        raise InputError(
            f"--strategy: {others[0]} cannot be replayed on a log. Use manage, such as "
            "manage:budget=60k."
        )
    if manage is None:
        manage = Manage()
        warnings.append("The policy has no `manage` step, so the replay uses its defaults.")
    elif others:
        warnings.append(f"The replay leaves out {listed(others)}, and applies only `manage`.")
    if manage.summary == "model":
        warnings.append("The replay writes no summaries, so their tokens and cost are left out.")
    return manage


def tokens_given(option: str, value: int | str | None) -> int | None:
    try:
        return None if value is None else parse_tokens(value)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def budgets_given(budgets: Sequence[int | str] | str | None, *, sweep: bool) -> list[int] | None:
    if not budgets:
        return [] if sweep else None
    parts = budgets.split(",") if isinstance(budgets, str) else budgets
    return [tokens_given("--budgets", part) or 0 for part in parts]


def _page(path: Path, logs: Sequence[Log]) -> Path:
    if path.exists() and any(path.samefile(log.path) for log in logs):
        raise InputError(f"{path} is a log that is being read. Write to another file.")
    return path
