"""LongMemEval's rows as cases, and its rules for the judge."""

from __future__ import annotations

from collections.abc import Sequence

from unrot.core.request import Message
from unrot.formats.datasets.longmemeval import ChatTurn, MemoryRow

_COMPLETE = (
    "The reply is correct if it holds the reference, something that means the same, or all the "
    "steps that lead to it. It is incorrect if it holds only part of what the reference says."
)
_RUBRICS = {
    "temporal-reasoning": _COMPLETE
    + " A count of days, weeks or months that is out by one is still correct.",
    "knowledge-update": "The fact changed over time, and the reference is its latest state. The "
    "reply is correct if it gives that as the answer, even if it mentions the earlier state too.",
    "single-session-preference": "The reference describes a reply that would suit this user. The "
    "reply is correct if it recalls what the user said of themselves and uses it rightly. It need "
    "not meet every point of the description.",
}
_UNANSWERABLE = (
    "The question cannot be answered from the user's chats, and the reference says why. The reply "
    "is correct if it recognises that, for instance by saying that this was never mentioned."
)


def rubric_for(row: MemoryRow) -> str:
    return _UNANSWERABLE if row.unanswerable else _RUBRICS.get(row.question_type, _COMPLETE)


def dated(date: str, text: str) -> str:
    return f"[{date}] {text}"


def history_of(row: MemoryRow, *, focused: bool) -> tuple[Message, ...]:
    """The chats in date order. Ids and has_answer would give the evidence away, and stay out."""
    chats = zip(row.haystack_dates, row.haystack_session_ids, row.haystack_sessions, strict=True)
    return tuple(
        message
        for date, chat_id, turns in sorted(chats, key=lambda chat: chat[0])
        if not focused or chat_id in row.answer_session_ids
        for message in _chat(date, turns)
    )


def evidence_of(row: MemoryRow) -> list[str]:
    turns = (turn for chat in row.haystack_sessions for turn in chat)
    return [turn.content for turn in turns if turn.has_answer and turn.content.strip()]


def _chat(date: str, turns: Sequence[ChatTurn]) -> list[Message]:
    # Providers refuse an empty message, and some a history that opens with the assistant.
    messages = [Message(turn.role, turn.content) for turn in turns if turn.content.strip()]
    if messages and messages[0].role == "user":
        return [Message("user", dated(date, messages[0].content)), *messages[1:]]
    return [Message("user", dated(date, "").rstrip()), *messages] if messages else []
