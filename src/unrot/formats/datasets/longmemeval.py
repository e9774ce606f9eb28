"""LongMemEval's files: each row is a question and the dated chats that came before it."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import model_validator

from unrot.formats.datasets.location import locate
from unrot.formats.datasets.rows import CheckedRow, Text, read_rows


class ChatTurn(CheckedRow):
    role: Literal["user", "assistant"]
    content: str
    has_answer: bool = False


class MemoryRow(CheckedRow):
    question_id: str
    question_type: Literal[
        "single-session-user",
        "single-session-assistant",
        "single-session-preference",
        "multi-session",
        "temporal-reasoning",
        "knowledge-update",
    ]
    question: Text
    answer: Text
    question_date: Text
    answer_session_ids: list[str]
    haystack_session_ids: list[str]
    haystack_dates: list[Text]  # year first, so that they sort as text
    haystack_sessions: list[list[ChatTurn]]

    @property
    def unanswerable(self) -> bool:
        return "_abs" in self.question_id

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        ids = self.haystack_session_ids
        if not len(ids) == len(self.haystack_dates) == len(self.haystack_sessions):
            raise ValueError(
                "haystack_session_ids, haystack_dates and haystack_sessions differ in length"
            )
        if not self.unanswerable and not set(self.answer_session_ids) & set(ids):
            raise ValueError("none of answer_session_ids is in haystack_session_ids")
        return self


def read_longmemeval(source: str) -> list[MemoryRow]:
    return read_rows(locate(source, "longmemeval_s_cleaned.json"), MemoryRow)
