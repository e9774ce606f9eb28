"""Sizes of requests. A budget covers the whole prompt, counted offline with o200k_base."""

from __future__ import annotations

from dataclasses import replace

from unrot.core.errors import InputError
from unrot.core.request import Document, Request
from unrot.core.tokens import OFFLINE
from unrot.strategies.cache import cached, content_of

NO_DOCUMENTS = "the request has no documents"

_LEAST_ROOM = 16
_LONG_CHARS = 200_000
# A long context is counted apart from the rest, which is off by a few tokens at the joins.
_JOIN_ERROR = 16


def size_of(request: Request, budget: int = 0) -> int:
    """Tokens in the whole prompt. Exact for short prompts, and wherever it is close to `budget`."""
    if sum([len(document.text) for document in request.documents]) > _LONG_CHARS:
        copies = request.template.count("{context}")
        context = cached(
            content_of(request.documents),
            ("tokens", request.separator),
            lambda: OFFLINE.count(request.context()),
        )
        size = fixed_size(request) + copies * context
        if abs(size - budget) > _JOIN_ERROR:
            return size
    return OFFLINE.count_request(request)


def fixed_size(request: Request) -> int:
    """Tokens in everything but the documents."""
    return OFFLINE.count_request(replace(request, documents=(Document(""),)))


def nothing_to_cut(request: Request, size: int, budget: int) -> str | None:
    if size <= budget:
        return f"already within {budget:,} tokens"
    if not request.documents:
        return f"over {budget:,} tokens, but {NO_DOCUMENTS}"
    return None


def room_for_documents(request: Request, budget: int, strategy: str, option: str = "budget") -> int:
    fixed = fixed_size(request)
    if budget - fixed < _LEAST_ROOM:
        raise InputError(
            f"{strategy}: {option}={budget} is too small. The system prompt, messages, tools, "
            f"instruction and question take {fixed:,} tokens without any document. "
            f"Set {option}={fixed + 200} or more."
        )
    return (budget - fixed) // max(request.template.count("{context}"), 1)


def nothing_fits(budget: int, room: int, strategy: str) -> InputError:
    return InputError(
        f"{strategy}: budget={budget} is too small. It leaves {room:,} tokens for documents, and "
        "no passage fits in that. Raise the budget."
    )
