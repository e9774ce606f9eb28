"""Lookups: the model's calls to the manager's tools, which the caller's history does not hold.

They are kept in the archive, and put back at the point of the history where they took place.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from unrot.conversation import tools
from unrot.conversation.archive import Archive, Archived
from unrot.conversation.refs import ref_of
from unrot.dialects import Parsed, parse
from unrot.dialects.wire import Json

Round = list[Json]  # a reply that calls the manager's tools, then the results

_REPLY_CHARS = 200


def is_private(messages: Sequence[Parsed]) -> bool:
    """Whether it may hold what the history does not: a sub-agent's or a hosted tool's findings.

    Any other exchange follows from the history alone, so it serves all who send that history.
    """
    delegates = any(call.name == tools.DELEGATE.name for m in messages for call in m.calls)
    return delegates or any(message.content.unknown for message in messages)


@dataclass(frozen=True, slots=True)
class ReplyPoint:
    """The place in a history where the model is asked for a reply."""

    archive: Archive
    name: str

    def shared_round(self) -> Round | None:
        item = self.archive.get(f"aside:{self.name}")
        # Archives of format 1 kept private rounds here too.
        return item.original if item and not is_private([*map(parse, item.original)]) else None

    def add_shared_round(self, messages: Round) -> None:
        self.archive.put([Archived(f"aside:{self.name}", "aside", "", messages)])

    def record(self) -> Json:
        """Private `rounds`, the `reply` that ended them, and whether two chats share the point."""
        item = self.archive.get(f"private:{self.name}")
        return item.original if item else {}

    def note_request(self, *, has_id: bool, may_delegate: bool) -> None:
        """A second request here is another chat's. Without ids, the two cannot be told apart."""
        if known := self.record():
            if not known.get("ambiguous"):
                self._write({"rounds": [], "ambiguous": not has_id})
        elif may_delegate:
            self._write({"rounds": []})

    def keep_private(self, rounds: Sequence[Round], reply: Sequence[Parsed] | None = None) -> None:
        if not self.record().get("ambiguous"):
            self._write(
                {"rounds": list(rounds), "reply": None if reply is None else _ending(reply)}
            )

    def _write(self, record: Json) -> None:
        item = Archived(f"private:{self.name}", "aside", "", record)
        self.archive.put([item], replace=True)


@dataclass
class Lookups:
    """The lookups that have been put back into one conversation's history."""

    archive: Archive
    identity: str = ""  # the conversation's id, or else its system prompt, as a hash
    has_any: bool = False
    is_unfinished: bool = False  # it ends in private rounds, so no history can continue it yet
    _private: list[tuple[ReplyPoint, Json]] = field(default_factory=list)

    def point(self, digest: str) -> ReplyPoint:
        return ReplyPoint(self.archive, ref_of([self.identity, digest]))

    def are_for(self, identity: str) -> bool:
        return not self.is_unfinished and (identity == self.identity or not self.has_any)

    def private_rounds(self, digest: str, reply: Iterable[Parsed]) -> list[Round]:
        """The private rounds that led to `reply`, which is the caller's next message."""
        point = self.point(digest)
        record = point.record()
        if not record.get("rounds"):
            return []
        # A streamed reply also holds what the model said before it called the tools.
        if ending := record.get("reply"):
            calls, text = _ending(list(reply))
            if calls != ending[0] or not text.endswith(ending[1]):
                return []
        self._private.append((point, record))
        return list(record["rounds"])

    def are_current(self) -> bool:
        """False once another request or process has replaced a record that was put back."""
        return all(point.record() == record for point, record in self._private)


def _ending(reply: Sequence[Parsed]) -> list[Any]:
    calls = [call.id for message in reply for call in message.calls if call.name not in tools.OWN]
    return [calls, "".join("".join(m.text for m in reply).split())[-_REPLY_CHARS:]]
