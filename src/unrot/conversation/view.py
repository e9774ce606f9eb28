"""The part of a history that the model still sees, with the edits made to it so far."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from unrot.conversation import messages, tools
from unrot.conversation.archive import Archive, Archived
from unrot.conversation.briefing import Briefing
from unrot.conversation.frame import Frame
from unrot.conversation.messages import FRAMING, Json, Parsed, Result
from unrot.conversation.records import Action, Event, Removed
from unrot.conversation.shelf import Shelf
from unrot.core.request import Tool, ToolCall
from unrot.core.tokens import OFFLINE

# Some chat templates insist that the user and the assistant take turns.
ACKNOWLEDGEMENT = "Noted."
_ACKNOWLEDGEMENT_TOKENS = FRAMING + 3
_TOKENS_TO_OPEN_REPLY = 3


@dataclass(slots=True)
class Slot:
    """A tool result, and what is shown of it."""

    result: Result
    call: ToolCall
    ref: str
    tokens: int
    shown: str | None = None  # None while it is whole

    @property
    def label(self) -> str:
        return f"{self.call.name}({self.call.arguments})"

    def archived(self) -> Archived:
        return Archived(self.ref, self.label, self.result.text, self.result.original)


@dataclass(slots=True)
class Entry:
    parsed: Parsed
    ref: str
    position: int | None  # in the caller's history; None for an exchange with our own tools
    order: int
    opens_group: bool  # a cut before it parts no call from its result, nor reasoning from its item
    slots: list[Slot] = field(default_factory=list)
    thinking: int = 0  # tokens of it still shown
    recalled: str = ""

    @property
    def tokens(self) -> int:
        return self.parsed.tokens + self.thinking + sum([slot.tokens for slot in self.slots])

    @property
    def user_words(self) -> str:
        return self.parsed.text if self.parsed.role in ("user", "tool") else ""

    def archived(self) -> Archived:
        parsed = self.parsed
        text = "\n".join(filter(None, [parsed.text, *(c.name + c.arguments for c in parsed.calls)]))
        speaker = "assistant" if parsed.role == "assistant" else "user"
        return Archived(self.ref, speaker, text, parsed.original)

    def render(self, history: Sequence[Any]) -> Any:
        """The caller's own object unless it was edited, so that their cache marks stay put."""
        parsed = self.parsed
        message = (
            messages.plain(parsed.original) if self.position is None else history[self.position]
        )
        is_bare = parsed.thinking > self.thinking
        edited = self.slots and [slot for slot in self.slots if slot.shown is not None]
        if not (edited or is_bare or self.recalled):
            return message
        if not isinstance(message, dict):
            message = messages.plain(parsed.original)
        for slot in edited:
            message = messages.with_result(message, slot.result, slot.shown or "")
        if self.recalled:
            message = messages.with_preface(message, self.recalled)
        return messages.without_thinking(message) if is_bare else message


