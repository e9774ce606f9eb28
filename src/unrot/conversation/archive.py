"""Where removed content goes."""

from __future__ import annotations

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from unrot.conversation.refs import ref_of
from unrot.core.errors import InputError

ARCHIVE_FORMAT = 2
_APPLICATION_ID = 0x756E7274  # "unrt"
_SECONDS_TO_WAIT_FOR_A_LOCK = 30
_DAY = 86_400
_MOST_SECONDS_BETWEEN_UPKEEP = 60
_ANY_CALLER = "*"  # format 1 did not say whose an item was
_TABLE = """
    CREATE TABLE entries (
        ref TEXT, caller TEXT, conversation TEXT, used REAL, item TEXT,
        PRIMARY KEY (ref, caller, conversation)
    );
    CREATE INDEX by_conversation ON entries (conversation);
    CREATE INDEX by_use ON entries (used)"""
_ROW = "ref = ? AND caller = ? AND conversation = ?"


@dataclass(frozen=True)
class Archived:
    ref: str
    label: str  # who said it, or the call that returned it
    text: str
    original: Any = None  # the message or block exactly as it was, images and thinking included


@dataclass(frozen=True, slots=True)
class Owner:
    """Hashes of a caller's key and of a conversation's id. Either is empty if it was not given."""

    caller: str = ""
    conversation: str = ""

    @classmethod
    def of(cls, caller: str | None, conversation: str | None) -> Owner:
        return cls(ref_of(caller) if caller else "", ref_of(conversation) if conversation else "")

    def covers(self, other: Owner) -> bool:
        """With no caller, it stands for every caller's conversation of that id."""
        return self.conversation == other.conversation and self.caller in ("", other.caller)


