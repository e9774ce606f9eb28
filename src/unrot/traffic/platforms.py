"""Langfuse's observations and LangSmith's runs."""

from __future__ import annotations

from collections.abc import Iterator

from unrot.core.reply import Usage
from unrot.dialects.wire import Json, object_at, objects_at, text_at
from unrot.traffic.events import ToolUse
from unrot.traffic.exchanges import LoggedExchange, read_exchange
from unrot.traffic.fields import first_of, label, loaded, number, text_of, usage_from
from unrot.traffic.spans import TraceSpan

_CHARS_PER_TOKEN = 4


def is_langfuse(row: Json) -> bool:
    if "traceId" in row or "trace_id" in row:
        return text_at(row, "type").isupper() and "attributes" not in row
    return any(map(is_langfuse, objects_at(first_of(row, "observations", "data"))[:5]))


def langfuse_spans(row: Json, session: str = "") -> Iterator[TraceSpan]:
    """From the API, a trace that was downloaded, or a bulk export."""
    session = label(object_at(row, "trace") or row, "sessionId", "session_id") or session
    if inner := objects_at(first_of(row, "observations", "data")):
        yield from (span for each in inner for span in langfuse_spans(each, session))
        return
    call: LoggedExchange | ToolUse | None = None
    if row.get("type") == "GENERATION":
        call = read_exchange(row.get("input"), row.get("output"))
        call.model = label(row, "model", "providedModelName", "provided_model_name") or call.model
        call.usage = call.usage or _langfuse_usage(row, call)
    elif row.get("type") == "TOOL":
        call = ToolUse(
            "", label(row, "name"), text_of(row.get("input")), text_of(row.get("output"))
        )
    yield TraceSpan(
        label(row, "id"),
        label(row, "traceId", "trace_id"),
        label(row, "parentObservationId", "parent_observation_id"),
        session or label(loaded(row, "metadata"), "thread_id"),
        first_of(row, "startTime", "start_time"),
        call,
        failed=row.get("level") == "ERROR",
    )


def _langfuse_usage(row: Json, call: LoggedExchange) -> Usage | None:
    """The input is the sum of the keys that name it."""
    counts = object_at(loaded(first_of(row, "usageDetails", "usage_details", "usage")))

    def total(*words: str) -> int:
        keys = (key for key in counts if "cost" not in key.lower())
        return sum(number(counts, key) for key in keys if all(word in key for word in words))

    given = total("input") or number(counts, "prompt_tokens", "promptTokens")
    read = total("cache", "read") or total("cached")
    written = total("cache", "creation") or total("cache", "write")
    # Some producers count the cache in `input` too, which doubles the length. The text tells.
    plain = number(counts, "input")
    if plain >= read + written > plain / 2:
        messages = [turn.message for turn in call.history]
        texts = [message.text for message in messages]
        texts += [result.text for message in messages for result in message.results]
        estimate = sum(map(len, [call.tools, *texts])) / _CHARS_PER_TOKEN
        given = plain if plain / 2 < estimate < (plain * given) ** 0.5 else given
    return usage_from(given, total("output") or number(counts, "completion_tokens"), read, written)


def is_langsmith(row: Json) -> bool:
    return "run_type" in row or "run_type" in object_at(row, "runs", 0)


def langsmith_spans(row: Json) -> Iterator[TraceSpan]:
    extra = object_at(loaded(row, "extra"))
    about, kind = object_at(extra, "metadata"), row.get("run_type")
    inputs, outputs = loaded(row, "inputs"), loaded(row, "outputs")
    call: LoggedExchange | ToolUse | None = None
    if kind in ("llm", "chat_model"):
        call = read_exchange(inputs, outputs)
        call.model = call.model or label(about, "ls_model_name")
        call.tools = call.tools or text_of(objects_at(extra, "invocation_params", "tools") or None)
        cache = loaded(row, "prompt_token_details")
        call.usage = call.usage or usage_from(
            number(row, "prompt_tokens"),
            number(row, "completion_tokens"),
            number(cache, "cache_read"),
            number(cache, "cache_creation"),
        )
    elif kind == "tool":
        output = first_of(outputs, "output") or outputs
        result = text_of(first_of(output, "content") or output or row.get("error"))
        call = ToolUse(label(output, "tool_call_id"), label(row, "name"), text_of(inputs), result)
    yield TraceSpan(
        label(row, "id"),
        label(row, "trace_id"),
        label(row, "parent_run_id"),
        # The run's own `session_id` names the project.
        label(about, "thread_id", "session_id", "conversation_id"),
        row.get("start_time"),
        call,
        failed=bool(row.get("error")),
    )
    for child in objects_at(first_of(row, "child_runs", "runs")):
        yield from langsmith_spans(child)
