"""Find the documents and the question in a message that holds both."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from unrot.core.request import Document, Request

_CONTEXT, _QUESTION = "\0context\0", "\0question\0"
_LONGEST_QUESTION = 1_000  # characters
_SHORTEST_CONTEXT = 2_000
_ASKS = re.compile(r"[?？؟](?!\w)|^\W*(?:question|query|q)\W*:", re.IGNORECASE | re.MULTILINE)
_LONGEST_PREAMBLE = 4_000
_OPENING = re.compile(r"<(?P<tag>[A-Za-z][\w-]*)(?: [^<>]*)?>\n?|(?P<fence>```|\"\"\")\w*\n")
_HEADING = re.compile(
    r"^[#* ]*(?:context|documents?|passages|sources)(?::[* ]*\n*|[* ]*\n+)",
    re.IGNORECASE | re.MULTILINE,
)


def split_message(text: str, frame: Request) -> Request | None:
    """A request whose prompt is exactly `text`, or None where that would be a guess."""
    found = _by_wording(text, frame)
    if not found and (marked := _enclosed(text) or _headed(text)):
        found = _around(marked, frame.separator)
    elif not found:
        found = _by_paragraphs(text, frame.separator)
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


class _Marked(NamedTuple):
    """A message in five parts. Only `context` may be cut."""

    before: str
    opening: str
    context: str
    closing: str
    after: str


def _enclosed(text: str) -> _Marked | None:
    """The documents stand inside one pair of tags or fences."""
    for mark in _OPENING.finditer(text, 0, _LONGEST_PREAMBLE):
        closing = mark["fence"] or f"</{mark['tag']}>"
        context, closed, after = text[mark.end() :].partition(closing)
        # Tags that recur hold one document each, or the first was only a mention of them.
        alone = mark[0].strip() not in context and closing not in after
        most = len(context) >= max(_SHORTEST_CONTEXT, len(text) // 2)
        if closed and alone and most and len(after) <= _LONGEST_PREAMBLE:
            bare = context.rstrip()
            return _Marked(
                text[: mark.start()], mark[0], bare, context[len(bare) :] + closed, after
            )
    return None


def _headed(text: str) -> _Marked | None:
    """The documents follow a heading such as "Context:", up to the message's last words."""
    if not (mark := _HEADING.search(text, 0, _LONGEST_PREAMBLE)):
        return None
    before, rest = text[: mark.start()], text[mark.end() :]
    context, _ = _split_tail(rest, before)
    # A heading that recurs is the documents' own.
    if len(context) < _SHORTEST_CONTEXT or f"\n{mark[0]}" in context:
        return None
    return _Marked(before, mark[0], context, "", rest[len(context) :])


def _around(marked: _Marked, separator: str) -> Request | None:
    """One paragraph outside the documents asks, and all of them are kept."""
    outside = [marked.before.split("\n\n"), marked.after.split("\n\n")]
    asking = [(side, n) for side in outside for n, part in enumerate(side) if _ASKS.search(part)]
    if len(asking) != 1:
        return None
    [(side, place)] = asking
    question, side[place] = side[place], "{question}"
    before, after = map("\n\n".join, outside)
    return Request(
        query=question,
        documents=(Document(marked.context),),
        template=f"{before}{marked.opening}{{context}}{marked.closing}{after}",
        separator=separator,
    )


def _split_tail(rest: str, head: str) -> tuple[str, str]:
    """The documents, and the short paragraph or two that end the message."""
    cut = rest.rstrip().rfind("\n\n")
    context, tail = rest[:cut], rest[cut + 2 :]
    if cut < 0 or len(tail) > _LONGEST_QUESTION:
        context, tail = rest, ""
    # "Answer:" on its own belongs with the question before it.
    elif not _ASKS.search(tail) and (cut := context.rfind("\n\n")) >= 0:
        longer = rest[cut + 2 :]
        if len(longer) <= _LONGEST_QUESTION and _ASKS.search(longer) and not _ASKS.search(head):
            context, tail = rest[:cut], longer
    return context, tail


def _by_paragraphs(text: str, separator: str) -> Request | None:
    """A question at one end. A short paragraph at the other is kept, as it may instruct."""
    head, _, rest = text.partition("\n\n")
    if len(head) > _LONGEST_QUESTION:
        head, rest = "", text
    context, tail = _split_tail(rest, head)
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