class View:
    def __init__(self, archive: Archive, frame: Frame) -> None:
        self.archive, self.frame = archive, frame
        self.standing: list[Entry] = []  # system messages from among the turns that are gone
        self.briefing = Briefing()
        self.briefing_text = ""
        self.briefing_ref: str | None = None
        self.briefing_tokens = 0
        self.entries: list[Entry] = []
        self.entry_tokens = 0  # of the standing messages too
        self.refs: dict[str, None] = {}  # all that this conversation has archived, in order
        self.refs_briefed = 0  # how many of them earlier briefings list
        self.is_edited = False
        self.hidden_tools: set[str] = set()
        self.log: list[Event] = []
        self.at = 0
        self.batches = 0
        self.carrying_cost = 0.0  # of finished results since the last batch, in uncached tokens
        self.reused = 0  # tokens at the start that are as in the last request
        self.first_change: int | None = None  # among the entries, in the current step
        self._shelf = Shelf(archive, ())

    def copy(self) -> View:
        """One that can be folded while this one goes on."""
        other, briefing = copy(self), self.briefing
        other.standing, other.entries = list(self.standing), list(self.entries)
        other.briefing = replace(briefing, pins=list(briefing.pins), lines=list(briefing.lines))
        other.refs, other.log = dict(self.refs), []
        return other

    def reframe(self, frame: Frame) -> None:
        own, self.frame = self.own_tools(), frame
        if not frame.offers_tools:
            self.hidden_tools = set()  # nothing could find them
        if self.own_tools() != own:
            self.tools_changed()

    def own_tools(self) -> list[Tool]:
        frame = self.frame
        if not frame.offers_tools:
            return []
        own = [*frame.standing_tools, *[tools.FIND] * bool(self.hidden_tools)]
        own += [tools.SEARCH, tools.READ] * self.is_edited
        return [tool for tool in own if tool.name not in frame.tools.names]

    def tool_schemas(self) -> list[Json]:
        given = self.frame.tools
        pairs = zip(given.schemas, given.names, strict=True)
        offered = [schema for schema, name in pairs if name not in self.hidden_tools]
        return offered + [tools.schema_of(tool, given.shape) for tool in self.own_tools()]

    def tool_tokens(self) -> int:
        given = self.frame.tools
        pairs = zip(given.sizes, given.names, strict=True)
        offered = sum([size for size, name in pairs if name not in self.hidden_tools])
        return offered + sum([tools.own_size(tool.name, given.shape) for tool in self.own_tools()])

    def fixed(self) -> int:
        """Tokens that no remedy can free, with the room held for recalled passages."""
        held = self.frame.settings.recall * self.is_edited + _TOKENS_TO_OPEN_REPLY
        return self.frame.system_tokens + self.tool_tokens() + held

    def size(self) -> int:
        return self.fixed() + self.briefing_tokens + self.entry_tokens

    def room(self) -> int:
        """For messages, after pins and all else that has to stay."""
        standing = sum([entry.tokens for entry in self.standing])
        pinned = self.briefing.fixed_tokens() if self.briefing_text else 0
        return max(self.frame.limit - self.fixed() - standing - pinned, 0)

    def by_kind(self) -> dict[str, int]:
        system, results, recalled = self.frame.system_tokens, 0, 0
        turns = self.entry_tokens + self.briefing_tokens + _TOKENS_TO_OPEN_REPLY + system
        for entry in (*self.standing, *self.entries):
            for slot in entry.slots:
                results += slot.tokens
            if entry.parsed.role == "system":
                system += entry.tokens
            elif entry.recalled:
                recalled = OFFLINE.count(entry.recalled) + 1
        turns += recalled - system - results
        kinds = ("system", "tool_schemas", "tool_results", "turns")
        return dict(zip(kinds, (system, self.tool_tokens(), results, turns), strict=True))

    def render(self, history: Sequence[Any]) -> list[Any]:
        shown = [entry.render(history) for entry in self.standing]
        if self.briefing_text:
            shown.append({"role": "user", "content": self.briefing_text})
            if self.entries and self.entries[0].parsed.role == "user":
                shown.append({"role": "assistant", "content": ACKNOWLEDGEMENT})
        return shown + [entry.render(history) for entry in self.entries]

    def shelf(self) -> Shelf:
        if len(self._shelf.refs) != len(self.refs):
            self._shelf = Shelf(self.archive, tuple(self.refs))
        return self._shelf

    def last_group(self) -> int:
        places = reversed(range(len(self.entries)))
        return next((place for place in places if self.entries[place].opens_group), 0)

    def begin_editing(self) -> None:
        if not self.is_edited:
            self.is_edited = True
            if self.frame.offers_tools:
                self.tools_changed()

    def store(self, items: Sequence[Archived]) -> None:
        self.archive.put(items)
        self.refs.update(dict.fromkeys(item.ref for item in items))

    def show(self, place: int, slot: Slot, text: str) -> Removed:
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
        self.reused = min(self.reused, self.frame.system_tokens + self.tool_tokens())

    def changed(self, place: int) -> None:
        if self.first_change is None or place < self.first_change:
            self.first_change = place
            rest = sum([entry.tokens for entry in self.entries[place:]])
            head = self.frame.system_tokens + self.tool_tokens() + self.briefing_tokens
            self.reused = min(self.reused, head + self.entry_tokens - rest)

    def tools_changed(self) -> None:
        self.first_change, self.reused = 0, 0  # providers put the tools first

    def record(self, action: Action, before: int, gone: Iterable[Removed], note: str = "") -> None:
        self.log.append(Event(action, self.at, before, self.size(), tuple(gone), note))
