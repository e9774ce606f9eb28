"""Reading servers' JSON, which may hold anything where their documentation promises a shape."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import orjson

from unrot.core.errors import TransientError

Json = dict[str, Any]


def encode(payload: Json) -> bytes:
    try:
        return orjson.dumps(payload)  # several times faster than json on a long prompt
    except TypeError:  # a lone surrogate, which servers refuse, or a Python object in a parameter
        from pydantic_core import to_jsonable_python

        as_json = partial(to_jsonable_python, fallback=str)
        return json.dumps(payload, ensure_ascii=False, default=as_json).encode(errors="replace")


def decode(text: str | bytes) -> Any:
    """The JSON value, or None."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def plain(value: Any) -> Any:
    """A copy as JSON values, with the SDKs' objects as they would be sent."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "model_dump"):
        # The SDKs' helpers add fields that the API refuses, and list them here.
        added = getattr(value, "__api_exclude__", None)
        options = {"exclude_unset": True, "by_alias": True, "warnings": False}
        return value.model_dump(mode="json", exclude=added, **options)
    return value


def as_json(value: object) -> str:
    """A string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def dig(value: Any, *path: str | int) -> Any:
    """The value at the end of `path`, or None."""
    for step in path:
        if not isinstance(value, dict | list):
            return None
        try:
            value = value[step]  # type: ignore[index]
        except (LookupError, TypeError):
            return None
    return value


def count_at(value: Any, *path: str | int) -> int:
    found = dig(value, *path)
    return int(found) if type(found) in (int, float) and 0 < found < 1e12 else 0


def text_at(value: Any, *path: str | int) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def object_at(value: Any, *path: str | int) -> Json:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def objects_at(value: Any, *path: str | int) -> list[Json]:
    found = dig(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def arguments_text(arguments: Any) -> str:
    """A tool call's arguments, which some servers give as an object and some as JSON text."""
    if isinstance(arguments, str):
        return arguments or "{}"
    return json.dumps(arguments or {}, ensure_ascii=False)


def arguments_object(arguments: str) -> Json:
    """For providers that take only an object, even where the model wrote broken JSON."""
    value = decode(arguments or "{}")
    return value if isinstance(value, dict) else {"arguments": arguments}


def broken_reply(what: str) -> TransientError:
    """Half an answer is not a wrong answer, so it is asked for again."""
    return TransientError(what, maybe_billed=True)
