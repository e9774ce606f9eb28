"""The evaluated CSV files of Chroma's context-rot study."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Annotated, Any

from pydantic import Field

from unrot.core.errors import InputError
from unrot.core.task import Recipe
from unrot.core.trial import Setup, Trial
from unrot.formats.datasets.rows import CheckedRow, R, check_row
from unrot.formats.results.imported import ONE_NEEDLE, digest, imported_trial, int_hash
from unrot.formats.tables import Column, MissingColumn, read_table
from unrot.formats.text import Decoder

_SOURCE = "Chroma's context-rot"
# The files do not name their model. Their names do: gpt_4_1_longmemeval_full_evaluated.csv.
_NAME = re.compile(r"(?P<model>.+?)(?:_(?:niah|longmemeval)_?(?P<variant>.*?))?(?:_?evaluated)?")
_PROVIDER_ERROR = re.compile(r"ERROR[_:]")


class _Judged(CheckedRow):
    question: str
    answer: str
    output: str
    llm_judge_output: str


class _Columns(_Judged):
    custom_id: str | None = None
    token_count: Annotated[int, Field(ge=0)] | None = None
    approximate_input_length: Annotated[int, Field(gt=0)] | None = None
    needle_depth: Annotated[float, Field(ge=0, le=100)] | None = None


class _Copied(CheckedRow):
    num_words: int = Field(gt=1)
    index: int = Field(ge=0)
    token_count: int = Field(gt=0)
    output: str
    levenshtein_score: float = Field(ge=0, le=1)
    modified_word_present: bool
    delta: int
    common_word: str
    modified_word: str


def read_chroma(path: Path, decoder: Decoder, warnings: list[str]) -> list[Trial]:
    try:
        rows = _read(path, _Columns, decoder)
    except MissingColumn as lacking:
        try:
            copied = _read(path, _Copied, decoder)
        except MissingColumn:
            raise InputError(f"{lacking} A .csv must be one of Chroma's evaluated files.") from None
        warnings.append(f"{path}: Chroma leaves refusals out of this file.")
        return _repeated_words(path, copied)
    name = _NAME.fullmatch(path.stem)
    model, variant = (name["model"], name["variant"]) if name else (path.stem, "")
    if rows[0].approximate_input_length is not None:
        _require(path, rows, "approximate_input_length", "needle_depth")
        if len({row.question for row in rows}) == 1:
            warnings.append(ONE_NEEDLE)
        return _needle(path, rows, model, variant)
    if rows[0].custom_id is not None:
        _require(path, rows, "custom_id", "token_count")
        return _memory(path, rows, model, variant)
    raise InputError(
        f"{path}, row 1: Chroma's evaluated files have an approximate_input_length column (the "
        "needle task) or a custom_id column (LongMemEval), and this has neither."
    )


def _read(path: Path, shape: type[R], decoder: Decoder) -> list[R]:
    """As a table, since people look at these files in a spreadsheet and save them again."""
    columns = [Column(name, required=f.is_required()) for name, f in shape.model_fields.items()]
    rows = [check_row(row.cells, shape, row.place) for row in read_table(path, columns, decoder)]
    if not rows:
        raise InputError(f"{path} has no rows.")
    return rows


def _require(path: Path, rows: list[_Columns], *columns: str) -> None:
    for place, row in enumerate(rows, 1):
        for column in columns:
            if getattr(row, column) is None:
                raise InputError(f"{path}, row {place}: {column} is missing. Restore the row.")


def _needle(path: Path, rows: list[_Columns], model: str, variant: str | None) -> list[Trial]:
    questions = sorted({row.question for row in rows})
    setup = Setup(
        model=model,
        task="chroma-needle",
        task_options={"variant": variant} if variant else {},
        inputs_digest=digest(questions),
        source=_SOURCE,
    )
    trials = []
    asked: Counter[object] = Counter()
    for place, row in enumerate(rows):
        cell = (row.approximate_input_length or 0, row.needle_depth or 0.0)
        recipe = Recipe(asked[cell], *cell)
        asked[cell] += 1
        trials.append(imported_trial(setup, recipe, _row(path, place), **_judged(row)))
    return trials


def _memory(path: Path, rows: list[_Columns], model: str, variant: str | None) -> list[Trial]:
    """A file is one condition, focused or full, so all its rows stand at its median length."""
    options = {"history": variant} if variant else {}
    setup = Setup(model=model, task="longmemeval", task_options=options, source=_SOURCE)
    length = max(round(median(row.token_count or 0 for row in rows)), 1)
    return [
        imported_trial(
            setup,
            Recipe(int_hash(row.custom_id), length),
            _row(path, place),
            cluster=int_hash(row.custom_id),
            prompt_tokens=row.token_count,
            unanswerable=(row.custom_id or "").endswith("_abs"),
            **_judged(row),
        )
        for place, row in enumerate(rows)
    ]


def _repeated_words(path: Path, rows: list[_Copied]) -> list[Trial]:
    """Every such file is named evaluated_results.csv, so its folder stands for the model."""
    options = {"common": rows[0].common_word, "odd": rows[0].modified_word}
    model = path.resolve().parent.name if path.stem == "evaluated_results" else path.stem
    setup = Setup(model=model, task="repeated-words", task_options=options, source=_SOURCE)
    lengths = {row.num_words: row.token_count for row in rows}
    return [
        imported_trial(
            setup,
            Recipe(0, lengths[row.num_words], min(100 * row.index / (row.num_words - 1), 100)),
            _row(path, place),
            reply=row.output,
            outcome={0.0: "wrong", 1.0: "correct"}.get(row.levenshtein_score, "partial"),
            score=row.levenshtein_score,
            metrics={"odd_word_present": row.modified_word_present, "word_delta": row.delta},
        )
        for place, row in enumerate(rows)
    ]


def _row(path: Path, place: int) -> tuple[str, int]:
    return str(path.resolve()), place


def _judged(row: _Judged) -> dict[str, Any]:
    fields: dict[str, Any] = {"question": row.question, "expected": (row.answer,)}
    verdict = row.llm_judge_output.strip().lower()
    if _PROVIDER_ERROR.match(row.output):
        return fields | {"outcome": "error", "detail": row.output}
    fields["reply"] = row.output
    if not row.output.strip():
        return fields | {"outcome": "empty"}
    if verdict not in ("true", "false"):
        return fields | {"outcome": "judge_error", "detail": f"The judge said {verdict[:80]!r}."}
    passed = verdict == "true"
    return fields | {"outcome": "correct" if passed else "wrong", "score": float(passed)}
