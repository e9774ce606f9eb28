from __future__ import annotations

from dataclasses import replace

from pydantic import PositiveInt

from unrot.core.reply import Edit, Model
from unrot.core.request import Request
from unrot.strategies.base import Rewrite
from unrot.strategies.budget import size_of
from unrot.strategies.cutting import marked_template, selection_edit
from unrot.strategies.spans import whole_spans


class Top(Rewrite):
    """Keep the first documents of a ranked list, as if the retriever had been asked for fewer."""

    name = "top"

    k: PositiveInt = 5
    """How many documents to keep."""

    async def rewrite(self, request: Request, model: Model) -> tuple[Request, Edit]:
        kept, total = request.documents[: self.k], len(request.documents)
        shorter = replace(request, documents=kept, template=marked_template(request, len(kept)))
        spans = whole_spans(kept, range(len(kept)))
        reason = f"kept the first {self.k:,} of {total:,} documents"
        if total <= self.k:
            reason = f"unchanged: already within {self.k:,} documents"
        return shorter, selection_edit(self.name, reason, request, size_of(request), shorter, spans)
