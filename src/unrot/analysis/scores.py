"""The score of a group of trials, as `--json` prints it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Tally:
    """Some trials. The score and its 95% interval are over the scored ones only."""

    attempted: int
    scored: int
    score: float | None
    low: float | None
    high: float | None
    outcomes: Mapping[str, int]
    metrics: Mapping[str, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class LengthScore(Tally):
    length: int  # the median of the server's counts, or the requested length if that is within 4%
    requested_length: int
    in_fit: bool  # false where under 80% of the trials were scored
    endings: Mapping[str, int]  # how an agent's runs ended


@dataclass(frozen=True, slots=True, kw_only=True)
class DepthScore(Tally):
    depth: float  # percent of the context; the middle of the range where depths are pooled
    label: str


@dataclass(frozen=True, slots=True, kw_only=True)
class FactorScore(Tally):
    factor: str
    level: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Position:
    by_depth: tuple[DepthScore, ...] = ()
    worst_depth: float | None = None  # only where the depths really differ
    u_shaped: bool | None = None  # None where the start, middle and end were not all tested
    u_shape_p: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Unanswerable:
    """Replies to questions that the context does not answer."""

    abstained: int
    invented: int
    refused: int
