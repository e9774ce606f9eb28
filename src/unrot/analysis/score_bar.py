"""Whether trials reach a score, whatever the missing and the unsure scores would have been."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from unrot.analysis.intervals import Interval, mean_interval
from unrot.analysis.sequential import Status, sequential_test
from unrot.core.task import FAILED_CALLS

# These might have been right. A refused or cut prompt, or an empty reply, helps no user either.
MAY_BE_RIGHT = (*FAILED_CALLS, "output_cap")


class Answer(NamedTuple):
    outcome: str
    score: float | None
    unsure: bool
    cluster: int

    @property
    def strict_score(self) -> float | None:
        """A prompt that got no answer scores 0, unless the call failed."""
        return None if self.outcome in FAILED_CALLS else self.score or 0.0


class BarTest(NamedTuple):
    status: Status
    interval: Interval  # the one that decided, or else with missing scores as failures


def against_bar(answers: Sequence[Answer], bar: float, *, comparisons: int = 1) -> BarTest:
    """By the 95% interval of the mean. All `comparisons` share one risk of a wrong fail."""
    clusters, worst, best = [a.cluster for a in answers], at_worst(answers), at_best(answers)
    interval = mean_interval(worst, clusters)
    if interval.low >= bar and with_unsure_as(0.0, answers, worst) >= bar:
        return BarTest("passed", interval)
    is_under = mean_interval(best, clusters, comparisons=comparisons).high < bar
    if is_under and with_unsure_as(1.0, answers, best) < bar:
        return BarTest("failed", mean_interval(best, clusters))
    return BarTest("inconclusive", interval)


def decided_early(answers: Sequence[Answer], bar: float, *, repeats: bool = False) -> Status:
    """What `against_bar` says, but only once a test that allows for looking often agrees."""
    status = against_bar(answers, bar).status
    if status == "inconclusive":
        return status
    scores = at_worst(answers) if status == "passed" else at_best(answers)
    clusters = [answer.cluster for answer in answers]
    agrees = sequential_test(scores, clusters, bar, repeats=repeats).status == status
    return status if agrees else "inconclusive"


def at_worst(answers: Sequence[Answer]) -> list[float]:
    return [answer.score or 0.0 for answer in answers]


def at_best(answers: Sequence[Answer]) -> list[float]:
    return [1.0 if a.outcome in MAY_BE_RIGHT else a.score or 0.0 for a in answers]


def with_unsure_as(value: float, answers: Sequence[Answer], scores: Sequence[float]) -> float:
    return fmean(value if a.unsure else score for a, score in zip(answers, scores, strict=True))
