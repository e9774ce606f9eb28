"""Where removed content goes."""

from __future__ import annotations

import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from unrot.core.errors import InputError

ARCHIVE_FORMAT = 1
_APPLICATION_ID = 0x756E7274  # "unrt"
_SECONDS_TO_WAIT_FOR_A_LOCK = 30


@dataclass(frozen=True, slots=True)
class Archived:
    ref: str
    label: str  # who said it, or the call that returned it
    text: str
    original: Any = None  # the message or block exactly as it was, images and thinking included


class Archive:
    """In memory, or in an SQLite file that survives a restart and that processes can share."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = None if path is None else Path(path).expanduser()
        self._lock = threading.Lock()
        self._items: dict[str, Archived] = {}
        self._database: sqlite3.Connection | None = None
        if self.path is not None:
            self._open(self.path)

    def get(self, ref: str) -> Archived | None:
        if self._database is None:
            return self._items.get(ref)
        with self._guarded():
            query = self._database.execute("SELECT item FROM items WHERE ref = ?", (ref,))
            row = query.fetchone()
        return Archived(ref, *json.loads(row[0])) if row else None

    def put(self, items: Sequence[Archived]) -> None:
        """A ref names its content, so an item that is already there is left alone."""
        if self._database is None:
            for item in items:
                self._items.setdefault(item.ref, item)
        elif items:
            rows = [(i.ref, json.dumps([i.label, i.text, i.original], default=str)) for i in items]
            with self._guarded(), self._database:
                self._database.executemany("INSERT OR IGNORE INTO items VALUES (?, ?)", rows)

    def close(self) -> None:
        if self._database is not None:
            self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, path: Path) -> None:
        with self._guarded():
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # conversations are private
            self._database = database = sqlite3.connect(
                path, _SECONDS_TO_WAIT_FOR_A_LOCK, check_same_thread=False
            )
            with database:
                database.execute("BEGIN IMMEDIATE")
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    database.execute("CREATE TABLE items (ref TEXT PRIMARY KEY, item TEXT)")
                    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    database.execute(f"PRAGMA user_version = {ARCHIVE_FORMAT}")
                [owner] = database.execute("PRAGMA application_id").fetchone()
                [version] = database.execute("PRAGMA user_version").fetchone()
        if (owner, version) != (_APPLICATION_ID, ARCHIVE_FORMAT):
            self.close()
            if owner != _APPLICATION_ID:
                raise InputError(f"{path} is another program's database. Name a new file.")
            raise InputError(
                f"{path} has archive format {version}, and this unrot reads format "
                f"{ARCHIVE_FORMAT}. Upgrade unrot."
            )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"{self.path} cannot be used as an archive: {error}. "
                "Name an archive or a new file, in a folder that can be written."
            ) from None
