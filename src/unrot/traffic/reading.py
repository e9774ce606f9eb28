"""Tells each file's format, and reads related files in the order in which they were written."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path

from unrot.core.errors import InputError
from unrot.core.wording import count
from unrot.dialects.wire import text_at
from unrot.formats.text import Decoder
from unrot.traffic.atif import is_atif, read_atif
from unrot.traffic.claude_code import compacted_at, is_claude_code, read_claude_code
from unrot.traffic.codex import is_codex, lineage, read_codex, reports_usage
from unrot.traffic.events import Listener
from unrot.traffic.fields import objects
from unrot.traffic.files import LogFile, find_files
from unrot.traffic.otel import is_otel, otel_spans
from unrot.traffic.platforms import is_langfuse, is_langsmith, langfuse_spans, langsmith_spans
from unrot.traffic.requests import format_of, read_requests
from unrot.traffic.seen import Seen
from unrot.traffic.spans import read_spans

READABLE = (
    "unrot reads Claude Code and Codex CLI sessions, OpenTelemetry spans, Langfuse and LangSmith "
    "exports, ATIF, Inspect and SWE-agent logs, lists of messages, and rows of prompt and reply."
)
_ROWS_TO_TELL = 2_000
_SPANS = {"langsmith": langsmith_spans, "langfuse": langfuse_spans, "otel": otel_spans}
_TESTS = {"atif": is_atif, "langsmith": is_langsmith, "langfuse": is_langfuse, "otel": is_otel}


@dataclass(frozen=True, slots=True)
class Log:
    file: LogFile
    format: str
    started: str = ""
    session: str = ""
    parent: str = ""
    has_usage: bool = True

    @property
    def path(self) -> Path:
        return self.file.path

    def compacted_at(self) -> int:
        """The largest context that the agent itself found full, or 0."""
        if self.format != "claude-code":
            return 0
        return compacted_at(objects(self.file.rows_with('"compactMetadata"')))


def find_logs(
    paths: Sequence[str | PathLike[str]], warnings: list[str], encoding: str | None = None
) -> list[Log]:
    """Originals come before the resumed sessions and forks that repeat them."""
    logs, faults, others = [], [], []
    for path, named in find_files(paths).items():
        file = LogFile(path, Decoder(encoding, lambda said: _add_once(warnings, said)))
        if log := _identify(file):
            logs.append(log)
        elif file.fault or named:
            faults.append(" ".join(file.problems) or f"{path} holds no messages.")
        else:
            others.append(path)
    if others:
        more = f" and {len(others) - 1:,} more" if len(others) > 1 else ""
        faults.append(f"Skipped {others[0]}{more}: no messages there.")
    if not logs:
        raise InputError(f"{faults[0]} {READABLE}")
    warnings += faults
    return sorted(logs, key=lambda log: (bool(log.parent), log.started, log.path.stat().st_size))


def read_logs(
    logs: Sequence[Log], start_run: Callable[[Log, str], Listener], warnings: list[str]
) -> None:
    """Sends each run's events to the listener that `start_run` gives for it."""
    parents = {log.session: log.parent for log in logs if log.parent}
    roots = [_root(log.session or log.parent, parents) for log in logs]
    sizes = Counter(roots)
    families: dict[str, dict[int, int]] = defaultdict(dict)
    seen = Seen()
    for log, root in zip(logs, roots, strict=True):
        rows, start = objects(log.file), partial(start_run, log)
        remarks: list[str] = []
        if log.format == "claude-code":
            read_claude_code(rows, start, seen)
        elif log.format == "codex":
            family = families[root] if root and sizes[root] > 1 else None
            read_codex(rows, start(""), has_usage=log.has_usage, family=family)
        elif log.format == "atif":
            remarks = read_atif(rows, start)
        elif log.format in _SPANS:
            remarks = read_spans(rows, _SPANS[log.format], start, seen)
        else:
            remarks = read_requests(log.file, start, seen)
        warnings += [f"{log.path}: {remark}" for remark in remarks] + log.file.problems


def lacks_text(calls: int) -> str:
    return (
        f"The logs lack the prompts of {count(calls, 'call')}, which are counted but cannot be "
        "replayed. Turn on the capture of content; for OpenTelemetry, set "
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY."
    )


def _identify(file: LogFile) -> Log | None:
    for value in islice(file, _ROWS_TO_TELL):
        for row in objects([value]):
            started = text_at(row, "timestamp")
            if is_claude_code(row):
                return Log(file, "claude-code", started)
            if is_codex(row):
                session, parent = lineage(islice(objects(file), 20))
                has_usage = any(map(reports_usage, islice(objects(file), 200)))
                return Log(file, "codex", started, session, parent, has_usage)
            if name := next((name for name, fits in _TESTS.items() if fits(row)), None):
                return Log(file, name)
        if name := format_of(value):
            return Log(file, name)
    return None


def _add_once(warnings: list[str], warning: str) -> None:
    if warning not in warnings:
        warnings.append(warning)


def _root(session: str, parents: dict[str, str]) -> str:
    visited = set()
    while session in parents and session not in visited:
        visited.add(session)
        session = parents[session]
    return session
