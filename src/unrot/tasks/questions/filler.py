"""What surrounds a question's evidence in a padded prompt."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache

from unrot.core.bm25 import Bm25
from unrot.core.request import Document
from unrot.core.tokens import Tokenizer
from unrot.tasks.corpus import Corpus, FillerPassage
from unrot.tasks.questions.copies import boilerplate, fingerprints, squash
from unrot.tasks.questions.index import WordIndex, sample_of, stems
from unrot.tasks.questions.items import Item
from unrot.tasks.scoring.matching import fold_for_screening, key_words, mentions

_FEW_PASSAGES, _FEW_SHARE = 3, 0.02  # an answer that no more passages mention is a rare one
_ON_THE_SUBJECT = 0.3  # share of a question's words, by weight, in a passage that could answer it
_ITEMS_REMEMBERED = 128


class FillerScreen:
    """Keeps out of an item's filler whatever could answer its question."""

    def __init__(self, index: WordIndex, own: Sequence[Document], every_mention: bool) -> None:
        """`own` are the passages of --docs. With `every_mention`, no answer counts as common."""
        self._index, self._every_mention = index, every_mention
        self._boilerplate = boilerplate(own)
        self._squashed = cache(squash)
        self.rules = lru_cache(_ITEMS_REMEMBERED)(self._rules)

    def _rules(self, item: Item) -> tuple[list[str], Callable[[Document], bool]]:
        """The values that no filler may mention, and a test for other passages to leave out.

        A common answer, such as a year, tells nothing by itself. Leaving out all its mentions would
        remove much of the documents, so only those on the question's subject go.
        """
        forms = item.answer_forms
        common = [form for form in forms if not self._every_mention and self._is_common(form)]
        marks = fingerprints([document.text for document in item.hidden], self._boilerplate)
        subject = self._subject(item.question.text, common) if common else {}

        def skip(passage: Document) -> bool:
            squashed = self._squashed(passage.text)
            return any(mark in squashed for mark in marks) or (bool(common) and answers_it(passage))

        @cache
        def answers_it(passage: Document) -> bool:
            folded = fold_for_screening(passage.render())
            shared = sum(weight for stem, weight in subject.items() if stem in folded)
            is_on_subject = shared >= _ON_THE_SUBJECT * sum(subject.values())
            return is_on_subject and any(mentions(passage.render(), form) for form in common)

        return [form for form in forms if form not in common], skip

    def _subject(self, question: str, answers: Sequence[str]) -> dict[str, float]:
        """The question's stems with their weights. One that no passage holds says nothing."""
        index, own = self._index, stems(" ".join(answers))
        return {
            s: index.weight(s) for s in stems(question) if s not in own and len(index.holding(s))
        }

    def _is_common(self, value: str) -> bool:
        few = max(_FEW_PASSAGES, int(_FEW_SHARE * len(self._sample)))
        holders = (
            passage
            for passage, folded in self._sample
            if any(part in folded for part in key_words(value)) and mentions(passage, value)
        )
        return len(list(itertools.islice(holders, few + 1))) > few

    @cached_property
    def _sample(self) -> list[tuple[str, str]]:
        texts = [passage.render() for passage in sample_of(self._index.passages)]
        return [(text, fold_for_screening(text)) for text in texts]


class Nearest:
    """The passages in the order in which a keyword retriever would bring them."""

    def __init__(self, tokenizer: Tokenizer, passages: Sequence[Document]) -> None:
        self._tokenizer, self._passages = tokenizer, passages
        # The file's name counts, so that a question about one report brings that report's pages.
        self._bm25 = Bm25(f"{p.metadata['source']}\n{p.render()}" for p in passages)
        self.to = lru_cache(_ITEMS_REMEMBERED)(self._ranked)

    def _ranked(self, question: str) -> Corpus:
        scores = self._bm25.scores(question)
        order = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
        return _FromTheStart.of(self._tokenizer, [self._passages[number] for number in order])


class _FromTheStart(Corpus):
    def start(self, rng: random.Random) -> int:
        return 0


class ChainedCorpus(Corpus):
    """A few passages of the user's, then endless others."""

    def __init__(self, first: Corpus, rest: Corpus) -> None:
        super().__init__(first.tokenizer, lambda index: next(self.read(index)).document)
        self._first, self._rest = first, rest

    def start(self, rng: random.Random) -> int:
        return self._first.start(rng)

    def read(self, start: int) -> Iterator[FillerPassage]:
        return itertools.chain(self._first.read(start), self._rest.read(start))
