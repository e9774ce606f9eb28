"""The identifiers, paths and figures in a text. Edits keep them, as later calls use them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from unrot.core.tokens import OFFLINE
from unrot.dialects.wire import decode

# Ranks. A value that the user gave or a call has used is the likeliest to be used again.
USED, IDENTIFIER, CODE, FIGURE, NAME = range(5)
_PER_RANK = (
    3  # each 3 figures or names of a field rank one lower, so that no field takes all the room
)

_MOST_CHARS_READ, _MOST_LEAVES, _MOST_CANDIDATES = 100_000, 2_000, 600
_LONGEST_VALUE, _LONGEST_FIELD = 160, 40
_WORD = re.compile(r"[\w~./$€£](?:[\w./@:%+-]|,(?=\d{3}\b))*", re.ASCII)
_CODE = re.compile(r"[A-Z]{3,4}|\d{4}-\d\d-\d\d")
_FIGURE = re.compile(r"[$€£]?(?!\d{5,}$)\d[\d,.:/T-]*(?:%|Z|[a-z]{1,3})?")
_IDENTIFIER = re.compile(r".*\d.*|.+@.+|[A-Z]{5,10}|[~.]*/.+|.+/.+/.*|.*\w\w\.[A-Za-z]{1,5}")
_NAME = re.compile(r".*(?:[a-z][A-Z]|[A-Za-z]_[A-Za-z]).*")


class Value(NamedTuple):
    text: str
    rank: int
    field: str = ""  # its key, where it comes from JSON


def values_in(text: str, *, used: bool = False) -> list[Value]:
    """In the order of the text. `used` is for the user's words and a call's arguments."""
    data = decode(text) if text.lstrip()[:1] in ("{", "[") else None
    found = _in_text(text) if data is None else islice(_in_json(data, ""), _MOST_LEAVES)
    unique: dict[str, Value] = {}
    for value in found:
        unique.setdefault(value.text, value)
    if used:
        return [v._replace(rank=USED if v.rank == IDENTIFIER else v.rank) for v in unique.values()]
    return list(unique.values())


def best(values: Iterable[Value], tokens: int) -> list[Value]:
    """Those that fit, by rank. Within a rank the earlier ones win, and they keep their order."""
    unique: dict[str, Value] = {}
    for value in values:
        if value.rank < unique.setdefault(value.text, value).rank:
            unique[value.text] = value
    seen: Counter[tuple[str, int]] = Counter()

    def priority(value: Value) -> float:
        seen[kind := (value.field, value.rank)] += 1
        return value.rank + (seen[kind] / _PER_RANK if value.rank >= FIGURE else 0)

    ranked = sorted(unique.values(), key=priority)[:_MOST_CANDIDATES]
    kept, fields = set(), {""}
    for value, size in zip(
        ranked, OFFLINE.count_each([f" {v.text}," for v in ranked]), strict=True
    ):
        cost = size + (0 if value.field in fields else OFFLINE.count(f" {value.field}:"))
        if cost <= tokens:
            tokens -= cost
            kept.add(value)
            fields.add(value.field)
    return [value for value in unique.values() if value in kept]


def listed(values: Iterable[Value]) -> str:
    by_field: dict[str, list[str]] = {"": []}
    for value in values:
        by_field.setdefault(value.field, []).append(value.text)
    groups = [(field, ", ".join(texts)) for field, texts in by_field.items() if texts]
    return "; ".join([f"{field}: {texts}" if field else texts for field, texts in groups])


def _in_text(text: str) -> Iterator[Value]:
    for word in dict.fromkeys(_WORD.findall(text, 0, _MOST_CHARS_READ)):
        if not (word.isalpha() and (word.islower() or word.istitle())):  # most words, and quickly
            bare = word.rstrip(".:-+")
            if len(bare) > 2 and (rank := _rank(bare)) is not None:
                yield Value(bare, rank)


def _in_json(data: Any, field: str, depth: int = 0) -> Iterator[Value]:
    if isinstance(data, dict | list):
        pairs = data.items() if isinstance(data, dict) else ((field, item) for item in data)
        for key, item in pairs if depth < 20 else ():
            is_identifier = _rank(key) == IDENTIFIER and any(map(str.isdigit, key))
            if is_identifier and isinstance(data, dict):  # a table, keyed by id
                yield Value(key, IDENTIFIER, field)
            label = field if is_identifier or not key.isidentifier() else key[:_LONGEST_FIELD]
            yield from _in_json(item, label, depth + 1)
    elif isinstance(data, str | int | float) and not isinstance(data, bool) and data != "":
        text = str(data)
        if not _WORD.fullmatch(text):  # a phrase
            yield from _in_text(text)
            if len(text) <= _LONGEST_FIELD and text.isprintable():
                yield Value(text, NAME, field)
        elif len(text) <= _LONGEST_VALUE:
            is_key = field.lower().endswith("id")
            yield Value(
                text, IDENTIFIER if is_key else (len(text) > 2 and _rank(text)) or NAME, field
            )


def _rank(word: str) -> int | None:
    if len(word) > _LONGEST_VALUE:
        return None
    kinds = ((_CODE, CODE), (_FIGURE, FIGURE), (_IDENTIFIER, IDENTIFIER), (_NAME, NAME))
    return next((rank for pattern, rank in kinds if pattern.fullmatch(word)), None)
