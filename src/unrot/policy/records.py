"""What the policy did to a call, kept beside the SDK's response and never inside it."""

from __future__ import annotations

import weakref
from typing import TypeVar

from unrot.core.errors import InputError
from unrot.core.reply import Edit

T = TypeVar("T")

# By identity: the SDKs' responses cannot be hashed, and would serialise an added attribute.
_edits: dict[int, tuple[Edit, ...]] = {}


def edits_of(response: object) -> tuple[Edit, ...]:
    """What was dropped and why, for a response or a stream that a wrapped client returned."""
    if id(response) not in _edits:
        raise InputError(
            f"This {type(response).__name__} has no record. Pass the very response or stream "
            "that a wrapped client returned, or use wrap(..., on_edit=function)."
        )
    return _edits[id(response)]


def recorded(response: T, edits: tuple[Edit, ...]) -> T:
    _edits[id(response)] = edits
    weakref.finalize(response, _edits.pop, id(response), None)
    return response
