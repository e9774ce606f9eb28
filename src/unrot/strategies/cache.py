"""What is worth keeping about a set of documents between calls, within a limit on memory."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from cachetools import LRUCache

from unrot.core.errors import InputError
from unrot.core.request import Document

T = TypeVar("T")

_VARIABLE = "UNROT_INDEX_CACHE_MB"
_DEFAULT_MB = 512
_ENTRY_BYTES = 1000
_lock = Lock()


def content_of(documents: Sequence[Document]) -> tuple[str, ...]:
    """Every text and title. Plain strings compare far faster than Documents."""
    return tuple([d.text for d in documents] + [d.title for d in documents])


def cached(content: tuple[str, ...], purpose: Hashable, make: Callable[[], T]) -> T:
    """The value stored for this content and purpose, or else a new one.

    The key is the whole content, not a name or a digest, so a caller can only get back what was
    made from the very text that it holds.
    """
    with _lock:
        found = _entries().get((purpose, content))
    if found is None:
        made = make(), _size(content, 0)
        with _lock:
            found = _entries().setdefault((purpose, content), made)
    value: T = found[0]
    return value


def count_bytes(content: tuple[str, ...], purpose: Hashable, value: object, held: int) -> None:
    """Store a value again, now that it is built and its size is known."""
    entry = value, _size(content, held)
    with _lock:
        _entries()[purpose, content] = entry


def _size(content: tuple[str, ...], held: int) -> float:
    # An entry over the limit is kept alone: its caller would otherwise rebuild it every time.
    return min(_ENTRY_BYTES + held + sum(map(sys.getsizeof, content)), _entries().maxsize)


@cache
def _entries() -> LRUCache[Hashable, tuple[Any, float]]:
    megabytes = os.environ.get(_VARIABLE, "").strip() or str(_DEFAULT_MB)
    if not megabytes.isdecimal() or not int(megabytes):
        raise InputError(f"{_VARIABLE} is {megabytes!r}. Set it to a whole number of megabytes.")
    return LRUCache(int(megabytes) * 10**6, getsizeof=lambda entry: entry[1])
