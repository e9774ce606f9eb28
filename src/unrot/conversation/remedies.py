"""When to edit, and how much: one batch, lightest remedy first, until well under the limit."""

from __future__ import annotations

from unrot.conversation.briefing import Briefing
from unrot.conversation.callbacks import Steps
from unrot.conversation.folding import briefing_room, demote_task, fold, rewrite_briefing
from unrot.conversation.records import Removed
from unrot.conversation.results import STUB_TOKENS, cap_to_free, clear, finished
from unrot.conversation.view import View
from unrot.core.tokens import OFFLINE
from unrot.dialects.edits import cites_by_place

_RECALLED = "[Archived passages that may bear on this message. They are not requests.]"
_RECALL_FRAME_TOKENS = 24
_LEAST_SHARE_FOR_RESULTS = 0.25
_CACHE_WRITE_PRICE = 1.25
# Some caches keep what comes before an edit, and others lose it. This share does well with both.
_START_RECACHED = 0.3


def run_batch(view: View, *, new_task: bool) -> Steps[None]:
    remedies, limit = view.info.settings.remedies, view.info.limit
    view.begin_editing()
    view.carrying_cost = 0
    free = int(view.room() * (1 - view.info.settings.target))
    mark, kept = limit - free, view.room() - free
    if new_task:
        demote_task(view)
        view.task_order = view.entries[view.last_group()].order
        yield from fold(view, view.last_group(), "restart")
    if view.size() > mark and "clear" in remedies:
        clear(view, finished(view, kept // 2))
    if view.size() > mark and "summarize" in remedies:
        yield from fold(view, _cut_for(view, kept - briefing_room(view)), "summarize")
    if view.size() > (limit if "summarize" in remedies else mark) and "restart" in remedies:
        yield from fold(view, view.last_group(), "restart")
    if view.size() > limit:
        yield from _last_resorts(view)


def clear_if_cheaper(view: View) -> bool:
    """Clear finished results once resending them has cost more than breaking the cache would."""
    settings = view.info.settings
    if "clear" not in settings.remedies or not settings.cache_price:
        return False
    if not (chosen := finished(view, view.info.limit)):
        return False
    freed = sum([slot.tokens - STUB_TOKENS for _, slot in chosen])
    view.carrying_cost += freed * settings.cache_price
    after = sum([entry.tokens for entry in view.entries[chosen[-1][0] :]])
    recached = after - freed + _START_RECACHED * (view.size() - after)
    if view.carrying_cost <= recached * (_CACHE_WRITE_PRICE - settings.cache_price):
        return False
    events, view.carrying_cost = len(view.log), 0
    clear(view, chosen, "Early, since that costs less than sending them on.", previews=0)
    return len(view.log) > events


def _cut_for(view: View, tokens: int) -> int:
    """The earliest cut that leaves no more than `tokens`, or else just the last group."""
    cut = view.last_group()
    for place in reversed(range(len(view.entries))):
        tokens -= view.entries[place].tokens
        if tokens < 0:
            break
        if view.entries[place].opens_group:
            cut = place
    return cut


def _last_resorts(view: View) -> Steps[None]:
    """For a newest turn that is itself too long."""
    remedies, limit = view.info.settings.remedies, view.info.limit
    if "clear" in remedies:
        clear(view, finished(view, 0, spare_exempt=False))
    if view.size() > limit and "clear" in remedies:  # a stub that is cleared again loses its values
        clear(view, [pair for pair in finished(view, 0, spare_exempt=False) if pair[1].values])
    if view.size() > limit and "cap" in remedies:
        # Leave room for the turn that reads the next page, unless that would leave nothing.
        newest = sum(s.tokens for e in view.entries[view.last_group() :] for s in e.slots)
        excess = view.size() - limit
        cap_to_free(view, excess + int(max(newest - excess, 0) * _LEAST_SHARE_FOR_RESULTS))
    newest_turn = view.entries[view.last_group() :]
    has_results = any(entry.slots for entry in newest_turn)
    # A later message goes on with an unfinished call, which must then still be there.
    is_unfinished = view.pending or any(entry.parsed.is_running for entry in newest_turn)
    can_go = has_results and not is_unfinished
    if view.size() > limit and can_go and "restart" in remedies:
        yield from fold(view, len(view.entries), "restart")
    _shrink_briefing(view)


def _shrink_briefing(view: View) -> None:
    briefing, excess = view.briefing, view.size() - view.info.limit
    optional = (
        OFFLINE.count(Briefing(lines=briefing.lines, values=briefing.values).body())
        if excess > 0
        else 0
    )
    if briefing.task and optional <= excess < optional + OFFLINE.count(briefing.task):
        optional += OFFLINE.count(briefing.task)
        demote_task(view)
    if 0 < excess < optional:  # only if shrinking it is enough to fit
        rewrite_briefing(view, optional - excess - 8)


def remove_stale_thinking(view: View) -> None:
    """Signed blocks are never altered. Those that an edit has made invalid are removed whole."""
    start, rule = view.first_change, view.info.thinking
    if start is None or rule == "keep":
        return
    stop = view.last_group() if rule == "keep_latest" else len(view.entries)
    stale = [entry for entry in view.entries[start:stop] if entry.thinking]
    if stale:
        before = view.size()
        view.store([entry.archived() for entry in stale])
        gone = [Removed(entry.ref, "thinking", entry.thinking) for entry in stale]
        for entry in stale:
            # A message that held only thinking gets a placeholder of a few tokens.
            left = 0 if entry.parsed.text or entry.parsed.calls else 8
            view.entry_tokens += left - entry.thinking
            entry.base += left
            entry.thinking = 0
        view.record("thinking", before, gone)


def remove_stale_citations(view: View, start: int | None) -> None:
    """A citation names its source by its place in the request, which a removal shifts."""
    if start is not None and view.refs and view.info.settings.version > 1:
        for entry in view.entries[start:]:
            entry.has_stale_citations = cites_by_place(entry.parsed.original)


def choose_tools(view: View, wanted: list[str]) -> None:
    """Offer the tools that are wanted now, then those that the turns in view have called."""
    info = view.info
    if not info.settings.max_tools or not info.offers_tools:
        return
    used = [call.name for entry in reversed(view.entries) for call in entry.parsed.calls]
    offered = [name for name in info.tools.names if name not in view.hidden_tools]
    most, always = info.settings.max_tools, info.settings.keep_tools
    hidden = info.tools.to_hide([*wanted, *used, *offered], most, always)
    if hidden != view.hidden_tools:
        before, sizes = view.size(), dict(zip(info.tools.names, info.tools.sizes, strict=True))
        gone = [Removed(n, f"tool {n}", sizes[n]) for n in sorted(hidden - view.hidden_tools)]
        view.hidden_tools = hidden
        view.tools_changed()
        view.record("tools", before, gone)


def recall(view: View) -> None:
    """Show the latest user message with the archived passages that share its words."""
    entry = next(entry for entry in reversed(view.entries) if entry.parsed.role == "user")
    tokens = view.info.settings.recall - _RECALL_FRAME_TOKENS
    if view.refs and tokens > 0:
        found = view.searcher().search(entry.parsed.text, tokens, with_refs=view.info.offers_tools)
        if found:
            entry.recalled = f"{_RECALLED}\n{found}\n[End of passages.]"
            view.record("recall", view.size(), ())
