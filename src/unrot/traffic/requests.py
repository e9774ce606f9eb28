"""Logs in which a row is a conversation, a request with its reply, or one message."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from unrot.core.reply import Usage
from unrot.core.wording import count, listed
from unrot.dialects.logged import is_error, provider_usage
from unrot.dialects.wire import Json, dig, object_at, objects_at, text_at
from unrot.traffic.chats import Chat, Chats
from unrot.traffic.events import StartRun
from unrot.traffic.exchanges import HISTORY_FIELDS, LoggedExchange, read_exchange, read_request
from unrot.traffic.fields import first_of, label, loaded, number, text_of, usage_from
from unrot.traffic.messages import is_message, read_turns
from unrot.traffic.seen import Seen
from unrot.traffic.served import RECORDING_FORMAT
from unrot.traffic.turns import Turn, new_turn, system_turns

_PROMPT = ("input", "prompt", "question", "query", "user_input", "user_message", "request")
_REPLY = ("output", "response", "reply", "completion", "answer", "assistant")
_CONTEXT = ("context", "contexts", "retrieved_contexts", "documents")
_CONVERSATION = ("conversation_id", "session_id", "thread_id")
_SYSTEM = ("system", "system_prompt", "instructions")
_INPUT, _OUTPUT = ("input_tokens", "prompt_tokens"), ("output_tokens", "completion_tokens")
# The names of each column of a flat row. The first two are required.
ROW_FIELDS = (_PROMPT, _REPLY, _CONTEXT, _CONVERSATION, _SYSTEM, _INPUT, _OUTPUT, ("model",))
_ROLES_NAMED = 5
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}  # Inspect's


def format_of(value: Any) -> str | None:
    """Which of these formats a row is in, if any."""
    if isinstance(value, list):
        return next(filter(None, map(format_of, value[:20])), None)
    row = object_at(value)
    if "unrot_recording" in row:
        return "unrot-recording"
    if ("eval" in row and "samples" in row) or ("epoch" in row and "messages" in row):
        return "inspect"
    if objects_at(row, "traj"):
        return "tau-bench"
    if "trajectory" in row and objects_at(row, "history"):
        return "swe-agent"
    if is_message(row) or _has_history(row) or _has_history(object_at(row, "request")):
        return "messages"
    has_reply = any(name in row for name in _REPLY)
    return "rows" if has_reply and first_of(row, *_PROMPT) else None


def _has_history(row: Json) -> bool:
    history = first_of(row, *HISTORY_FIELDS)
    return history == [] or any(map(is_message, objects_at(history)[:20]))


def read_requests(values: Iterable[Any], start_run: StartRun, seen: Seen) -> list[str]:
    """Returns warnings."""
    chats, left_out = Chats(start_run, seen), Counter[str]()
    latest: Chat | None = None
    system_prompt, replied = "", False  # of the latest conversation
    odd_roles: set[str] = set()

    def note_roles(turns: list[Turn]) -> list[Turn]:
        if len(odd_roles) < _ROLES_NAMED:
            odd_roles.update(turn.odd_role for turn in turns if turn.odd_role)
        return turns

    for row, kind in _rows(values):
        if not kind:
            left_out["with no messages"] += 1
        elif is_message(row) and latest:
            for turn in note_roles(read_turns([row])):
                message = turn.message
                if message.role != "system" or message.text != system_prompt:
                    latest.add(turn)
                    system_prompt = system_prompt or message.text * (message.role == "system")
                    replied |= message.role == "assistant"
                elif replied and "parts" not in row:  # the next conversation begins
                    chats.finish(latest)
                    latest, replied = chats.add(LoggedExchange([turn])), False
        elif number(row, "unrot_recording") > RECORDING_FORMAT:
            left_out["recorded by a newer unrot, which you need to read them"] += 1
        elif _has_failed(row):
            left_out["whose call failed"] += 1
        else:
            exchange = _exchange(row, kind)
            note_roles(exchange.history)
            first = exchange.history[0].message if exchange.history else None
            system_prompt = first.text if first and first.role == "system" else ""
            replied = any(turn.message.role == "assistant" for turn in exchange.history)
            has_ended = exchange.score is not None
            latest = chats.add(exchange)
            latest = None if has_ended else latest
    chats.close()
    warnings = [f"left out {count(rows, 'row')} {why}." for why, rows in left_out.items()]
    if roles := sorted(map(repr, odd_roles))[:_ROLES_NAMED]:
        warnings.append(
            f"messages with the role {listed(roles)} were read as the user's. A model call needs "
            'the role "assistant".'
        )
    return warnings


def _rows(values: Iterable[Any]) -> Iterator[tuple[Json, str | None]]:
    """Single messages, and conversations as objects."""
    for value in values:
        if any(map(is_message, objects_at(value))):
            yield {"messages": value}, "messages"
        elif isinstance(value, list):
            yield from _rows(value)
        elif "eval" in object_at(value):
            yield from _rows(objects_at(value, "samples"))
        else:
            yield object_at(value), format_of(value)


def _has_failed(row: Json) -> bool:
    reply = object_at(loaded(first_of(row, "response", "reply")))
    has_error_status = number(row, "status", "status_code") >= 400
    return has_error_status or row.get("finished") is False or is_error(reply)


def _exchange(row: Json, kind: str) -> LoggedExchange:
    if kind == "inspect":
        return _inspect_sample(row)
    request = object_at(row, "request") or row
    if kind == "rows":
        request = first_of(row, *_PROMPT)
    if not is_message(row) and any(name in row for name in _REPLY):
        exchange = read_exchange(request, first_of(row, *_REPLY))
    else:
        exchange = read_request(request)
    if kind == "rows":
        _add_columns(exchange, row)
    documents, history = dig(row, "request", "documents"), exchange.history
    if documents and history and history[-1].message.role == "user":  # the field that `serve` takes
        history[-1] = _with_documents(history[-1], documents)
    counts = object_at(loaded(row, "usage"))
    exchange.caller = label(row, "caller") + label(row, "conversation")
    if kind == "unrot-recording":  # as sent; the reply's own usage can include the policy's calls
        exchange.usage = _recorded_usage(counts) or exchange.usage
    exchange.usage = exchange.usage or provider_usage(counts)
    exchange.model = exchange.model or label(row, "model")
    exchange.time = label(row, "time", "timestamp")
    exchange.conversation = label(row, *_CONVERSATION)
    exchange.score = _score(row.get("reward"))
    return exchange


def _recorded_usage(counts: Json) -> Usage | None:
    names = (field.name for field in fields(Usage) if field.name.endswith("_tokens"))
    tokens: Json = {name: number(counts, name) for name in names}
    return Usage(**tokens, tier=text_at(counts, "tier")) if tokens["input_tokens"] else None


def _with_documents(question: Turn, documents: Any) -> Turn:
    passages = documents if isinstance(documents, list) else [documents]
    texts = [text_of(first_of(p, "text", "page_content", "content") or p) for p in passages]
    return new_turn("user", "\n\n".join([*texts, question.message.text]))


def _add_columns(exchange: LoggedExchange, row: Json) -> None:
    """A flat row can give its system prompt, documents and counts in columns of their own."""
    history = exchange.history
    if (context := loaded(first_of(row, *_CONTEXT))) and len(history) == 1:
        history[:] = [_with_documents(history[0], context)]
    history[:0] = system_turns(first_of(row, *_SYSTEM))
    exchange.tools = exchange.tools or text_of(objects_at(loaded(row, "tools")) or None)
    exchange.usage = exchange.usage or usage_from(number(row, *_INPUT), number(row, *_OUTPUT))


def _inspect_sample(sample: Json) -> LoggedExchange:
    """The messages are the conversation. Its events hold the usage and the tools."""
    attachments = object_at(sample, "attachments")

    def resolved(value: Any) -> Any:
        if isinstance(value, str) and value.startswith("attachment://"):
            return attachments.get(value.removeprefix("attachment://"), value)
        if isinstance(value, dict):
            return {key: resolved(item) for key, item in value.items()}
        return [resolved(item) for item in value] if isinstance(value, list) else value

    events = [event for event in objects_at(sample, "events") if event.get("event") == "model"]
    by_reply = {label(dig(e, "output", "choices", 0, "message"), "id"): e for e in events}
    exchange = read_request({"messages": resolved(objects_at(sample, "messages"))})
    for turn in exchange.history:
        if turn.id and (event := by_reply.get(turn.id)):
            counts = object_at(event, "output", "usage")
            output = number(counts, "output_tokens")
            # Whether `input_tokens` includes the cache depends on the version and the provider.
            given = max(number(counts, "total_tokens") - output, number(counts, "input_tokens"))
            cache = (number(counts, f"input_tokens_cache_{way}") for way in ("read", "write"))
            turn.usage, turn.time = usage_from(given, output, *cache), label(event, "timestamp")
            exchange.tools = exchange.tools or text_of(resolved(event.get("tools")) or None)
    grades = [dig(score, "value") for score in object_at(sample, "scores").values()]
    exchange.score = _score(grades[0]) if grades else None
    return exchange


def _score(value: Any) -> float | None:
    value = _GRADES.get(value) if isinstance(value, str) else value
    return float(value) if isinstance(value, int | float) and 0 <= value <= 1 else None
