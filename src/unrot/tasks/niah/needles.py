"""Where niah puts needles in a haystack, and the context that results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from unrot.tasks.niah.tokens import TokenizedText, count, encode

_FURTHEST_SNAP = 100


@dataclass(frozen=True, slots=True)
class PlacedNeedle:
    text: str
    index: int  # of its first token in the finished context
    depth: float


def place(
    haystack: Sequence[int], texts: Sequence[str], depth: float, snap: bool
) -> list[PlacedNeedle]:
    """The first at `depth`, and the others evenly from there on."""
    (period,) = encode(".")
    needles, added = [], 0
    for number, text in enumerate(texts):
        aim = depth + number * ((100 - depth) / len(texts))
        index = len(haystack) if aim >= 100 else int(len(haystack) * (aim / 100))
        if snap and aim < 100:
            earliest = max(index - _FURTHEST_SNAP, 0)
            while index > earliest and haystack[index - 1] != period:
                index -= 1
        needles.append(PlacedNeedle(text, index + added, index / len(haystack) * 100))
        added += count(text)
    return needles


def assemble(
    haystack: TokenizedText, start: int, end: int, needles: Iterable[tuple[str, int]]
) -> str:
    """From each needle's text and index, which is all that a row keeps."""
    pieces, reached, added = [], start, 0
    for text, index in sorted(needles, key=lambda needle: needle[1]):
        cut = min(max(start + index - added, reached), end)
        pieces += [*haystack.pieces(reached, cut), text]
        reached, added = cut, added + count(text)
    return "".join([*pieces, *haystack.pieces(reached, end)])
