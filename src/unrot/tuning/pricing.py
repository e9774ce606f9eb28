"""What a contest costs, and how it shrinks to fit a budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from unrot.core.errors import InputError
from unrot.core.request import Request
from unrot.core.wording import about, dollars
from unrot.experiment.budget import Budget
from unrot.experiment.cells import Arm, Cell
from unrot.experiment.forecast import Forecast, total_of
from unrot.tuning.contest import Schedule
from unrot.tuning.rules import fewest_items
from unrot.tuning.unpadded import AsIsPlan

_SMALLEST_CONTEST = 6, 10  # items to choose and to confirm on, that a budget may shrink to
_PLANNED_SHARE = 0.85  # of a budget; the rest is for counts that are off, and for retries


@dataclass
class TunePlan:
    full: Schedule  # with no regard to the budget
    requests: Sequence[Request]  # one of every item: a short one, or the real one
    prices: dict[tuple[str, int], Forecast]  # of one trial, by curve and length
    first: Sequence[Cell]  # calibration and controls
    first_price: Forecast
    budget: Budget | None
    wanted_margin: float  # the schedule has none where there are too few items to reach it
    begun_by_release: bool  # such a run is asked nothing that unrot 0.1 would not have asked
    as_is: AsIsPlan | None

    @property
    def is_padded(self) -> bool:
        """Whether the user's questions were asked in prompts that we put together."""
        return not self.full.is_as_is and self.full.bare.task.traits.reads_questions

    def price(self, cells: Iterable[Cell], *, with_first: bool = True) -> Forecast:
        parts = [self.prices[cell.arm.key, cell.recipe.length] for cell in cells]
        return total_of([*parts, *[self.first_price] * with_first])

    def worst_case(self, schedule: Schedule) -> Iterator[Cell]:
        return schedule.worst_case(lambda cell: self._needed(self.price([cell], with_first=False)))

    def affordable(self, winner: Arm, paid_for: Iterable[Cell]) -> range:
        """By expected prices and not by what was spent, so that a resumed run decides the same."""
        fresh = self.full.confirming
        each = self._needed(self.price(self.full.final(winner, fresh[:1]), with_first=False))
        if self.budget is None or not each:
            return fresh
        return fresh[: int((self.budget.amount - self._needed(self.price(paid_for))) / each)]

    def _needed(self, price: Forecast) -> float:
        in_dollars = self.budget and self.budget.unit == "usd"
        return (price.cost_usd or 0.0 if in_dollars else price.input_tokens) / _PLANNED_SHARE

    def within_budget(self) -> Schedule:
        """The largest contest that fits even if the most expensive candidates keep winning."""
        budget = self.budget
        if budget is None:
            return self.full
        for schedule in _smaller(self.full):
            needed = self._needed(self.price(self.worst_case(schedule)))
            if needed <= budget.amount:
                return with_reachable_margin(schedule)
        enough = 1.06 * needed  # so that rounding cannot take it under
        amount = f"{about(enough)} input tokens" if budget.unit == "tokens" else dollars(enough)
        raise InputError(
            f"A budget of {budget} cannot pay for an answer at {self.full.length:,} tokens, so "
            f"nothing was sent. The smallest contest needs {amount}. Raise --budget"
            + ("." if self.full.is_as_is else ", or lower --length.")
        )


def with_reachable_margin(schedule: Schedule) -> Schedule:
    """No money goes to a search for a cheaper prompt that could not be confirmed."""
    if schedule.margin and len(schedule.confirming) < fewest_items(schedule.margin):
        return replace(schedule, margin=0.0)
    return schedule


def _smaller(full: Schedule) -> Iterator[Schedule]:
    """Ever smaller contests: halve the items at most, then drop expensive reserves, then all."""
    cheap = [c for c in full.candidates if not c.reserve or c.tokens < full.length / 2]
    choose, confirm = _SMALLEST_CONTEST
    for candidates, most, least in (
        (full.candidates, 100, 50),
        (cheap, 100, 20),
        (full.tiers[0], 30, 0),
    ):
        for percent in range(most, least - 1, -2):
            yield replace(
                full,
                candidates=candidates,
                choosing=full.choosing[: max(len(full.choosing) * percent // 100, choose)],
                confirming=full.confirming[: max(len(full.confirming) * percent // 100, confirm)],
            )
