"""Multi-round coreference, in OpenAI's layout or DeepMind's."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from unrot.core.errors import InputError
from unrot.core.request import Message
from unrot.formats.datasets.location import locate_all
from unrot.formats.datasets.rows import CheckedRow, Text, read_rows
from unrot.formats.text import suffix_of

Publisher = Literal["openai", "deepmind"]
_DEEPMIND_PREFIX_CHARS = 12


@dataclass(frozen=True, slots=True)
class MrcrRow:
    publisher: Publisher
    messages: tuple[Message, ...]  # DeepMind's transcript is a single message
    prefix: str
    answer: str  # starts with the prefix
    needles: int | None


class _PromptMessage(CheckedRow):
    role: Literal["system", "user", "assistant"]
    content: str


class _OpenAiRow(CheckedRow):
    prompt: list[_PromptMessage] = Field(min_length=1)
    answer: Text
    random_string_to_prepend: Text
    n_needles: int | None = None

    @field_validator("prompt", mode="before")
    @classmethod
    def _decode(cls, prompt: Any) -> Any:
        try:
            return json.loads(prompt) if isinstance(prompt, str) else prompt
        except json.JSONDecodeError:
            raise ValueError("is not a list of messages in JSON") from None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.answer.startswith(self.random_string_to_prepend):
            raise ValueError("answer does not start with random_string_to_prepend")
        if self.prompt[-1].role != "user":
            raise ValueError("prompt does not end with the user's message")
        return self


class _DeepMindRow(CheckedRow):
    queries: Text
    answer: str = Field(min_length=_DEEPMIND_PREFIX_CHARS + 1)
    num_relevant: int | None = None


def read_mrcr(source: str, needles: int) -> list[MrcrRow]:
    """A CSV file is DeepMind's, any other OpenAI's. `needles` picks a folder's or a hub's files."""
    folder = Path(source).expanduser()
    paths = sorted(folder.rglob(f"mrcr_v2*_{needles}needle_*.csv")) if folder.is_dir() else []
    parts = [f"{needles}needle/{needles}needle_{part}.parquet" for part in (0, 1)]
    # DeepMind's cumulative files repeat the rows of its other files.
    rows = dict.fromkeys(row for path in paths or locate_all(source, parts) for row in _read(path))
    wanted = [row for row in rows if row.needles in (needles, None)]
    if not wanted:
        held = next(iter(rows)).needles
        raise InputError(f"{source} has no row with {needles} needles. Add needles={held}.")
    return wanted


def _read(path: Path) -> list[MrcrRow]:
    if suffix_of(path) == ".csv":
        return [
            MrcrRow(
                "deepmind",
                (Message("user", row.queries),),
                row.answer[:_DEEPMIND_PREFIX_CHARS],
                row.answer,
                row.num_relevant,
            )
            for row in read_rows(path, _DeepMindRow)
        ]
    return [
        MrcrRow(
            "openai",
            tuple(Message(turn.role, turn.content) for turn in row.prompt),
            row.random_string_to_prepend,
            row.answer,
            row.n_needles,
        )
        for row in read_rows(path, _OpenAiRow)
    ]
