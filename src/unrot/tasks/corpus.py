"""Filler as passages, each tokenized once and only when it is first needed."""

from __future__ import annotations

import itertools
import math
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from unrot.core.request import Document
from unrot.core.sentences import split_sentences
from unrot.core.task import Inputs
from unrot.core.tokens import Tokenizer
from unrot.core.wording import Housekeeping
from unrot.tasks.scoring.matching import fold_for_screening, key_words, mentions

SEPARATOR = "\n\n"
_PASSAGE_CHARS = 1_600
_BLOCK = 16
_ITEMS_REMEMBERED = 512
# Generated filler starts somewhere in this many documents, so that items differ and few are made.
_GENERATED_STARTS = 2_000
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n(?:[ \t]*\n)*")


@dataclass(slots=True)
class FillerPassage:
    document: Document
    tokens: int  # with the separator after it
    folded: str

    def mentions_any(self, values: Sequence[str]) -> bool:
        for value in values:
            for key_word in key_words(value):
                if key_word in self.folded and mentions(self.document.render(), value):
                    return True
        return False


class Corpus:
    """`size` passages, or endless ones where it is None."""

    def __init__(
        self, tokenizer: Tokenizer, document_at: Callable[[int], Document], size: int | None = None
    ) -> None:
        self.size = size
        self.tokenizer = tokenizer
        self._document_at = document_at
        self._block = cache(self._load)
        # An item screens the same passages again at each of its lengths.
        self._screened = lru_cache(_ITEMS_REMEMBERED)(lambda start, values: bytearray())
        # Some tokenizers split a blank line differently once text follows it.
        joined, left, right = tokenizer.count_each(
            [f"end.{SEPARATOR}The", f"end.{SEPARATOR}", "The"]
        )
        self._joint = joined - left - right

    @classmethod
    def of(cls, tokenizer: Tokenizer, passages: Sequence[Document]) -> Corpus:
        return cls(tokenizer, passages.__getitem__, len(passages))

    def start(self, rng: random.Random) -> int:
        return rng.randrange(self.size or _GENERATED_STARTS)

    def read(self, start: int) -> Iterator[FillerPassage]:
        """Every passage once, from `start` round to it again."""
        first, offset = divmod(start, _BLOCK)
        numbers: Iterator[int] = itertools.count(first)
        if self.size is not None:
            numbers = itertools.chain(range(first, math.ceil(self.size / _BLOCK)), range(first + 1))
        passages = itertools.chain.from_iterable(map(self._block, numbers))
        return itertools.islice(itertools.islice(passages, offset, None), self.size)

    def screen(self, start: int, values: tuple[str, ...]) -> Iterator[tuple[int, FillerPassage]]:
        """As `read`, each passage after whether it mentions any of the values."""
        results, passages = self._screened(start, values), self.read(start)
        known = bytes(results)
        yield from zip(known, passages, strict=False)
        for number, passage in enumerate(passages, len(known)):
            if number == len(results):
                results.append(passage.mentions_any(values))
            yield results[number], passage

    def measure(self, documents: Sequence[Document]) -> list[FillerPassage]:
        texts = [document.render() + SEPARATOR for document in documents]
        counts = self.tokenizer.count_each(texts)
        return [
            FillerPassage(document, count + self._joint, fold_for_screening(text))
            for document, count, text in zip(documents, counts, texts, strict=True)
        ]

    def shuffled(self, seed: int) -> Corpus:
        """The same sentences in random order, mixed across passages."""
        span = self.size or 256

        @cache
        def mixed(number: int) -> list[Document]:
            documents = [self._document_at(i) for i in range(number * span, (number + 1) * span)]
            return _mix(documents, random.Random(f"shuffle/{seed}/{number}"))

        return Corpus(self.tokenizer, lambda index: mixed(index // span)[index % span], self.size)

    def _load(self, number: int) -> list[FillerPassage]:
        stop = (number + 1) * _BLOCK
        indices = range(number * _BLOCK, stop if self.size is None else min(stop, self.size))
        return self.measure([self._document_at(i) for i in indices])


def generated_corpus(inputs: Inputs) -> Corpus:
    def document_at(index: int) -> Document:
        from unrot.tasks.filler import generate_document  # most runs with --docs never need it

        return generate_document(inputs.seed, index)

    return inputs.shared("generated corpus", lambda: Corpus(inputs.tokenizer, document_at))


def filler_corpus(inputs: Inputs) -> Corpus:
    """The user's documents where there are any, and generated ones otherwise."""
    if inputs.docs is None:
        return generated_corpus(inputs)
    return inputs.shared("corpus", lambda: Corpus.of(inputs.tokenizer, user_passages(inputs)))


def user_documents(inputs: Inputs) -> Sequence[Document]:
    """Whole files from --docs. Those that could not be read become a warning."""

    def read() -> Sequence[Document]:
        from unrot.formats.documents import read_documents
        from unrot.formats.text import Decoder

        if inputs.docs is None:
            return ()
        decoder = Decoder(inputs.encoding, inputs.warn)
        found = read_documents(inputs.docs, [inputs.questions], decoder, inputs.reader_version)
        if found.skipped:
            listed = "; ".join(f"{path} ({reason})" for path, reason in found.skipped)
            inputs.warn(Housekeeping(f"Files left out of {inputs.docs}: {listed}"))
        return found.documents

    return inputs.shared("documents", read)


def user_passages(inputs: Inputs) -> Sequence[Document]:
    return inputs.shared(
        "passages", lambda: [p for whole in user_documents(inputs) for p in split_passages(whole)]
    )


def split_passages(document: Document, max_chars: int = _PASSAGE_CHARS) -> list[Document]:
    """Cut between paragraphs where possible. Only the first passage keeps the title."""
    texts: list[str] = []
    for paragraph in _PARAGRAPH_BREAK.split(document.text):
        pieces = [paragraph] if len(paragraph) <= max_chars else split_sentences(paragraph)
        for number, piece in enumerate(pieces):
            if texts and len(texts[-1]) + len(piece) <= max_chars:
                texts[-1] += piece if number else SEPARATOR + piece
            else:
                texts.append(piece)
    kept = [text.rstrip().lstrip("\n") for text in texts if text.strip()]
    return [
        Document(text, "" if number else document.title, document.metadata)
        for number, text in enumerate(kept)
    ]


def _mix(documents: Sequence[Document], rng: random.Random) -> list[Document]:
    split = [split_sentences(document.text) for document in documents]
    sentences = [sentence.strip() for pieces in split for sentence in pieces]
    rng.shuffle(sentences)
    remaining = iter(sentences)
    return [Document(" ".join(itertools.islice(remaining, len(pieces)))) for pieces in split]
