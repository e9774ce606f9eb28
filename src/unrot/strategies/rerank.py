from __future__ import annotations

import asyncio
import math
import re
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from unrot.core.errors import CallFailed
from unrot.core.reply import Model
from unrot.core.request import Document, Request
from unrot.strategies.cutting import Selection, SelectPassages
from unrot.strategies.functions import call
from unrot.strategies.inner import Concurrency, fault_in, map_concurrently
from unrot.strategies.passages import best_first, question_of

_RATING = re.compile(r"\W*(?:(?:rating|score|relevance)\W+)?(10|\d)(?: ?/ ?10)?\W*", re.IGNORECASE)


class Rerank(SelectPassages):
    """Score each passage together with the question, and keep only the good ones, best first."""

    name = "rerank"

    by: Literal["cross-encoder", "llm"] = "cross-encoder"
    """What scores: a small model in this process, or one call to your model for each passage."""
    candidates: PositiveInt = 30
    """The most passages to score. Where there are more, BM25 picks them."""
    cutoff: Annotated[float, Field(ge=0, le=1)] = 0.1
    """Drop passages that score under this share of the best score."""
    concurrency: Concurrency = 4

    async def _cut(self, request: Request, room: int, model: Model) -> Selection:
        question = question_of(request)
        passages = await self._passages(request, room)
        words = await asyncio.to_thread(lambda: passages.boosted(question, passages.bm25(question)))
        picked = [passages.spans[index] for index in best_first(words)[: self.candidates]]
        rated = await self._score(question, [passages.text(span) for span in picked], model)

        # A passage that could not be scored is not known to be bad: it just passes the cut-off.
        least = self.cutoff * max(score for score in rated if score is not None)
        scores = [least if score is None else score for score in rated]
        good = [picked[i] for i in best_first(scores) if scores[i] >= least]
        shorter, kept = self._fill(request, passages, good, room, source_order=False)
        reason = (
            f"kept {len(kept)} of {len(words):,} passages: {len(picked)} went to the {self.by}, "
            f"and {len(good)} passed the cut-off"
        )
        if failed := rated.count(None):
            reason += f", {failed} of them only because they got no readable rating"
        return shorter, kept, reason

    async def _score(self, question: str, texts: list[str], model: Model) -> list[float | None]:
        if self.by == "cross-encoder":
            return list(await call("The cross-encoder", _relevance, question, texts))

        async def rate(text: str) -> float | None:
            query = (
                f"Question: {question}\n\nHow useful is the passage above for answering that "
                "question? Reply with one number and nothing else, from 0 (useless) to 10 (it "
                "holds the answer)."
            )
            passage = (Document(text),)
            reply = await model(
                Request(documents=passage, query=query, max_output_tokens=16, purpose=self.name)
            )
            rating = None if fault_in(reply) else _RATING.fullmatch(reply.text)
            return int(rating[1]) / 10 if rating else None

        ratings = await map_concurrently(rate, texts, self.concurrency)
        if all(rating is None for rating in ratings):
            raise CallFailed(
                f"rerank: the model rated none of {len(texts)} passages with a number from 0 to "
                "10. Use by=cross-encoder."
            )
        return ratings


def _relevance(question: str, texts: list[str]) -> list[float]:
    from unrot.encoders import relevance

    return [1 / (1 + math.exp(-logit)) for logit in relevance(question, texts).tolist()]
