"""After a contest on padded prompts, the winner is asked fresh questions over all the documents."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from unrot.core.errors import BudgetExhausted
from unrot.experiment.cells import Arm, Cell, sample_cell
from unrot.experiment.forecast import Forecaster
from unrot.session.arms import arm_with, open_groups
from unrot.session.session import Session
from unrot.tasks.questions.task import Questions
from unrot.tuning.candidates import LARGE_CORPUS
from unrot.tuning.contest import Ask, Candidate, Schedule, answers_to
from unrot.tuning.rules import ArmScores


@dataclass(frozen=True, slots=True, kw_only=True)
class AsIsScore:
    """The adopted strategy on the whole corpus, with the score's 95% interval."""

    items: int
    score: float  # a prompt that got no answer counts as wrong
    low: float
    high: float
    corpus_tokens: int


@dataclass(frozen=True)
class AsIsPlan:
    bare: Arm  # is never asked: the whole corpus for each question would cost too much
    samples: Sequence[int]  # those whose questions had no part in the choice
    candidates: dict[str, Arm]  # by label: those that may be cheap enough over the whole corpus

    @property
    def length(self) -> int:
        return self.bare.task.as_is_length or 0

    def cells(self, arm: Arm) -> list[Cell]:
        return [sample_cell(arm, sample, self.length, (50.0,)) for sample in self.samples]

    async def confirm(
        self, winner: Candidate, working_length: int, session: Session, ask: Ask
    ) -> AsIsScore | None:
        """None where it would cost more than the padded prompts did, or did not finish."""
        if (arm := self.candidates.get(winner.label)) is None:
            return None
        cells, forecaster = self.cells(arm), Forecaster(session.meter, None)
        await forecaster.add_cells(cells[:1])
        if forecaster.result().input_tokens > working_length:
            return None
        with suppress(BudgetExhausted):
            found = ArmScores(None, 0, await answers_to(cells, ask))
            if found.strict_score is not None:
                items = sum(answer.strict_score is not None for answer in found.answers)
                score, low, high = found.strict_interval
                return AsIsScore(
                    items=items, score=score, low=low, high=high, corpus_tokens=self.length
                )
        return None


def plan_as_is(session: Session, schedule: Schedule) -> AsIsPlan | None:
    """None unless the user's questions were padded with the user's documents."""
    padded, settings = schedule.bare, session.settings
    if not isinstance(padded.task, Questions) or not session.inputs.docs:
        return None
    if schedule.is_as_is or settings.ray:  # a cluster's workers know only the padded task
        return None
    task = Questions(
        as_is="corpus", columns=padded.task.columns, instruction_place=padded.task.instruction_place
    )
    unpadded = replace(settings, task=[task], filler=None, distractors=None, sharing="none")
    judge = session.judge.backend if session.judge else None
    [[bare]] = open_groups(unpadded, session.inputs, session.meter.backend, judge)
    assert isinstance(bare.task, Questions)
    chosen_on = set(padded.task.texts[: schedule.confirming.start])
    fresh = [sample for sample, text in enumerate(bare.task.texts) if text not in chosen_on]
    is_large = (bare.task.as_is_length or 0) > LARGE_CORPUS
    candidates = {
        each.label: arm_with(bare, each.arm.strategy, each.label)
        for each in schedule.candidates
        if each.arm.strategy
        and each.tokens < schedule.length
        and not (is_large and "method=both" in each.label)
    }
    return AsIsPlan(bare, fresh[: len(schedule.confirming)], candidates) if fresh else None
