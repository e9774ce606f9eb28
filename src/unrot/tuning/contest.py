"""A contest of strategies: measure the bare model, try the candidates, confirm the winner."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil

from unrot.analysis.score_bar import Answer
from unrot.experiment.cells import Arm, Cell, sample_cell
from unrot.experiment.ledger import Done
from unrot.experiment.plan import ordered_cells
from unrot.tuning import rules
from unrot.tuning.rules import ArmScores, Confirmation, Fate

_FIRST_ROUND = 6
_FEWEST_TO_GIVE_UP = 20
_GOOD_ENOUGH = 0.9  # of the baseline: past this, more expensive strategies have little left to win

Ask = Callable[[Sequence[Cell]], Awaitable[Sequence[Done]]]


@dataclass(frozen=True)
class Candidate:
    arm: Arm
    label: str
    tokens: float  # expected for one item at the working length
    reserve: bool  # tried only if the others do not restore the baseline


@dataclass(frozen=True)
class Schedule:
    """Depends on the settings alone, so a resumed run asks for the same trials."""

    bare: Arm
    candidates: Sequence[Candidate]
    lengths: Sequence[int]  # of the bare model's curve, ascending
    length: int  # the working length, which is among them
    depths: Sequence[float]
    choosing: range  # sample numbers
    confirming: range  # the minimum: money that the tryouts save buys more
    margin: float = 0.0  # a cheaper candidate wins if a loss of this much is ruled out

    @property
    def is_as_is(self) -> bool:
        """Then there is one nominal length, and no short prompts to give a baseline."""
        return len(self.lengths) == 1

    @property
    def tiers(self) -> list[list[Candidate]]:
        return [[c for c in self.candidates if c.reserve == later] for later in (False, True)]

    @property
    def rounds(self) -> list[range]:
        """For each round, the items that a remaining candidate has been asked by its end."""
        count = len(self.choosing)
        sizes = {min(count, max(_FIRST_ROUND, ceil(count / part))) for part in (4, 2, 1)}
        return [self.choosing[:size] for size in sorted(sizes)]

    def cells(self, arm: Arm, length: int, samples: range) -> list[Cell]:
        return [sample_cell(arm, sample, length, self.depths) for sample in samples]

    def curve(self) -> Iterator[Cell]:
        samples = dict.fromkeys(self.lengths, self.choosing)
        return ordered_cells([[self.bare]], samples, self.depths)

    def final(self, winner: Arm, samples: range) -> Iterator[Cell]:
        """The short prompts give the baseline, and the winner a curve that can be checked."""
        for sample in samples:
            for length in dict.fromkeys((self.lengths[0], self.length)):
                for arm in (self.bare, winner):
                    yield sample_cell(arm, sample, length, self.depths)

    def worst_case(self, price: Callable[[Cell], float]) -> Iterator[Cell]:
        """The trials of a contest in which the most expensive candidates always go on."""

        def by_falling_price(candidates: Sequence[Candidate]) -> list[Arm]:
            arms = [candidate.arm for candidate in candidates]
            return sorted(arms, key=lambda a: -price(self.cells(a, self.length, range(1))[0]))

        yield from self.curve()
        for tier in self.tiers:
            arms, asked = by_falling_price(tier), 0
            for samples in self.rounds:
                for arm in arms:
                    yield from self.cells(arm, self.length, samples[asked:])
                arms, asked = arms[: rules.kept_after_round(len(arms))], len(samples)
        yield from self.final(by_falling_price(self.candidates)[0], self.confirming)


@dataclass
class Contest:
    """The fields keep the progress so far, also if an error or the budget stops the run."""

    schedule: Schedule
    ask: Ask
    available: Callable[[Candidate], Awaitable[bool]]
    # The samples that the winner can be confirmed on, after paying for the trials so far.
    affordable: Callable[[Arm, Iterable[Cell]], range]
    baseline: ArmScores | None = None
    bare: ArmScores | None = None
    scores: dict[str, ArmScores] = field(default_factory=dict)  # by the candidate's label
    fates: dict[str, Fate] = field(default_factory=dict)
    winner: Candidate | None = None
    confirming: range = range(0)
    confirmation: Confirmation | None = None
    confirmed: range = range(0)  # the samples behind it: all of `confirming`, or its first half
    needed_reserves: bool = False
    capped: bool = False  # undecided, because replies ran out of output tokens
    finished: bool = False  # false if failed calls or a stop left it undecided

    async def run(self) -> None:
        plan = self.schedule
        await self.ask(list(plan.curve()))
        self.baseline = await self._short(plan.bare, plan.choosing)
        bare = self.bare = await self._ask_arm(plan.bare, plan.length, plan.choosing)
        if bare.strict_score is None:
            return
        if bare.strict_score < 1 or plan.margin:
            self.winner = await self._choose(
                bare, (self.baseline and self.baseline.strict_score) or 1.0
            )
        if self.winner:
            await self._confirm(self.winner)
        else:
            self.finished = set(self.fates.values()) - {"unavailable"} != {"failed"}
            self.finished &= not rules.loses_long_calls(self.baseline, bare)

    async def _choose(self, bare: ArmScores, baseline: float) -> Candidate | None:
        first, reserves = self.schedule.tiers
        if bare.strict_score == 1:  # all that is left to win is a lower price
            first = [each for each in first if self._is_cheap(each.tokens)]
        finalists = await self._run_rounds(first, [bare])
        best = max(each.strict_score or 0.0 for each in [bare, *finalists])
        if best < _GOOD_ENOUGH * baseline:
            self.needed_reserves = True
            finalists += await self._run_rounds(reserves, [bare, *finalists[:1]])
        ahead = rules.ranked([each for each in finalists if rules.lead(each, bare) > 0])
        if not ahead and (margin := rules.margin_for(bare, self.schedule.margin)):
            allowed = margin * len(bare.answers)
            cheap = [each for each in finalists if self._is_cheap(each.tokens)]
            ahead = rules.ranked([each for each in cheap if -rules.lead(each, bare) < allowed])
        for candidate in self.schedule.candidates if ahead else ():
            if self.scores.get(candidate.label) is ahead[0]:
                self.fates[candidate.label] = "chosen"
                return candidate
        return None

    def _is_cheap(self, tokens: float) -> bool:
        return tokens <= rules.CHEAPER * self.schedule.length

    async def _run_rounds(
        self, tier: Sequence[Candidate], rivals: Sequence[ArmScores]
    ) -> list[ArmScores]:
        """Those that were asked every item, best first."""
        plan, remaining = self.schedule, []
        for candidate in tier:
            if await self.available(candidate):
                remaining.append(candidate)
            else:
                self.fates[candidate.label] = "unavailable"
        for samples in plan.rounds:
            await self.ask(
                [cell for c in remaining for cell in plan.cells(c.arm, plan.length, samples)]
            )
            for each in remaining:
                found = await self._ask_arm(each.arm, plan.length, samples, each.tokens)
                self.scores[each.label] = found
                self.fates[each.label] = "failed" if found.strict_score is None else "dropped"
            asked = [self.scores[each.label] for each in remaining]
            last = samples == plan.choosing
            going_on = rules.ranked(asked) if last else rules.survivors(asked, rivals)
            remaining = [each for each in remaining if self.scores[each.label] in going_on]
            self.fates |= {each.label: "finalist" for each in remaining}
        return rules.ranked([self.scores[c.label] for c in remaining])

    async def _confirm(self, candidate: Candidate) -> None:
        """Giving up halfway can only make a false claim rarer, so the interval still holds."""
        plan, winner = self.schedule, candidate.arm
        margin = plan.margin if self._is_cheap(candidate.tokens) else 0.0
        fresh = self.confirming = self.affordable(winner, self._paid_for())
        for samples in (fresh[: max(len(fresh) // 2, _FEWEST_TO_GIVE_UP)], fresh):
            await self.ask(list(plan.final(winner, samples)))
            short = await self._short(plan.bare, samples)
            bare = await self._ask_arm(plan.bare, plan.length, samples)
            chosen = await self._ask_arm(winner, plan.length, samples)
            found = rules.confirm(short, bare, chosen, margin)
            if found and short and (own := await self._short(winner, samples)):
                cost = rules.on_short_prompts(short, own, plan.lengths[0])
                found = replace(found, on_short_prompts=cost)
            self.confirmed, self.confirmation = samples, found
            if found is None or found.gain <= -found.margin:
                break
        is_open = rules.turns_on_missing_scores(short, bare, chosen, found.margin if found else 0)
        arms = filter(None, (short, bare, chosen))
        self.capped = is_open and any(arm.unanswered["output_cap"] for arm in arms)
        self.finished = found is not None and not is_open

    def _paid_for(self) -> Iterator[Cell]:
        plan = self.schedule
        yield from plan.curve()
        for each in plan.candidates:
            if found := self.scores.get(each.label):
                yield from plan.cells(each.arm, plan.length, plan.choosing[: len(found.answers)])

    async def _short(self, arm: Arm, samples: range) -> ArmScores | None:
        plan = self.schedule
        return None if plan.is_as_is else await self._ask_arm(arm, plan.lengths[0], samples)

    async def _ask_arm(self, arm: Arm, length: int, samples: range, tokens: float = 0) -> ArmScores:
        answers = await answers_to(self.schedule.cells(arm, length, samples), self.ask)
        return ArmScores(arm.strategy.spec if arm.strategy else None, tokens, answers)


async def answers_to(cells: Sequence[Cell], ask: Ask) -> list[Answer]:
    return [
        Answer(done.outcome, done.score, done.unsure, cell.cluster)
        for cell, done in zip(cells, await ask(cells), strict=True)
    ]
