from __future__ import annotations

from dataclasses import replace

from pydantic import PositiveInt

from unrot.core.reply import Edit, Model
from unrot.core.request import Request
from unrot.core.specs import Tokens
from unrot.strategies.budget import NO_DOCUMENTS, size_of
from unrot.strategies.passages import NO_QUESTION, passages_of, question_of
from unrot.strategies.ranking import Ranker
from unrot.strategies.spans import assemble, complement


class Reorder(Ranker):
    """Move the best passages to the two edges of the context, and drop nothing."""

    name = "reorder"

    top: PositiveInt = 10
    """How many passages move. The best goes first and the second best last, and so on inwards."""
    chunk: Tokens = 400
    """The most tokens in a passage."""

    async def rewrite(self, request: Request, model: Model) -> tuple[Request, Edit]:
        before = size_of(request)
        if not request.documents or not question_of(request):
            why = NO_QUESTION if request.documents else NO_DOCUMENTS
            return self._unchanged(request, before, why)
        passages = await passages_of(request, self.chunk)
        ranking = await self._rank(request, passages, question_of(request))
        best = [
            span for span in ranking.spans[: self.top] if span.document < len(request.documents)
        ]
        rest = complement(request.documents, best)
        documents = assemble(request, [*best[::2], *rest, *best[1::2][::-1]])
        moved = replace(request, documents=documents)
        reason = f"moved to the edges the best {len(best)} of {ranking.total:,} passages"
        return moved, Edit(self.name, f"{reason} {ranking.note}", before, size_of(moved))
