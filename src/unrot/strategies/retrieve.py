from __future__ import annotations

from dataclasses import replace
from typing import Literal

from unrot.core.reply import Model
from unrot.core.request import Request
from unrot.strategies.cutting import Selection, SelectPassages
from unrot.strategies.passages import NO_QUESTION, question_of
from unrot.strategies.ranking import Ranker

_REWRITE = (
    "Do not answer the question above. Write the words to search for in documents that would "
    "answer it: full names for its abbreviations and pronouns, other terms for its key ideas, and "
    "the likely heading of the section or table. Use the question's language. Reply with one line "
    "of at most 30 words."
)
_TURNS_SHOWN, _TURN_CHARS = 4, 600


class Retrieve(Ranker, SelectPassages):
    """Keep the passages that best match the question, in source order."""

    name = "retrieve"

    query: Literal["question", "llm"] = "question"
    """`llm` makes one short call to your model for words to search for besides the question's."""

    def _options_left_out(self) -> set[str]:
        return {"query", *super()._options_left_out()}

    @property
    def reads_history(self) -> bool:
        return self.query == "llm"

    def _with_history(self, asked: Request, whole: Request) -> Request:
        if asked.purpose == "query":
            return replace(asked, query="\n\n".join([*_last_turns(whole), asked.query]))
        return super()._with_history(asked, whole)

    def _why_not_cut(self, request: Request, size: int) -> str | None:
        if self.search and not request.documents:  # the user's store supplies them all
            return None if question_of(request) else NO_QUESTION
        return super()._why_not_cut(request, size)

    async def _cut(self, request: Request, room: int, model: Model) -> Selection:
        question = question_of(request)
        added = await _search_words(request, model) if self.query == "llm" else ""
        passages = await self._passages(request, room)
        ranking = await self._rank(request, passages, f"{question}\n{added}" if added else question)
        shorter, kept = self._fill(
            ranking.request, passages, ranking.spans, room, source_order=True
        )
        reason = f"kept the best {len(kept)} of {ranking.total:,} passages {ranking.note}"
        if self.query == "llm":
            reason += f"; the model added {len(added.split())} words to the search"
        return shorter, kept, reason


def _last_turns(request: Request) -> list[str]:
    """They are shown too, since a follow-up question leaves its subject unsaid."""
    said = [m for m in request.messages if m.role in ("user", "assistant") and m.content]
    return [f"{m.role}: {m.content[:_TURN_CHARS]}" for m in said[-_TURNS_SHOWN:]]


async def _search_words(request: Request, model: Model) -> str:
    query = "\n\n".join([*_last_turns(request), f"Question: {question_of(request)}", _REWRITE])
    reply = await model(Request(query=query, max_output_tokens=96, purpose="query"))
    return "" if reply.stop_reason == "refusal" else reply.text.strip()
