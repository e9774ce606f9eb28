"""What tuning found: the decision, the evidence for it, and the policy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from unrot.analysis.collect import Series
from unrot.analysis.costs import Spending, TrialBill
from unrot.analysis.result import Result
from unrot.analysis.sequential import Status
from unrot.experiment.cells import Cell
from unrot.policy import Policy
from unrot.tuning.contest import Contest, Schedule
from unrot.tuning.rules import Confirmation, Tryout
from unrot.tuning.unpadded import AsIsScore

TUNING_FORMAT = 1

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
        return {
            **self.measurement.to_dict(),
            "format_version": TUNING_FORMAT,
            "decision": self.decision,
            "strategy": self.strategy,
            "reason": self.reason,
            "check": self.check,
            "as_is": self.as_is and asdict(self.as_is),
            "working_length": self.working_length,
            "verdict": self.verdict,
            "next_step": self.next_step,
            "confirmation": self.confirmation and asdict(self.confirmation),
            "tryouts": [asdict(each) for each in self.tryouts],
            "usage": asdict(self.usage),
            "policy": self.policy and self.policy.model_dump(mode="json"),
            "policy_path": self.policy_path and str(self.policy_path),
        }


class Bills:
    """What stored trials would cost in production."""

    def __init__(self, everything: Sequence[Series]) -> None:
        self._bills: Mapping[str, TrialBill] = {
            trial: point.bill for s in everything for trial, point in s.trials.items() if point.bill
        }

    def tokens(self, cells: Sequence[Cell]) -> float | None:
        bills = [self._bills[cell.id] for cell in cells if cell.id in self._bills]
        return fmean(bill.input_tokens for bill in bills) if bills else None

    def cost(self, cells: Sequence[Cell], bare: Sequence[Cell]) -> float | None:
        """`bare` are the bare model's trials of the same items."""
        costs = [
            self._bills[cell.id].beside(self._bills.get(other.id)).cost_usd
            for cell, other in zip(cells, bare, strict=True)
            if cell.id in self._bills
        ]
        return fmean(c or 0.0 for c in costs) if costs and None not in costs else None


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
                input_tokens=bills.tokens(full.cells(each.arm, full.length, range(items))),
            )
        )
    return tuple(sorted(found, key=lambda t: (t.fate != "chosen", -t.items, -(t.score or 0))))


def priced(contest: Contest, bills: Bills) -> Confirmation | None:
    found, plan = contest.confirmation, contest.schedule
    if not (found and contest.winner and contest.finished):
        return None
    before, after = (
        plan.cells(arm, plan.length, contest.confirmed) for arm in (plan.bare, contest.winner.arm)
    )
    if short := found.on_short_prompts:
        bare, own = (
            bills.tokens(plan.cells(arm, short.length, contest.confirmed))
            for arm in (plan.bare, contest.winner.arm)
        )
        short = replace(short, tokens_before=bare, tokens_after=own)
    return replace(
        found,
        on_short_prompts=short,
        tokens_before=bills.tokens(before),
        tokens_after=bills.tokens(after),
        cost_usd_before=bills.cost(before, before),
        cost_usd_after=bills.cost(after, before),
    )
