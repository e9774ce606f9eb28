"""What only the report shows: single trials, heat-map cells, pooled lengths and the ranking."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from unrot.analysis.scores import LengthScore, Tally
from unrot.core.trial import Trial
from unrot.core.wording import clip

_MAX_STEPS = 200


class Step(NamedTuple):
    context_tokens: int
    action: str
    removed: str
    note: str


class Example(NamedTuple):
    trial: Trial
    length: int  # as on its curve
    ending: str | None

    @property
    def kind(self) -> tuple[str, str | None, int]:
        return self.trial.outcome, self.ending, self.length.bit_length()

    @property
    def steps(self) -> list[Step]:
        """An agent's. A user's task may store anything under that name."""
        steps = self.trial.details.get("steps")
        listed = steps[:_MAX_STEPS] if isinstance(steps, list) else []
        return [_step(step) for step in listed if isinstance(step, dict)]


class HeatCell(NamedTuple):
    length: int
    depth: float
    attempted: int
    scored: int
    score: float | None


class Band(NamedTuple):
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


class Standings(NamedTuple):
    length: int
    rows: tuple[Standing, ...]  # best first
    sentences: tuple[str, ...]  # the choice or the fix; none where there is nothing to choose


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
