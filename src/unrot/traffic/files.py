"""Finds log files under the paths that the user named, and streams their JSON values."""

from __future__ import annotations

import gzip
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import IO, Any, cast

import ijson
import zstandard

from unrot.core.errors import InputError
from unrot.formats.columns import Column
from unrot.formats.datasets.rows import parquet_rows
from unrot.formats.tables import read_table
from unrot.formats.text import Decoder, suffix_of
from unrot.traffic.requests import ROW_FIELDS

MAX_LINE_CHARACTERS = 12_000_000  # with an emoji in it, each copy takes four bytes a character
_PARSED_WHOLE = 8_000_000  # characters; a longer document is streamed
_LOG_NAME = re.compile(
    r".*\.(jsonl?|ndjson|traj|eval|csv|tsv|parquet)(\.gz|\.zstd?)?", re.IGNORECASE | re.DOTALL
)
_SETTINGS = ("model", "system", "instructions", "tools")
# Where a long document keeps its bulk, with the fields that are needed to read that.
_LISTS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("messages", "input", "request.messages", "request.input"), _SETTINGS),
    "history": ("model",),
    "steps": ("schema_version", "agent"),
    **dict.fromkeys(("samples", "spans", "observations", "data", "runs"), ()),
    "resourceSpans.item.scopeSpans.item.spans": (),
}
_COLUMNS = [
    Column(names[0], fallbacks=names[1:], required=n < 2) for n, names in enumerate(ROW_FIELDS)
]
_ZIP_ZSTD = 93  # the compression method of Inspect's logs, which zipfile learns in Python 3.14
_SNIFFED = 65_536  # bytes, to tell the encoding
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s\ufeff]*")
_UNREADABLE = (
    OSError, EOFError, ValueError, NotImplementedError,
    zlib.error, zstandard.ZstdError, ijson.JSONError, zipfile.BadZipFile,
)  # fmt: skip


def find_files(paths: Sequence[str | PathLike[str]]) -> dict[Path, bool]:
    """Each file once, with whether it was named itself and not found in a folder."""
    if not paths or not all(str(path).strip() for path in paths):
        raise InputError("Name the log files or folders to read. No folder is read by default.")
    found: dict[Path, tuple[Path, bool]] = {}
    for path in (Path(path).expanduser() for path in paths):
        if path.is_file():
            found[path.resolve()] = (path, True)
        elif path.is_dir():
            inside = [p for p in path.rglob("*") if _LOG_NAME.fullmatch(p.name) and p.is_file()]
            if not inside:
                raise InputError(
                    f"{path} holds no logs, such as .jsonl or .json files. Check the path."
                )
            for file in sorted(inside):
                found.setdefault(file.resolve(), (file, False))
        elif path.exists():
            raise InputError(f"{path} is a pipe or a device. Save the log, and name that file.")
        else:
            raise InputError(f"{path} does not exist. Name a log file, or a folder of them.")
    return dict(found.values())


