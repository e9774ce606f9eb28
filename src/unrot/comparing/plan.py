"""The candidates of a comparison, each with its expected price, cheapest first. Makes no call."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from unrot.comparing.rules import Rules
from unrot.comparing.settings import CompareSettings
from unrot.core.errors import InputError
from unrot.core.task import Task
from unrot.core.wording import count, exact_percent
from unrot.experiment.cells import DEFAULT_DEPTHS, Arm, Cell, sample_cell
from unrot.experiment.forecast import Forecaster
from unrot.session.lifecycle import Run
from unrot.session.session import Session
from unrot.tuning.traffic import working_length

_MOST_TRIALS = 300
_PRICED_TRIALS = 3


@dataclass(frozen=True)
class PricedArm:
    session: int  # the index of its model
    place: int  # the index of its arm among that model's
    arm: Arm
    length: int
    input_tokens: float  # expected of one call, as is the cost; 0 if no prompt fits the window
    cost_usd: float | None

    @property
    def price(self) -> tuple[float, float]:
        return price_order(self.cost_usd, self.input_tokens)


@dataclass(frozen=True)
class ComparePlan:
    candidates: Sequence[PricedArm]
    samples: Sequence[int]
    depths: Sequence[float]
    rules: Rules

    def cells(self, candidate: PricedArm, run: Run | None = None) -> list[Cell]:
        """With the candidate's `run`, they are sized by how its server counts."""
        arm = run.groups[0][candidate.place] if run else candidate.arm
        return [sample_cell(arm, n, candidate.length, self.depths) for n in self.samples]


def price_order(cost_usd: float | None, input_tokens: float) -> tuple[float, float]:
    """An unknown price sorts last, and tokens break ties."""
    return math.inf if cost_usd is None else cost_usd, input_tokens


async def plan_comparison(settings: CompareSettings, sessions: Sequence[Session]) -> ComparePlan:
    if len(sessions[0].groups) > 1:
        raise InputError("compare takes one task. Compare on each in a run of its own.")
    samples = _unrelated_samples(sessions[0].groups[0][0].task, settings.samples or _MOST_TRIALS)
    arms = sum(len(session.groups[0]) for session in sessions)
    rules = Rules(settings.min_score or 0, arms, len(samples))
    _require_enough(rules, bool(settings.samples and settings.samples <= len(samples)))
    depths = (50.0,) if settings.as_is else settings.depths or DEFAULT_DEPTHS
    candidates = []
    for number, session in enumerate(sessions):
        task = session.groups[0][0].task
        length = _checked_length(task, task.as_is_length or settings.length)
        for place, arm in enumerate(session.groups[0]):
            cells = [sample_cell(arm, n, length, depths) for n in samples[:_PRICED_TRIALS]]
            forecaster = Forecaster(session.meter, None)
            await forecaster.add_answers(cells)
            price = forecaster.result()
            cost = None if price.cost_usd is None else price.cost_usd / len(cells)
            tokens = price.input_tokens / len(cells)
            candidates.append(PricedArm(number, place, arm, length, tokens, cost))
    return ComparePlan(sorted(candidates, key=lambda each: each.price), samples, depths, rules)


def _unrelated_samples(task: Task, most: int) -> list[int]:
    """One item of each cluster, such as one call of each conversation."""
    first: dict[int, int] = {}
    for item in range(task.item_count or most):
        first.setdefault(task.cluster_of(item), item)
    return list(first.values())[:most]


def _checked_length(task: Task, given: int | None) -> int:
    length = given or working_length(task)
    if not task.as_is_length and not task.min_length <= length <= (task.max_length or length):
        reach = f" and at most {task.max_length:,}" if task.max_length else ""
        raise InputError(
            f"Task {task.name} needs a --length of at least {task.min_length:,} tokens{reach}."
        )
    return length


def _require_enough(rules: Rules, is_capped: bool) -> None:
    """Otherwise every call would be paid for nothing."""
    if (needed := rules.fewest_trials()) <= rules.most_trials:
        return
    lower = (Rules(n / 20, rules.candidates, rules.most_trials) for n in range(19, 0, -1))
    bar = next((each.bar for each in lower if each.fewest_trials() <= rules.most_trials), None)
    more = "Raise --samples" if is_capped else "Add questions or conversations"
    raise InputError(
        f"To show a score of {exact_percent(rules.bar)} among "
        f"{count(rules.candidates, 'candidate')}, one must be right on at least {needed} unrelated "
        f"items, and there are {rules.most_trials}. {more}"
        + (f", or ask for --min-score {bar:g}." if bar else ".")
    )
