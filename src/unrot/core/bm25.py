"""Okapi BM25 over stemmed words.

The bm25s package takes about two seconds to load and to index a million tokens, which is too long
for a first question. This index puts off the weighting until a term is asked for.
"""

from __future__ import annotations

import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import chain

import Stemmer

from unrot.core.words import FUNCTION_WORDS, UNSPACED, without_accents

K1, B = 1.2, 0.75
_BYTES_PER_TEXT = 64
# Words that open alike count a little, since stemming keeps "Italy" and "Italian" apart.
_ROOT_LETTERS, _ROOT_WEIGHT = 4, 0.3

# Scripts that write no spaces are matched by characters and pairs of characters.
# Indic vowel signs are part of a word, though `\w` leaves them out.
_WORD = re.compile(rf"([{UNSPACED}]+)|((?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_PUNCTUATION = ".,;:!?()[]\"'“”‘’_"


def terms(text: str, stemmer: Stemmer.Stemmer) -> list[str]:
    found: list[str] = []
    for run, word in _WORD.findall(without_accents(text).casefold()):
        if run:
            found += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
        elif word not in FUNCTION_WORDS:
            found.append(stemmer.stemWord(word))
    return found


def new_stemmer() -> Stemmer.Stemmer:
    """A stemmer keeps state, so threads cannot share one."""
    return Stemmer.Stemmer("english", 0)


class Bm25:
    def __init__(self, texts: Iterable[str], length_weight: float = B) -> None:
        stemmer = new_stemmer()
        # For each word as written, the number of the text at each of its occurrences.
        written: dict[str, list[int]] = defaultdict(list)
        lengths: list[int] = []
        for number, text in enumerate(texts):
            lengths.append(0)
            for word in text.split():
                written[word].append(number)
        terms_of = cache(lambda word: terms(word, stemmer))
        self._occurrences: dict[str, list[int]] = defaultdict(list)
        for word, numbers in written.items():
            for term in terms_of(word.strip(_PUNCTUATION).lower()):
                self._occurrences[term] += numbers
        self._families: dict[str, list[list[int]]] = defaultdict(list)
        for term, occurrences in self._occurrences.items():
            self._families[_root(term)].append(occurrences)
            for number in occurrences:
                lengths[number] += 1
        mean = sum(lengths) / max(len(lengths), 1) or 1
        self._damping = [K1 * (1 - length_weight + length_weight * n / mean) for n in lengths]

    def scores(self, query: str) -> list[float]:
        scores = [0.0] * len(self._damping)
        asked = dict.fromkeys(terms(query, new_stemmer()))
        for term in asked:
            self._add(scores, self._occurrences.get(term, ()), 1.0)
        for root in dict.fromkeys(map(_root, asked)):
            self._add(scores, chain.from_iterable(self._families.get(root, ())), _ROOT_WEIGHT)
        return scores

    def bytes_held(self) -> int:
        tables = self._occurrences, self._families
        parts = chain(tables, *tables, *(table.values() for table in tables))
        return sum(map(sys.getsizeof, parts)) + _BYTES_PER_TEXT * len(self._damping)

    def _add(self, scores: list[float], occurrences: Iterable[int], weight: float) -> None:
        counts, damping = Counter(occurrences), self._damping
        weight *= math.log(1 + (len(scores) - len(counts) + 0.5) / (len(counts) + 0.5))
        for number, count in counts.items():
            scores[number] += weight * count / (count + damping[number])


def _root(term: str) -> str:
    return term[:_ROOT_LETTERS] if term.isalpha() else term
