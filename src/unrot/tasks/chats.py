"""Requests whose context is a chat history."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from unrot.core.request import Message, Request
from unrot.core.task import Task

ChatTurn = tuple[str, str]  # what the user said, and the assistant's reply


def as_messages(exchanges: Iterable[ChatTurn]) -> tuple[Message, ...]:
    return tuple(
        message
        for said, replied in exchanges
        for message in (Message("user", said), Message("assistant", replied))
    )


def frame_chat(task: Task, request: Request) -> Request:
    """The history comes before the last message, so "before" means in the system prompt."""
    place = task.instruction_place or "after"
    framed = task.frame(replace(request, system="" if place == "after" else request.instruction))
    return replace(
        framed,
        instruction="" if place == "before" else request.instruction,
        instruction_place="after",
    )


def transcript(request: Request) -> str:
    return "\n".join([message.content for message in request.messages])
