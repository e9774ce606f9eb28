"""The conversations that a manager keeps in memory, so that it reads only what is new in each."""

from __future__ import annotations

import threading
from typing import Any

from unrot.conversation.archive import Owner
from unrot.conversation.lru import Lru
from unrot.conversation.replay import ConversationReplay
from unrot.dialects import parse
from unrot.dialects.wire import object_at, plain

_LEAST_BYTES = 512_000  # charged for a conversation, so that their number is bounded too
_OPENING_CHARS = 200

_Key = tuple[Owner, str]


class ReplayPool:
    """A conversation that was dropped is read again from its history, with no model call.

    A replay leaves the pool while it is updated, so a half-updated one is never used again.
    """

    def __init__(self, most_bytes: int) -> None:
        self._lock = threading.Lock()
        self._keys: Lru[ConversationReplay, _Key] = Lru(most_bytes)
        self._replays: dict[_Key, list[ConversationReplay]] = {}

    def take(self, owner: Owner, identity: str, history: list[Any]) -> ConversationReplay | None:
        """The longest replay that `history` continues."""
        key = _key(owner, history)
        with self._lock:
            known = self._replays.get(key, [])
            # A system prompt may change from turn to turn, so a new one may take over a replay.
            own = [replay for replay in known if replay.lookups.identity == identity]
            usable = [replay for replay in own or known if replay.lookups.are_for(identity)]
            usable.sort(key=lambda replay: -len(replay.seen))
            found = next((replay for replay in usable if replay.continues_as(history)), None)
            if found:
                self._remove(found, self._keys.pop(found) or key)
            return found

    def put(self, owner: Owner, replay: ConversationReplay) -> None:
        if replay.seen:
            key = _key(owner, replay.seen)
            with self._lock:
                self._replays.setdefault(key, []).append(replay)
                for dropped in self._keys.put(replay, key, max(replay.size, _LEAST_BYTES)):
                    self._remove(*dropped)

    def forget(self, owner: Owner) -> None:
        with self._lock:
            for key in [key for key in self._replays if owner.covers(key[0])]:
                for replay in self._replays.pop(key):
                    self._keys.pop(replay)

    def _remove(self, replay: ConversationReplay, key: _Key) -> None:
        self._replays[key].remove(replay)
        if not self._replays[key]:
            del self._replays[key]


def _key(owner: Owner, history: list[Any]) -> _Key:
    return owner, parse(object_at(plain(history[:1]), 0)).text[:_OPENING_CHARS]
