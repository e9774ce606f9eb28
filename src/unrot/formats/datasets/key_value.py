"""Lost in the Middle's key-value files."""

from __future__ import annotations

from typing import Self

from pydantic import model_validator

from unrot.formats.datasets.location import locate_all
from unrot.formats.datasets.rows import CheckedRow, Text, read_rows

_FILES = [f"kv_retrieval_data/kv-retrieval-{keys}_keys.jsonl.gz" for keys in (75, 140, 300)]


class KeyValueRow(CheckedRow):
    ordered_kv_records: list[tuple[str, str]]
    key: Text
    value: Text

    @model_validator(mode="after")
    def _holds_its_answer(self) -> Self:
        if [value for key, value in self.ordered_kv_records if key == self.key] != [self.value]:
            raise ValueError("ordered_kv_records must hold the key once, with the row's value")
        return self


def read_key_values(source: str) -> list[KeyValueRow]:
    return [row for path in locate_all(source, _FILES) for row in read_rows(path, KeyValueRow)]
