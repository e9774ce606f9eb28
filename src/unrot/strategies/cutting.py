"""What the strategies that keep a part of the documents share: budget, cut marks and citations."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, Self

from pydantic import Field, model_validator

from unrot.core.reply import Edit, Model
from unrot.core.request import Request
from unrot.core.specs import Tokens
from unrot.core.tokens import OFFLINE
from unrot.strategies.base import Rewrite
from unrot.strategies.budget import nothing_fits, nothing_to_cut, room_for_documents, size_of
from unrot.strategies.excerpts import Excerpt, cite, cite_all, origin_of
from unrot.strategies.layout import Layout
from unrot.strategies.passages import (
    NO_QUESTION,
    Passages,
    StructuredPassages,
    passages_of,
    question_of,
)
from unrot.strategies.spans import Span, assemble, costs, describe_gaps, merge, whole_spans

CUT_MARK = "[… omitted …]"
DOCUMENTS_MARK = "[… other documents omitted …]"

_LONGEST_LEAD = 600  # characters; a wider table header would crowd out its rows
_VISIBLE = re.compile(r"\S")
_Writer = Callable[[Sequence[Span]], Request]
Selection = tuple[Request, list[Span], str]  # what to send, the spans in it, and the reason


class CutDocuments(Rewrite):
    """A strategy that keeps some of the documents' text and drops the rest."""

    cuts_to_budget = True
    has_versions = True

    budget: Tokens = 2000
    """The most tokens in the whole prompt."""
    label: bool = False
    """Head each passage with its number, source and page, so that the model can cite it."""
    version: Annotated[int, Field(ge=1, le=2)] = 2
    """1 is for older runs and policies: no cut marks, and no use of layout or metadata."""

    def _options_left_out(self) -> set[str]:
        return {"label", *super()._options_left_out()}

    async def rewrite(self, request: Request, model: Model) -> tuple[Request, Edit]:
        uncut, before = request, size_of(request, self.budget)
        if self.label and before <= self.budget:  # labels can take it over the budget
            everything = whole_spans(request.documents, range(len(request.documents)))
            uncut = self._writer(request)(everything)
            before = size_of(uncut, self.budget)
        if why := self._why_not_cut(request, before):
            _, edit = self._unchanged(uncut, before, why)
            return uncut, replace(edit, passages=cite_all(uncut.documents))
        room = room_for_documents(request, self.budget, self.name)
        shorter, kept, reason = await self._cut(request, room, model)
        return shorter, selection_edit(self.name, reason, request, before, shorter, kept)

    def _why_not_cut(self, request: Request, size: int) -> str | None:
        return nothing_to_cut(request, size, self.budget)

    @abstractmethod
    async def _cut(self, request: Request, room: int, model: Model) -> Selection:
        """Keep at most `room` tokens of the documents."""

    def _writer(self, request: Request, passages: Passages | None = None) -> _Writer:
        """A function from spans to the request that holds just those, in the order given."""
        known = passages.layouts if isinstance(passages, StructuredPassages) else []

        @cache
        def layout(index: int) -> Layout:
            return known[index] if index < len(known) else Layout(request.documents[index])

        def write(spans: Sequence[Span]) -> Request:
            spans, template = merge(spans), request.template
            documents = list(assemble(request, spans))
            if self.version > 1:
                for i, span in enumerate(spans):
                    previous = spans[i - 1] if i else None
                    documents[i] = _marked(request, span, previous, documents[i], layout)
                template = marked_template(request, len({span.document for span in spans}))
            if self.label:
                documents = [_labelled(each, i) for i, each in enumerate(documents)]
            return replace(request, documents=tuple(documents), template=template)

        return write


def selection_edit(
    name: str, reason: str, request: Request, before: int, sent: Request, kept: Sequence[Span]
) -> Edit:
    """The record of sending only `kept` of the request, whose size was `before`."""
    own = [span for span in kept if span.document < len(request.documents)]
    dropped = describe_gaps(request.documents, own)
    return Edit(name, reason, before, size_of(sent), dropped, cite_all(sent.documents))


