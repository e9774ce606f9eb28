"""How much of one text occurs in another, whatever the spacing, case and punctuation."""

from __future__ import annotations

import unicodedata

from unrot.core.words import split_words

_RUN = 5  # words; shorter runs recur by chance in tables and boilerplate


def share_found(wanted: str, text: str) -> float:
    """The share of the words of `wanted` that `text` holds, in runs of five or more."""
    if wanted in text:
        return 1.0
    words, present = _words(wanted), _words(text)
    if not words:
        return 0.0
    size = min(_RUN, len(words))
    runs = set(zip(*(present[i:] for i in range(size)), strict=False))
    starts = [i for i in range(len(words) - size + 1) if tuple(words[i : i + size]) in runs]
    return len({start + i for start in starts for i in range(size)}) / len(words)


def _words(text: str) -> list[str]:
    return split_words(unicodedata.normalize("NFKC", text).casefold())
