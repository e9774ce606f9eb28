"""The short notations of the command line: `8k`, and `name:key=value,key=value`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator

from unrot.core.errors import InputError

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([km]?)", re.IGNORECASE)
_MULTIPLIER = {"": 1, "k": 1_000, "m": 1_000_000}
_NEXT_OPTION = re.compile(r",(?=\s*[A-Za-z_][\w-]*\s*=)")


def parse_tokens(value: object) -> int:
    """`8k` is 8,000 and `1M` is 1,000,000."""
    match = _SIZE.fullmatch(str(value).strip().replace("_", ""))
    tokens = Decimal(match[1]) * _MULTIPLIER[match[2].lower()] if match else Decimal(0)
    if tokens < 1 or tokens != int(tokens):
        raise InputError(f"{value!r} is not a number of tokens. Write it like 500, 8k or 1M.")
    return int(tokens)


Tokens = Annotated[int, BeforeValidator(parse_tokens, json_schema_input_type=int | str)]


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split `name:key=value,key=value`. A value may hold commas; dashes in keys become `_`."""
    name, _, listed = spec.partition(":")
    return name.strip(), parse_options(listed, spec)


def parse_options(listed: str, spec: str) -> dict[str, str]:
    options: dict[str, str] = {}
    for option in _NEXT_OPTION.split(listed) if listed.strip() else []:
        key, equals, value = option.partition("=")
        if not equals:
            raise InputError(f"{spec!r}: write options as key=value, not {option!r}.")
        options[key.strip().replace("-", "_")] = value.strip()
    return options


def format_spec(name: str, options: Mapping[str, object]) -> str:
    listed = ",".join(f"{key}={value}" for key, value in options.items())
    return f"{name}:{listed}" if listed else name
