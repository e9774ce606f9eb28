"""The real contest between simulated arms whose true accuracy is known. No prompt is built."""

import asyncio
import random
from dataclasses import replace
from statistics import NormalDist
from types import SimpleNamespace

from unrot.core.trial import Setup
from unrot.experiment.cells import Arm
from unrot.experiment.ledger import Done
from unrot.tasks.needles.needle import Needle
from unrot.tuning.contest import Candidate, Contest, Schedule

SHORT, LONG = 256, 32_000
_TASK = Needle()


def run_contest(
    seed, *, bare, first, reserves=(), baseline=0.95, choose=30, confirm=100, lose=None, margin=0.0
):
    """`first` and `reserves` hold the candidates' accuracies. Gives the contest and its trials.

    Half of the luck is the item's own, so some items are hard for every arm. `lose(item, right)`
    may give an outcome with no score, for the bare model's long calls.
    """
    accuracy, candidates = {None: bare}, []
    for number, truth in enumerate([*first, *reserves]):
        accuracy[label := f"arm {number}"] = truth
        candidates.append(Candidate(_arm(label), label, 500, reserve=number >= len(first)))
    rng, items, asked = random.Random(seed), {}, {}

    def answer(cell):
        strategy, item, length = key = cell.arm.setup.strategy, cell.recipe.item, cell.recipe.length
        if key not in asked:
            luck = NormalDist().cdf((items.setdefault(item, rng.gauss()) + rng.gauss()) / 2**0.5)
            right = luck <= (baseline if length == SHORT else accuracy[strategy])
            asked[key] = Done("trial", "", "correct" if right else "wrong", float(right), 0, 0)
            if lose and (strategy, length) == (None, LONG) and (outcome := lose(item, right)):
                asked[key] = asked[key]._replace(outcome=outcome, score=None)
        return asked[key]

    async def ask(cells):
        return [answer(cell) for cell in cells]

    async def available(_):
        return True

    samples = range(choose), range(choose, choose + confirm)
    schedule = Schedule(_arm(None), candidates, (SHORT, LONG), LONG, (50,), *samples, margin)
    contest = Contest(schedule, ask, available, lambda *_: schedule.confirming)
    asyncio.run(contest.run())
    return contest, list(asked)


def adopted(contest):
    """The number of the arm that would be shipped, or None."""
    found = contest.confirmation
    holds = found and replace(found, tokens_before=LONG, tokens_after=500).holds
    return int(contest.winner.label.split()[1]) if holds else None


def _arm(strategy):
    named = strategy and SimpleNamespace(spec=strategy)
    return Arm(Setup(model="simulated", task="needle", strategy=strategy), _TASK, named)
