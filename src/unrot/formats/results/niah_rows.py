"""The rows of needle-in-a-haystack 2's JSONL. One with an "unrot" key was written by us."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from unrot.core.errors import InputError
from unrot.core.task import Recipe
from unrot.formats.datasets.rows import CheckedRow, check_row
from unrot.formats.results.imported import digest, int_hash
from unrot.formats.text import detect_encoding

FILLER = "unrot_filler"  # the haystack's type where our filler stood in for a folder
_FIXED_NEEDLES = ("single", "multi")
_MARK = b'"schema_version"'
_ROW_START = re.compile(rb'\{\s*"schema_version"')


class _RowScore(CheckedRow):
    value: float = Field(ge=0, le=1)


class _RowUsage(CheckedRow):
    input_tokens: int | None = Field(default=None, ge=0)
    output_tokens: int | None = Field(default=None, ge=0)


class _RowNeedle(CheckedRow):
    text: str = ""
    insertion_token_index: int = Field(default=0, ge=0)


class _RowRecipe(CheckedRow):
    haystack: dict[str, Any] = Field(default_factory=dict)
    needle_placements: tuple[_RowNeedle, ...] = ()
    final_context_token_count: int = 0


class _Metadata(CheckedRow):
    expected_fragments: tuple[str, ...] = ()
    uuid: str = ""
    chain: tuple[str, ...] = ()


class NiahRow(CheckedRow, protected_namespaces=()):
    schema_version: Literal[2]
    run_name: str
    model_id: str
    model_request_name: str | None = None
    task_type: str
    context_length: int = Field(gt=0)
    target_depth_percent: float = Field(ge=0, le=100)
    status: Literal["ok", "error"]
    recipe: _RowRecipe | None = None
    needle_metadata: _Metadata = Field(default_factory=_Metadata)
    expected_answer: str | None = None
    prompt_question: str | None = None
    response: str | None = None
    score: _RowScore | None = None
    usage: _RowUsage | None = None
    cost_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    duration_seconds: float = Field(default=0.0, allow_inf_nan=False)
    error: str | None = None
    timestamp_utc: str = ""
    seed: int | None = None
    base_url: str | None = None  # ours only
    unrot: dict[str, Any] | None = None

    @property
    def run(self) -> tuple[str, str, str]:
        return self.run_name, self.model_id, self.task_type

    @property
    def cell(self) -> tuple[object, ...]:
        return *self.run, self.context_length, self.target_depth_percent, self.seed

    @property
    def needles(self) -> list[str]:
        return [needle.text for needle in self.recipe.needle_placements] if self.recipe else []

    @property
    def haystack(self) -> dict[str, Any]:
        return self.recipe.haystack if self.recipe else {}

    @property
    def has_fixed_needles(self) -> bool:
        return self.task_type in _FIXED_NEEDLES

    @property
    def config_digest(self) -> str:
        """The same for rows of one config, whichever tool wrote them and whatever their UUIDs."""
        asked = {key: value for key, value in self.haystack.items() if key != "start"}
        if asked.get("type") == FILLER:
            asked = {"type": "files", "path": asked.get("instead_of")}
        if asked.get("path"):
            asked["path"] = Path(str(asked["path"])).as_posix()
        texts = [self.prompt_question or "", self.expected_answer or "", *self.needles]
        for code in filter(None, (self.needle_metadata.uuid, *self.needle_metadata.chain)):
            texts = [text.replace(code, "") for text in texts]
        return digest(self.task_type, self.model_request_name, asked, texts)


def cell_recipe(length: int, depth: float, seed: int | None, repeat: int) -> Recipe:
    """The item's number is the same at every length, and negative where there is no seed."""
    item = int_hash(depth, seed, repeat) + 1
    return Recipe(-item if seed is None else item, length, depth, seed or 0)


def seed_of(recipe: Recipe) -> int | None:
    return recipe.seed if recipe.item > 0 else None


def read_niah_rows(path: Path, broken: list[int]) -> Iterator[NiahRow]:
    """The numbers of the lines that hold no row, or only part of one, are added to `broken`."""
    with io.BufferedReader(io.FileIO(path), 1 << 16) as lines:
        # Rows are appended in UTF-8, so a resumed file could not be in another encoding.
        if (detect_encoding(lines.peek()[:2000]) or "").startswith(("utf-16", "utf-32")):
            raise InputError(f"{path}: this is UTF-16 or UTF-32. Save it as UTF-8.")
        for place, line in enumerate(lines, 1):
            is_whole_and_ours = line.startswith(b'{"format_version"') and line.endswith(b"}\n")
            if not line.strip() or (is_whole_and_ours and _MARK not in line):
                continue
            record = _object(line)
            if record is None or not record.keys() & {"schema_version", "format_version"}:
                broken.append(place)
            if row := _checked(record or _after_partial_row(line), f"{path}, line {place}"):
                yield row


def parse_niah_row(line: bytes, where: str) -> NiahRow | None:
    return _checked(_object(line) or _after_partial_row(line), where)


def _checked(record: dict[str, Any], where: str) -> NiahRow | None:
    if "schema_version" not in record or "format_version" in record:
        return None
    fix = "This is not a result row of unrot or niah 2: correct or delete it."
    return check_row(record, NiahRow, where, fix)


def _after_partial_row(line: bytes) -> dict[str, Any]:
    """After a crash, niah appends its next row to the half-written one."""
    ends = (_object(line[start.start() :]) for start in _ROW_START.finditer(line))
    return next(filter(None, ends), {})


def _object(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
