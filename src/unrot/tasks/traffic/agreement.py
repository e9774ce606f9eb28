"""The task `traffic`: does the model still do the same thing when the context is longer?"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from unrot.core.errors import InputError
from unrot.core.reply import Model, Reply
from unrot.core.request import REFERENCE, Message, Request, ToolCall
from unrot.core.specs import Tokens
from unrot.core.task import Case, Recipe, Score
from unrot.core.traits import TaskKind, Traits
from unrot.tasks.scoring.agreement import score_agreement
from unrot.tasks.scoring.judge import judge_reply
from unrot.tasks.traffic.actions import same_calls
from unrot.tasks.traffic.base import TrafficItem, TrafficTask, as_request, shown
from unrot.tasks.traffic.documents import OtherDocuments
from unrot.tasks.traffic.logs import user_logs
from unrot.traffic.conversations import LoggedCall

_RUBRIC = (
    "The reply is correct if it gives the same answer, or takes the same action, as the reference. "
    "Wording and detail may differ. Do not ask whether either is true."
)
_LEAST_OUTPUT = 48  # tokens


@dataclass(frozen=True)
class _Request(TrafficItem):
    call: LoggedCall


class Traffic(TrafficTask):
    """Your logged requests, padded with your other ones: does the model still do the same?"""

    name = "traffic"
    traits = Traits("chat", reads_traffic=True, measures="agreement")

    longest: Tokens | None = None
    """The longest logged request to use. The curve starts just above it."""
    padding: Literal["auto", "conversations", "documents"] = "auto"
    """Finished conversations before each request, or other requests' documents around its own."""

    _items: list[_Request]
    _documents: OtherDocuments

    def prepare(self) -> None:
        logs = user_logs(self.inputs)
        if not self._earlier.exist:
            raise InputError(
                "The logs hold one conversation, and task traffic pads each with others. Add more "
                "logs, or use --task traffic-recall."
            )
        with_documents = [] if self.padding == "conversations" else logs
        forced = self.padding == "documents"
        self._documents = OtherDocuments(with_documents, self.inputs, forced=forced)
        layouts = self._documents.layouts
        items = [
            _Request(logged, logged.starts[call.position], call)
            for logged in layouts or logs
            for call in logged.conversation.calls[: 1 if layouts else None]
        ]
        if forced and not layouts:
            raise InputError(
                "padding=documents needs single requests, each with its documents and its question "
                "on lines of their own. Use padding=conversations."
            )
        self._items = self._arranged(self._short(items, self.longest))

    def _kind(self) -> TaskKind:
        return "lookup" if self._documents.layouts else super()._kind()

    def build(self, recipe: Recipe) -> Case:
        item = self._items[recipe.item]
        logged, room, rng = item.logged, recipe.length - item.tokens, recipe.filler_rng()
        reference = as_request(logged.frame, logged.messages[: item.call.position])
        if layout := self._documents.layouts.get(logged):
            documents = self._documents.around(layout, room, recipe.depth, rng)
            media = tuple(replace(each, at=0) for each in reference.media)
            request = replace(layout.request(logged.frame, documents), media=media)
        else:
            earlier = self._earlier.before(logged, room, rng)
            request = replace(reference, messages=earlier + reference.messages)
        output = max(2 * logged.sizes[item.call.position], _LEAST_OUTPUT)
        return Case(
            replace(request, max_output_tokens=output),
            # The reply is compared with the reference. Only simulated models use the logged one.
            answers=(shown(logged.messages[item.call.position]),),
            reference=replace(reference, max_output_tokens=output, purpose=REFERENCE),
        )

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        stored = reply.details[REFERENCE]
        calls = tuple(ToolCall(**call) for call in stored["tool_calls"])
        reference = Reply(stored["text"], calls, stop_reason=stored["stop_reason"])
        if calls or reply.tool_calls:
            score = same_calls(calls, reply.tool_calls)
        else:
            score = score_agreement(reference, reply, case.request.query)
        expected = (shown(Message("assistant", reference.text, calls)),)
        if judge and score.unsure:
            given = Reply(shown(Message("assistant", reply.text, reply.tool_calls)))
            asked = Case(Request(query=case.request.query), expected)
            score = await judge_reply(asked, given, judge, _RUBRIC)
        return replace(score, expected=expected)
