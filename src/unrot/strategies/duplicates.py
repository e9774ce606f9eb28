"""Finds documents that repeat another one without differing in a name or a number."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import cache

from rapidfuzz import process
from rapidfuzz.distance import Indel, LCSseq

from unrot.core.request import Document
from unrot.core.words import FUNCTION_WORDS, MONTHS, SMALL_NUMBERS, TENS

# A number keeps its sign, its unit and its inner punctuation; an identifier stays in one piece.
_WORD = re.compile(r"[-+−]?[$€£¥]?\w+(?:[-_./:,@'’]\w+)*[%+#]*|[^\w\s.,;:!?'\"“”‘’()\[\]*_—–-]")
_DECISIVE = frozenset(
    """no not never none nor neither without cannot hundred thousand million billion half twice
    dozen first second third last monday tuesday wednesday thursday friday saturday sunday
    """.split()
).union(MONTHS, SMALL_NUMBERS, TENS)
_OPENER = re.compile(r"(?:^|[.!?\n] {0,4})[A-Z](?=[a-z])")
_ARTICLES = frozenset(["a", "an", "the"])


def find_duplicates(
    documents: Mapping[int, Document], names: Collection[str], similarity: float, *, reworded: bool
) -> dict[int, int]:
    """For each document to drop, the one that it repeats. `names` are lower-case names to respect.

    A lower-case name looks like any other word. So unless `reworded`, a copy may only leave words
    out, or differ in punctuation, spacing and articles.
    """

    @cache
    def read(word: str) -> tuple[str, bool]:
        lower = word.casefold()
        plain = word.isascii() and word.isalpha() and (word == lower or lower in FUNCTION_WORDS)
        return lower, not plain or lower in _DECISIVE or lower in names

    codes: dict[str, int] = {}
    groups: dict[tuple[str, ...], list[tuple[int, list[int]]]] = {}
    for index, document in documents.items():
        text = document.render()
        # The first word of a sentence may be a name, which matters only where words may change.
        found = _WORD.findall(text if reworded else _OPENER.sub(lambda m: m[0].lower(), text))
        words = [read(word) for word in found if word == "A" or word.lower() not in _ARTICLES]
        facts = tuple(word for word, decisive in words if decisive)
        sequence = [codes.setdefault(word, len(codes)) for word, _ in words]
        groups.setdefault(facts, []).append((index, sequence))

    repeats = {}
    for group in groups.values():
        kept: dict[int, list[int]] = {}
        for index, sequence in sorted(group, key=lambda member: -len(member[1])):
            alike = process.extract_iter(
                sequence, kept, scorer=Indel.normalized_similarity, score_cutoff=similarity
            )
            for other, _, original in alike:
                if reworded or LCSseq.similarity(sequence, other) == len(sequence):
                    repeats[index] = original
                    break
            else:
                kept[index] = sequence
    return repeats
