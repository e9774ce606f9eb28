"""Trials with a missing or an unsure score, and whether they could fake rot or hide it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import median

import numpy as np

from unrot.analysis.collect import Point
from unrot.core.task import FAILED_CALLS

UNSURE = "unsure"
_UNANSWERED = ("empty", "output_cap")

# In standard errors: a slight rise is enough for a second fit, and a warning needs a clear one.
_SLIGHT, _CLEAR = 1.0, 2.5
_LONGER_REPLIES, _MORE_CHARACTERS = 3, 40


def cause_of(point: Point) -> str:
    return UNSURE if point.unsure else point.outcome


def doubts_in(points: Sequence[Point]) -> Counter[str]:
    """By cause, the trials that a verdict must hold for whether they were right or wrong.

    Lost calls and unsure scores that fall evenly on all lengths do not tilt the curve.
    """
    rising = [causes for causes in (FAILED_CALLS, (UNSURE,)) if _rise(points, causes) > _SLIGHT]
    counted = {*_UNANSWERED, *(cause for causes in rising for cause in causes)}
    return Counter(cause for cause in map(cause_of, points) if cause in counted)


def scored_as(score: float, points: Iterable[Point], causes: Collection[str]) -> list[Point]:
    return [point._replace(score=score) if cause_of(point) in causes else point for point in points]


def clearly_rises(points: Sequence[Point], causes: Collection[str]) -> bool:
    return _rise(points, causes) > _CLEAR


def reply_growth(points: Sequence[Point]) -> tuple[int, int] | None:
    """The median characters of replies to the shortest and the longest prompts, if far apart."""
    replies = [(point.length, point.reply_characters) for point in points if point.reply_characters]
    if not replies:
        return None
    shortest, longest = min(replies)[0], max(replies)[0]
    short = median(size for length, size in replies if length == shortest)
    long = median(size for length, size in replies if length > longest / 1.5)
    grows = long >= max(_LONGER_REPLIES * short, short + _MORE_CHARACTERS)
    return (round(short), round(long)) if grows else None


def with_restyled_as_unsure(trials: dict[str, Point]) -> dict[str, Point]:
    """Where replies grow with the prompt, the scorer may be missing answers in a new style."""
    if not reply_growth(list(trials.values())):
        return trials
    return {
        name: point._replace(unsure=True) if point.holds_answer else point
        for name, point in trials.items()
    }


def _rise(points: Sequence[Point], causes: Collection[str]) -> float:
    """The Cochran-Armitage statistic for a trend with log length."""
    flagged = np.array([cause_of(point) in causes for point in points])
    if not flagged.any():
        return 0.0
    places = np.log2([max(point.length, 1) for point in points])
    noise = np.sqrt(flagged.var() * places.var() * len(points))
    return float((places - places.mean()) @ flagged / noise) if noise > 1e-6 else 0.0
