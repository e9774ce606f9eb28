"""Append each call to a file that only its owner can read."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime
from io import FileIO
from pathlib import Path
from typing import Any
from uuid import uuid4

from unrot.core.errors import InputError
from unrot.proxy.bodies import dumps
from unrot.proxy.errors import log
from unrot.proxy.monitor import ProxyMonitor

_MOST_WAIT_SECONDS = 2  # for a slow disk, before the call goes on
_MOST_WAITING_BYTES = 256_000_000
_SHORTEST_KEY = 12  # a shorter one is a placeholder such as "none", which ordinary text holds too
_REMOVED = "[removed]"


class Recorder:
    """Each process has its own file for each day, so no writer can damage another's rows."""

    def __init__(self, folder: Path, monitor: ProxyMonitor) -> None:
        self._folder, self._monitor = folder, monitor
        self._writer = ThreadPoolExecutor(1, "unrot-record")
        self._waiting = 0
        self._failing = False
        self._file: FileIO | None = None
        self._day: date | None = None
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"--record: {folder} cannot be a folder: {error.strerror}.") from None
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"--record: {folder} cannot be written to. Name another folder.")

    async def write(self, row: dict[str, Any], keys: Collection[str]) -> None:
        """Once this returns, a kill cannot lose the row. Cancelling does not stop the write."""
        line = dumps(row)
        for key in keys:
            if len(key) >= _SHORTEST_KEY:
                line = line.replace(dumps(key)[1:-1], _REMOVED.encode())
        if self._waiting > _MOST_WAITING_BYTES:
            self._note_write(0, "the disk is too slow")
            return
        self._waiting += len(line)
        work = asyncio.get_running_loop().run_in_executor(self._writer, self._append, line + b"\n")
        work.add_done_callback(lambda done: self._note_write(len(line), done.result()))
        await asyncio.wait([work], timeout=_MOST_WAIT_SECONDS)

    def close(self) -> None:
        self._writer.shutdown()
        self._close_file()

    def _note_write(self, size: int, fault: str | None) -> None:
        self._waiting -= size
        self._monitor.lost_records += bool(fault)
        if fault and not self._failing:
            log.error("Calls are served, but not recorded in %s: %s.", self._folder, fault)
        self._failing = bool(fault)

    def _append(self, line: bytes) -> str | None:
        """Why the row was lost, if it was."""
        try:
            file = self._todays_file()
            start, rest = file.tell(), memoryview(line)
            try:
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError:
                # If the torn row cannot be taken back, the next one starts a new file.
                self._day, today = None, self._day
                file.truncate(file.seek(start))
                self._day = today
                raise
        except OSError as error:
            return error.strerror or type(error).__name__
        return None

    def _todays_file(self) -> FileIO:
        now = datetime.now(UTC)
        if self._file and self._day == now.date() and os.fstat(self._file.fileno()).st_nlink:
            return self._file
        self._close_file()
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._folder / f"calls-{now:%Y%m%dT%H%M%S}-{uuid4().hex[:8]}.jsonl"
        self._file = FileIO(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600))
        self._day = now.date()
        return self._file

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()


def without_keys(body: Any) -> Any:
    """A request can carry keys too: a gateway's `api_key`, and those of remote MCP servers."""
    secret = {"api_key", "authorization", "authorization_token", "headers", "extra_headers"}

    def cleaned(part: Any) -> Any:
        if not isinstance(part, dict) or secret.isdisjoint(part):
            return part
        return {name: value for name, value in part.items() if name not in secret}

    if not isinstance(body, dict):
        return body
    lists = [name for name in ("tools", "mcp_servers") if isinstance(body.get(name), list)]
    return cleaned(body) | {name: [cleaned(part) for part in body[name]] for name in lists}


def without_echo(text: str, keys: Collection[str]) -> str:
    """An error may quote the caller's key, however short."""
    for key in keys:
        text = text.replace(key, _REMOVED)
    return text
