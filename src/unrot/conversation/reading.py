"""Reads a caller's messages, and names what no provider would accept."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from unrot.core.errors import InputError
from unrot.dialects import Parsed, parse
from unrot.dialects.wire import plain


def read_message(message: object, where: str, *, strict: bool = True) -> Parsed:
    original = plain(message)
    if not isinstance(original, dict):
        raise InputError(f"{where} is a {type(message).__name__}. Give a dict with role, content.")
    parsed = parse(original)
    if parsed.fault and strict:
        raise InputError(f"{where} {parsed.fault}.")
    return parsed


def read_messages(
    messages: Sequence[Any], first: int, open_calls: Iterable[str], pending: Iterable[str]
) -> list[Parsed]:
    """`first` is the number of the first one in the caller's list."""
    waiting, running, read = list(open_calls), dict.fromkeys(pending, True), []
    for number, message in enumerate(messages, first):
        read.append(read_message(message, f"messages[{number}]"))
        _check_pairs(read[-1], waiting, running, f"messages[{number}]")
    return read


def _check_pairs(parsed: Parsed, waiting: list[str], running: dict[str, bool], where: str) -> None:
    """The Responses API's items go unchecked: the server may hold the other half of a pair."""
    is_item = parsed.is_item
    for result in parsed.results:
        if result.call_id in waiting:
            waiting.remove(result.call_id)
        elif not (is_item or running.get(result.call_id)):
            raise InputError(
                f"{where} is a result for the tool call {result.call_id!r}, which the message "
                "before it does not make. Pass the whole history."
            )
    if waiting and parsed.role not in ("tool", "assistant") and not is_item:
        raise InputError(
            f"{where} comes before the result of the tool call {waiting[0]!r}. "
            "Give each call its result first."
        )
    if not is_item:
        running |= parsed.pending
        waiting += [call.id for call in parsed.calls]
