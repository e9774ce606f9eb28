"""The remedies for tool results: cap a long one, and clear finished ones to stubs."""

from __future__ import annotations

import re

from unrot.conversation.archive import Archive, Archived
from unrot.conversation.entry import ShownResult
from unrot.conversation.excerpts import brief, ending, opening
from unrot.conversation.refs import ref_of
from unrot.conversation.search import SHORT_REF
from unrot.conversation.values import CODE, FIGURE, IDENTIFIER, best, listed, values_in
from unrot.conversation.view import View
from unrot.core.tokens import OFFLINE

_FULL_REF = re.compile(r"\[(?:Cleared|Cut here|Archived)[\w:, ]*, (?:archive ref|batch) (\w{16})")
_BATCH = "batch"

_PREVIEW_TOKENS = 12
_MOST_PREVIEWS = 8  # in a batch, for its newest results: every later request pays for them
STUB_TOKENS = 32  # or thereabouts
_WORTH_CLEARING = 2 * STUB_TOKENS
_SHARE_FOR_VALUES, _MOST_FOR_VALUES = 0.35, 200  # of a result, and in tokens
_MOST_BARE_FIGURES = 2
_NOTICE_TOKENS = 50
_SHARE_FOR_THE_END = 0.15  # logs and test runs give their verdict last


def cap_newest(view: View) -> None:
    """Runs before the model has seen the results, so that it leaves the prefix alone."""
    most = view.info.settings.cap
    newest = _slots(view, view.last_group(), len(view.entries))
    long = [(place, slot) for place, slot in newest if slot.shown is None and slot.tokens > most]
    _cap(view, [(p, slot) for p, slot in long if OFFLINE.count(slot.result.text) > most], most)


def cap_to_free(view: View, excess: int) -> None:
    """Cap the longest of the newest results just enough to free `excess` tokens."""
    newest = _slots(view, view.last_group(), len(view.entries))
    sizes = sorted(slot.tokens for _, slot in newest)
    room, most = sum(sizes) - excess, 0
    for number, size in enumerate(sizes):
        most = room // (len(sizes) - number)
        if size > most:
            break
        room -= size
    most = max(most, _NOTICE_TOKENS)
    _cap(view, [(place, slot) for place, slot in newest if slot.tokens > most], most)


def finished(
    view: View, spare_tokens: int, *, spare_exempt: bool = True
) -> list[tuple[int, ShownResult]]:
    """The results that the model has replied to, newest first. Recent ones stay, room allowing."""
    settings, newest = view.info.settings, view.last_group()
    exempt = settings.keep_tools if spare_exempt else ()
    chosen = []
    for age, (place, slot) in enumerate(reversed(_slots(view, 0, len(view.entries)))):
        is_recent = age < settings.keep_results and slot.tokens <= spare_tokens
        if place >= newest or is_recent:
            spare_tokens -= slot.tokens
        elif (
            slot.tokens > _WORTH_CLEARING
            and slot.call.name not in exempt
            and not (slot.values and spare_exempt)
        ):
            chosen.append((place, slot))
    return chosen


def clear(
    view: View,
    chosen: list[tuple[int, ShownResult]],
    note: str = "",
    previews: int = _MOST_PREVIEWS,
) -> None:
    texts = [_stub_with_preview(slot) for _, slot in chosen[:previews]]
    texts += _short_stubs(view.archive, [slot.ref for _, slot in chosen[previews:]])
    if view.info.settings.version > 1:
        texts = _with_values(view, [slot for _, slot in chosen], texts)
    stubs = [(place, slot, text) for (place, slot), text in zip(chosen, texts, strict=True)]
    stubs = [stub for stub in reversed(stubs) if stub[1].shown != stub[2]]
    if stubs:
        before = view.size()
        view.store([slot.archived() for _, slot, _ in stubs])
        view.record("clear", before, [view.show(*stub) for stub in stubs], note)


def refs_in_stub(text: str, archive: Archive) -> list[str]:
    """The refs of the results that a stub replaced, if the caller sends it back in a history."""
    found = _FULL_REF.search(text)
    item = archive.get(found[1]) if found else None
    if item is None:
        return []
    refs = list(reversed(item.original)) if item.label == _BATCH else [item.ref]
    archive.hold(refs)
    return refs


def _slots(view: View, start: int, stop: int) -> list[tuple[int, ShownResult]]:
    found = [(place, slot) for place in range(start, stop) for slot in view.entries[place].slots]
    return [(place, slot) for place, slot in found if slot.result.editable]


def _cap(view: View, slots: list[tuple[int, ShownResult]], most: int) -> None:
    if slots:
        before = view.size()
        view.begin_editing()
        view.store([slot.archived() for _, slot in slots])
        view.record("cap", before, [view.show(p, slot, _capped(slot, most)) for p, slot in slots])


def _with_values(view: View, slots: list[ShownResult], stubs: list[str]) -> list[str]:
    """Each stub lists the values that no other does. `slots` are the newest first."""
    others = [slot for entry in view.entries for slot in entry.slots if slot.values]
    known, texts = {text for slot in others for text in slot.values}, []
    for slot, stub in zip(slots, stubs, strict=True):
        new = [value for value in values_in(slot.result.text) if value.text not in known]
        # A figure or a name without its field says little, and every later request pays for it.
        useful = [value for value in new if value.field or value.rank <= IDENTIFIER]
        useful += [value for value in new if value.rank in (CODE, FIGURE)][:_MOST_BARE_FIGURES]
        kept = best(useful, min(int(slot.tokens * _SHARE_FOR_VALUES), _MOST_FOR_VALUES))
        slot.values = tuple([value.text for value in kept])
        known.update(slot.values)
        texts.append(f"{stub[:-1]}; it held {listed(kept)}]" if kept else stub)
    return texts


def _short_stubs(archive: Archive, refs: list[str]) -> list[str]:
    """Short refs are not unique in a shared archive, so the first names a list of the full ones."""
    if not refs:
        return []
    batch = Archived(ref_of(refs), _BATCH, "", refs)
    archive.put([batch])
    first, *others = (f"Archived ref {ref[:SHORT_REF]}" for ref in refs)
    return [f"[{first}, batch {batch.ref}]", *(f"[{other}]" for other in others)]


def _stub_with_preview(slot: ShownResult) -> str:
    preview = brief(slot.result.text, _PREVIEW_TOKENS).strip()
    return f"[Cleared: {slot.result.tokens:,} tokens, archive ref {slot.ref}. It began: {preview}]"


def _capped(slot: ShownResult, tokens: int) -> str:
    text, room = slot.result.text, tokens - _NOTICE_TOKENS
    start = opening(text, room - int(room * _SHARE_FOR_THE_END))
    end = ending(text[len(start) :], int(room * _SHARE_FOR_THE_END))
    notice = (
        f"[Cut here: {slot.result.tokens:,} tokens in all, archive ref {slot.ref}. "
        f"Read on from start {len(start)}.]"
    )
    return "\n".join(filter(None, [start, notice, end]))
