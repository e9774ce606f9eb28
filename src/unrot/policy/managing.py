"""Connects a policy's calls to its manager, and writes the manager's edits into their JSON."""

from __future__ import annotations

from collections.abc import Sequence

from unrot.conversation import Prepared
from unrot.conversation.tools import OWN
from unrot.conversation.view import ACKNOWLEDGEMENT
from unrot.core.errors import InputError
from unrot.core.reply import Strategy
from unrot.core.request import Message
from unrot.dialects import CHAT, Dialect
from unrot.dialects.base import chosen_tools, tool_name
from unrot.dialects.responses import declares_tools, with_declared
from unrot.dialects.splice import splice_for
from unrot.dialects.wire import Json
from unrot.strategies.manage import Manage

_OUR_TURN = Message("assistant", ACKNOWLEDGEMENT)


class ClientSummarizer:
    """Stands for the model of each wrapped call, which has its own client and headers."""

    def __init__(self, step: Manage) -> None:
        self.through = step.summarizer

    def __call__(self, prompt: str) -> str:
        raise InputError("Outside a wrapped client, give the manager a summarizer.")


def manage_step(steps: Sequence[Strategy]) -> Manage | None:
    found = [step for step in steps if isinstance(step, Manage)]
    if len(found) > 1:
        raise InputError("A conversation has one manager, and this policy has several `manage`.")
    return found[0] if found else None


def own_tools_in(prepared: Prepared | None) -> frozenset[str]:
    if prepared is None or not prepared.tools:
        return frozenset()
    is_offered = prepared.owns(tool_name(prepared.tools[-1]))  # ours come last
    return frozenset(filter(prepared.owns, OWN)) if is_offered else frozenset()


def managed_body(dialect: Dialect, body: Json, prepared: Prepared) -> Json:
    """`body` itself if the manager has changed nothing."""
    changes: Json = {}
    if prepared.messages != dialect.items(body):
        # A caller may hand our own turn back, without the fields that its server wants.
        [bare], [whole] = CHAT.write_message(_OUR_TURN), dialect.write_message(_OUR_TURN)
        items = [whole if item == bare else item for item in prepared.messages]
        if prepared.has_lookups:
            items = splice_for(dialect, [*filter(prepared.owns, OWN)]).without_repeats(items)
        changes[dialect.turns] = items
    items = changes.get(dialect.turns, prepared.messages)
    if prepared.tools and not body.get("tools") and declares_tools(items):
        changes[dialect.turns] = with_declared(items, prepared.tools)
    elif prepared.tools and prepared.tools != body.get("tools"):
        # A provider refuses a `tool_choice` that names a tool which `max_tools` left out.
        missing = set(chosen_tools(body)).difference(map(tool_name, prepared.tools))
        chosen = [tool for tool in body.get("tools") or () if tool_name(tool) in missing]
        changes["tools"] = prepared.tools + chosen
    return body | changes if changes else body
