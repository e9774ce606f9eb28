"""Cut filler to size, and put facts into it at sentence boundaries."""

from __future__ import annotations

import itertools
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from unrot.core.request import Document
from unrot.core.sentences import split_sentences
from unrot.core.tokens import Tokenizer
from unrot.tasks.corpus import Corpus, FillerPassage

_LOOKAHEAD = 4


@dataclass(frozen=True, slots=True)
class Fact:
    """Text goes in between two sentences of a passage; a Document stands on its own."""

    content: str | Document
    depth: float | None = None  # by default the recipe's for evidence, and random for a distractor
    answer: str = ""  # what a distractor suggests

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else self.content.text


def take_filler(
    source: Iterator[FillerPassage], room: int, slack: float, corpus: Corpus
) -> list[FillerPassage]:
    """Whole passages, then as many sentences of the next as come closest to `room` tokens."""
    filler: list[FillerPassage] = []
    while room > slack:
        passage = next(source)
        if passage.tokens > room:
            later = [p.document for p in itertools.islice(source, _LOOKAHEAD)]
            ending = _shorten(passage.document, later, room - 1, corpus.tokenizer, slack)
            if ending.text:
                return filler + corpus.measure([ending])
            break
        filler.append(passage)
        room -= passage.tokens
    return filler


def _shorten(
    document: Document, later: Sequence[Document], room: int, tokenizer: Tokenizer, slack: float
) -> Document:
    title_tokens = tokenizer.count(document.title) + 1 if document.title else 0
    if title_tokens * 2 > room:
        document = replace(document, title="")
    else:
        room -= title_tokens
    sentences = split_sentences(document.text)
    spare = sentences + [s for other in later for s in split_sentences(other.text)]
    counts = tokenizer.count_each([" " + sentence.rstrip(" ") for sentence in spare])
    taken = bisect_right(list(itertools.accumulate(counts[: len(sentences)])), room)
    text, room = "".join(sentences[:taken]), room - sum(counts[:taken])

    # Close the gap with later sentences that fit it, and with a sentence's first words if none do.
    options = {
        s.strip(): n for s, n in zip(spare[taken:], counts[taken:], strict=True) if s not in text
    }
    while room > slack and options:
        best = min(options, key=lambda sentence: abs(options[sentence] - room))
        if options[best] > room + slack:
            fitting = [sentence for sentence, count in options.items() if count <= room]
            if not fitting or room - max(options[sentence] for sentence in fitting) > slack:
                text += _opening(max(options, key=len), room, tokenizer)
                break
            best = max(fitting, key=options.__getitem__)
        text += best + " " if text[-1:].isspace() or not text else f" {best} "
        room -= options.pop(best)
    return replace(document, text=text.rstrip())


def _opening(sentence: str, room: int, tokenizer: Tokenizer) -> str:
    pieces = split_sentences(sentence, max_chars=1)
    counts = tokenizer.count_each([" " + piece.strip() for piece in pieces])
    taken = bisect_right(list(itertools.accumulate(counts)), room - 1)
    return "".join(pieces[:taken]).rstrip(" ,;:") + "." if taken else ""


def insert_facts(
    filler: Sequence[FillerPassage], facts: Sequence[Fact]
) -> tuple[tuple[Document, ...], list[float]]:
    """The documents with the facts in them, and the depth that each fact got."""
    order = sorted(range(len(facts)), key=lambda number: facts[number].depth or 0)
    if not filler:
        contents = [facts[number].content for number in order]
        alone = [Document(content) if isinstance(content, str) else content for content in contents]
        return tuple(alone), [fact.depth or 0 for fact in facts]

    starts = [0, *itertools.accumulate(passage.tokens for passage in filler)]
    depths = [0.0] * len(facts)
    cuts: dict[int, list[tuple[int, Fact]]] = {}
    for number in order:
        fact = facts[number]
        target = (fact.depth or 0) / 100 * starts[-1]
        index = min(bisect_right(starts, target), len(filler)) - 1
        text, tokens = filler[index].document.text, filler[index].tokens
        offsets = [0, len(text)]
        # A document goes between passages, unless that would miss the depth by much.
        if isinstance(fact.content, str) or tokens > starts[-1] / 10:
            offsets = [0, *itertools.accumulate(map(len, split_sentences(text)))]
        wanted = (target - starts[index]) / tokens * len(text)
        offset = min(offsets, key=lambda candidate: abs(candidate - wanted))
        cuts.setdefault(index, []).append((offset, fact))
        depths[number] = round(100 * (starts[index] + tokens * offset / len(text)) / starts[-1], 2)

    documents = [passage.document for passage in filler]
    for index in sorted(cuts, reverse=True):
        documents[index : index + 1] = _splice(documents[index], cuts[index])
    return tuple(documents), depths


def _splice(document: Document, cuts: Sequence[tuple[int, Fact]]) -> list[Document]:
    parts: list[Document] = []
    text, done, title = "", 0, document.title
    for offset, fact in sorted(cuts, key=lambda cut: cut[0]):
        text += document.text[done:offset]
        done = offset
        if isinstance(fact.content, str):
            line_start = text.endswith("\n")
            text += "" if not text or text[-1].isspace() else " "
            text += fact.content + ("\n" if line_start else " ")
            continue
        if text.strip():
            parts.append(replace(document, text=text.rstrip(), title=title))
            title = ""
        parts.append(fact.content)
        text = ""
    text += document.text[done:]
    if text.strip():
        parts.append(replace(document, text=text.rstrip(), title=title))
    return parts