@dataclass
class LogFile:
    """Iterating gives the values in the file. What could not be read is noted, not raised."""

    path: Path
    decoder: Decoder
    encoding: str = field(default="", init=False)
    skipped: Counter[str] = field(default_factory=Counter)  # lines, by the reason
    first_skipped: int = 0
    fault: str = ""  # why reading stopped early

    def __iter__(self) -> Iterator[Any]:
        self.skipped, self.first_skipped, self.fault = Counter(), 0, ""
        try:
            yield from self._values()
        except InputError as error:
            self.fault = f"cannot be read ({str(error).removeprefix(str(self.path)).strip(':,. ')})"
        except _UNREADABLE as error:
            reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            self.fault = f"cannot be read to its end ({reason})"
        except RecursionError:
            self.fault = "is nested too deeply"

    @property
    def problems(self) -> list[str]:
        said = [f"{self.path} {self.fault}."] if self.fault else []
        if self.first_skipped:
            why = ", ".join(f"{lines:,} {name}" for name, lines in sorted(self.skipped.items()))
            said.append(f"{self.path}: skipped lines ({why}), from line {self.first_skipped}.")
        return said

    def rows_with(self, text: str) -> Iterator[Any]:
        """A quick look at the lines that hold some text. Reading the file reports its faults."""
        with suppress(*_UNREADABLE), self._open() as file:
            yield from (_parse(line) for line in _bounded_lines(file) if text in line)

    def _values(self) -> Iterator[Any]:
        suffix = suffix_of(self.path)
        if suffix in (".csv", ".tsv"):
            return (dict(row.cells) for row in read_table(self.path, _COLUMNS, self.decoder))
        if suffix == ".parquet":
            return parquet_rows(self.path)
        if suffix == ".eval":
            return self._samples()
        return self._document() if self._is_document() else self._lines()

    def _samples(self) -> Iterator[Any]:
        """Inspect's archive has a JSON file for each sample."""
        with zipfile.ZipFile(self.path) as archive:
            members = {m.filename: m for m in archive.infolist() if m.filename[:8] == "samples/"}
            for member in members.values():
                is_zstd = member.compress_type == _ZIP_ZSTD
                if is_zstd:  # read it as it is stored, and unpack it here
                    member.compress_type, member.file_size = 0, member.compress_size
                    del member.CRC
                with archive.open(member) as file:
                    yield json.load(_unzstd(file) if is_zstd else file)

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        if not self.encoding:
            self.encoding = self.decoder.encoding_of(self._encoding_sample(), self.path)
        with self._bytes() as stream:
            yield io.TextIOWrapper(stream, self.encoding, errors="replace")

    def _encoding_sample(self) -> bytes:
        """The file's start. ASCII fits any encoding, so then also the first line that is not."""
        head = bytearray()
        with self._bytes() as stream, suppress(*_UNREADABLE):
            while len(head) < _SNIFFED and (more := stream.read1()):
                head += more
            if head.isascii() and b"\0" not in head:
                lines = iter(partial(stream.readline, _SNIFFED), b"")
                head += next((line for line in lines if not line.isascii()), b"")
        return bytes(head)

    @contextmanager
    def _bytes(self) -> Iterator[io.BufferedReader[Any]]:
        with self.path.open("rb") as file:
            stream: io.BufferedReader[Any] = file
            if file.peek(4).startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(gzip.GzipFile(fileobj=file))
            elif file.peek(4).startswith(zstandard.FRAME_HEADER):
                stream = _unzstd(file)
            yield stream

    def _is_document(self) -> bool:
        """Whether one value spans many lines, or the only line is too long to parse whole."""
        with self._open() as file:
            lines = (line for line in _bounded_lines(file) if not line.isspace())
            first = next(lines, "").lstrip()
            if not first.startswith(("[", "{")):
                return False
            if len(first) < _PARSED_WHOLE and _parse(first) is not None:
                return False
            return first.rstrip().endswith(("[", ",")) or not next(lines, "").startswith("{")

    def _lines(self) -> Iterator[Any]:
        with self._open() as file:
            for number, line in enumerate(_bounded_lines(file), 1):
                if line.isspace():
                    continue
                if len(line) == MAX_LINE_CHARACTERS:
                    self.skipped[f"over {MAX_LINE_CHARACTERS:,} characters"] += 1
                elif (value := _parse(line)) is None:
                    self.skipped["not JSON"] += 1
                else:
                    yield value
                    continue
                self.first_skipped = self.first_skipped or number

    def _document(self) -> Iterator[Any]:
        with self._open() as file:
            text = file.read(_PARSED_WHOLE)
        if len(text) == _PARSED_WHOLE:
            yield from self._streamed(is_list=text.lstrip().startswith("["))
            return
        end = 0
        while (gap := _GAP.match(text, end)) and gap.end() < len(text):
            try:
                value, end = _DECODER.raw_decode(text, gap.end())
            except ValueError as error:
                self.fault = f"is not valid JSON ({error})"
                return
            yield value

    def _streamed(self, *, is_list: bool) -> Iterator[Any]:
        """A long list as its items, and a long request as its settings and then its messages."""
        if is_list:
            yield from self._at("item")
            return
        with self._open() as file:
            events = ijson.parse(_AsUtf8(file), multiple_values=True)
            place = next(
                (at for at, kind, _ in events if kind == "start_array" and at in _LISTS), ""
            )
        if place:
            owner = "".join(place.rpartition(".")[:2])
            if settings := {key: next(self._at(owner + key), None) for key in _LISTS[place]}:
                yield settings | {place.removeprefix(owner): []}
            yield from self._at(f"{place}.item")

    def _at(self, prefix: str) -> Iterator[Any]:
        with self._open() as file:
            for item in ijson.items(_AsUtf8(file), prefix, multiple_values=True):
                # ijson gives decimals. Its option for floats refuses the 128-bit ids of traces.
                yield json.loads(json.dumps(item, default=float))


@dataclass
class _AsUtf8:
    file: IO[str]

    def read(self, size: int) -> bytes:
        return self.file.read(size).encode()


def _unzstd(file: IO[bytes]) -> io.BufferedReader[Any]:
    frames = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    return io.BufferedReader(cast(io.RawIOBase, frames))


def _bounded_lines(file: IO[str]) -> Iterator[str]:
    """A line over the limit comes cut to the limit, and its rest is never held."""
    while line := file.readline(MAX_LINE_CHARACTERS):
        yield line
        while len(line) == MAX_LINE_CHARACTERS and not line.endswith("\n"):
            line = file.readline(MAX_LINE_CHARACTERS)


def _parse(line: str) -> Any:
    try:
        # Joined files have byte-order marks inside, and a crash can leave zero bytes.
        return _DECODER.decode(line.lstrip("\ufeff\0"))
    except (ValueError, RecursionError):
        return None
