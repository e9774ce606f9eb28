"""OpenTelemetry spans with GenAI or OpenInference attributes, as OTLP JSON or as SDKs save them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unrot.dialects.wire import Json, object_at, objects_at, text_at
from unrot.traffic.events import ToolUse
from unrot.traffic.exchanges import LoggedExchange, read_exchange
from unrot.traffic.fields import first_of, label, loaded, number, text_of, usage_from
from unrot.traffic.spans import TraceSpan
from unrot.traffic.turns import new_turn, system_turns, tool_call

_MODEL_CALLS = ("chat", "text_completion", "generate_content", "call_llm", "LLM")
_TOOL_CALLS = ("execute_tool", "TOOL")
_KINDS = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
_HIDDEN = "__REDACTED__"
_STRUCTURED = (".value.", ".arguments.", ".args.", ".result.", ".json_schema.", "message.content.")
# Input, output, cache read and cache write, each under the names that producers use.
_COUNTS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "llm.token_count.prompt_details.cache_read",
    ),
    (
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
    ),
)


def is_otel(row: Json) -> bool:
    has_id = any(name in row for name in ("spanId", "span_id", "context", "context.span_id"))
    is_span = has_id and any(str(name).startswith("attributes") for name in row)
    return is_span or any(
        objects_at(row, key) for key in ("resourceSpans", "resource_spans", "spans")
    )


def otel_spans(row: Json) -> Iterator[TraceSpan]:
    for key in ("resourceSpans", "resource_spans", "scopeSpans", "scope_spans", "spans"):
        if key in row:
            yield from (span for inner in objects_at(row, key) for span in otel_spans(inner))
            return
    # A table of spans, as Phoenix exports, has a column for each attribute.
    fields = _attributes(row) or _flat({k.removeprefix("attributes."): v for k, v in row.items()})
    kind = label(fields, *_KINDS) or label(row, "span_kind")
    call: LoggedExchange | ToolUse | None = None
    if kind in _MODEL_CALLS or (not kind and "gen_ai.request.model" in fields):
        call = _model_call(fields, objects_at(row, "events"))
    elif kind in _TOOL_CALLS:
        call = ToolUse(
            label(fields, "gen_ai.tool.call.id", "tool.id"),
            label(fields, "gen_ai.tool.name", "tool.name") or label(row, "name"),
            text_of(first_of(fields, "gen_ai.tool.call.arguments", "gen_ai.tool.args")),
            text_of(first_of(fields, "gen_ai.tool.call.result", "gen_ai.output", "output.value")),
        )
    ids = row | object_at(row, "context")
    status = label(object_at(row, "status") or row, "code", "status_code").upper()
    yield TraceSpan(
        label(ids, "spanId", "span_id", "context.span_id"),
        label(ids, "traceId", "trace_id", "context.trace_id"),
        label(row, "parentSpanId", "parent_span_id", "parent_id")
        or label(row.get("parent"), "span_id"),
        label(fields, "gen_ai.conversation.id", "session.id"),
        first_of(row, "startTimeUnixNano", "start_time_unix_nano", "start_time"),
        call,
        failed=status == "2" or "ERROR" in status,
    )


def _model_call(fields: Json, events: list[Json]) -> LoggedExchange:
    asked, said = [], None
    for event in events:  # older producers give each message as an event
        name, body = text_at(event, "name"), _attributes(event)
        if name == "gen_ai.choice":
            said = said or loaded(first_of(body, "message", "content")) or _nested(body, "message")
        elif name.startswith("gen_ai.") and name.endswith(".message"):
            role = {"role": name.split(".")[1], "tool_call_id": body.get("id")}
            asked.append(role | {key: loaded(value) for key, value in body.items()})
        else:
            fields = body | fields
    request = (
        fields.get("gen_ai.input.messages")
        or _messages(fields, "llm.input_messages")
        or _messages(fields, "gen_ai.prompt")
        or asked
        or first_of(fields, "gen_ai.prompt", "input.value")
    )
    reply = (
        _first_choice(loaded(fields, "gen_ai.output.messages"))
        or _messages(fields, "llm.output_messages")
        or _messages(fields, "gen_ai.completion")[:1]
        or said
        or first_of(fields, "gen_ai.completion", "gen_ai.output", "output.value")
    )
    exchange = read_exchange(*(None if side == _HIDDEN else side for side in (request, reply)))
    if calls := [call for call in objects_at(loaded(reply)) if "tool.name" in call]:  # any-agent's
        made = [tool_call(call, "tool.id", "tool.name", "tool.args") for call in calls]
        exchange.reply = [new_turn("assistant", calls=made)]
    instructions = loaded(fields, "gen_ai.system_instructions")
    parts = [text_at(part, "content") for part in objects_at(instructions)]
    if not exchange.history or exchange.history[0].message.role != "system":
        exchange.history[:0] = system_turns(parts or text_at(instructions))
    tools = (
        objects_at(loaded(fields, "gen_ai.tool.definitions"))
        or [
            loaded(tool, "tool", "json_schema") for tool in objects_at(_nested(fields, "llm.tools"))
        ]
        or [
            tool | {"parameters": loaded(tool, "parameters")}
            for tool in objects_at(_nested(fields, "llm.request.functions"))
        ]
    )
    exchange.tools = text_of(tools or None) or exchange.tools
    models = "gen_ai.response.model", "gen_ai.request.model", "llm.model_name"
    exchange.model = label(fields, *models) or exchange.model
    counts = (number(fields, *names) for names in _COUNTS)
    exchange.usage = usage_from(*counts) or exchange.usage
    return exchange


def _first_choice(messages: Any) -> Any:
    """Several finished messages are alternative answers, as with `n=3`."""
    rows = objects_at(messages)
    is_whole = [row.get("finish_reason") == "stop" for row in rows]
    return rows[:1] if rows and all(is_whole) else messages


def _messages(fields: Json, prefix: str) -> list[Json]:
    """OpenInference wraps each message, call and part in an object of one field."""
    messages = []
    for entry in objects_at(_nested(fields, prefix)):
        message = object_at(entry, "message") or entry
        calls = [object_at(call, "tool_call") or call for call in objects_at(message, "tool_calls")]
        parts = [object_at(part, "message_content") for part in objects_at(message, "contents")]
        content = message.get("content") or [p for p in parts if p.get("type") != "tool_use"]
        if content != _HIDDEN:
            messages.append(
                {"role": "assistant"} | message | {"content": content, "tool_calls": calls}
            )
    return messages


def _nested(fields: Json, prefix: str) -> Any:
    """The value that was flattened into keys such as `prefix.0.role`."""
    tree: Json = {}
    for key, value in fields.items():
        if key.startswith(f"{prefix}."):
            *path, last = key[len(prefix) + 1 :].split(".", 12)
            branch = tree
            for step in path:
                branch[step] = object_at(branch, step)
                branch = branch[step]
            branch[last] = value
    return _with_lists(tree)


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(key.isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=lambda key: (len(key), key))]
    return {key: _with_lists(value) for key, value in tree.items()}


def _attributes(holder: Json) -> Json:
    given = loaded(holder, "attributes")
    if isinstance(given, dict):
        return _flat(given)
    return {text_at(pair, "key"): _untagged(pair.get("value")) for pair in objects_at(given)}


def _flat(value: Any, prefix: str = "") -> Json:
    """Some exporters nest what the conventions name with dots."""
    if isinstance(value, list) and prefix.startswith("llm."):
        value = dict(enumerate(value))
    if not isinstance(value, dict) or prefix.endswith(_STRUCTURED):
        return {prefix[:-1]: value}
    return {k: v for key, item in value.items() for k, v in _flat(item, f"{prefix}{key}.").items()}


def _untagged(value: Any) -> Any:
    """OTLP gives each value in an object that names its type."""
    for tag, inner in object_at(value).items():
        if tag in ("arrayValue", "array_value"):
            return [_untagged(item) for item in objects_at(inner, "values")]
        if tag in ("kvlistValue", "kvlist_value"):
            return _attributes({"attributes": objects_at(inner, "values")})
        return inner
    return None
