"""Questions over passages: SQuAD, HotpotQA and Lost in the Middle's Natural Questions."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from unrot.core.errors import InputError
from unrot.core.request import Document
from unrot.formats.datasets.location import locate, locate_all
from unrot.formats.datasets.rows import CheckedRow, Text, read_rows
from unrot.formats.text import suffix_of

_HUB_FILE = "validation-00000-of-00001.parquet"


@dataclass(frozen=True, slots=True)
class PassageQuestion:
    question: str
    answers: tuple[str, ...]
    gold: tuple[Document, ...]
    related: tuple[Document, ...] = ()  # passages on the subject that do not answer it


class _SquadAnswer(CheckedRow):
    text: Text


class _SquadQuestion(CheckedRow):
    question: Text
    answers: list[_SquadAnswer]


class _SquadParagraph(CheckedRow):
    context: Text
    qas: list[_SquadQuestion]


class _SquadArticle(CheckedRow):
    title: str
    paragraphs: list[_SquadParagraph]


class _SquadAnswers(CheckedRow):
    text: list[Text]


class _SquadRow(CheckedRow):
    title: str
    context: Text
    question: Text
    answers: _SquadAnswers


def read_squad(source: str) -> list[PassageQuestion]:
    """The answerable questions, from the authors' JSON or the hub's flat rows."""
    path = _original_or_hub(source, "dev-v2.0.json", f"squad_v2/{_HUB_FILE}")
    if suffix_of(path) == ".json":
        rows = [
            (article.title, paragraph.context, qa.question, [a.text for a in qa.answers])
            for article in read_rows(path, _SquadArticle, under="data")
            for paragraph in article.paragraphs
            for qa in paragraph.qas
        ]
    else:
        rows = [
            (row.title, row.context, row.question, row.answers.text)
            for row in read_rows(path, _SquadRow)
        ]
    articles: dict[str, dict[str, Document]] = defaultdict(dict)
    for title, context, _, _ in rows:
        articles[title].setdefault(context, Document(context))
    questions = [
        PassageQuestion(
            question,
            tuple(dict.fromkeys(answers)),
            gold=(articles[title][context],),
            related=tuple(other for text, other in articles[title].items() if text != context),
        )
        for title, context, question, answers in rows
        if answers
    ]
    if not questions:
        raise InputError(f"{path} has no question with an answer.")
    return questions


class _HotpotRow(CheckedRow):
    question: Text
    answer: Text
    context: list[tuple[str, list[str]]]
    supporting_facts: list[tuple[str, int]] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _pair_up(cls, row: Any) -> Any:
        """The hub stores parallel lists where the authors' file has pairs."""
        if not isinstance(row, dict):
            return row
        row = dict(row)
        for field, second in (("context", "sentences"), ("supporting_facts", "sent_id")):
            if isinstance(columns := row.get(field), dict):
                titles, others = columns.get("title"), columns.get(second)
                if isinstance(titles, list) and isinstance(others, list):
                    row[field] = list(zip(titles, others, strict=True))
        return row

    @model_validator(mode="after")
    def _has_its_evidence(self) -> Self:
        missing = dict(self.supporting_facts).keys() - dict(self.context).keys()
        if missing:
            raise ValueError(f"context lacks {min(missing)!r}; use the distractor setting's file")
        return self


def read_hotpotqa(source: str) -> list[PassageQuestion]:
    path = _original_or_hub(source, "hotpot_dev_distractor_v1.json", f"distractor/{_HUB_FILE}")
    questions = []
    for row in read_rows(path, _HotpotRow):
        passages = {title: Document("".join(sentences), title) for title, sentences in row.context}
        gold = tuple(passages.pop(title) for title in dict(row.supporting_facts))
        questions.append(
            PassageQuestion(row.question, (row.answer,), gold, tuple(passages.values()))
        )
    return questions


class _Retrieved(CheckedRow):
    title: str
    text: Text
    isgold: bool


class _NaturalQuestion(CheckedRow):
    question: Text
    answers: list[Text] = Field(min_length=1)
    ctxs: list[_Retrieved]

    @model_validator(mode="after")
    def _has_one_gold(self) -> Self:
        if (count := sum(passage.isgold for passage in self.ctxs)) != 1:
            raise ValueError(f"ctxs needs exactly one passage with isgold, and has {count}")
        return self


def read_lost_in_the_middle(source: str) -> list[PassageQuestion]:
    """`related` keeps the retriever's order, and is empty in the oracle file."""
    return [
        PassageQuestion(
            row.question,
            tuple(row.answers),
            gold=tuple(Document(p.text, p.title) for p in row.ctxs if p.isgold),
            related=tuple(Document(p.text, p.title) for p in row.ctxs if not p.isgold),
        )
        for row in read_rows(locate(source, "qa_data/nq-open-oracle.jsonl.gz"), _NaturalQuestion)
    ]


def _original_or_hub(source: str, original: str, on_hub: str) -> Path:
    is_folder = Path(source).expanduser().is_dir()
    return locate_all(source, [original, on_hub] if is_folder else [on_hub])[0]
