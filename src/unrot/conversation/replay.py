"""One conversation, taken in a turn at a time.

Each edit depends only on the messages before it. So a history that arrives whole gets the edits
that it would have had live, a restart reproduces the same prefix, and none sees a later question.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from unrot.conversation import tools
from unrot.conversation.archive import Archive
from unrot.conversation.folding import adopt_briefing
from unrot.conversation.frame import Frame
from unrot.conversation.messages import Parsed, canonical, parse, plain, ref_of, snapshot
from unrot.conversation.remedies import (
    choose_tools,
    clear_if_cheaper,
    recall,
    run_batch,
    settle_thinking,
)
from unrot.conversation.results import cap_newest, refs_behind
from unrot.conversation.summary import Work
from unrot.conversation.view import ACKNOWLEDGEMENT, Entry, Slot, View
from unrot.core.errors import InputError
from unrot.core.request import ToolCall


class Replay:
    def __init__(self, archive: Archive, frame: Frame) -> None:
        self.view = View(archive, frame)
        self.seen: list[Any] = []
        self.digest = ""  # of every message so far
        self.owner = ""  # tells apart conversations whose messages are the same
        self.has_asides = False  # exchanges with our own tools, which only their owner may see
        self.full_tokens = 0
        self.idle_batches = 0  # in a row, with nothing but repeated calls between them
        self._order = 0
        self._open_calls: dict[str, ToolCall] = {}
        self._last_role = "system"
        self._outcomes: set[int] = set()
        self._progressed = True
        self._has_filled = False  # a conversation that has always fitted is never cleared early
        self._step_due = False
        self._wanted_tools: list[str] | None = None

    @property
    def aside_ref(self) -> str:
        return f"aside:{ref_of([self.owner, self.digest])}"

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
        places = range(len(self.seen), len(history))
        new = [parse(history[place], f"messages[{place + offset}]") for place in places]
        waiting = set(self._open_calls)
        for place, parsed in zip(places, new, strict=True):
            _check_pairs(parsed, waiting, f"messages[{place + offset}]")
        return new

    def take(self, history: Sequence[Any], new: list[Parsed], pins: Sequence[str]) -> Work[None]:
        view = self.view
        if not self.seen and new:
            new = new[self._begin(history, new, pins) :]
        asked = max((n for n, parsed in enumerate(new) if parsed.role == "user"), default=-1)
        for number, parsed in enumerate(new):
            if parsed.role == "assistant" and self._last_role != "assistant":
                yield from self.step(is_latest=number > asked)
            self._append(parsed, len(self.seen))
            self.seen.append(snapshot(history[len(self.seen)]))
            view.at = len(self.seen)

    def step(self, *, is_latest: bool = True) -> Work[None]:
        """Make the edits due before a model call, then put back any exchange with our own tools."""
        yield from self._edit(is_latest)
        while aside := self.view.archive.get(self.aside_ref):
            self.has_asides = True
            for message in aside.original:
                self._append(parse(message, "an archived message"), None)
            yield from self._edit(False)

    def _begin(self, history: Sequence[Any], new: list[Parsed], pins: Sequence[str]) -> int:
        """The number of opening messages that are our own, fed back by the caller."""
        view, taken = self.view, 0
        if new[0].role == "user" and adopt_briefing(view, new[0].text):
            taken = 2 if len(new) > 2 and new[1].text == ACKNOWLEDGEMENT else 1
            self.seen, self.digest = snapshot(list(history[:taken])), ref_of(new[0].text)
            self.full_tokens = view.briefing_tokens
        # Only the opening counts, since that is all there was when the conversation began.
        said = [parsed.text for parsed in takewhile(lambda each: each.role == "user", new)]
        for pin in pins:
            view.briefing.pin(pin)
        if not all(any(pin in text for text in said) for pin in pins):
            view.show_briefing(view.briefing.body())
        return taken

    def _append(self, parsed: Parsed, position: int | None) -> None:
        view, ref = self.view, ref_of(parsed.original)
        continues = parsed.role == "tool" or parsed.role == self._last_role == "assistant"
        opens_group = not continues and not self._open_calls
        entry = Entry(parsed, ref, position, self._order, opens_group, thinking=parsed.thinking)
        for result in parsed.results:
            slot_ref = ref if result.block is None else ref_of(result.original)
            call = self._open_calls.pop(result.call_id)
            entry.slots.append(Slot(result, call, slot_ref, result.tokens))
            self._note_result(entry.slots[-1])
        self._open_calls.update({call.id: call for call in parsed.calls})
        if parsed.role == "user":
            self._note_user(parsed.text)
        view.entries.append(entry)
        view.entry_tokens += entry.tokens
        self.full_tokens += entry.tokens if position is not None else 0
        self.digest, self._last_role = ref_of([self.digest, ref]), parsed.role
        self._order += 1
        self._step_due = True

    def _note_result(self, slot: Slot) -> None:
        view, call = self.view, slot.call
        outcome = hash((call.name, call.arguments, slot.result.text or slot.ref))
        if outcome not in self._outcomes:
            self._outcomes.add(outcome)
            self._progressed, self.idle_batches = True, 0
        if call.name == tools.FIND.name:
            query = str(tools.arguments_of(call).get("query"))
            self._wanted_tools = view.frame.tools.find(query)
        for ref in refs_behind(slot.result.text, view.archive):
            view.refs[ref], view.is_edited = None, True

    def _note_user(self, text: str) -> None:
        view = self.view
        self._progressed, self.idle_batches = True, 0
        if view.frame.settings.recall and view.refs:
            # The passages shown with the last user message are withdrawn.
            asked = [n for n, entry in enumerate(view.entries) if entry.parsed.role == "user"]
            if asked:
                view.changed(asked[-1])
                view.entries[asked[-1]].recalled = ""
        if view.frame.settings.max_tools:
            matches = view.frame.tools.matches(text)
            if not view.hidden_tools or view.hidden_tools.intersection(matches[:1]):
                self._wanted_tools = matches

    def _edit(self, is_latest: bool) -> Work[None]:
        view = self.view
        if not view.entries:
            return
        if self._wanted_tools is not None:
            choose_tools(view, self._wanted_tools)
            self._wanted_tools = None
        if "cap" in view.frame.settings.remedies:
            cap_newest(view)
        is_asked = self._last_role == "user"
        new_task = is_asked and view.archive.get(f"task:{self.digest}") is not None
        if (new_task and view.last_group() > 0) or view.size() > view.frame.limit:
            events = len(view.log)
            self._has_filled |= view.size() > view.frame.limit
            yield from run_batch(view, new_task=new_task)
            if len(view.log) > events:
                view.batches += 1
                self.idle_batches += not self._progressed
                self._progressed = False
        elif self._has_filled and self._step_due:
            view.batches += clear_if_cheaper(view)
        if is_latest and is_asked and self._step_due and view.frame.settings.recall:
            recall(view)
        settle_thinking(view)
        view.first_change, self._step_due = None, False


def _check_pairs(parsed: Parsed, waiting: set[str], where: str) -> None:
    for result in parsed.results:
        if result.call_id not in waiting:
            raise InputError(
                f"{where} is a result for the tool call {result.call_id!r}, which the message "
                "before it does not make. Pass the whole history."
            )
        waiting.remove(result.call_id)
    # In the Responses API, parallel calls are items of their own.
    is_item = parsed.role == "assistant" and "type" in parsed.original
    if waiting and parsed.role != "tool" and not is_item:
        raise InputError(
            f"{where} comes before the result of the tool call {min(waiting)!r}. "
            "Give each call its result first."
        )
    waiting.update(call.id for call in parsed.calls)
