"""A run on disk: a folder, or one .jsonl file. Rows are only ever appended."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from unrot.core.errors import InputError, RunStopped, UnrotError, explain_invalid
from unrot.core.files import write_file
from unrot.core.tokens import Scale
from unrot.core.trial import TRIAL_FORMAT, Setup, Trial
from unrot.experiment.cells import trial_id
from unrot.experiment.journal import Journal, Sent

MANIFEST_FORMAT = 1
_BLOCK = 1 << 16


class Manifest(BaseModel, defer_build=True):
    format_version: int = MANIFEST_FORMAT
    unrot_version: str = ""
    settings: dict[str, Any] = {}  # of the latest command
    scales: dict[str, Scale] = {}  # frozen, so that a resumed run builds the same prompts
    warnings: list[str] = []
    housekeeping: list[str] = []  # those of the warnings that cannot change the verdict
    notes: list[str] = []
    flags: dict[str, list[str]] = {}  # of `unrot measure`, to print with the next step
    next_step: str = ""  # replaces the advice that is derived from the trials; `tune` sets it


class Store:
    def __init__(self, path: Path, probes_file: Path | None = None) -> None:
        """With `probes_file`, `path` is a single file whatever its name."""
        self.path = path
        is_jsonl = path.suffix.lower() == ".jsonl" and not path.is_dir()
        self.is_single_file = is_jsonl or probes_file is not None
        self.trials_file = path if self.is_single_file else path / "trials.jsonl"
        self.report_file = None if self.is_single_file else path / "report.html"
        self._probes_file = probes_file or (path if is_jsonl else path / "probes.jsonl")
        self._manifest_file = None if self.is_single_file else path / "manifest.json"
        self._write_error: RunStopped | None = None
        self.journal = Journal(self._open_journal)

    @property
    def _journal_file(self) -> Path:
        return self.trials_file.with_name(f".{self.trials_file.name}.calls")

    @contextmanager
    def _open_journal(self) -> Iterator[IO[bytes]]:
        with self._explained():
            if self._write_error:
                _mend_last_line(self._journal_file)
            with self._journal_file.open("a+b") as file:
                yield file

    def load_journal(self, is_missing: Callable[[Sent], bool]) -> list[Sent]:
        """The calls of this store's trials that may have been billed, and that `is_missing`."""

        def is_wanted(sent: Sent) -> bool:
            origin = sent.origin
            return is_missing(sent) and self.owns(
                trial_id(origin.curve, origin.kind, origin.recipe)
            )

        if not (self.trials_file.is_file() and self._journal_file.is_file()):
            return []
        with self._journal_file.open("rb") as lines:
            return self.journal.load(lines, is_wanted)

    def beside(self, name: str) -> Path:
        path = self.path
        return path.with_name(f"{path.stem}.{name}") if self.is_single_file else path / name

    def owns(self, trial: str) -> bool:
        """Whether `trials` would give the row with this id."""
        return True

    def trials(self) -> Iterator[Trial]:
        for file in dict.fromkeys([self.trials_file, self._probes_file]):
            for _, trial in read_rows(file) if file.is_file() else ():
                yield trial

    def curves(self) -> set[str]:
        """The keys of the curves that have rows, or that the latest command planned."""
        planned = self.manifest().settings.get("curves", [])
        keys = {Setup.model_validate(setup).key() for setup in planned}
        return keys | {trial.setup.key() for trial in self.trials()}

    def manifest(self) -> Manifest:
        file = self._manifest_file
        if file is None or not file.is_file():
            return Manifest()
        try:
            manifest = Manifest.model_validate_json(file.read_bytes())
        except ValidationError:
            return Manifest()  # the rows hold all that a resume or a report needs
        if manifest.format_version > MANIFEST_FORMAT:
            raise _too_new(str(file))
        return manifest

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Holds the run's lock, which the system releases if the process dies."""
        folder = self.trials_file.parent
        lock = FileLock(folder / f".{self.trials_file.name}.lock", timeout=0)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise UnrotError(
                f"Another run is writing to {self.path}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Choose another --out."
            ) from None
        try:
            self._refuse_other_files()
            with self._explained():
                if not self.trials_file.exists():  # deleting the results starts the run afresh
                    self._journal_file.unlink(missing_ok=True)
                for file in {self.trials_file, self._probes_file, self._journal_file}:
                    _mend_last_line(file)
                self.trials_file.touch()
            yield
        finally:
            lock.release()

    def append(self, trial: Trial) -> None:
        file = self._probes_file if trial.kind == "probe" else self.trials_file
        with self._explained():
            if self._write_error:  # calls were in flight when the disk filled: try to keep them
                _mend_last_line(file)
            with file.open("ab") as rows:
                rows.write(self.encode(trial).encode() + b"\n")
                rows.flush()
                if trial.cost_usd != 0:
                    os.fsync(rows.fileno())

    def encode(self, trial: Trial) -> str:
        return trial.model_dump_json(fallback=str)

    def save_manifest(self, manifest: Manifest) -> None:
        if self._manifest_file:
            with self._explained():
                write_file(self._manifest_file, manifest.model_dump_json(indent=2) + "\n")

    def _refuse_other_files(self) -> None:
        foreign = []
        if self.trials_file.is_file():
            with self.trials_file.open("rb") as rows:
                start = rows.read(20).lstrip()
            ours = (b'{"format_version"', b'{"schema_version"')
            if not any(mark.startswith(start[: len(mark)]) for mark in ours):
                foreign = [] if next(read_rows(self.trials_file), None) else [self.trials_file]
        else:
            others = (self._manifest_file, self.report_file)
            foreign = [
                file
                for file in others
                if file and file.exists() and not self.manifest().unrot_version
            ]
        if foreign:
            raise InputError(
                f"{foreign[0]} exists and is not from an unrot run. Choose another --out."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._write_error = RunStopped(
                f"Cannot write to {self.path}: {error.strerror}. Once that is fixed, the same "
                "command resumes the run."
            )
            raise self._write_error from None


def read_trials(path: Path) -> Iterator[Trial]:
    """Every row of a run folder or a results file, in order."""
    file = trials_file(path)
    yield from Store(path).trials() if path.is_dir() else (trial for _, trial in read_rows(file))


def read_manifest(path: Path) -> Manifest:
    """Only a run's folder has one."""
    return Store(path).manifest() if path.is_dir() else Manifest()


def trials_file(path: Path) -> Path:
    file = path / "trials.jsonl" if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"{file} does not exist. Give a run's folder or a .jsonl file of results.")
    return file


