"""Find the documents and the question in a message that holds both."""

from __future__ import annotations

import re
from dataclasses import replace

from unrot.core.request import Document, Request

_CONTEXT, _QUESTION = "\0context\0", "\0question\0"
_LONGEST_QUESTION = 1_000  # characters
_SHORTEST_CONTEXT = 2_000
_ASKS = re.compile(r"[?？؟](?!\w)|^\W*(?:question|query|q)\W*:", re.IGNORECASE | re.MULTILINE)


def split_message(text: str, frame: Request) -> Request | None:
    """A request whose prompt is exactly `text`, or None where that would be a guess."""
    found = _by_wording(text, frame) or _by_paragraphs(text, frame.separator)
    return found if found and found.prompt() == text else None


def _by_wording(text: str, frame: Request) -> Request | None:
    """The application writes its prompt with the template that was measured."""
    shape = replace(frame, query=_QUESTION, documents=(Document(_CONTEXT),)).prompt()
    parts = re.split(f"({_CONTEXT}|{_QUESTION})", shape)
    if len(parts) != 5 or parts[1] == parts[3]:
        return None
    head, first, between, _, tail = parts
    # Only words between the two say where the documents end and the question begins.
    if not between.strip() or not text.startswith(head) or not text.endswith(tail):
        return None
    body = text[len(head) : len(text) - len(tail)]
    if first == _CONTEXT:
        context, _, question = body.rpartition(between)
    else:
        question, _, context = body.partition(between)
    if not context or not question or len(question) > len(context):
        return None
    return replace(frame, query=question, documents=(Document(context),))


def _by_paragraphs(text: str, separator: str) -> Request | None:
    """A question at one end. A short paragraph at the other is kept, as it may be an order."""
    head, _, rest = text.partition("\n\n")
    if len(head) > _LONGEST_QUESTION:
        head, rest = "", text
    cut = rest.rstrip().rfind("\n\n")
    context, tail = rest[:cut], rest[cut + 2 :]
    if cut < 0 or len(tail) > _LONGEST_QUESTION:
        context, tail = rest, ""
    # "Answer:" on its own belongs with the question before it.
    elif not _ASKS.search(tail) and (cut := context.rfind("\n\n")) >= 0:
        longer = rest[cut + 2 :]
        if len(longer) <= _LONGEST_QUESTION and _ASKS.search(longer) and not _ASKS.search(head):
            context, tail = rest[:cut], longer
    if len(context) < _SHORTEST_CONTEXT:
        return None
    found = Request(documents=(Document(context),), separator=separator)
    if _ASKS.search(head):
        # With a question at each end, either may be the real one.
        if _ASKS.search(tail):
            return None
        template = "{question}\n\n{context}"
        return replace(
            found, query=head, instruction=tail, instruction_place="after", template=template
        )
    return replace(found, query=tail, instruction=head) if _ASKS.search(tail) else None
