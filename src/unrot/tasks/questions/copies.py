"""Recognise a copy of some text, however it is wrapped or marked up."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from unrot.core.request import Document
from unrot.core.sentences import split_sentences
from unrot.tasks.questions.index import sample_of

_LEAST_MARK, _LEAST_SENTENCE_MARK = 8, 24  # bytes; anything shorter recurs by chance
_EDGE = 60  # letters and digits by which the start and the end of a copy are found


def squash(text: str) -> str:
    """Letters and digits only, in lower case."""
    return re.sub(r"[\W_]+", "", text.casefold())


def fingerprints(texts: Sequence[str], common: set[str]) -> set[str]:
    """Squashed text that holds any of these repeats one of the texts, or a sentence of it."""
    sentences = {mark for text in texts for mark in _sentence_marks(text)} - common
    return sentences | {mark for mark in map(squash, texts) if len(mark.encode()) >= _LEAST_MARK}


def boilerplate(passages: Sequence[Document]) -> set[str]:
    """Sentences, such as a footer, that so many passages share that they mark no copy."""
    sample = sample_of(passages)
    counts = Counter(mark for passage in sample for mark in _sentence_marks(passage.text))
    return {mark for mark, count in counts.items() if count > max(3, len(sample) / 20)}


def _sentence_marks(text: str) -> set[str]:
    marks = map(squash, split_sentences(text))
    return {mark for mark in marks if len(mark.encode()) >= _LEAST_SENTENCE_MARK}


def find_copy(text: str, within: str) -> str | None:
    """The part of `within` that is `text`, apart from spacing, punctuation and letter case."""
    if text in within:
        return text
    letters, wanted = re.sub(r"[\W_]+", "", text), squash(text)
    if not letters:
        return None
    head, tail = (
        re.compile(r"[\W_]*+".join(edge), re.IGNORECASE)
        for edge in (letters[:_EDGE], letters[-_EDGE:])
    )
    for start in head.finditer(within):
        for end in tail.finditer(within, start.start(), start.start() + 10 * len(text)):
            if squash(copy := within[start.start() : end.end()]) == wanted:
                return copy
    return None
