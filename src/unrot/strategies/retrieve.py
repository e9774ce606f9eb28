from __future__ import annotations

from typing import ClassVar

from unrot.core.reply import Edit, Model
from unrot.core.request import Request
from unrot.strategies.budget import nothing_fits, nothing_to_cut, room_for_documents, size_of
from unrot.strategies.chunks import describe_gaps
from unrot.strategies.passages import NO_QUESTION, Selects, fill, question_of
from unrot.strategies.ranking import Ranker


class Retrieve(Ranker, Selects):
    """Keep the passages that best match the question, in source order."""

    name: ClassVar[str] = "retrieve"

    async def rewrite(self, request: Request, model: Model) -> tuple[Request, Edit]:
        before = size_of(request, self.budget)
        store_supplies_all = self.search and not request.documents
        if not store_supplies_all and (why := nothing_to_cut(request, before, self.budget)):
            return self._unchanged(request, before, why)
        if not question_of(request):
            return self._unchanged(request, before, NO_QUESTION)
        room = room_for_documents(request, self.budget, self.name)
        ranking = await self._rank(request, self._chunk_within(request, room))
        shorter, kept = fill(ranking.request, ranking.spans, self.budget, room, source_order=True)
        if ranking.spans and not kept:
            raise nothing_fits(self.budget, room, self.name)
        own = [span for span in kept if span.document < len(request.documents)]
        reason = f"kept the best {len(kept)} of {ranking.total:,} passages {ranking.note}"
        dropped = describe_gaps(request.documents, own)
        return shorter, Edit(self.name, reason, before, size_of(shorter), dropped)
