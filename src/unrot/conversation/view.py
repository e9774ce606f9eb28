"""The part of a history that the model still sees, with the edits made to it so far."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from unrot.conversation import tools
from unrot.conversation.archive import Archive, Archived
from unrot.conversation.briefing import Briefing
from unrot.conversation.entry import Entry, ShownResult
from unrot.conversation.records import Action, Event, Removed
from unrot.conversation.request_info import RequestInfo
from unrot.conversation.search import ArchiveSearch
from unrot.core.request import Message, Tool
from unrot.core.tokens import FRAMING, OFFLINE, TOKENS_TO_OPEN_REPLY
from unrot.dialects import DIALECTS
from unrot.dialects.edits import split_compaction
from unrot.dialects.wire import Json, plain

# Some chat templates insist that the user and the assistant take turns.
ACKNOWLEDGEMENT = "Noted."
_ACKNOWLEDGEMENT_TOKENS = FRAMING + 3
_BEFORE_COMPACTION = "[Earlier turns were compacted.]"
_BEFORE_COMPACTION_TOKENS = FRAMING + 7


class View:
    def __init__(self, archive: Archive, info: RequestInfo) -> None:
        self.archive, self.info = archive, info
        self.kept_system: list[Entry] = []  # system messages from among the turns that are gone
        self.compaction: Entry | None = None  # holds the provider's latest summary
        self.compaction_tokens = 0
        self.superseded: list[Entry] = []  # turns before it: sent until a fold, but not counted
        self.briefing = Briefing()
        self.briefing_text = ""
        self.briefing_ref: str | None = None
        self.briefing_tokens = 0
        self.entries: list[Entry] = []
        self.entry_tokens = 0  # of `kept_system` too
        # The calls that a later message will refer to, by id: whether each is a Responses item.
        self.pending: dict[str, bool] = {}
        self.refs: dict[str, str | None] = {}  # all that it has archived, in order, with labels
        self.refs_briefed = 0  # how many of them earlier briefings list
        self.task_order: int | None = None  # of the user's message that states the task
        self.is_edited = False
        self.hidden_tools: set[str] = set()
        self.log: list[Event] = []
        self.at = 0
        self.batches = 0
        self.carrying_cost = 0.0  # of finished results since the last batch, in uncached tokens
        self.reused = 0  # tokens at the start that are as in the last request
        self.first_change: int | None = None  # among the entries, in the current step
        self._searcher = ArchiveSearch(archive, {})

    def copy(self) -> View:
        """A copy that can be folded without changing this view."""
        other, briefing = copy(self), self.briefing
        other.kept_system, other.entries = list(self.kept_system), list(self.entries)
        other.briefing = replace(briefing, pins=list(briefing.pins), lines=list(briefing.lines))
        other.refs, other.log = dict(self.refs), []
        return other

    def set_info(self, info: RequestInfo) -> None:
        own, self.info = self.own_tools(), info
        if not info.offers_tools:
            self.hidden_tools = set()  # nothing could find them
        if self.own_tools() != own:
            self.tools_changed()

    def own_tools(self) -> list[Tool]:
        info = self.info
        if not info.offers_tools:
            return []
        own = [*info.permanent_tools, *[tools.FIND] * bool(self.hidden_tools)]
        own += [tools.SEARCH, tools.READ] * self.is_edited
        return [tool for tool in own if tool.name not in info.tools.names]

    def tool_schemas(self) -> list[Json]:
        given = self.info.tools
        pairs = zip(given.schemas, given.names, strict=True)
        offered = [schema for schema, name in pairs if name not in self.hidden_tools]
        return offered + [DIALECTS[given.shape].write_tool(tool) for tool in self.own_tools()]

    def tool_tokens(self) -> int:
        given = self.info.tools
        pairs = zip(given.sizes, given.names, strict=True)
        offered = sum([size for size, name in pairs if name not in self.hidden_tools])
        return offered + sum([tools.own_size(tool.name, given.shape) for tool in self.own_tools()])

    def fixed(self) -> int:
        """Tokens that no remedy can free, with the room held for recalled passages."""
        held = self.info.settings.recall * self.is_edited + TOKENS_TO_OPEN_REPLY
        held += self.compaction_tokens + _BEFORE_COMPACTION_TOKENS * bool(self.compaction)
        return self._head_tokens() + held

    def _head_tokens(self) -> int:
        return self.info.system_tokens + self.tool_tokens()

    def compact_at(self, entry: Entry, tokens: int) -> None:
        """The provider reads nothing before its own summary, which `entry` holds."""
        self.superseded, self.entries = self.superseded + self.entries, []
        self.entry_tokens = sum([each.tokens for each in self.kept_system])
        self.compaction, self.compaction_tokens = entry, tokens
        entry.base = max(entry.base - tokens, 0)
        self.reused = min(self.reused, self._head_tokens())

    def size(self) -> int:
        return self.fixed() + self.briefing_tokens + self.entry_tokens

    def room(self) -> int:
        """For messages, after pins and all else that has to stay."""
        system = sum([entry.tokens for entry in self.kept_system])
        pinned = self.briefing.fixed_tokens() if self.briefing_text else 0
        return max(self.info.limit - self.fixed() - system - pinned, 0)

    def by_kind(self) -> dict[str, int]:
        system, results, recalled = self.info.system_tokens, 0, 0
        turns = self.entry_tokens + self.briefing_tokens + TOKENS_TO_OPEN_REPLY + system
        for entry in (*self.kept_system, *self.entries):
            for slot in entry.slots:
                results += slot.tokens
            if entry.parsed.role == "system":
                system += entry.tokens
            elif entry.recalled:
                recalled = OFFLINE.count(entry.recalled) + 1
        turns += self.compaction_tokens + recalled - system - results
        turns += _BEFORE_COMPACTION_TOKENS * bool(self.compaction and self.briefing_text)
        kinds = ("system", "tool_schemas", "tool_results", "turns")
        return dict(zip(kinds, (system, self.tool_tokens(), results, turns), strict=True))

    def render(self, history: Sequence[Any]) -> list[Any]:
        if not self.briefing_text:
            return [entry.render(history) for entry in (*self.superseded, *self.entries)]
        write, turns = DIALECTS[self.info.tools.shape].write_message, self.entries
        summary, shown = [], [entry.render(history) for entry in turns]
        if self.compaction:  # it goes first, or the provider would not read the briefing
            kept, rest = split_compaction(plain(self.compaction.render(history)))
            followed_user = self.compaction.order and self.compaction.parsed.role == "assistant"
            summary = (
                [*write(Message("user", _BEFORE_COMPACTION)), kept] if followed_user else [kept]
            )
            if turns and turns[0] is self.compaction:
                turns, shown = (turns, [rest, *shown[1:]]) if rest else (turns[1:], shown[1:])
        briefing = write(Message("user", self.briefing_text))
        system = [entry.render(history) for entry in self.kept_system]
        # Anthropic takes a system message only right after a user's turn.
        is_late = not self.info.system_may_lead and not any(e.opens_group for e in self.kept_system)
        opening = [*summary, *briefing, *system] if is_late else [*summary, *system, *briefing]
        if turns and turns[0].parsed.role == "user":
            opening += write(Message("assistant", ACKNOWLEDGEMENT))
        return opening + shown

    def searcher(self) -> ArchiveSearch:
        if len(self._searcher.refs) != len(self.refs):
            self._searcher = ArchiveSearch(self.archive, dict(self.refs))
        return self._searcher

    def last_group(self) -> int:
        places = reversed(range(len(self.entries)))
        return next((place for place in places if self.entries[place].opens_group), 0)

    def begin_editing(self) -> None:
        if not self.is_edited:
            self.is_edited = True
            if self.info.offers_tools:
                self.tools_changed()

    def store(self, items: Sequence[Archived]) -> None:
        self.archive.put(items)
        self.refs.update({item.ref: item.label for item in items})

    def show(self, place: int, slot: ShownResult, text: str) -> Removed:
        tokens = OFFLINE.count(text)
        removed = Removed(slot.ref, slot.label[:120], slot.tokens - tokens)
        self.changed(place)
        self.entry_tokens -= removed.tokens
        slot.shown, slot.tokens = text, tokens
        return removed

    def show_briefing(self, text: str) -> None:
        self.briefing_text = text
        self.briefing_tokens = OFFLINE.count(text) + FRAMING + _ACKNOWLEDGEMENT_TOKENS
        self.first_change = 0
        self.reused = min(self.reused, self._head_tokens())

    def changed(self, place: int) -> None:
        if self.first_change is None or place < self.first_change:
            self.first_change = place
            rest = sum([entry.tokens for entry in self.entries[place:]])
            head = self._head_tokens() + self.briefing_tokens
            self.reused = min(self.reused, head + self.entry_tokens - rest)

    def tools_changed(self) -> None:
        self.first_change, self.reused = 0, 0  # providers put the tools first

    def record(self, action: Action, before: int, gone: Iterable[Removed], note: str = "") -> None:
        self.log.append(Event(action, self.at, before, self.size(), tuple(gone), note))
