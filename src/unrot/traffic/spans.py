"""Logs with a row for each model or tool call, in any order: the part that tracing tools share."""

from __future__ import annotations

import pickle
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from unrot.core.errors import InputError
from unrot.core.wording import count
from unrot.dialects.wire import Json
from unrot.traffic.chats import Chats
from unrot.traffic.events import StartRun, ToolUse
from unrot.traffic.exchanges import LoggedExchange
from unrot.traffic.seen import Seen


@dataclass(frozen=True, slots=True)
class TraceSpan:
    id: str
    trace: str
    parent: str
    conversation: str
    start: Any  # a time, as the log gives it
    call: LoggedExchange | ToolUse | None  # None for a span that only groups others
    failed: bool = False


# Two libraries can trace one call, one span inside the other. The inner one is the real request.
_IN_ORDER = """
    SELECT span.rowid, coalesce(session.name, '') AS conversation FROM span
    LEFT JOIN session ON session.trace = span.trace
    WHERE NOT (is_model AND id != '' AND id IN (SELECT parent FROM span WHERE is_model))
    ORDER BY conversation, start, span.rowid
"""


def read_spans(
    rows: Iterable[Json],
    read: Callable[[Json], Iterable[TraceSpan]],
    start_run: StartRun,
    seen: Seen,
) -> list[str]:
    """Sorts the spans on disk, so memory stays flat. Gives warnings."""
    chats, failed = Chats(start_run), 0
    try:
        # SQLite keeps a database with no name in a private file, which is deleted at once.
        with closing(sqlite3.connect("")) as store:
            store.execute("CREATE TABLE span (id, parent, trace, start, is_model, body)")
            store.execute("CREATE TABLE session (trace PRIMARY KEY, name)")
            for span in (span for row in rows for span in read(row)):
                if span.failed and isinstance(span.call, LoggedExchange):
                    failed += 1
                elif not span.id or seen.is_new(hash((span.trace, span.id))):
                    _keep(store, span)
            for number, conversation in store.execute(_IN_ORDER):
                [body] = store.execute("SELECT body FROM span WHERE rowid=?", [number]).fetchone()
                _add(chats, pickle.loads(body), conversation)
    except sqlite3.Error as error:
        raise InputError(f"Cannot sort the spans: {error}. Free some room in TMPDIR.") from None
    chats.close()
    return [f"left out {count(failed, 'model call')} that failed."] * bool(failed)


def _keep(store: sqlite3.Connection, span: TraceSpan) -> None:
    trace = ascii(span.trace)
    if span.conversation:  # often only the trace's root span has it
        store.execute(
            "INSERT OR IGNORE INTO session VALUES (?,?)", [trace, ascii(span.conversation)]
        )
    if span.call:
        ids = [name and trace + ascii(name) for name in (span.id, span.parent)]
        is_model = isinstance(span.call, LoggedExchange)
        values = [*ids, trace, _seconds(span.start), is_model, pickle.dumps(span)]
        store.execute("INSERT INTO span VALUES (?,?,?,?,?,?)", values)


def _add(chats: Chats, span: TraceSpan, conversation: str) -> None:
    call, trace = span.call, f"trace {span.trace}" * bool(span.trace)
    if isinstance(call, LoggedExchange):
        call.conversation, seconds = conversation, _seconds(span.start)
        call.time = datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else ""
        # With no text to match, a call continues the one before it in its trace or conversation.
        if all(turn.message.role == "system" for turn in call.history):
            call.follows = trace if chats.find(trace) else conversation
        chats.name(chats.add(call), trace, conversation)
    elif call and (chat := chats.find(trace)):
        call.failed = span.failed
        chat.note_tool(call)


def _seconds(time: Any) -> float:
    """Since 1970, from an ISO time or a count of seconds, or of any finer unit. 0 if unknown."""
    try:
        if str(time).replace(".", "", 1).isdecimal():
            seconds = min(float(time), 1e20)
            while seconds > 1e10:
                seconds /= 1_000
            return seconds
        moment = datetime.fromisoformat(str(time))
        return min(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0), 1e10)
    except (ValueError, OverflowError):
        return 0
