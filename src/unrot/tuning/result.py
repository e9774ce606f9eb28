"""What tuning found: the decision, the evidence for it, and the policy."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from unrot.analysis.costs import Spending, TrialBill
from unrot.analysis.gains import mean_cost
from unrot.analysis.result import Result, plain
from unrot.analysis.sequential import Status
from unrot.experiment.cells import Arm
from unrot.policy import Policy
from unrot.tuning.contest import Contest, Schedule
from unrot.tuning.rules import Confirmation, Tryout
from unrot.tuning.unpadded import AsIsScore

TUNING_FORMAT = 1

Bills = Mapping[str, TrialBill | None]  # by trial
Decision = Literal["use_strategy", "change_nothing", "unfinished"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Tuning:
    decision: Decision
    strategy: str | None  # the spec to ship, with "use_strategy" only
    working_length: int
    verdict: str
    next_step: str
    confirmation: Confirmation | None  # of the tryouts' winner, whether or not it held
    as_is: AsIsScore | None = None  # the strategy on the whole corpus, after a padded contest
    check: Status | None = None  # what `unrot check` rules on the strategy, where it has a bar
    tryouts: tuple[Tryout, ...]
    usage: Spending  # tryouts included
    measurement: Result  # the bare model's curve, and the winner's on the fresh items
    policy: Policy | None  # None with "unfinished"
    policy_path: Path | None
    _paragraphs: tuple[str, ...] = field(default=(), repr=False, compare=False)

    def __str__(self) -> str:
        return self.verdict

    @property
    def reason(self) -> Literal["better", "cheaper"] | None:
        """Why the strategy is adopted: it scores higher, or it is no worse and costs less."""
        return self.confirmation.reason if self.confirmation else None

    def to_dict(self) -> dict[str, Any]:
        """The keys of a measurement, and tuning's own."""
        own = {**plain(self), "reason": self.reason}
        return {"format_version": TUNING_FORMAT, **own.pop("measurement"), **own}


def _mean_cost(
    bills: Bills, plan: Schedule, arm: Arm, length: int, samples: range
) -> tuple[float | None, float | None]:
    """What one of an arm's trials would take in production: input tokens, and dollars."""
    pairs = zip(
        plan.cells(arm, length, samples), plan.cells(plan.bare, length, samples), strict=True
    )
    own = [bill.beside(bills.get(bare.id)) for cell, bare in pairs if (bill := bills.get(cell.id))]
    cost = mean_cost(own)
    return (cost.input_tokens, cost.cost_usd) if cost else (None, None)


def tryouts(contest: Contest, full: Schedule, bills: Bills) -> tuple[Tryout, ...]:
    """Those that went furthest first."""
    found = []
    for each in full.candidates:
        asked = contest.scores.get(each.label)
        items = len(asked.answers) if asked else 0
        found.append(
            Tryout(
                strategy=each.arm.strategy.spec if each.arm.strategy else "",
                label=each.label,
                fate=contest.fates.get(each.label, "not_tried"),
                items=items,
                score=asked.strict_score if asked else None,
                input_tokens=_mean_cost(bills, full, each.arm, full.length, range(items))[0],
            )
        )
    return tuple(sorted(found, key=lambda t: (t.fate != "chosen", -t.items, -(t.score or 0))))


def priced(contest: Contest, bills: Bills) -> Confirmation | None:
    found, plan = contest.confirmation, contest.schedule
    if not (found and contest.winner and contest.finished):
        return None
    arms = plan.bare, contest.winner.arm
    if short := found.on_short_prompts:
        before, after = (_mean_cost(bills, plan, a, short.length, contest.confirmed) for a in arms)
        short = replace(short, tokens_before=before[0], tokens_after=after[0])
    before, after = (_mean_cost(bills, plan, arm, plan.length, contest.confirmed) for arm in arms)
    return replace(
        found,
        on_short_prompts=short,
        tokens_before=before[0],
        tokens_after=after[0],
        cost_usd_before=before[1],
        cost_usd_after=after[1],
    )
