"""What to do after tuning."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from math import floor
from pathlib import Path

from unrot.analysis.gate import Check, worst
from unrot.core.wording import percent
from unrot.tuning import rules
from unrot.tuning.contest import Contest, Schedule
from unrot.tuning.rules import Confirmation
from unrot.tuning.unpadded import AsIsScore
from unrot.tuning.verdict import falls_short

_NEGLIGIBLE = 0.1
_TUNE_AS_IS = "Tune on the real prompts: the same command with `--as-is corpus` and no length."


def wrap_call(policy: Path) -> str:
    return f"`unrot.wrap(client, {json.dumps(str(policy), ensure_ascii=False)})`"


def after_adopting(
    found: Confirmation,
    schedule: Schedule,
    checks: Sequence[Check],
    as_is: AsIsScore | None,
    min_score: float | None,
    run: Path,
    policy: Path,
) -> str:
    """It says "ship" only where `unrot check` passes."""
    wrap, check = wrap_call(policy), f"unrot check {shlex.quote(str(run))}"
    if falls_short(as_is, found) or (as_is and min_score and as_is.low < min_score):
        return _TUNE_AS_IS
    if not checks:
        bar = floor(100 * (found.score_low - 0.005)) / 100
        guard = f", and `{check} --min-score {bar:g}` guards that score" * (bar > 0)
        return (
            f"Decide whether {percent(found.score_after)} is enough. If so, {wrap} applies the "
            f"policy{guard}. If not, try another model, or other candidates with `--strategy`."
        )
    status = worst(each.status for each in checks)
    if status == "passed":
        return f"Ship the policy: {wrap} applies it."
    flags = [] if schedule.is_as_is else [f"--min-length {schedule.length}"]
    flags += [f"--min-score {min_score:g}"] if min_score else []
    command = f"`{check} {' '.join(flags)}`"
    reason = next(each.reason for each in checks if each.status == status)
    if status == "failed":
        return (
            f"The policy is not enough: {command} fails. {reason} Try another model, shorter "
            "prompts, or other candidates with `--strategy`."
        )
    return (
        f"{command} lacks the data to pass this policy. To settle it, tune again with "
        f"{_more_items(schedule, found.items)}. Meanwhile, {wrap} applies the policy."
    )


def after_no_change(contest: Contest, found: Confirmation | None, wanted_margin: float) -> str:
    schedule, bare = contest.schedule, contest.bare
    assert bare
    more = _more_items(schedule, len(contest.confirming or schedule.confirming))
    if found and found.gain > 0 and found.high > _NEGLIGIBLE:
        return (
            f"A gain of up to {found.high * 100:.0f} points is not ruled out. To settle it, tune "
            f"again with {more}, and a `--budget` to match."
        )
    if found and found.margin and found.is_cheaper and found.gain > -found.margin:
        return (
            f"It is cheaper, but a loss of {-found.low * 100:.0f} points is not ruled out. Tune "
            f"again with {more}, or accept a larger loss with `--margin`."
        )
    short, long = (contest.baseline or bare).strict_score or 0, bare.strict_score or 0
    if found and found.baseline is not None:  # the verdict quotes the fresh items
        short, long = found.baseline, found.score_before or 0
    if short < 0.5 and schedule.is_as_is:
        return "Read the failing examples in the report, then try another model or `--strategy`."
    if short < 0.5:
        return (
            "The model fails on short prompts too, so length is not the cause. Read the failing "
            "examples in the report."
        )
    if long < schedule.bare.setup.retain * short:
        return (
            "Keep prompts shorter, try another model, or name other candidates with `--strategy`."
        )
    again = "Tune again when the model, the prompt or the working length changes."
    if wanted_margin and not schedule.margin:
        return (
            f"{again} To learn whether a cheaper prompt does as well, confirm on at least "
            f"{rules.fewest_items(wanted_margin)} items, or give a wider `--margin`."
        )
    return again


def _more_items(schedule: Schedule, used: int) -> str:
    items = schedule.bare.task.item_count
    has_spare = not items or schedule.confirming.start + used < items
    return "a higher `--confirm`" if has_spare else "more questions"
