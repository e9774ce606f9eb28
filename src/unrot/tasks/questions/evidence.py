"""Find what in the user's documents answers a question."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from unrot.core.errors import InputError
from unrot.core.request import Document
from unrot.formats.questions import Question
from unrot.tasks.corpus import split_passages
from unrot.tasks.questions.copies import squash
from unrot.tasks.questions.index import WordIndex, stems
from unrot.tasks.scoring.matching import fold, forms_of, words

_FREE_TEXT_WORDS = 7
_CLEAR_LEAD = 1.25  # over the second-best passage
_PARAPHRASE_SHARE = 0.6  # of a long answer's words, by weight, that its passage must hold


def is_free_text(answer: str) -> bool:
    """Whether a right reply is unlikely to hold it word for word."""
    # Scripts without spaces count each character as a word.
    return len(words(answer)) >= _FREE_TEXT_WORDS * (1 if " " in answer else 2)


def is_yes_or_no(answer: str) -> bool:
    # In capitals it may as well be a code, such as Norway's.
    return answer != "NO" and any(form.casefold() in ("yes", "no") for form in forms_of(answer))


def check_one_source(sources: Sequence[str], name: str, question: Question) -> None:
    if len(sources) > 1:
        raise InputError(
            f"{question.place}: {name!r} could be {sources[0]} or {sources[1]}. "
            "Give its whole path."
        )


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(fold(path).replace("\\", "/")).parts


@dataclass(frozen=True, slots=True)
class Found:
    passage: Document
    doubtful: bool  # another passage fits about as well, or only the answer points to this one


class Library:
    """The documents, by path and by passage."""

    def __init__(self, documents: Sequence[Document], index: WordIndex | None = None) -> None:
        self.documents = documents
        self.index = index or WordIndex([p for d in documents for p in split_passages(d)])
        self._squashed = cache(squash)
        self._files: dict[str, list[Document]] = defaultdict(list)
        self._origins: dict[str, list[Document]] = defaultdict(list)
        for document in documents:
            self._files[document.metadata["source"]].append(document)
            self._origins[document.metadata.get("origin", "")].append(document)

    def sources_named(self, path: str) -> list[str]:
        """The files that `path` can mean: it may lack their folder, or add folders above them."""
        if path in self._files:
            return [path]
        if "\n" in path or len(path) > 1_000:
            return []
        parts = _parts(path)
        for start in range(len(parts)):
            if found := self._paths.get(parts[start:]):
                return found
        return self._endings.get(parts, [])

    def sources_meant(self, name: str) -> list[str]:
        """As `sources_named`, but the name may also lack its extension."""
        return self.sources_named(name) or self._without_extensions.get(_parts(name), [])

    def documents_of(self, source: str) -> list[Document]:
        """A file's documents, or else the rows of passages whose own source column says so."""
        return self._files.get(source) or self._origins.get(source or "\0", [])

    def file(self, source: str) -> Document:
        text = "\n\n".join(document.render() for document in self._files[source])
        return Document(text, metadata={"source": source})

    def find(self, question: Question, sources: Sequence[str] = ()) -> Found | None:
        """The passage, in `sources` if any, that holds an answer and most of the question."""
        among = self._among(sources)
        fit = self.index.overlap(stems(question.text))
        answers = [answer for answer in question.answers if not is_yes_or_no(answer)]
        holders = self._holders(answers, among, fit)
        if (best := next(holders, None)) is None:
            return None
        if not fit[best] and next(holders, None) is not None:
            return None  # the question does not choose among them
        passages = self.index.passages
        text = fold(passages[best].render())
        rival = next((fit[n] for n in holders if fold(passages[n].render()) != text), 0.0)
        return Found(passages[best], doubtful=bool(fit[best] <= rival * _CLEAR_LEAD))

    def holds(self, text: str) -> bool:
        """Whether some document holds a copy of `text`."""
        wanted = squash(text)
        likely = (self._files[passage.metadata["source"]] for passage in self.closest(text, 1))
        documents = itertools.chain(*likely, self.documents)
        return any(wanted in self._squashed(document.render()) for document in documents)

    def closest(self, text: str, count: int, sources: Sequence[str] = ()) -> list[Document]:
        """The passages that share most with `text`, best first."""
        ranked = self._ranked(self._among(sources), self.index.overlap(stems(text)), count)
        return [self.index.passages[number] for number in ranked]

    def _holders(
        self, answers: Sequence[str], among: NDArray[np.bool_], fit: NDArray[np.float64]
    ) -> Iterator[int]:
        """Best first: passages that state an answer, or else those that paraphrase a long one."""
        index, stated = self.index, False
        forms = {f: index.may_mention(f) for answer in answers for f in forms_of(answer)}
        for number in self._ranked(among & self._any(forms.values()), fit, index.most_checked):
            if any(may[number] and index.mentions(number, form) for form, may in forms.items()):
                stated = True
                yield number
        if not stated:
            long = [stems(answer) for answer in answers if is_free_text(answer)]
            close = (
                index.overlap(s) >= _PARAPHRASE_SHARE * sum(map(index.weight, s)) for s in long
            )
            yield from self._ranked(among & self._any(close), fit, index.most_checked)

    def _ranked(
        self, among: NDArray[np.bool_], fit: NDArray[np.float64], most: int | None
    ) -> list[int]:
        """Of two passages that fit alike, the shorter comes first."""
        numbers = np.flatnonzero(among)
        if most and len(numbers) > most:
            numbers = numbers[fit[numbers] >= np.partition(fit[numbers], -most)[-most]]
        order = np.lexsort((self.index.lengths[numbers], -fit[numbers]))
        return [int(number) for number in numbers[order[:most]]]

    def _any(self, masks: Iterable[NDArray[np.bool_]]) -> NDArray[np.bool_]:
        found = np.zeros(len(self.index.passages), bool)
        for mask in masks:
            found |= mask
        return found

    def _among(self, sources: Sequence[str]) -> NDArray[np.bool_]:
        among = np.full(len(self.index.passages), not sources)
        for source in sources:
            among[self._numbers[source]] = True
        return among

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, passage in enumerate(self.index.passages):
            numbers[passage.metadata["source"]].append(number)
        return numbers

    @cached_property
    def _paths(self) -> dict[tuple[str, ...], list[str]]:
        paths = defaultdict(list)
        for source in self._files:
            paths[PurePosixPath(fold(source)).parts].append(source)
        return dict(paths)

    @cached_property
    def _endings(self) -> dict[tuple[str, ...], list[str]]:
        """The files by each way to name them that leaves out leading folders."""
        endings: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for parts, sources in self._paths.items():
            for start in range(len(parts)):
                endings[parts[start:]] += sources
        return dict(endings)

    @cached_property
    def _without_extensions(self) -> dict[tuple[str, ...], list[str]]:
        named: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for (*folders, file), sources in self._endings.items():
            unpacked = file.removesuffix(".gz")
            for name in {unpacked, PurePosixPath(unpacked).stem}:
                named[(*folders, name)] += sources
        return dict(named)
