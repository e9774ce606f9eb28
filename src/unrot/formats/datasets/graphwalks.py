"""OpenAI's GraphWalks: each row is a whole prompt and the nodes that answer it."""

from __future__ import annotations

from typing import Literal

from pydantic import AliasChoices, Field

from unrot.formats.datasets.location import locate_all
from unrot.formats.datasets.rows import CheckedRow, Text, read_rows

_FILES = ["graphwalks_128k_and_shorter.parquet", "graphwalks_256k_to_1mil.parquet"]


class GraphRow(CheckedRow):
    prompt: Text
    answer_nodes: list[str] = Field(validation_alias=AliasChoices("answer_nodes", "answer"))
    problem_type: Literal["bfs", "parents"]


def read_graphwalks(source: str) -> list[GraphRow]:
    return [row for path in locate_all(source, _FILES) for row in read_rows(path, GraphRow)]
