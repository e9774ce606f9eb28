"""From a reply to its score: the user's function or the task's scorer, then the judge."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import SupportsFloat, cast

from unrot.core.errors import InputError
from unrot.core.imports import import_object, name_of, source_digest
from unrot.core.reasoning import visible_text
from unrot.core.reply import Model, Reply
from unrot.core.scoring import SCORER_VERSION, Scoring, Tolerance
from unrot.core.task import Case, Score, Task
from unrot.tasks.scoring.abstention import failure
from unrot.tasks.scoring.commitment import committed_answer
from unrot.tasks.scoring.judge import settle

# Given the question, the gold answers and the reply, it returns True, False, a share, a Score,
# or None to leave the reply to the task's scorer. It may be async.
ScoringFunction = Callable[[str, list[str], str], object]


@dataclass(frozen=True)
class Grader:
    tolerance: Tolerance = field(default_factory=Tolerance)
    function: str | ScoringFunction | None = None

    @classmethod
    def of(cls, tolerance: str | float | None, function: str | ScoringFunction | None) -> Grader:
        """Checks both, so that a mistake shows before any call is paid for."""
        grader = cls(Tolerance.parse(tolerance), function)
        if function is not None:
            try:
                inspect.signature(grader._function).bind("question", ["answer"], "reply")
            except (TypeError, ValueError):
                raise InputError(
                    f"--scorer {function}: it must be a function of (question, answers, reply)."
                ) from None
        return grader

    @cached_property
    def scoring(self) -> Scoring:
        """What is stored with each trial."""
        if self.function is None:
            return Scoring(SCORER_VERSION, self.tolerance)
        name, digest = name_of(self.function), source_digest(self._function)
        return Scoring(SCORER_VERSION, self.tolerance, name, digest)

    async def __call__(self, task: Task, case: Case, reply: Reply, judge: Model | None) -> Score:
        reply = replace(reply, text=visible_text(reply.text))
        if not reply.text.strip() and not reply.tool_calls:
            if reply.stop_reason == "refusal":
                return Score(0.0, "refused")
            return Score(None, "output_cap" if reply.stop_reason == "output_cap" else "empty")
        if self.tolerance != Tolerance():
            case = replace(case, notes={**case.notes, "tolerance": self.tolerance})
        is_cut_off = _is_cut_off(task, reply)
        score = await self._by_function(case, reply) or await task.score(
            case, reply, None if is_cut_off and not task.needs_judge else judge
        )
        if score.value is not None and not 0 <= score.value <= 1:
            source = self.scoring.function or f"Task {task.name}"
            raise InputError(f"{source} gave a score of {score.value}. Scores run from 0 to 1.")
        if is_cut_off and (score.value == 0 or score.unsure):
            return Score(None, "output_cap", score.metrics, "the reply ended before its answer")
        return await settle(score, case, reply, judge) if score.unsure else score

    @cached_property
    def _function(self) -> ScoringFunction:
        found = import_object(self.function) if isinstance(self.function, str) else self.function
        return cast(ScoringFunction, found)

    async def _by_function(self, case: Case, reply: Reply) -> Score | None:
        if self.function is None:
            return None
        question = case.request.query.removeprefix("Question: ")
        given = self._function(question, [] if case.unanswerable else [*case.answers], reply.text)
        if inspect.isawaitable(given):
            given = await given
        if given is None or isinstance(given, Score):
            return given
        if not isinstance(given, SupportsFloat):
            raise InputError(
                f"--scorer {self.scoring.function} returned {given!r:.80}. Return True, False, a "
                "number from 0 to 1, or None to use the built-in scorer."
            )
        value = float(given)
        return Score(value, "correct" if value == 1 else "partial") if value else failure(reply)


def _is_cut_off(task: Task, reply: Reply) -> bool:
    """A copy or an agent's turn that runs to the cap has failed. A short answer may yet come."""
    if reply.stop_reason != "output_cap" or task.traits.kind in ("copying", "agent"):
        return False
    return not reply.tool_calls and committed_answer(reply) is None
