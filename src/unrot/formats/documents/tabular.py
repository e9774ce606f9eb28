"""Tables and JSON: one document for each row where the rows are passages, or else one in all."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unrot.core.errors import InputError
from unrot.core.request import Document
from unrot.formats.documents import markdown
from unrot.formats.json_file import read_json_values
from unrot.formats.question_shapes import squad_articles
from unrot.formats.tables import (
    JSON_SUFFIXES,
    WORKBOOK_SUFFIXES,
    Column,
    MissingColumn,
    Row,
    read_table,
)
from unrot.formats.text import Decoder, read_text, suffix_of
from unrot.formats.xlsx import read_sheets

TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)
PASSAGE_COLUMNS = (
    Column(
        "text", fallbacks=("page_content", "content", "passage", "chunk", "body"), required=True
    ),
    Column("title"),
)
# These names say that a row is a passage. A `content` or `body` may be an ordinary column.
_PASSAGE = Column("text", fallbacks=("page_content", "passage", "chunk"), required=True)
_BOOKKEEPING = re.compile(r"(.*_)?id|source|metadata|page|url|embedding|vector", re.IGNORECASE)
_ESCAPED_LETTERS = re.compile(r"\\\\|(?:\\u(?!00[0-7])[\da-fA-F]{4})+")


def read_tabular(path: Path, source: str, decoder: Decoder) -> tuple[list[Document], str]:
    """The documents, and what they lack."""
    suffix, notices = suffix_of(path), []
    values: list[Any] = []  # all that the file holds, where rows may be only a part of it
    if suffix in WORKBOOK_SUFFIXES:
        hidden: list[str] = []
        visible = read_sheets(path, hidden)
        sheets = {name: [cells for _, cells in rows] for name, rows in visible.items()}
        values = list(sheets.values())
        if hidden:
            notices.append(f"its hidden sheets were not read: {', '.join(hidden)}")
    elif suffix in JSON_SUFFIXES:
        values = [value for _, value in read_json_values(path, decoder)]
        if paragraphs := _squad_paragraphs(values, source):
            return paragraphs, ""
    try:
        rows = read_table(path, PASSAGE_COLUMNS, decoder)
        if _holds_all(rows, values):
            documents, more = _passages(rows, source)
            return documents, "; ".join(notices + more)
    except InputError:
        pass  # any other table, such as a price list, is one document
    if suffix in WORKBOOK_SUFFIXES:
        text = "\n\n".join(f"# {name}\n\n{markdown.table(t)}" for name, t in sheets.items() if t)
    else:
        text = read_text(path, decoder=decoder).strip("\n").rstrip()
    if suffix in JSON_SUFFIXES:
        text = _ESCAPED_LETTERS.sub(
            lambda e: e[0] if e[0] == r"\\" else json.loads(f'"{e[0]}"'), text
        )
    return [Document(text, metadata={"source": source})], "; ".join(notices)


def row_metadata(row: Row, source: str, number: int) -> dict[str, str]:
    fields = {k: v for k, v in row.cells.items() if k not in ("text", "title")}
    if isinstance(fields.get("metadata"), dict):
        fields |= fields.pop("metadata")
    metadata = {k: _as_text(v) for k, v in fields.items() if v}
    if "source" in metadata:
        metadata["origin"] = metadata["source"]
    return metadata | {"source": source, "row": str(number)}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _holds_all(rows: list[Row], values: list[Any]) -> bool:
    """Whether no other sheet, table or key holds anything that the rows lack."""
    if not values:  # a CSV file's rows lack any column whose name is repeated or missing
        names = list(rows[0].header) if rows else []
        named = [name for name in names if name]
        return len(set(named)) == len(named) and "" not in names[1 : len(named)]
    kept = {leaf for row in rows for leaf in _leaves([list(row.cells.values()), list(row.header)])}
    return kept.issuperset(_leaves(values))


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _leaves(child)
    elif value is not None and (text := str(value).strip()):
        yield text


def _passages(rows: list[Row], source: str) -> tuple[list[Document], list[str]]:
    """Raises InputError where the text column holds structures, or nothing."""
    documents = []
    unseen: dict[str, None] = {}
    for number, row in enumerate(rows, 1):
        text = row.text("text")
        others = {
            name: value
            for name, value in row.cells.items()
            if value not in ("", None)
            and name not in ("text", "title")
            and not _BOOKKEEPING.fullmatch(name)
        }
        if _PASSAGE.find(row.header):
            unseen |= dict.fromkeys(others)
        elif others:
            if text:
                others[row.header[PASSAGE_COLUMNS[0].find(row.header)[0]]] = text
            text = "\n".join(f"{name}: {_as_text(value)}" for name, value in others.items())
        documents.append(Document(text, row.text("title"), row_metadata(row, source, number)))
    if not any(row.text("text") for row in rows):
        raise MissingColumn
    notices = []
    if blank := sum(not document.text for document in documents):
        notices.append(f"{blank} of its rows have no text; the rest were read")
    if unseen:
        notices.append(
            f"the model sees its text column, and not {', '.join(unseen)}. To send those too, "
            "rename that column to content"
        )
    return documents, notices


def _squad_paragraphs(values: list[Any], source: str) -> list[Document]:
    """Without the questions and their answers."""
    articles = [article for value in values for article in squad_articles(value)]
    titles = {p.get("context"): a.get("title") for a in articles for p in a["paragraphs"]}
    return [
        Document(text.strip(), metadata={"source": source, "row": str(row), "origin": title or ""})
        for row, (text, title) in enumerate(titles.items(), 1)
        if isinstance(text, str)
    ]
