"""The questions and the documents of a run, each read once for all its tasks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from unrot.core.errors import InputError
from unrot.core.request import Document
from unrot.core.task import Inputs
from unrot.formats.questions import COLUMNS, Question, parse_question, read_questions
from unrot.formats.tables import read_table
from unrot.formats.text import Decoder
from unrot.tasks.corpus import user_documents, user_passages
from unrot.tasks.questions.evidence import Library
from unrot.tasks.questions.index import ScanningIndex, WordIndex


def load_questions(inputs: Inputs, columns: Mapping[str, str]) -> list[Question]:
    def read() -> list[Question]:
        if inputs.questions is None:
            raise InputError(
                "The task 'questions' needs --questions FILE. "
                "`unrot questions` can draft one from your documents."
            )
        decoder = Decoder(inputs.encoding, inputs.warn)
        if inputs.reader_version == 1:
            return [parse_question(row) for row in read_table(inputs.questions, COLUMNS, decoder)]
        return read_questions(inputs.questions, decoder, columns)

    return inputs.shared(f"questions {columns}", read)


def load_library(inputs: Inputs, columns: Mapping[str, str]) -> Library:
    """Without --docs, the documents are the passages that the questions file itself holds."""

    def read() -> Library:
        questions = load_questions(inputs, columns)
        if inputs.reader_version == 1:
            return Library(user_documents(inputs), ScanningIndex(user_passages(inputs)))
        if inputs.docs or not inputs.questions:
            return Library(user_documents(inputs), WordIndex(user_passages(inputs)))
        return Library(_passages_in(questions, inputs.questions.name))

    return inputs.shared(f"library {columns}", read)


def _passages_in(questions: Sequence[Question], file: str) -> list[Document]:
    origins: dict[str, str] = {}
    for question in questions:
        for text in (*question.own_passages, *question.evidence, *question.retrieved):
            origins.setdefault(text, question.source)
    return [
        Document(text, metadata={"source": file, "row": str(row)} | ({"origin": o} if o else {}))
        for row, (text, o) in enumerate(origins.items(), 1)
    ]
