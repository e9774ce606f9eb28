"""Which passages hold which words, so that a question need not read all the documents."""

from __future__ import annotations

import itertools
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from unrot.core.request import Document
from unrot.core.words import MONTHS
from unrot.tasks.scoring.matching import fold, key_words, mentions, words

Numbers = NDArray[np.intp]  # of passages, ascending

_SAMPLE = 1_000  # passages
_STEM = 5  # letters
_NEARBY_WORDS = 3  # a mention may be this much longer than its value, as a date in words is
_FUNCTION_WORDS = set(
    "what which who whom when where why how many much is are was were be do does did has have "
    "can may must of in on at to for by from with and or it its we our i my you".split()
)


def stems(text: str) -> list[str]:
    return sorted({word[:_STEM] for word in words(text) if word not in _FUNCTION_WORDS})


def sample_of(passages: Sequence[Document]) -> Sequence[Document]:
    """Enough passages, evenly spread, to say how common a word or a sentence is."""
    return passages[:: len(passages) // _SAMPLE + 1]


class WordIndex:
    """An inverted index of stems, which is built on first use."""

    most_checked: int | None = 50  # passages that are read in full, for one answer

    def __init__(self, passages: Sequence[Document]) -> None:
        self.passages = passages
        self.holding = cache(self._look_up)
        self.weight = cache(self._weigh)

    def overlap(self, wanted: Iterable[str]) -> NDArray[np.float64]:
        """For each passage, the total weight of the stems that it holds."""
        total = np.zeros(len(self.passages))
        for stem in wanted:
            total[self.holding(stem)] += self.weight(stem)
        return total

    def _weigh(self, stem: str) -> float:
        """Higher for a rarer stem."""
        step = len(self.passages) // _SAMPLE + 1
        holders = int(np.count_nonzero(self.holding(stem) % step == 0))
        return math.log(1 + len(self.passages[::step]) / max(holders, 1))

    def may_mention(self, value: str) -> NDArray[np.bool_]:
        """A quick first test. It passes every passage that mentions `value`, and few others."""
        # Numbers and months have several spellings, which the key words cover.
        needed = {word[:_STEM] for word in words(value) if word.isalpha() and word not in MONTHS}
        found = np.zeros(len(self.passages), bool)
        for key_word in key_words(value):
            wanted = needed | {word[:_STEM] for word in words(key_word)}
            held = np.zeros(len(self.passages), np.int32)
            for stem in wanted:
                held[self.holding(stem)] += 1
            found |= held == len(wanted)
        return found

    def mentions(self, number: int, value: str) -> bool:
        """Splitting text into words is slow, so only the words near each key word are split."""
        parts = fold(self.passages[number].render()).split()
        reach = len(value.split()) + _NEARBY_WORDS
        return any(
            mentions(" ".join(parts[max(at - reach, 0) : at + reach + 1]), value)
            for key_word in key_words(value)
            for at in [at for at, part in enumerate(parts) if key_word in part]
        )

    @cached_property
    def lengths(self) -> NDArray[np.intp]:
        return np.array([len(passage.render()) for passage in self.passages], np.intp)

    def _look_up(self, stem: str) -> Numbers:
        """The passages that hold the stem."""
        known, starts, numbers = self._postings
        first = bisect_left(known, stem)
        # A short word also stands for longer ones, as "key" does for "keys".
        is_prefix = len(stem) > 2 and stem.isalpha()
        last = bisect_left(known, stem + ("\U0010ffff" if is_prefix else "\0"))
        found = numbers[starts[first] : starts[last]]
        return found if last - first < 2 else np.unique(found)

    @cached_property
    def _postings(self) -> tuple[list[str], Numbers, Numbers]:
        """The stems in order, where each one's passages start in the last array, and that array."""
        from scipy.sparse import csr_array

        def matrix(rows: Iterable[Iterable[str]], ids: dict[str, int]) -> csr_array:
            parts = [np.fromiter(map(ids.__getitem__, row), np.int32) for row in rows]
            starts = np.cumsum([0, *map(len, parts)])
            columns = np.concatenate([np.zeros(0, np.int32), *parts])
            return csr_array((np.ones(len(columns), bool), columns, starts), (len(parts), len(ids)))

        # Splitting text into comparable words is slow, so each spelling is split only once.
        spellings: dict[str, int] = defaultdict(itertools.count().__next__)
        by_passage = matrix((set(p.render().split()) for p in self.passages), spellings)
        ids: dict[str, int] = defaultdict(itertools.count().__next__)
        by_spelling = matrix(({word[:_STEM] for word in words(s)} for s in spellings), ids)
        known = sorted(ids)
        table = (by_passage @ by_spelling).tocsc()[:, [ids[stem] for stem in known]]
        table.sort_indices()
        return known, table.indptr, table.indices.astype(np.intp)


class ScanningIndex(WordIndex):
    """Finds what version 1 of the readers found, by searching all the text for each word."""

    most_checked = None

    def may_mention(self, value: str) -> NDArray[np.bool_]:
        found = np.zeros(len(self.passages), bool)
        for key_word in key_words(value):
            found[self.holding(key_word)] = True
        return found

    def mentions(self, number: int, value: str) -> bool:
        return mentions(self.passages[number].render(), value)

    @cached_property
    def lengths(self) -> NDArray[np.intp]:
        return np.array([len(text) for text in self._folded], np.intp)

    def _look_up(self, stem: str) -> Numbers:
        return np.flatnonzero([stem in text for text in self._folded])

    @cached_property
    def _folded(self) -> list[str]:
        return [fold(passage.render()) for passage in self.passages]
