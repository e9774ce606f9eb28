"""What a comparison found. `ComparisonResult.to_dict()` is what `--json` prints."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from unrot.analysis.result import Result, plain
from unrot.policy import Policy

COMPARISON_FORMAT = 1

CandidateStatus = Literal["passed", "failed", "undecided", "too_long", "out_of_budget", "not_tried"]


@dataclass(frozen=True, slots=True, kw_only=True)
class CandidateResult:
    """A prompt that got no answer scores 0. `low` and `high` allow for the early stop."""

    model: str
    strategy: str | None
    score: float | None
    low: float | None
    high: float | None
    cost_usd: float | None  # of 1,000 calls with no cache; an estimate if it was not tried
    status: CandidateStatus
    trials: int
    input_tokens: int  # of one call, inner calls included
    label: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ComparisonResult:
    choice: CandidateResult | None
    candidates: tuple[CandidateResult, ...]  # in the order of their expected price
    min_score: float
    working_length: int
    measurement: Result  # the trials, with the verdict, the warnings and the bill
    policy: Policy | None
    policy_path: Path | None

    def __str__(self) -> str:
        return self.measurement.verdict

    def to_dict(self) -> dict[str, Any]:
        """The keys of a measurement, and the comparison's own."""
        own = plain(self)
        return {"format_version": COMPARISON_FORMAT, **own.pop("measurement"), **own}
