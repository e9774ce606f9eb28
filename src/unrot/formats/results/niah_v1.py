"""needle-in-a-haystack's first format: a JSON file for each trial, or one list of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import AliasChoices, Field

from unrot.core.errors import InputError
from unrot.core.task import Recipe
from unrot.core.trial import Setup, Trial
from unrot.formats.datasets.rows import CheckedRow, check_row
from unrot.formats.json_file import read_json_values
from unrot.formats.results.imported import ONE_NEEDLE, digest, imported_trial
from unrot.formats.text import Decoder

_TOP_GRADE = 10
_FIX = "A .json file must hold niah 1 results; for a run of unrot, give its folder."


class _Graded(CheckedRow, protected_namespaces=()):
    context_length: int = Field(
        gt=0, validation_alias=AliasChoices("context_length", "token_limit")
    )
    depth_percent: float = Field(ge=0, le=100)
    score: float = Field(ge=0, le=_TOP_GRADE)
    model: str | None = None
    needle: str = ""
    model_response: str | None = None


def read_niah_v1(files: Sequence[Path], decoder: Decoder, warnings: list[str]) -> Iterator[Trial]:
    """Grade 10 is correct, and any lower grade is wrong."""
    warnings.append(ONE_NEEDLE)
    asked: Counter[object] = Counter()
    for file in files:
        for place, row in enumerate(_rows(file, decoder)):
            needle = row.needle.strip()
            setup = Setup(
                # The lists name no model, and a repeat's name ends in a number.
                model=row.model or re.sub(r"(?<=Results)_\d+$", "", file.stem, flags=re.I),
                task="niah",
                inputs_digest=digest(needle),
                source="niah 1",
            )
            cell = (setup.key(), row.context_length, row.depth_percent)
            recipe = Recipe(asked[cell], row.context_length, row.depth_percent)
            asked[cell] += 1
            passed = row.score == _TOP_GRADE
            yield imported_trial(
                setup,
                recipe,
                (str(file.resolve()), place),
                outcome="correct" if passed else "wrong",
                score=float(passed),
                metrics={"grade": row.score},
                detail=f"Graded {row.score:g} of {_TOP_GRADE}.",
                evidence=needle,
                reply=row.model_response,
            )


def _rows(file: Path, decoder: Decoder) -> list[_Graded]:
    values = (value for _, value in read_json_values(file, decoder))
    records = [each for value in values for each in (value if isinstance(value, list) else [value])]
    if not records:
        raise InputError(f"{file} has no rows.")
    return [check_row(row, _Graded, f"{file}, row {n}", _FIX) for n, row in enumerate(records, 1)]
