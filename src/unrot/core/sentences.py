"""Places where text can be cut without splitting a character, a word or a number."""

from __future__ import annotations

import re
from itertools import pairwise

_CLOSERS = "\"'”’)\\]」』）"
# One opening class lets the engine skip to candidates, which is several times quicker.
_BOUNDARY = re.compile(
    r"[.!?…。！？।؟\n](?:"
    rf"(?<=[.!?…])[{_CLOSERS}]*\s+(?=[^\sa-z])"
    rf"|(?<=[。！？।؟])[。！？।؟]*[{_CLOSERS}]*\s*"
    r"|(?<=\n)\s*\n\s*"
    r"|(?<=\n)(?=\s*(?:[-*#>|\[{\"]|\d+[.)]\s|\d{1,4}[-:/]\d))"  # list items, rows and log lines
    r")"
)
_NOT_AN_END = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|No|Fig|Vol|Jr|Sr|vs|cf|pp?|Inc|Ltd|Co|approx|[A-Z]"
    r"|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)|\b[a-z]\.[a-z]|(?:^|\n)\s*\d+)$"
)
_IDEOGRAPH = "\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fff"
# For text without sentences: lines, then words, then scripts that write no spaces.
_FALLBACKS = (
    re.compile(r"\n(?=.)"),
    re.compile(r"(?<!\d)\s+(?=\S)|\s+(?=[^\s\d])"),
    re.compile(r"\s+(?=\S)"),
    re.compile(rf"[，、；]|[{_IDEOGRAPH}](?=[{_IDEOGRAPH}])"),
)


def split_sentences(text: str, max_chars: int = 600) -> list[str]:
    """Pieces that join back to `text` exactly; each keeps the white space after it.

    A sentence over `max_chars` is cut between lines or words. An unbroken run stays whole.
    """
    cuts = [0]
    for end in _BOUNDARY.finditer(text):
        start = end.start()
        ends_abbreviation = text[start] == "." and _NOT_AN_END.search(
            text, max(0, start - 8), start
        )
        if not ends_abbreviation or end[0].count("\n") > 1:
            cuts.append(end.end())
    cuts.append(len(text))
    return [
        piece
        for start, stop in pairwise(cuts)
        if stop > start
        for piece in _shorten(text[start:stop], max_chars)
    ]


def _shorten(text: str, max_chars: int, level: int = 0) -> list[str]:
    if len(text) <= max_chars or level == len(_FALLBACKS):
        return [text]
    pieces, start, last = [], 0, 0
    for cut in [*(match.end() for match in _FALLBACKS[level].finditer(text)), len(text)]:
        if cut - start > max_chars and last > start:
            pieces.append(text[start:last])
            start = last
        last = cut
    pieces.append(text[start:])
    return [part for piece in pieces for part in _shorten(piece, max_chars, level + 1)]
