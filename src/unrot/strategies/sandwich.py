from __future__ import annotations

from dataclasses import replace

from unrot.core.reply import Edit, Model
from unrot.core.request import Request
from unrot.strategies.base import Rewrite
from unrot.strategies.budget import size_of


class Sandwich(Rewrite):
    """Put the instruction at both ends of the context."""

    name = "sandwich"

    question: bool = True
    """Put the question at both ends too."""

    async def rewrite(self, request: Request, model: Model) -> tuple[Request, Edit]:
        before, wrapped, repeated = size_of(request), request, []
        if request.instruction and request.documents:
            if request.instruction_place != "both":
                wrapped = replace(wrapped, instruction_place="both")
                repeated.append("the instruction")
        elif request.system and not request.instruction and (request.documents or request.messages):
            wrapped = replace(wrapped, instruction=request.system, instruction_place="after")
            repeated.append("the system prompt")
        if self.question and request.query and request.documents:
            wrapped = replace(wrapped, template=_question_at_both_ends(request.template))
            repeated += ["the question"] if wrapped.template != request.template else []
        if not repeated:
            return self._unchanged(request, before, "there is nothing to repeat around a context")
        reason = f"put {' and '.join(repeated)} at both ends"
        return wrapped, Edit(self.name, reason, before, size_of(wrapped))


def _question_at_both_ends(template: str) -> str:
    head, slot, tail = template.partition("{context}")
    if slot and "{question}" not in head:
        head = "{question}\n\n" + head
    if slot and "{question}" not in tail:
        tail += "\n\n{question}"
    return head + slot + tail
