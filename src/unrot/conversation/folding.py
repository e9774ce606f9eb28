"""The remedies for old turns: fold them into the briefing, some of them or all."""

from __future__ import annotations

import re
from itertools import chain
from typing import Literal

from unrot.conversation import tools
from unrot.conversation.archive import Archived
from unrot.conversation.briefing import HEADER, HEADER_REF, SUMMARY_SHARE, Briefing, BriefingLine
from unrot.conversation.callbacks import Steps
from unrot.conversation.entry import Entry
from unrot.conversation.excerpts import brief, opening
from unrot.conversation.quotes import without_invented_quotes
from unrot.conversation.records import Removed
from unrot.conversation.refs import ref_of
from unrot.conversation.summary import summarize
from unrot.conversation.values import Value, values_in
from unrot.conversation.view import View
from unrot.core.tokens import OFFLINE

_PIN = re.compile(r"<pin>(.+?)</pin>", re.DOTALL)
_MEDIA_GONE = "\n[Its images or files are no longer shown.]"
_MOST_BRIEFING = 4_000
_MOST_OF_ROOM_FOR_REQUEST = 0.7
_MOST_OF_ROOM_FOR_TASK = 0.35
_LONG_CHARS = 1_000  # a longer message is pasted, and not typed
_LEAST_SUMMARY = 20
_CALL_TOKENS, _OUTCOME_TOKENS = 30, 12


def briefing_room(view: View) -> int:
    return min(int(view.room() * view.info.settings.target * 0.6), _MOST_BRIEFING)


def fold(view: View, cut: int, remedy: Literal["summarize", "restart"]) -> Steps[None]:
    """Replace the entries before `cut` by the briefing."""
    before, room = view.size(), briefing_room(view)
    superseded, old = view.superseded, view.entries[:cut]
    turns = [entry for entry in (*superseded, *old) if not _outlasts_a_fold(entry)]
    if not turns:
        return
    items = {i.ref: i for e in turns for i in (e.archived(), *(s.archived() for s in e.slots))}
    view.store(list(items.values()))
    view.kept_system += filter(_outlasts_a_fold, (*superseded, *old))
    view.superseded, view.entries = [], view.entries[cut:]
    view.entry_tokens = sum(entry.tokens for entry in (*view.kept_system, *view.entries))
    for entry in turns:
        _note_user(view, entry, room)
        _note_work(view, entry, room)
    if view.info.settings.version > 1:
        found = [value for entry in reversed(turns) for value in _values_of(entry)]
        view.briefing.values = found + view.briefing.values
    if any(entry.user_words for entry in view.entries):
        _demote_request(view, room)
    unsummarized = [entry for entry in old if entry.parsed.role != "system"]
    note = yield from _update_summary(view, unsummarized, int(room * SUMMARY_SHARE) - 4)
    rewrite_briefing(view, room)
    gone = [Removed(e.ref, _label(items[e.ref], e), e.tokens) for e in turns]
    view.record(remedy, before, gone, note)


def _outlasts_a_fold(entry: Entry) -> bool:
    parsed = entry.parsed
    return parsed.role == "system" and not (parsed.is_compaction or parsed.is_temporary)


def rewrite_briefing(view: View, room: int) -> None:
    view.briefing.prune(room)
    state = {
        **view.briefing.state(),
        "previous": view.briefing_ref,
        "refs": list(view.refs)[view.refs_briefed :],
    }
    view.briefing_ref = ref = ref_of(state)
    text = f"{HEADER.format(ref=ref)}\n\n{view.briefing.body()}".removesuffix("\n\n")
    view.store([Archived(ref, "briefing", text, state)])
    view.refs_briefed = len(view.refs)
    view.show_briefing(text)


def adopt_briefing(view: View, text: str) -> bool:
    """Go on from a briefing that the caller sent back as the first message of a history."""
    found = HEADER_REF.match(text)
    item = view.archive.get(found[1]) if found else None
    if item is None or item.text != text:
        return False
    view.briefing, view.briefing_ref = Briefing.restore(item.original), item.ref
    lists = []
    while item:
        lists.append([*item.original["refs"], item.ref])
        item = view.archive.get(item.original["previous"] or "")
    view.refs = dict.fromkeys(ref for refs in reversed(lists) for ref in refs)
    view.archive.hold(view.refs)
    view.refs_briefed, view.is_edited = len(view.refs), True
    view.show_briefing(text)
    return True


def all_pins(view: View, given: list[str]) -> list[str]:
    pinned = Briefing()
    for pin in chain(given, view.briefing.pins, *(_pins_in(view, e) for e in view.entries)):
        pinned.pin(pin)
    return pinned.pins


