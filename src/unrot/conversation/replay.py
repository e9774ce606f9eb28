"""One conversation, read and edited a turn at a time.

Each edit depends only on the messages before it. So a history that arrives whole gets the edits
that it would have had live, a restart reproduces the same prefix, and none sees a later question.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, takewhile
from typing import Any

from unrot.conversation import tools
from unrot.conversation.archive import Archive
from unrot.conversation.callbacks import Steps
from unrot.conversation.entry import Entry, ShownResult
from unrot.conversation.folding import adopt_briefing, fold
from unrot.conversation.lookups import Lookups, Round
from unrot.conversation.observations import action_in, as_result, is_observation, is_polling
from unrot.conversation.reading import read_messages
from unrot.conversation.refs import ref_and_size, ref_of, snapshot
from unrot.conversation.remedies import (
    choose_tools,
    clear_if_cheaper,
    recall,
    remove_stale_citations,
    remove_stale_thinking,
    run_batch,
)
from unrot.conversation.request_info import RequestInfo
from unrot.conversation.results import cap_newest, refs_in_stub
from unrot.conversation.view import ACKNOWLEDGEMENT, View
from unrot.core.request import ToolCall
from unrot.dialects import Parsed, parse
from unrot.dialects.edits import canonical, split_compaction
from unrot.dialects.wire import plain

_BYTES_PER_ENTRY = 3_000


class ConversationReplay:
    def __init__(self, archive: Archive, info: RequestInfo) -> None:
        self.view = View(archive, info)
        self.seen: list[Any] = []
        self.digest = ""  # of every message so far
        self.lookups = Lookups(archive)
        self.size = 0  # in memory, roughly, in bytes
        self.unknown_files = 0  # whose size had to be guessed
        self.full_tokens = 0
        self.idle_batches = 0  # in a row, with nothing but repeated calls between them
        self._order = 0
        self._open_calls: list[ToolCall] = []
        self._hosted_calls: list[ToolCall] = []  # which may never get a result
        self._has_items = False  # of the Responses API
        self._has_replied = False
        self._last_role = "system"
        self._outcomes: set[int] = set()
        self._progressed = True
        self._has_filled = False  # a conversation that has always fitted is never cleared early
        self._step_due = False
        self._wanted_tools: list[str] | None = None

    def continues_as(self, history: list[Any]) -> bool:
        seen = self.seen
        if len(seen) > len(history):
            return False
        if history[: len(seen)] == seen:
            return True
        moved = {}
        for place, (old, new) in enumerate(zip(seen, history, strict=False)):
            if old != new:
                if canonical(plain(old)) != canonical(plain(new)):
                    return False
                moved[place] = snapshot(new)
        for place, message in moved.items():
            seen[place] = message
        return True

    def read_new(self, history: Sequence[Any], offset: int) -> list[Parsed]:
        """Parse and check what is new, before anything changes. `offset` is for error messages."""
        waiting = [] if self._has_items else [call.id for call in self._open_calls]
        first = len(self.seen)
        return read_messages(history[first:], first + offset, waiting, self.view.pending)

    def take(self, history: Sequence[Any], new: list[Parsed], pins: Sequence[str]) -> Steps[None]:
        view = self.view
        if not self.seen and new:
            new = new[self._begin(history, new, pins) :]
        asked = max((n for n, parsed in enumerate(new) if parsed.role == "user"), default=-1)
        for number, parsed in enumerate(new):
            if parsed.role == "assistant" and self._last_role != "assistant":
                # The last request made this point's edits. Making them again could cut further.
                is_done = not self._step_due and view.info.settings.version > 1
                yield from self.step(is_latest=number > asked, edits=not is_done)
                rest = islice(new, number, None)
                reply = takewhile(lambda each: each.role == "assistant", rest)
                yield from self.put_back(self.lookups.private_rounds(self.digest, reply))
            self._append(parsed, len(self.seen))
            self.seen.append(snapshot(history[len(self.seen)]))
            view.at = len(self.seen)

    def step(self, *, is_latest: bool = True, edits: bool = True) -> Steps[None]:
        """Make the edits due before a model call, then put back any exchange with our own tools."""
        if edits:
            yield from self._edit(is_latest)
        while messages := self.lookups.point(self.digest).shared_round():
            yield from self.put_back([messages])

    def put_back(self, rounds: Sequence[Round]) -> Steps[None]:
        for messages in rounds:
            self.lookups.has_any = True
            for message in messages:
                self._append(parse(message), None)
            yield from self._edit(False)

    def _begin(self, history: Sequence[Any], new: list[Parsed], pins: Sequence[str]) -> int:
        """Start the conversation. Returns how many opening messages are our own, sent back."""
        view, taken = self.view, 0
        if new[0].role == "user" and adopt_briefing(view, new[0].text):
            taken = 2 if len(new) > 2 and new[1].text == ACKNOWLEDGEMENT else 1
            self.seen, self.digest = snapshot(list(history[:taken])), ref_of(new[0].text)
            self.full_tokens, self._has_replied = view.briefing_tokens, True
        # Look for the pins only in the opening messages, so that a restart decides the same.
        said = [parsed.text for parsed in takewhile(lambda each: each.role == "user", new)]
        for pin in pins:
            view.briefing.pin(pin)
        if not all(any(pin in text for text in said) for pin in pins):
            view.show_briefing(view.briefing.body())
        return taken

    def _append(self, parsed: Parsed, position: int | None) -> None:
        if self._is_observation(parsed):
            self._hosted_calls.append(action_in(self.view.entries[-1].parsed.text))
            parsed = as_result(parsed)
        view, (ref, size) = self.view, ref_and_size(parsed.original)
        entry = Entry(parsed, ref, position, self._order, self._opens_group(parsed))
        for result in parsed.results:
            slot_ref = ref if result.block is None else ref_of(result.original)
            slot = ShownResult(result, self._close_call(result.call_id), slot_ref, result.tokens)
            entry.slots.append(slot)
            self._note_result(slot)
        entry.thinking = max(parsed.reasoning_tokens, 1) * parsed.is_signed
        entry.base = parsed.tokens - entry.tokens
        if parsed.is_compaction:
            view.compact_at(entry, parse(split_compaction(parsed.original)[0]).tokens)
            self.full_tokens = view.compaction_tokens
        if parsed.role == "user":
            self._hosted_calls.clear()
            if not self._has_replied:  # a demonstration or a description of the setting comes first
                view.task_order = entry.order
            self._note_user(parsed.text)
        (self._open_calls if parsed.needs_results else self._hosted_calls).extend(parsed.calls)
        self._note_pending(parsed)
        self._has_replied |= parsed.role == "assistant"
        self._has_items |= parsed.is_item and bool(parsed.calls)
        contents = [parsed.content, *(result.content for result in parsed.results)]
        self.unknown_files += sum([content.has_unknown_size for content in contents])
        view.entries.append(entry)
        remove_stale_citations(view, len(view.entries) - 1)
        view.entry_tokens += entry.tokens
        self.full_tokens += entry.tokens if position is not None else 0
        self.size += 2 * size + _BYTES_PER_ENTRY
        self.digest = ref_of([self.digest, ref])
        if entry.opens_group or parsed.role != "system":  # or else it is part of the user's turn
            self._last_role = parsed.role
        self._order += 1
        self._step_due = True

    def _note_pending(self, parsed: Parsed) -> None:
        view = self.view
        # An item that is unanswered when the model replies to the user again was passed over.
        if (self._last_role, parsed.role) == ("user", "assistant"):
            view.pending = {id: is_item for id, is_item in view.pending.items() if not is_item}
        for id, is_pending in parsed.pending.items():
            if is_pending:
                view.pending[id] = parsed.is_item
            else:
                view.pending.pop(id, None)

    def _is_observation(self, parsed: Parsed) -> bool:
        settings, entries = self.view.info.settings, self.view.entries
        if settings.version == 1 or settings.observations == "none" or not entries:
            return False
        if (entries[-1].parsed.role, parsed.role) != ("assistant", "user"):
            return False
        return settings.observations == "all" or is_observation(
            entries[-1].parsed.text, parsed.text
        )

    def _opens_group(self, parsed: Parsed) -> bool:
        if parsed.is_compaction:
            return True
        entries = self.view.entries
        resumes = parsed.role == "assistant" and entries and entries[-1].parsed.is_running
        if parsed.continues or resumes or self._open_calls or self.view.pending:
            return False
        if parsed.role == "system":
            return self._last_role not in ("user", "tool")
        return parsed.role != "tool" and not parsed.role == self._last_role == "assistant"

    def _close_call(self, call_id: str) -> ToolCall:
        for calls in (self._open_calls, self._hosted_calls):
            for place, call in enumerate(calls):
                if call.id == call_id:
                    return calls.pop(place)
        return ToolCall(call_id, "tool")  # the server made the call, or holds it

    def _note_result(self, slot: ShownResult) -> None:
        view, call = self.view, slot.call
        outcome = hash((call.name, call.arguments, slot.result.text or slot.ref))
        if outcome not in self._outcomes or is_polling(call, slot.result.text):
            self._outcomes.add(outcome)
            self._progressed, self.idle_batches = True, 0
        if call.name == tools.FIND.name:
            query = str(tools.arguments_of(call).get("query"))
            self._wanted_tools = view.info.tools.find(query)
        for ref in refs_in_stub(slot.result.text, view.archive):
            view.refs.setdefault(ref, None)
            view.is_edited = True

    def _note_user(self, text: str) -> None:
        view = self.view
        self._progressed, self.idle_batches = True, 0
        if view.info.settings.recall and view.refs:
            # The passages shown with the last user message are withdrawn.
            asked = [n for n, entry in enumerate(view.entries) if entry.parsed.role == "user"]
            if asked:
                view.changed(asked[-1])
                view.entries[asked[-1]].recalled = ""
        if view.info.settings.max_tools:
            matches = view.info.tools.matches(text)
            if not view.hidden_tools or view.hidden_tools.intersection(matches[:1]):
                self._wanted_tools = matches

    def _edit(self, is_latest: bool) -> Steps[None]:
        view = self.view
        if not view.entries:
            return
        if view.superseded and view.briefing_text:
            yield from fold(view, 0, "summarize")
        if self._wanted_tools is not None:
            choose_tools(view, self._wanted_tools)
            self._wanted_tools = None
        if "cap" in view.info.settings.remedies:
            cap_newest(view)
        is_asked = self._last_role == "user"
        new_task = is_asked and view.archive.get(f"task:{self.digest}") is not None
        if (new_task and view.last_group() > 0) or view.size() > view.info.limit:
            events = len(view.log)
            self._has_filled |= view.size() > view.info.limit
            yield from run_batch(view, new_task=new_task)
            if len(view.log) > events:
                view.batches += 1
                self.idle_batches += not self._progressed
                self._progressed = False
        elif self._has_filled and self._step_due:
            view.batches += clear_if_cheaper(view)
        if is_latest and is_asked and self._step_due and view.info.settings.recall:
            recall(view)
        remove_stale_thinking(view)
        remove_stale_citations(view, view.first_change)
        view.first_change, self._step_due = None, False
