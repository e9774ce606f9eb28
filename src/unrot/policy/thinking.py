"""Keeps Claude's signed thinking valid when a policy rewrites a question.

The next turn's history has the question as the caller wrote it, so the thinking that followed the
rewritten one no longer matches its prefix. Nothing in that history shows this. So a hash of each
such block's signature is kept in a file, and a history that holds one goes without its thinking.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from unrot.conversation.archive import Archive, Archived
from unrot.conversation.memory_archive import MemoryArchive
from unrot.conversation.refs import ref_of
from unrot.core.errors import InputError
from unrot.core.files import cache_folder
from unrot.dialects.thinking import last_signature, signatures_in, without_stale_thinking
from unrot.dialects.wire import Json

_DAYS_KEPT = 90
_MEMORY_BYTES = 40_000_000  # about 10,000 blocks
_UNUSABLE = (InputError, OSError, RuntimeError)  # the last is for a user with no home folder
# What a block is bound to, where that is not a rewritten prompt, which is named by its hash.
_NO_EARLIER_THINKING, _NO_THINKING = "no earlier thinking", "no thinking"


class Bindings:
    """The blocks that are bound to another prefix than the caller's history, and to which.

    If the file cannot be used, they are known only to this process.
    """

    def __init__(self) -> None:
        self._memory: Archive | None = None
        self._file: Archive | None = None

    def of_last_block(self, history: list[Any]) -> tuple[str, bool]:
        """What the history's last block is bound to, if known, and whether it is of this turn.

        The last is enough, since the reply to any altered request is recorded in its turn.
        """
        stores = [self._memory] if self._memory else []
        with suppress(*_UNUSABLE):
            if self._file or _path().exists():
                stores.append(self._opened())
        signature, is_in_this_turn = last_signature(history if stores else [])
        for store in stores if signature else ():
            with suppress(*_UNUSABLE):
                if found := store.get(_ref(signature)):
                    return found.text, is_in_this_turn
        return "", False

    def put(self, signature: str, prefix: str) -> None:
        items = [Archived(_ref(signature), "thinking", prefix)]
        self._memory = self._memory or MemoryArchive(_MEMORY_BYTES)
        self._memory.put(items, replace=True)
        with suppress(*_UNUSABLE):
            self._opened().put(items, replace=True)
            self._opened().sweep()

    def _opened(self) -> Archive:
        self._file = self._file or Archive(_path(), expire_days=_DAYS_KEPT)
        return self._file


class StaleThinking:
    """Of one call: which thinking must go, and what the reply's own will be bound to."""

    def __init__(self, bindings: Bindings, history: list[Any]) -> None:
        self.prefix: str | None = None  # None while the history goes out as the caller wrote it
        self._bindings, self._history = bindings, history

    def expect(self, rewritten: str | None) -> None:
        """For a model that binds thinking. `rewritten` is the question, if it was changed."""
        bound_to, is_in_this_turn = self._bindings.of_last_block(self._history)
        if rewritten is not None or bound_to:
            self.prefix = _NO_EARLIER_THINKING if rewritten is None else ref_of(rewritten)
        if is_in_this_turn and bound_to != self.prefix:
            self.prefix = _NO_THINKING  # the documents changed within a tool loop

    def refused(self) -> None:
        """The server found a block stale."""
        self.prefix = _NO_THINKING
        if last := last_signature(self._history)[0]:
            self._bindings.put(last, _NO_THINKING)

    def note(self, reply: Json) -> None:
        """`reply` is a whole body, or one event of a stream."""
        if self.prefix:
            for signature in signatures_in(reply):
                self._bindings.put(signature, self.prefix)

    def removed_from(self, items: list[Any]) -> list[Any]:
        return without_stale_thinking(items, this_turn_too=self.prefix == _NO_THINKING)


def _path() -> Path:
    return cache_folder() / "thinking.db"


def _ref(signature: str) -> str:
    return f"thinking:{ref_of(signature)}"
