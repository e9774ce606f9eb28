"""Where the answer position's attention goes, by part of the prompt and by position."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unrot.analysis.intervals import mean_interval
from unrot.core.errors import UnrotError
from unrot.core.task import Case

# The first token draws much attention in any prompt, so it is counted as a part of its own.
PARTS = ("first_token", "system", "evidence", "distractors", "filler", "question")
PROFILE_BINS = 20


@dataclass(frozen=True, slots=True)
class Part:
    share: float  # of all attention
    uniform_share: float  # what it would get at 1/N a token
    tokens: float


@dataclass(frozen=True, slots=True)
class PromptAttention:
    """One prompt."""

    tokens: int
    parts: dict[str, Part]
    profile: tuple[float | None, ...]


@dataclass(frozen=True, slots=True)
class LengthAttention:
    """Means over the prompts of one length."""

    length: int
    samples: int
    uniform: float  # 1/N
    parts: dict[str, Part]
    # Attention per filler token as a multiple of 1/N, in equal steps through the context.
    profile: tuple[float | None, ...]
    scored: int
    score: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True, slots=True)
class Attention:
    model: str
    task: str
    by_length: tuple[LengthAttention, ...]
    warnings: tuple[str, ...] = ()
    plot: Path | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": 1, **asdict(self), "plot": self.plot and str(self.plot)}


def read_attention(
    case: Case, text: str, offsets: Sequence[tuple[int, int]], weights: NDArray[np.float64]
) -> PromptAttention:
    """`text` is the whole chat as the model read it, and `offsets` are its tokens' places."""
    # A token goes by its last character, since its first is often the space before a passage.
    parts = _parts_by_character(case, text)[[max(end - 1, 0) for _, end in offsets]]
    parts[0] = PARTS.index("first_token")
    count = len(weights)
    sizes = np.bincount(parts, minlength=len(PARTS)).tolist()
    shares = np.bincount(parts, weights, minlength=len(PARTS)).tolist()
    found = {
        name: Part(share, size / count, size)
        for name, share, size in zip(PARTS, shares, sizes, strict=True)
    }
    in_context = np.isin(parts, [PARTS.index(p) for p in ("evidence", "distractors", "filler")])
    steps = np.array_split(np.flatnonzero(in_context), PROFILE_BINS)
    filler = [step[parts[step] == PARTS.index("filler")] for step in steps]
    profile = tuple(float(weights[step].mean() * count) if step.size else None for step in filler)
    return PromptAttention(count, found, profile)


def _parts_by_character(case: Case, text: str) -> NDArray[np.int64]:
    parts = np.full(len(text), PARTS.index("question"))

    def mark(part: str, passage: str, after: int) -> tuple[int, int]:
        passage = passage.strip()  # as some chat templates do
        start = text.find(passage, after)
        if start < 0:
            raise UnrotError(f"Could not find the {part} in the prompt: {passage[:60]!r}")
        parts[start : start + len(passage)] = PARTS.index(part)
        return start, start + len(passage)

    request = case.request
    _, opening = mark("system", request.system, 0)
    turns = [m.content for m in request.render() if m.role != "system" and m.content.strip()]
    # All before the first turn, so that a system prompt which the template supplies is included.
    opening, _ = mark("question", turns[0], opening)
    parts[:opening] = PARTS.index("system")
    place = opening
    for passage in (
        *(m.content for m in request.messages if m.role != "system"),
        request.context(),
    ):
        _, place = mark("filler", passage, place)
    for part, placements in (("distractors", case.distractors), ("evidence", case.evidence)):
        for placed in placements:
            mark(part, placed.text, opening)
    return parts


def summarize_attention(
    length: int,
    readings: Sequence[PromptAttention],
    scores: Sequence[float],
    clusters: Sequence[int],
) -> LengthAttention:
    parts = {}
    for name in PARTS:
        each = [reading.parts[name] for reading in readings]
        parts[name] = Part(
            fmean(part.share for part in each),
            fmean(part.uniform_share for part in each),
            fmean(part.tokens for part in each),
        )
    steps = zip(*(reading.profile for reading in readings), strict=True)
    known = [[value for value in step if value is not None] for step in steps]
    return LengthAttention(
        length,
        len(readings),
        fmean(1 / reading.tokens for reading in readings),
        parts,
        tuple(fmean(values) if values else None for values in known),
        len(scores),
        *(mean_interval(scores, clusters) if scores else (None, None, None)),
    )
