"""What only the report shows. None of it is in the JSON, and none of it is promised."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unrot.analysis.result import LengthScore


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
class Band:
    """One length, or neighbouring lengths of a search pooled at their geometric mean."""

    shortest: int
    longest: int
    tally: LengthScore


@dataclass(frozen=True, slots=True)
class Cell:
    length: int
    depth: float
    attempted: int
    scored: int
    score: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Exhibits:
    title: str  # model, task and strategy in full
    sentences: tuple[str, ...]  # of the verdict
    why: str  # how the trials past the limit failed
    brief: str  # the effective length, for a table's cell
    bands: tuple[Band, ...]
    fitted: tuple[tuple[int, float], ...]  # length and score, up to the first unscored length
    cells: tuple[Cell, ...]
    failures: tuple[Example, ...]
    runs: tuple[Example, ...]  # an agent's, step by step
    position: str  # what the depths showed, in a sentence
    settings: tuple[tuple[str, str], ...]
