"""Turn the rows of a questions file into items, and say which could not be used."""

from __future__ import annotations

import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from unrot.core.errors import InputError
from unrot.core.request import Document
from unrot.core.task import Inputs
from unrot.core.wording import Housekeeping
from unrot.formats.questions import Question
from unrot.tasks.placing import Fact
from unrot.tasks.questions.copies import squash
from unrot.tasks.questions.evidence import Library, check_one_source, is_free_text, is_yes_or_no
from unrot.tasks.questions.meaning import MeaningSearch
from unrot.tasks.scoring.matching import forms_of, mentions, words

_FILE_NAME = re.compile(
    r"[^\n]{1,200}\.(md|markdown|mdx|txt|rst|pdf|docx?|html?|csv|tsv|jsonl?|xlsx|ya?ml|py)",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<![.!?:] )(?<!^)\b[A-Z][\w'-]+(?: [A-Z][\w'-]+)*", re.MULTILINE)
_OUTLIER = 4  # times the median item
_NAMED = 10  # questions that one warning quotes

_NOT_FOUND = "Left out, because no passage could be found for the answer (give `evidence`)"
_UNREAD = "Left out, because the evidence is in a file that could not be read"
_REPEATED = "Left out, because an earlier row is the same"
_TOO_LONG = "Left out, because the evidence is far longer than the others' (give only the passage)"
_DOUBTFUL = "It is ambiguous which passage answers, so the closest was taken (give `evidence`)"
_BY_MEANING = "No passage repeats the answer, so the closest in meaning was taken (give `evidence`)"
_NARROWED = "The evidence file is long, so only its passage with the answer was used"
_UNSUPPORTED = "The evidence does not hold the answer word for word (check both)"
_DISTRACTOR_ANSWERS = "A distractor holds the right answer"


@dataclass(frozen=True, slots=True)
class Item:
    question: Question
    evidence: tuple[Document, ...]
    distractors: tuple[Fact, ...]

    @property
    def answer_forms(self) -> list[str]:
        """The spellings of the answer that a passage could hold."""
        answers = [answer for answer in self.question.answers if not is_yes_or_no(answer)]
        return [form for answer in answers for form in forms_of(answer)]

    def is_stated_in(self, text: str) -> bool:
        return any(mentions(text, form) for form in self.answer_forms)

    @property
    def hidden(self) -> tuple[Document, ...]:
        return (*self.evidence, *(Document(fact.text) for fact in self.distractors))


class _Unusable(Exception):
    """Its argument is the reason. Questions with the same reason share one warning."""


def make_items(
    questions: Sequence[Question], library: Library, inputs: Inputs, max_evidence: int, padded: bool
) -> list[Item]:
    """Only `padded` prompts need the evidence to be known, and to be short."""
    maker = _ItemMaker(library, inputs, max_evidence, padded)
    items: dict[object, Item] = {}
    for question in questions:
        identity = replace(question, place="")
        try:
            if identity in items:
                raise _Unusable(_REPEATED)
            items[identity] = maker.make(question)
        except _Unusable as reason:
            maker.remarks[str(reason)].append(question)
    kept = maker.without_outliers(list(items.values())) if padded else list(items.values())
    remarks = [f"{remark}: {name_questions(named)}" for remark, named in maker.remarks.items()]
    if not kept:
        hint = "" if inputs.docs else " Give --docs, or an evidence passage for each question."
        raise InputError(
            "\n".join([f"{inputs.questions}: no question can be used.{hint}", *remarks])
        )
    for remark in remarks:
        inputs.warn(Housekeeping(remark) if remark.startswith(_REPEATED) else remark)
    return kept


def name_questions(questions: Sequence[Question]) -> str:
    named = [f"{q.text[:80]!r} ({q.place.rpartition(', ')[2]})" for q in questions[:_NAMED]]
    others = [q.place.rpartition(" ")[2] for q in questions[_NAMED:]]
    more = f"; and {len(others)} more, at {', '.join(others[:100])}" if others else ""
    return "; ".join(named) + more + ("…" if len(others) > 100 else ".")


