"""When a candidate has passed, has failed, or is not worth another trial."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from unrot.analysis.intervals import wilson
from unrot.analysis.score_bar import Answer, at_best, at_worst, with_unsure_as
from unrot.analysis.sequential import Status, sequential_test

Ruling = Literal["passed", "failed", "undecided"]

_RISK = 0.05  # of choosing a candidate that is under the bar, and of failing one that is over it
_FIRST_ROUND = 4
_FEWEST_TO_GIVE_UP = 20  # trials before a candidate may be given up without a ruling
_OPTIMISM = 1.5  # standard errors by which a candidate may be better than it has looked so far


@dataclass(frozen=True)
class Rules:
    bar: float
    candidates: int  # any of them could pass by luck, so they share the risk
    most_trials: int

    def rounds(self) -> Iterator[int]:
        """How many trials have been asked at each look."""
        asked = 0
        while asked < self.most_trials:
            asked = min(asked + max(_FIRST_ROUND, asked // 8), self.most_trials)
            yield asked

    def rule(self, answers: Sequence[Answer]) -> Ruling | None:
        """None means: ask more. A lost call or an unsure score never settles it either way."""
        worst, best = at_worst(answers), at_best(answers)
        if self._passes(worst) and with_unsure_as(0.0, answers, worst) >= self.bar:
            return "passed"
        is_under = _test(best, self.bar, _RISK) == "failed"
        if is_under and with_unsure_as(1.0, answers, best) < self.bar:
            return "failed"
        left = self.most_trials - len(answers)
        optimistic = [*worst, *[wilson(fmean(worst), len(worst), _OPTIMISM).high] * left]
        cannot_pass = len(answers) >= _FEWEST_TO_GIVE_UP and not self._passes(optimistic)
        return "undecided" if left <= 0 or cannot_pass else None

    def interval(self, scores: Sequence[float]) -> tuple[float | None, float, float]:
        """The mean, and the bounds that a pass and a fail go by."""
        clusters = range(len(scores))
        low = sequential_test(scores, clusters, self.bar, risk=_RISK / self.candidates).low
        _, mean, _, high = sequential_test(scores, clusters, self.bar, risk=_RISK)
        return mean, low, high

    def fewest_trials(self) -> int:
        """For a candidate that is always right."""
        trials = 1
        while not self._passes([1.0] * trials):
            trials += max(trials // 50, 1)
        return trials

    def _passes(self, scores: Sequence[float]) -> bool:
        return _test(scores, self.bar, _RISK / self.candidates) == "passed"


def _test(scores: Sequence[float], bar: float, risk: float) -> Status:
    return sequential_test(scores, range(len(scores)), bar, risk=risk).status
