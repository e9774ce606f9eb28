"""The archive of a manager that was given none. It drops what no conversation needs."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Sequence
from copy import copy
from weakref import WeakValueDictionary

from unrot.conversation.archive import Archive, Archived, Owner
from unrot.conversation.lru import Lru
from unrot.conversation.refs import ref_and_size

_LEAST_BYTES = 4_096  # charged for a record, so that their number is bounded too


class MemoryArchive(Archive):
    """A removed message lives as long as a conversation that holds it: the history has a copy.

    Summaries and other records, whose refs read `kind:hash`, cannot be made again for free. So
    they outlive their conversation, up to `most_bytes`.
    """

    def __init__(self, most_bytes: int) -> None:
        self.path = self._owner = self._expire_days = None
        self._lock = threading.Lock()
        self._mine: dict[str, Archived] = {}
        self._messages: WeakValueDictionary[tuple[str, str], Archived] = WeakValueDictionary()
        self._records: Lru[tuple[Owner, str], Archived] = Lru(most_bytes)

    def get(self, ref: str) -> Archived | None:
        owner = self._owner or Owner()
        with self._lock:
            if ":" in ref:
                return self._records.get((owner, ref))
            if item := self._messages.get((owner.caller, ref)):
                self._mine[ref] = item
            return item

    def put(self, items: Sequence[Archived], *, replace: bool = False) -> None:
        owner = self._owner or Owner()
        with self._lock:
            for item in items:
                if ":" not in item.ref:
                    self._mine[item.ref] = self._messages.setdefault((owner.caller, item.ref), item)
                elif replace or not self._records.get((owner, item.ref)):
                    size = ref_and_size([item.text, item.original])[1]
                    self._records.put((owner, item.ref), item, max(size, _LEAST_BYTES))

    def delete(self, conversation: str, caller: str | None = None) -> int:
        owner = Owner.of(caller, conversation)
        with self._lock:
            keys = [key for key in self._records if owner.covers(key[0])]
            return len([self._records.pop(key) for key in keys if conversation])

    def expire(self, days: float) -> int:
        return 0  # it is bounded by size

    def part(self, owner: Owner) -> Archive:
        part = copy(self)
        part._owner, part._mine = owner, {}
        return part

    def hold(self, refs: Iterable[str]) -> None:
        for ref in refs:
            self.get(ref)

    def renew(self) -> bool:
        return True


class DryRunArchive(MemoryArchive):
    """For a dry run: it reads another archive, and keeps what is written to itself."""

    def __init__(self, archive: Archive) -> None:
        super().__init__(sys.maxsize)
        self._archive = archive

    def get(self, ref: str) -> Archived | None:
        return super().get(ref) or self._archive.get(ref)