def marked_template(request: Request, kept: int) -> str:
    """The mark goes in the template, so that every document sent is still the caller's."""
    if kept >= len(request.documents) or DOCUMENTS_MARK in request.template:
        return request.template
    return request.template.replace("{context}", f"{{context}}\n\n{DOCUMENTS_MARK}")


def _marked(
    request: Request,
    span: Span,
    previous: Span | None,
    excerpt: Excerpt,
    layout_of: Callable[[int], Layout],
) -> Excerpt:
    """With a mark at each cut, and the headings and table header that the cut took away."""
    text = request.documents[span.document].text
    front = back = ""
    if _VISIBLE.search(text, 0, span.start):
        lead = layout_of(span.document).lead(span.start)
        lead = lead if len(lead) <= _LONGEST_LEAD else ""
        follows = previous and previous.document == span.document and previous.stop <= span.start
        if lead or not follows:  # otherwise the passage before ends with this gap's mark
            nothing_between = (
                span.start < 2 * len(lead) and text[: span.start].split() == lead.split()
            )
            front = lead if nothing_between else f"{lead}{CUT_MARK}\n"
    if _VISIBLE.search(text, span.stop):
        block = layout_of(span.document).block_around(span.stop)
        back = f"\n{CUT_MARK}" + (f"\n{block.footer}" if block and block.footer else "")
        back += "" if request.separator else "\n"
    origin = excerpt.origin and excerpt.origin._replace(added=excerpt.origin.added + len(front))
    return replace(excerpt, text=f"{front}{excerpt.text}{back}", origin=origin)


def _labelled(excerpt: Excerpt, index: int) -> Excerpt:
    return replace(excerpt, title=cite(origin_of(excerpt, index), index + 1).label)


class SelectPassages(CutDocuments):
    """A strategy that ranks passages and keeps the best."""

    chunk: Tokens = 400
    """The most tokens in a passage. By default from 64 to 1,000, rising with the budget."""

    @model_validator(mode="after")
    def _fit_chunk_to_budget(self) -> Self:
        if "chunk" not in self.model_fields_set:
            page = min(self.budget // 8, 1000) if self.version > 1 else 0
            vars(self)["chunk"] = max(min(max(self.budget // 3, 64), 400), page)
        return self

    def _why_not_cut(self, request: Request, size: int) -> str | None:
        no_question = None if question_of(request) else NO_QUESTION
        return super()._why_not_cut(request, size) or no_question

    async def _passages(self, request: Request, room: int) -> Passages:
        """Small enough that any of them fits in the room, with its title and marks."""
        title = max([document.title for document in request.documents], key=len, default="")
        marks = f"{CUT_MARK}\n\n{CUT_MARK}\n\n{DOCUMENTS_MARK}" if self.version > 1 else ""
        frame = OFFLINE.count(f"{request.separator}{title}\n{marks}") + 1
        most = max(room - frame, room // 2)
        size = min(self.chunk, most)
        # By the budget and not the room, so that questions of any length share one index.
        largest_block = self.budget // 2 if self.budget // 2 <= most else size
        return await passages_of(request, size, largest_block if self.version > 1 else None)

    def _fill(
        self,
        request: Request,
        passages: Passages,
        ranked: Sequence[Span],
        room: int,
        *,
        source_order: bool,
    ) -> tuple[Request, list[Span]]:
        """The request with as many of the best spans as the budget holds, and those spans."""
        write = self._writer(request, passages)

        def cost_of(span: Span) -> int:
            if self.version == 1:
                return costs(request, [span])[0]
            return OFFLINE.count(request.separator + write([span]).context())

        left = room
        if self.version > 1 and len(request.documents) > 1:
            left -= OFFLINE.count(f"\n\n{DOCUMENTS_MARK}")
        kept: list[Span] = []
        for span in ranked:
            if span.tokens <= left and (cost := cost_of(span)) <= left:
                kept.append(span)
                left -= cost
            elif kept and span.tokens <= self.budget // 2 and left < self.budget // 8:
                break  # what is left would go to whichever passage is shortest, not to a good one
        while True:
            if ranked and not kept:
                raise nothing_fits(self.budget, room, self.name)
            shorter = write(sorted(kept) if source_order else kept)
            if not kept or size_of(shorter, self.budget) <= self.budget:
                return shorter, kept
            kept.pop()