class _ItemMaker:
    def __init__(self, library: Library, inputs: Inputs, max_evidence: int, padded: bool) -> None:
        self.remarks: dict[str, list[Question]] = defaultdict(list)
        self._inputs = inputs
        self._max_evidence = max_evidence
        self._library = library
        self._padded = padded
        self._meaning = MeaningSearch(library, inputs.warn)

    def make(self, question: Question) -> Item:
        evidence = [self._resolve(text, question) for text in question.evidence]
        distractors = [
            self._resolve(text, question, is_evidence=False) for text in question.distractors
        ]
        if question.unanswerable:  # its passage is on the subject, but does not answer
            evidence, distractors = [], evidence + distractors
        elif not evidence:
            evidence = self._find(question)
        evidence = list({squash(document.text): document for document in evidence}.values())
        taken = {squash(document.text) for document in evidence}
        distractors = [each for each in distractors if squash(each.text) not in taken]

        text = "\n\n".join(document.render() for document in evidence)
        literal = [a for a in question.answers if not is_yes_or_no(a) and not is_free_text(a)]
        forms = [form for answer in question.answers for form in forms_of(answer)]
        must_state_it = literal and question.evidence and self._padded
        if must_state_it and not any(mentions(text, form) for form in forms):
            self.remarks[_UNSUPPORTED].append(question)
        if any(mentions(each.text, answer) for each in distractors for answer in literal):
            self.remarks[_DISTRACTOR_ANSWERS].append(question)
        known = f"{question.text}\n{text}"
        facts = [Fact(each, answer=_suggested(each.text, literal, known)) for each in distractors]
        return Item(question, tuple(evidence), tuple(facts))

    def without_outliers(self, items: list[Item]) -> list[Item]:
        """The longest item sets the shortest length for all, and with it the baseline."""
        texts = ["\n\n".join(document.text for document in item.hidden) for item in items]
        sizes = self._inputs.tokenizer.count_each(texts)
        typical = statistics.median_low([size for size in sizes if size] or [0])
        limit = max(self._max_evidence, _OUTLIER * typical)
        if long := [item.question for item, size in zip(items, sizes, strict=True) if size > limit]:
            self.remarks[_TOO_LONG] += long
        return [item for item, size in zip(items, sizes, strict=True) if size <= limit]

    def _resolve(self, text: str, question: Question, is_evidence: bool = True) -> Document:
        """A passage as it is, or the file that it names."""
        sources = self._library.sources_named(text)
        check_one_source(sources, text, question)
        if not sources:
            self._check_is_passage(text, question)
            return Document(text)
        file = self._library.file(sources[0])
        if is_evidence and self._inputs.tokenizer.count(file.text) > self._max_evidence:
            found = self._library.find(question, sources)
            if found:
                self.remarks[_NARROWED].append(question)
                return found.passage
        return file

    def _check_is_passage(self, text: str, question: Question) -> None:
        if not _FILE_NAME.fullmatch(text):
            return
        is_sentence = len(text.split()) > 6 or any(mentions(text, a) for a in question.answers)
        if " " in text and is_sentence:
            return
        docs = self._inputs.docs
        if docs and (docs / text).is_file() and ".." not in text and text[0] != "/":
            raise _Unusable(_UNREAD)
        fix = f"there is none under {docs}. Check the path" if docs else "there is no --docs"
        raise InputError(f"{question.place}: {text!r} looks like a file, but {fix}.")

    def _find(self, question: Question) -> list[Document]:
        library, is_first_version = self._library, self._inputs.reader_version == 1
        look_up = library.sources_named if is_first_version else library.sources_meant
        sources = look_up(question.source) if question.source else []
        if found := library.find(question, sources):
            if found.doubtful and self._padded:
                self.remarks[_DOUBTFUL].append(question)
            return [found.passage]
        if not self._padded:
            return []
        is_long = any(map(is_free_text, question.answers)) and not is_first_version
        if is_long and (passage := self._meaning.find(question, sources)):
            self.remarks[_BY_MEANING].append(question)
            return [passage]
        raise _Unusable(_NOT_FOUND)


def _suggested(distractor: str, answers: Sequence[str], known: str) -> str:
    """What a model that falls for the distractor would say, where one value stands out."""
    if len(words(distractor)) <= 3:
        values = {distractor}
    elif any(character.isdigit() for answer in answers for character in answer):
        values = set(re.findall(r"[\w-]*\d(?:[\w.,:-]*\w)?", distractor))
    elif any(answer[0].isupper() for answer in answers):
        values = set(_NAME.findall(distractor))
    else:
        return ""
    new = [value for value in values if not mentions(known, value)]
    return new[0] if len(new) == 1 else ""
