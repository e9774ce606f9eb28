"""needle-in-a-haystack 2's JSONL. A row with an "unrot" key is ours, and the store reads it."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, Literal

from pydantic import Field, ValidationError

from unrot.core.errors import InputError, explain_invalid
from unrot.core.reply import Usage
from unrot.core.task import Recipe
from unrot.core.trial import Setup, Trial
from unrot.formats.datasets.rows import Row
from unrot.formats.results.imported import ONE_NEEDLE, Imported, digest, imported_trial, number

_MARK = b'"schema_version"'
_ROW_START = re.compile(rb'\{\s*"schema_version"')
_OVERFLOW = re.compile(r"maximum context length is (\d+)|prompt is too long.*> (\d+)")
_FIXED_NEEDLES = ("single", "multi")
_LEAST_KEPT = 0.75  # of what the run's own ratio of counts predicts


class _Score(Row):
    value: float = Field(ge=0, le=1)


class _Usage(Row):
    input_tokens: int | None = Field(default=None, ge=0)
    output_tokens: int | None = Field(default=None, ge=0)


class _Placement(Row):
    text: str = ""


class _Recipe(Row):
    haystack: dict[str, Any] = Field(default_factory=dict)
    needle_placements: tuple[_Placement, ...] = ()
    final_context_token_count: int = 0


class _Result(Row, protected_namespaces=()):
    schema_version: Literal[2]
    run_name: str
    model_id: str
    task_type: str
    context_length: int = Field(gt=0)
    target_depth_percent: float = Field(ge=0, le=100)
    status: Literal["ok", "error"]
    recipe: _Recipe | None = None
    expected_answer: str | None = None
    prompt_question: str | None = None
    response: str | None = None
    score: _Score | None = None
    usage: _Usage | None = None
    cost_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    duration_seconds: float = Field(default=0.0, allow_inf_nan=False)
    error: str | None = None
    timestamp_utc: str = ""
    seed: int | None = None
    unrot: dict[str, Any] | None = None

    @property
    def run(self) -> tuple[str, str, str]:
        return self.run_name, self.model_id, self.task_type

    @property
    def cell(self) -> tuple[object, ...]:
        return *self.run, self.context_length, self.target_depth_percent, self.seed

    @property
    def counted(self) -> float | None:
        """The server's count of the prompt, over niah's count of its context."""
        sent = self.recipe.final_context_token_count if self.recipe else 0
        seen = self.usage.input_tokens if self.usage else None
        return seen / sent if seen and sent else None


def read_niah_v2(path: Path) -> Imported:
    """An error row gives way to a later row for its cell; any other repeat is one more trial."""
    torn: list[int] = []
    rows = list({digest(row.model_dump()): row for row in _rows(path, torn)}.values())
    last = {row.cell: place for place, row in enumerate(rows)}
    runs: dict[object, list[_Result]] = defaultdict(list)
    for place, row in enumerate(rows):
        if row.status == "ok" or last[row.cell] == place:
            runs[row.run].append(row)
    found = Imported([trial for run in runs.values() for trial in _trials(run)])
    if torn:
        more = f" and {len(torn) - 1} more" if len(torn) > 1 else ""
        found.warnings.append(
            f"{path}, line {torn[0]}{more}: a torn or unreadable row is left out."
        )
    if any(row.task_type in _FIXED_NEEDLES and not row.unrot for row in rows):
        found.warnings.append(ONE_NEEDLE)
    return found


def _rows(path: Path, torn: list[int]) -> Iterator[_Result]:
    with path.open("rb") as lines:
        for place, line in enumerate(lines, 1):
            is_whole_and_ours = line.startswith(b'{"format_version"') and line.endswith(b"}\n")
            if not line.strip() or (is_whole_and_ours and _MARK not in line):
                continue
            record = _object(line)
            if record is None:
                torn.append(place)
                # After a crash, niah appends its next row to the torn one.
                glued = (_object(line[start.start() :]) for start in _ROW_START.finditer(line))
                record = next(filter(None, glued), None)
            if record is None or "format_version" in record:
                continue
            if "unrot" in record and record["unrot"].get("kind", "trial") != "trial":
                continue
            try:
                yield _Result.model_validate(record)
            except ValidationError as error:
                problem = explain_invalid(error, f"{path}, line {place}").splitlines()[0]
                raise InputError(
                    f"{problem}. This is not a result row of unrot or niah 2: correct or delete it."
                ) from None


def _object(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return (
        record if isinstance(record, dict) and isinstance(record.get("unrot", {}), dict) else None
    )


def _trials(run: list[_Result]) -> Iterator[Trial]:
    theirs = sorted((row for row in run if not row.unrot), key=lambda row: row.seed or 0)
    if not theirs:
        return
    continued = _continued_as(run)
    shortest = min(row.context_length for row in theirs)
    ratios = [row.counted for row in theirs if row.context_length == shortest and row.counted]
    # A steady ratio between the counts is only another tokenizer.
    usual = min(median(ratios), 1.0) if ratios else 0.0
    # An error row may lack its recipe, and belongs to the curve all the same.
    sample = next((row for row in theirs if row.recipe and row.recipe.haystack), theirs[0])
    asked: Counter[object] = Counter()
    for row in theirs:
        setup = continued or _setup(row if row.status == "ok" else sample)
        cell = (setup.key(), row.context_length, row.target_depth_percent)
        recipe = Recipe(asked[cell], row.context_length, row.target_depth_percent, row.seed or 0)
        asked[cell] += 1
        used = row.usage
        usage = Usage(used.input_tokens or 0, used.output_tokens or 0) if used else None
        needles = row.recipe.needle_placements if row.recipe else ()
        yield imported_trial(
            setup,
            recipe,
            row.model_dump(),
            cluster=number(recipe.length, recipe.depth, row.expected_answer),
            question=row.prompt_question or "",
            expected=(row.expected_answer,) if row.expected_answer else (),
            evidence=" ".join(needle.text for needle in needles),
            reply=row.response,
            reported_tokens=row.usage.input_tokens if row.usage else None,
            usage=usage,
            cost_usd=row.cost_usd,
            seconds=row.duration_seconds,
            time=row.timestamp_utc,
            **_outcome(row, usual),
        )


def _setup(row: _Result) -> Setup:
    recipe = row.recipe or _Recipe()
    needles = [needle.text for needle in recipe.needle_placements]
    fixed = sorted(needles) if row.task_type in _FIXED_NEEDLES else len(needles)
    return Setup(
        model=row.model_id,
        model_settings={"run": row.run_name},
        task=row.task_type,
        inputs_digest=digest(recipe.haystack, fixed),
        tokenizer="cl100k_base",
        source="niah 2",
    )


def _continued_as(run: list[_Result]) -> Setup | None:
    """A run that unrot finished is one curve, if both tools count lengths and scores alike."""
    try:
        ours = [(row, Trial.model_validate(row.unrot)) for row in run if row.unrot]
    except ValidationError:
        return None  # the store names the faulty line
    alike = all(
        trial.recipe.length == row.context_length
        and (trial.score is None or (row.score is not None and trial.score == row.score.value))
        for row, trial in ours
    )
    return ours[0][1].setup if alike and len({t.setup.key() for _, t in ours}) == 1 else None


def _outcome(row: _Result, usual_ratio: float) -> dict[str, Any]:
    if row.status == "error" or row.score is None:
        if overflow := _OVERFLOW.search(row.error or ""):
            limit = int(overflow[1] or overflow[2])
            return {"outcome": "overflow", "limit": limit, "detail": row.error}
        return {"outcome": "error", "detail": row.error or ""}
    value = row.score.value
    if row.usage and row.counted and row.counted < _LEAST_KEPT * usual_ratio:
        detail = "The server counted far fewer tokens than were sent, so niah's score is set aside."
        kept = {"limit": row.usage.input_tokens, "metrics": {"niah_score": value}}
        return {"outcome": "truncated", "detail": detail, **kept}
    if row.response is not None and not row.response.strip():
        return {"outcome": "empty"}
    return {"outcome": {0.0: "wrong", 1.0: "correct"}.get(value, "partial"), "score": value}
