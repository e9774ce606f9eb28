"""What only the report shows: single trials, heat-map cells, pooled lengths and the ranking."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from unrot.analysis.scores import LengthScore, Tally
from unrot.core.trial import Trial

_MAX_TEXT = 600
_MAX_STEPS = 200


@dataclass(frozen=True, slots=True)
class Step:
    context_tokens: int
    action: str
    removed: str
    note: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    length: int
    depth: float
    outcome: str
    question: str
    expected: tuple[str, ...]
    evidence: str
    reply: str | None
    detail: str
    evidence_survived: bool | None
    ending: str | None
    steps: tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class HeatCell:
    length: int
    depth: float
    attempted: int
    scored: int
    score: float | None


@dataclass(frozen=True, slots=True)
class Band:
    """One length, or neighbouring lengths of a search pooled at their geometric mean."""

    shortest: int
    longest: int
    tally: LengthScore


@dataclass(frozen=True, slots=True, kw_only=True)
class Display:
    """Of one curve. None of it is in the JSON, and none of it is promised."""

    title: str  # model, task and strategy in full
    sentences: tuple[str, ...]  # of the verdict
    why: str  # how the trials past the limit failed
    brief: str  # the effective length, for a table's cell
    bands: tuple[Band, ...]
    fitted: tuple[tuple[int, float], ...]  # length and score, up to the first unscored length
    cells: tuple[HeatCell, ...]
    failures: tuple[Example, ...]
    runs: tuple[Example, ...]  # an agent's, step by step
    position: str  # what the depths showed, in a sentence
    settings: tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing(Tally):
    """One curve at the working length. Tokens and cost are for one question, with no cache."""

    label: str
    input_tokens: float | None
    cost_usd: float | None


@dataclass(frozen=True, slots=True)
class Standings:
    length: int
    rows: tuple[Standing, ...]  # best first
    sentences: tuple[str, ...]  # the choice or the fix; none where there is nothing to choose


def example_of(trial: Trial, ending: str | None) -> Example:
    steps = trial.details.get("steps")
    listed = steps[:_MAX_STEPS] if isinstance(steps, list) else []
    return Example(
        length=trial.recipe.length,
        depth=trial.recipe.depth,
        outcome=trial.outcome,
        question=clip(trial.question),
        expected=tuple(clip(answer, 200) for answer in trial.expected[:10]),
        evidence=clip(trial.evidence),
        reply=None if trial.reply is None else clip(trial.reply),
        detail=clip(trial.detail),
        evidence_survived=trial.evidence_survived,
        ending=ending,
        steps=tuple(_step(step) for step in listed if isinstance(step, dict)),
    )


def _step(step: Mapping[str, Any]) -> Step:
    def text(name: str) -> str:
        value = step.get(name) or ""
        return clip("\n".join(map(str, value)) if isinstance(value, list) else str(value), 400)

    size, removed = step.get("context_tokens"), step.get("removed")
    return Step(
        context_tokens=size if isinstance(size, int) else 0,
        action=text("action"),
        removed=f"{removed:,} tokens" if removed and isinstance(removed, int) else text("removed"),
        note=text("note"),
    )


def clip(text: str, limit: int = _MAX_TEXT) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
