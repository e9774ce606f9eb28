"""What a measurement found. `Result.to_dict()` is what `--json` prints."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from unrot.analysis.costs import Spending
from unrot.analysis.display import Display, Standings
from unrot.analysis.scores import FactorScore, LengthScore, Position, Tally, Unanswerable
from unrot.core.trial import Trial

RESULT_FORMAT = 1

LengthStatus = Literal[
    "estimated", "beyond_tested", "below_tested", "baseline_too_weak", "insufficient_data"
]
WEAK_BASELINE = ("baseline_too_weak", "below_tested")
Finding = Literal["better", "worse", "no_clear_difference", "not_comparable"]


@dataclass(frozen=True, slots=True)
class EffectiveLength:
    """In tokens, with its 95% interval. A figure that is unknown or unbounded is None."""

    status: LengthStatus
    tokens: int | None = None
    low: int | None = None
    high: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Curve:
    """One model on one task, bare or under one strategy."""

    model: str
    task: str
    strategy: str | None
    task_options: Mapping[str, Any]
    suite: str | None
    key: str
    label: str  # whatever tells this curve from the others in the result
    simulated: bool
    served_by: tuple[str, ...]
    window: int | None
    retain: float
    baseline: float | None
    baseline_length: int | None
    effective_length: EffectiveLength
    # With doubtful trials as failures: empty and capped replies, and lost calls and unsure scores
    # that rise with length. None where that changes little.
    effective_length_strict: EffectiveLength | None
    # The lower end of both intervals, and never past an unscored length.
    reliable_to: int | None
    verdict: str
    by_length: tuple[LengthScore, ...]
    position: Position
    by_factor: tuple[FactorScore, ...]
    controls: Mapping[str, Tally]
    distractors: Mapping[str, int]  # how often each was chosen
    unanswerable: Unanswerable | None
    usage: Spending
    _display: Display = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Gain:
    """Candidate minus reference, over the trials that both have a score for."""

    pairs: int
    reference_score: float | None
    candidate_score: float | None
    gain: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class LengthGain(Gain):
    length: int


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialCost:
    """Means for one trial: a strategy's inner calls are counted, and the judge's are not."""

    calls: float
    input_tokens: float
    cached_input_tokens: float
    output_tokens: float
    cost_usd: float | None
    seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison(Gain):
    kind: Literal["strategy", "option", "model"]
    reference: str  # curves' labels
    candidate: str
    confidence: float  # of each interval: above 0.95 where several share the 5% risk
    finding: Finding
    verdict: str
    by_length: tuple[LengthGain, ...]
    evidence_survival: float | None
    reference_cost: TrialCost | None
    candidate_cost: TrialCost | None


@dataclass(frozen=True, slots=True, kw_only=True)
class BenchmarkLength:
    length: int
    score: float


@dataclass(frozen=True, slots=True, kw_only=True)
class BenchmarkScore:
    """A benchmark's own summary, by its own rule and on its scale of 0 to 100."""

    benchmark: Literal["ruler", "nolima"]
    label: str
    by_length: tuple[BenchmarkLength, ...]
    threshold: float
    effective_length: int | None  # the longest tested length that passes; None if none does
    average: float | None = None
    weighted_increasing: float | None = None
    weighted_decreasing: float | None = None
    base_score: float | None = None
    verdict: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    curves: tuple[Curve, ...]
    usage: Spending
    warnings: tuple[str, ...]
    verdict: str
    next_step: str
    notes: tuple[str, ...] = ()  # such as why a search stopped
    comparisons: tuple[Comparison, ...] = ()
    benchmarks: tuple[BenchmarkScore, ...] = ()
    path: Path | None = None  # where the trials are
    best_top_k: int | None = None  # how many passages to send, where several were compared
    _question: str = field(default="", repr=False, compare=False)  # set where no length varied
    _subject: str = field(default="", repr=False, compare=False)  # what was measured
    _paragraphs: tuple[str, ...] = field(default=(), repr=False, compare=False)  # of the verdict
    _standings: Standings | None = field(default=None, repr=False, compare=False)
    _sample: tuple[tuple[Trial, ...], ...] = field(default=(), repr=False, compare=False)  # by item

    def __str__(self) -> str:
        return self.verdict

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": RESULT_FORMAT, **plain(self)}


def plain(value: Any) -> Any:
    """As JSON holds it. Fields that start with _ are left out."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        names = [each.name for each in fields(value) if not each.name.startswith("_")]
        names.sort(key=lambda name: name not in ("length", "depth", "factor", "level", "kind"))
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [plain(each) for each in value]
    return str(value) if isinstance(value, Path) else value