def _pins_in(view: View, entry: Entry) -> list[str]:
    """Only the user can pin: a tool's output never does."""
    text, pattern = entry.user_words, view.info.settings.pin
    # A briefing whose archive is gone may hold pins, so all of it is pinned.
    if text and (HEADER_REF.match(text) or (pattern and re.search(pattern, text))):
        return [text]
    return _PIN.findall(text)


def _note_user(view: View, entry: Entry, room: int) -> None:
    briefing, text = view.briefing, entry.user_words
    if not text.strip():
        return
    for pinned in _pins_in(view, entry):
        briefing.pin(pinned)
    _demote_request(view, room)
    most = _MOST_OF_ROOM_FOR_REQUEST * (view.info.limit - view.fixed())
    if text not in briefing.pins and OFFLINE.count(text) <= most:
        has_media = entry.parsed.content.media_tokens > 0
        briefing.request = (text + _MEDIA_GONE * has_media, entry.order)
    else:
        briefing.quote(text, entry.order, room, is_task=_is_task(view, entry.order))


def _demote_request(view: View, room: int) -> None:
    briefing = view.briefing
    if briefing.request:
        (text, order), briefing.request = briefing.request, None
        most = _MOST_OF_ROOM_FOR_TASK * (view.info.limit - view.fixed())
        if _is_task(view, order) and OFFLINE.count(text) <= most:
            briefing.task = text
        else:
            briefing.quote(text, order, room, is_task=_is_task(view, order))


def demote_task(view: View) -> None:
    """From now on the task statement is quoted only as far as there is room."""
    briefing = view.briefing
    if text := briefing.task:
        briefing.task = ""
        briefing.quote(text, view.task_order or 0, briefing_room(view), is_task=True)


def _is_task(view: View, order: int) -> bool | None:
    """Whether this message states the task. If unknown (None), the first message is assumed to."""
    is_known = view.info.settings.version > 1 and view.task_order is not None
    return order == view.task_order if is_known else None


def _values_of(entry: Entry) -> list[Value]:
    parsed = entry.parsed
    found = [value for call in parsed.calls for value in values_in(call.arguments, used=True)]
    found += values_in(parsed.text, used=bool(entry.user_words) and len(parsed.text) < _LONG_CHARS)
    return found + [value for slot in entry.slots for value in values_in(slot.result.text)]


def _note_work(view: View, entry: Entry, room: int) -> None:
    briefing = view.briefing
    if entry.parsed.role == "assistant" and entry.parsed.text.strip():
        briefing.replace("last", brief(entry.parsed.text, room // 12), entry.order)
    for slot in entry.slots:
        call = f"{slot.call.name}({brief(slot.call.arguments, _CALL_TOKENS)})"
        notes = tools.arguments_of(slot.call).get("notes")
        if slot.call.name == tools.NOTES.name and isinstance(notes, str):
            briefing.replace("notes", opening(notes, room // 2 - 4), entry.order)
        elif slot.call.name in view.info.settings.keep_tools and slot.result.tokens < room // 2:
            briefing.lines.append(
                BriefingLine("results", f"{call}: {slot.result.text}", entry.order)
            )
        else:
            failed = "failed: " if slot.result.is_error else ""
            outcome = failed + brief(slot.result.text, _OUTCOME_TOKENS)
            briefing.lines.append(BriefingLine("steps", f"{call}: {outcome}", entry.order))


def _update_summary(view: View, turns: list[Entry], tokens: int) -> Steps[str]:
    info = view.info
    if not (info.summarizer and turns) or tokens < _LEAST_SUMMARY:
        return ""
    window = min(info.settings.summary_window, info.limit)
    so_far = view.briefing.text_of("summary")
    summary, failures = yield from summarize(
        info.summarizer, so_far, turns, tokens, window, view.archive
    )
    users = " ".join([entry.user_words for entry in turns])
    results = [slot.result.text for entry in turns for slot in entry.slots]
    all_text = " ".join([*(entry.archived().text for entry in turns), *results])
    checked = without_invented_quotes(summary, so_far, users, all_text)
    view.briefing.replace("summary", checked, turns[-1].order)
    notes = [f"The summariser failed on {failures} of its pieces."] * bool(failures)
    notes += ["Quotations that the history lacks were removed."] * (checked != summary.strip())
    return " ".join(notes)


def _label(item: Archived, entry: Entry) -> str:
    if entry.slots:
        return f"result of {', '.join(slot.label[:80] for slot in entry.slots)}"
    return f"{item.label}: {' '.join(item.text[:80].split())}"
