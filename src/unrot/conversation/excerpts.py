"""Parts of a text that fit a number of tokens, cut between whole sentences, lines or words."""

from __future__ import annotations

from unrot.core.sentences import split_sentences
from unrot.core.tokens import OFFLINE

_MOST_CHARS_PER_TOKEN = 8
_EDGE = 400  # characters searched for a place to cut


def opening(text: str, tokens: int, *, split_runs: bool = False) -> str:
    """An unbroken run, such as an identifier, is left out whole unless `split_runs` is set."""
    part = _clip(text, tokens, from_end=False)
    if len(part) == len(text):
        return part
    edge = part[-_EDGE:]
    *whole, broken = split_sentences(edge, max(len(edge) // 2, 1)) or [""]
    if whole or not (split_runs or len(part) > _EDGE):
        return part[: len(part) - len(broken)]
    return part


def ending(text: str, tokens: int) -> str:
    part = _clip(text, tokens, from_end=True)
    if len(part) == len(text):
        return part
    broken, *whole = split_sentences(part[:_EDGE], _EDGE // 4) or [""]
    return part[len(broken) :] if whole else ""


def brief(text: str, tokens: int) -> str:
    """The opening on one line, marked where it was cut."""
    start = opening(text, tokens)
    return " ".join(start.split()) + ("" if start == text else " …")


def pages(text: str, tokens: int) -> list[str]:
    """Pieces that join back to `text`."""
    found, start, reach = [], 0, tokens * _MOST_CHARS_PER_TOKEN + 1
    while start < len(text):
        found.append(opening(text[start : start + reach], tokens, split_runs=True) or text[start])
        start += len(found[-1])
    return found


def _clip(text: str, tokens: int, *, from_end: bool) -> str:
    size = min(len(text), max(tokens, 0) * _MOST_CHARS_PER_TOKEN)
    while True:
        part = text[len(text) - size :] if from_end else text[:size]
        if not part or (count := OFFLINE.count(part)) <= tokens:
            return part
        size = min(size * tokens // count, size - 1)