class Archive:
    """In memory, or in an SQLite file that survives a restart and that processes can share.

    With `expire_days`, a conversation that has not been used for that long is deleted.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, expire_days: float | None = None
    ) -> None:
        if expire_days is not None and not (
            isinstance(expire_days, int | float) and expire_days > 0
        ):
            raise InputError(f"expire_days is a number above 0, such as 30, not {expire_days!r}.")
        self.path = None if path is None else Path(path).expanduser()
        self._expire_days = expire_days
        self._lock = threading.Lock()
        self._owner: Owner | None = None  # set in a copy that `part` made
        self._held: dict[str, None] = {}  # the refs that such a copy has used
        self._renewed = self._swept = time.time()
        self._open()
        if expire_days:
            self.expire(expire_days)

    def get(self, ref: str) -> Archived | None:
        item = self._find(ref)
        if item and self._owner and ref not in self._held:
            self.put([item])  # so that it lives as long as this conversation does
        return item

    def _find(self, ref: str) -> Archived | None:
        owner, query = self._owner, "SELECT item, caller, conversation FROM entries WHERE ref = ?"
        with self._transaction() as database:
            if owner is None:
                row = database.execute(f"{query} LIMIT 1", (ref,)).fetchone()
            else:
                query += " AND caller IN (?, ?) ORDER BY conversation = ? DESC, caller DESC LIMIT 1"
                values = ref, owner.caller, _ANY_CALLER, owner.conversation
                row = database.execute(query, values).fetchone()
        return Archived(ref, *json.loads(row[0])) if row else None

    def put(self, items: Sequence[Archived], *, replace: bool = False) -> None:
        """A ref names its content, so an item that is there is left alone unless `replace`."""
        owner, now = self._owner or Owner(), time.time()
        texts = [json.dumps([item.label, item.text, item.original], default=str) for item in items]
        rows = [
            (item.ref, owner.caller, owner.conversation, now, text)
            for item, text in zip(items, texts, strict=True)
        ]
        update = "used = excluded.used" + ", item = excluded.item" * replace
        with self._transaction() as database:
            insert = "INSERT INTO entries VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
            database.executemany(f"{insert} {update}", rows)
        if self._owner:
            self._held.update(dict.fromkeys(item.ref for item in items))

    def delete(self, conversation: str, caller: str | None = None) -> int:
        """Erase the conversation with this id, for one caller or all. Returns how many items."""
        with self._transaction() as database:
            query = "DELETE FROM entries WHERE conversation = ? AND ? IN ('', caller)"
            values = ref_of(conversation), Owner.of(caller, None).caller
            return database.execute(query, values).rowcount

    def expire(self, days: float) -> int:
        """Erase what no conversation has used for that long. Returns the number of items erased."""
        with self._transaction() as database:
            query = "DELETE FROM entries WHERE used < ?"
            return database.execute(query, (time.time() - days * _DAY,)).rowcount

    def close(self) -> None:
        if self.path:
            self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # For the manager

    def part(self, owner: Owner) -> Archive:
        """The same archive for one conversation, which cannot read another caller's items."""
        part = copy(self)
        part._owner, part._held, part._renewed = owner, {}, time.time()
        return part

    def hold(self, refs: Iterable[str]) -> None:
        """Keep these items for as long as this part's conversation lives."""
        found = [self._find(ref) for ref in refs if ref not in self._held]
        self.put([item for item in found if item])

    def renew(self) -> bool:
        """Keep a part's items from expiring. False if they are gone, through any process."""
        if not (self._owner and self._held):
            return True
        now, whose = time.time(), (self._owner.caller, self._owner.conversation)
        with self._transaction() as database:
            if now - self._renewed < self._upkeep_seconds:
                query = f"SELECT 1 FROM entries WHERE {_ROW}"
                return bool(database.execute(query, (next(iter(self._held)), *whose)).fetchone())
            rows, self._renewed = [(now, ref, *whose) for ref in self._held], now
            query = f"UPDATE entries SET used = ? WHERE {_ROW}"
            return database.executemany(query, rows).rowcount == len(rows)

    def sweep(self) -> None:
        """Apply `expire_days`, if it is time to."""
        if self._expire_days and time.time() - self._swept >= self._upkeep_seconds:
            self._swept = time.time()
            self.expire(self._expire_days)

    @property
    def _upkeep_seconds(self) -> float:
        return min(_MOST_SECONDS_BETWEEN_UPKEEP, (self._expire_days or 1) * _DAY / 10)

    def _open(self) -> None:
        with self._explained():
            if path := self.path:
                path.parent.mkdir(parents=True, exist_ok=True)
                if not path.exists():
                    path.touch(mode=0o600)  # conversations are private
            self._database = sqlite3.connect(
                path or ":memory:", _SECONDS_TO_WAIT_FOR_A_LOCK, check_same_thread=False
            )
        with self._transaction() as database:
            database.execute("PRAGMA secure_delete = ON")  # erased text is overwritten
            database.execute("BEGIN IMMEDIATE")
            [program] = database.execute("PRAGMA application_id").fetchone()
            [version] = database.execute("PRAGMA user_version").fetchone()
            is_new = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
            if is_new or (program, version) == (_APPLICATION_ID, 1):
                _create_or_migrate(database, is_new)
                return
        if (program, version) != (_APPLICATION_ID, ARCHIVE_FORMAT):
            self.close()
            if program != _APPLICATION_ID:
                raise InputError(f"{path} is another program's database. Name a new file.")
            raise InputError(
                f"{path} has archive format {version}, and this unrot reads formats up to "
                f"{ARCHIVE_FORMAT}. Upgrade unrot."
            )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._lock, self._database:
            yield self._database

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"{self.path} cannot be used as an archive: {error}. "
                "Name an archive or a new file, in a folder that can be written."
            ) from None


def _create_or_migrate(database: sqlite3.Connection, is_new: bool) -> None:
    for statement in _TABLE.split(";"):  # executescript would end the transaction
        database.execute(statement)
    if not is_new:
        copy_rows = "INSERT INTO entries SELECT ref, ?, '', ?, item FROM items"
        database.execute(copy_rows, (_ANY_CALLER, time.time()))
        database.execute("DROP TABLE items")
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {ARCHIVE_FORMAT}")