def read_rows(file: Path) -> Iterator[tuple[int, Trial]]:
    """Our rows with their line numbers, from 0. Torn lines and other tools' rows are skipped."""
    with file.open("rb", buffering=_BLOCK) as lines:
        for number, line in enumerate(lines):
            if trial := parse_row(line, f"{file}, line {number + 1}"):
                yield number, trial


def parse_row(line: bytes, where: str) -> Trial | None:
    try:
        trial = _parse_as_written(line)
    except ValidationError:
        row = _json_object(line)
        row = row.get("unrot", row)  # in a row shaped for niah, ours stands beside niah's fields
        if not isinstance(row, dict) or not isinstance(row.get("format_version"), int):
            return None
        if row["format_version"] > TRIAL_FORMAT:
            raise _too_new(where) from None
        try:
            trial = Trial.model_validate(row)
        except ValidationError as error:
            problem = explain_invalid(error, where).splitlines()[0]
            raise InputError(f"{problem}. Restore the line or delete it.") from None
    if trial.format_version > TRIAL_FORMAT:
        raise _too_new(where)
    return trial


def _parse_as_written(line: bytes) -> Trial:
    """Every row of a curve repeats its setup, a third of the row, so that is parsed only once."""
    start, _, rest = line.partition(b',"setup":')
    setup, _, end = rest.partition(b',"recipe":')
    without_setup = b'%b,"setup":null,"recipe":%b' % (start, end)
    return Trial.model_validate_json(without_setup, context=_parse_setup(setup))


_parse_setup = lru_cache(maxsize=256)(Setup.model_validate_json)


def _json_object(line: bytes) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return row if isinstance(row, dict) else {}


def _too_new(where: str) -> InputError:
    return InputError(f"{where} was written by a newer unrot. Upgrade to read it.")


def _mend_last_line(file: Path) -> None:
    """Drop a line that was torn in the writing, so that the next row starts on its own."""
    if not file.is_file():
        return
    with file.open("r+b") as rows:
        start, tail = rows.seek(0, os.SEEK_END), b""
        while start and b"\n" not in tail:
            size = min(start, _BLOCK)
            start = rows.seek(start - size)
            tail = rows.read(size) + tail
        if last := tail.rpartition(b"\n")[2]:
            end = rows.seek(0, os.SEEK_END)
            if _json_object(last):
                rows.write(b"\n")
            else:
                rows.truncate(end - len(last))
