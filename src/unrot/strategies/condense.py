"""Has the model rewrite the documents piece by piece, in rounds, until they fit."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from unrot.core.errors import ContextOverflow
from unrot.core.reply import Edit, Model
from unrot.core.request import Document, Request
from unrot.core.specs import Tokens
from unrot.core.tokens import OFFLINE
from unrot.strategies.base import Rewrite
from unrot.strategies.budget import nothing_to_cut, room_for_documents, size_of
from unrot.strategies.chunks import batches
from unrot.strategies.inner import Concurrency, fault_in, map_concurrently
from unrot.strategies.passages import question_of
from unrot.strategies.spans import Span, assemble, describe_gaps

_MOST_ROUNDS = 6
_WORTH_ANOTHER_ROUND = 0.8
_SHORTEST_NOTE = 48
# Models seldom raise an error when they decline, and an apology must not pass for a summary.
_DECLINES = re.compile(
    r"\W*(?:(?:i['’]m |i am )?sorry|i apologi[sz]e|as an ai|i (?:can['’]t|can ?not|won['’]t)"
    r"|i(?:['’]m| am) (?:unable|not able))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Note:
    spans: list[Span]
    text: str = ""
    fault: str | None = None  # then the original stays


class Condenser(Rewrite):
    cuts_to_budget = True

    budget: Tokens = 2000
    """The most tokens in the final prompt."""
    piece: Tokens = 4000
    """The most tokens of documents in one inner call. A piece that overflows is halved."""
    concurrency: Concurrency = 4

    @abstractmethod
    def _instruction(self, task: str, words: int) -> str:
        """The prompt for each piece. `task` is the user's instruction and question."""

    @abstractmethod
    def _note_size(self, share: int) -> int:
        """Tokens to ask for, where `share` is the piece's part of the room in the final prompt."""

    def _found_nothing(self, text: str) -> bool:
        return False

    async def rewrite(self, request: Request, model: Model) -> tuple[Request, Edit]:
        size = before = size_of(request, self.budget)
        if why := nothing_to_cut(request, before, self.budget):
            return self._unchanged(request, before, why)
        room = room_for_documents(request, self.budget, self.name)
        current = request
        rounds: list[str] = []
        dropped: tuple[str, ...] = ()
        while size > self.budget and len(rounds) < _MOST_ROUNDS:
            pieces = batches(current, self.piece)
            read = partial(self._read, current, model, room / size)
            notes = [
                note
                for part in await map_concurrently(read, pieces, self.concurrency)
                for note in part
            ]
            if not rounds:
                intact = [span for note in notes if note.fault for span in note.spans]
                dropped = describe_gaps(request.documents, intact)
            rounds.append(_describe(notes))
            current = replace(current, documents=_documents(current, notes))
            previous, size = size, size_of(current, self.budget)
            if size > previous * _WORTH_ANOTHER_ROUND:
                break
        reason = "; then ".join(rounds) + ("; still over budget" if size > self.budget else "")
        return current, Edit(self.name, reason, before, size, dropped)

    async def _read(
        self, request: Request, model: Model, ratio: float, spans: list[Span]
    ) -> list[_Note]:
        tokens = sum(span.tokens for span in spans)
        wanted = max(min(self._note_size(int(tokens * ratio)), tokens // 3), _SHORTEST_NOTE)
        task = "\n".join(dict.fromkeys(filter(None, [request.instruction, question_of(request)])))
        call = Request(
            documents=assemble(request, spans),
            separator=request.separator,
            query=self._instruction(task, words=wanted * 2 // 3),
            max_output_tokens=2 * wanted + 64,  # a cut-off note is thrown away, so leave slack
            purpose=self.name,
        )
        try:
            reply = await model(call)
        except ContextOverflow:
            if len(halves := _halves(request, spans)) < 2:
                raise
            return [n for half in halves for n in await self._read(request, model, ratio, half)]
        text = reply.text.strip()
        fault = fault_in(reply) or ("refusal" if _DECLINES.match(text) else None)
        if not fault and self._found_nothing(text):
            return [_Note(spans)]
        if not fault and OFFLINE.count(text) >= OFFLINE.count(call.context()):
            fault = "no shorter"
        return [_Note(spans, fault=fault) if fault else _Note(spans, text)]


def _halves(request: Request, spans: list[Span]) -> list[list[Span]]:
    if len(spans) == 1:
        [span] = spans
        if span.tokens < 2 * _SHORTEST_NOTE:
            return [spans]
        alone = Request(documents=(Document(span.text(request.documents)),))
        spans = [
            Span(span.document, span.start + part.start, span.start + part.stop, part.tokens)
            for batch in batches(alone, span.tokens)
            for part in batch
        ]
    return [half for half in (spans[: len(spans) // 2], spans[len(spans) // 2 :]) if half]


def _documents(request: Request, notes: list[_Note]) -> tuple[Document, ...]:
    documents: list[Document] = []
    intact: list[Span] = []
    for note in notes:
        if note.fault:
            intact += note.spans
        elif note.text:
            text = note.text if request.separator.isspace() else f"\n{note.text}\n"
            documents += [*assemble(request, intact), Document(text)]
            intact = []
    return (*documents, *assemble(request, intact))


def _describe(notes: list[_Note]) -> str:
    faults = Counter(note.fault for note in notes if note.fault)
    parts = [f"condensed {sum(bool(note.text) for note in notes)} of {len(notes)} pieces"]
    if empty := sum(not note.text and not note.fault for note in notes):
        parts.append(f"dropped {empty} with nothing relevant")
    parts += [f"kept {count} in the original ({fault})" for fault, count in faults.items()]
    return ", ".join(parts)
