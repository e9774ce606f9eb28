"""Codex CLI's rollout files."""

from __future__ import annotations

from collections.abc import Iterable

from unrot.core.reply import Usage
from unrot.dialects import Parsed, parse
from unrot.dialects.content import read_content
from unrot.dialects.logged import provider_usage
from unrot.dialects.wire import Json, count_at, object_at, objects_at, text_at
from unrot.traffic.events import Input, Listener, ModelResponse, Thread
from unrot.traffic.turns import add_compaction, add_input, add_output

_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_USAGE_ROWS = ("token_count", "token_usage_record")


def is_codex(row: Json) -> bool:
    return row.get("type") in (*_TYPES, *_USAGE_ROWS) and isinstance(row.get("payload"), dict)


def reports_usage(row: Json) -> bool:
    return row.get("type") in _USAGE_ROWS or object_at(row, "payload").get("type") in _USAGE_ROWS


def lineage(rows: Iterable[Json]) -> tuple[str, str]:
    """The session's id and its parent's. Any later `session_meta` is the parent's, replayed."""
    meta = next((object_at(r, "payload") for r in rows if r.get("type") == "session_meta"), {})
    spawn = object_at(meta, "source", "subagent", "thread_spawn")
    parent = text_at(meta, "forked_from_id") or text_at(spawn, "parent_thread_id")
    return text_at(meta, "id"), parent


def read_codex(
    rows: Iterable[Json], listener: Listener, *, has_usage: bool, family: dict[int, int] | None
) -> None:
    """`family` holds the calls of related sessions, which a fork or a sub-agent replays."""
    rollout = _Rollout(listener, has_usage, family)
    for row in rows:
        rollout.add(row)
    rollout.close()


class _Rollout(Thread):
    """A call's usage can come before its items, between them and their results, or after both."""

    def __init__(self, listener: Listener, has_usage: bool, family: dict[int, int] | None) -> None:
        super().__init__(listener)
        self._has_usage = has_usage
        self._family = family
        self._model = self._time = ""
        self._window: int | None = None
        self._has_meta = self._turn_ended = False
        self._latest: dict[str, object] = {}  # the last call that each kind of usage row named
        self._unpaired: tuple[str, int] | None = None  # a usage row that may get a duplicate
        self._total = 0  # the session's input so far, as of the open response

    def add(self, row: Json) -> None:
        kind, payload = row.get("type"), object_at(row, "payload")
        self._time = text_at(row, "timestamp")
        if kind == "response_item":
            self._item(parse(payload))
        elif kind == "token_usage_record":
            counts = object_at(payload, "usage")
            call_id = payload.get("response_id") or payload.get("thread_token_usage")
            self._add_usage(
                "record", provider_usage(counts), call_id, object_at(payload, "thread_token_usage")
            )
        elif reports_usage(row):
            info = object_at(payload, "info")
            self._window = count_at(info, "model_context_window") or self._window
            usage = provider_usage(object_at(info, "last_token_usage"))
            total = object_at(info, "total_token_usage")
            self._add_usage("count", usage, total, total)
        elif kind == "turn_context":
            self._model = text_at(payload, "model") or self._model
        elif kind == "compacted":
            self.compact()
            kept = [parse(item) for item in objects_at(payload, "replacement_history")]
            for item in kept:
                if item.role != "system" or item.is_compaction:  # system prompts are still there
                    other = item.content.media_tokens + item.encrypted_tokens
                    self.say(Input("summary", item.text, other))
            self.say(Input("summary", "" if kept else text_at(payload, "message")))
        elif kind == "session_meta" and not self._has_meta:
            self._has_meta = True
            instructions = payload.get("base_instructions") or payload.get("instructions")
            self.say(Input("system", read_content(instructions).text))

    def _item(self, item: Parsed) -> None:
        if item.is_compaction:
            add_compaction(self, item)
        elif item.role != "assistant":
            self._turn_ended |= item.role == "user"
            add_input(self, item)
        elif item.original.get("type") != "ghost_snapshot":  # Codex's own, and never sent
            response = self.open
            is_next_item = True
            if response is None or self._turn_ended or self._is_complete(response):
                response, is_next_item = self._begin(), False
            add_output(response, item, is_next_item=is_next_item)

    def _is_complete(self, response: ModelResponse) -> bool:
        if not self._has_usage:
            return any(tool.result is not None for tool in response.tools)
        return response.usage is not None and not response.empty

    def _begin(self) -> ModelResponse:
        self._turn_ended = False
        return self.begin(ModelResponse(self._model, self._time, window=self._window))

    def _add_usage(self, source: str, usage: Usage | None, call_id: object, total: Json) -> None:
        if usage is None or (call_id and call_id == self._latest.get(source)):
            return
        self._has_usage = True
        self._latest[source] = call_id
        # Newer versions report one call in both kinds of row, in either order.
        earlier, self._unpaired = self._unpaired, (source, usage.input_tokens)
        if earlier and earlier[0] != source and earlier[1] == usage.input_tokens:
            self._unpaired = None
            response = self.open
        else:
            response = self.open if self.open and self.open.usage is None else self._begin()
            response.usage = usage
        if response:
            response.window = self._window
            if source == "count" or self._unpaired:
                self._total = count_at(total, "input_tokens")

    def is_new(self, response: ModelResponse) -> bool:
        if response.usage is None and self._has_usage:
            return False  # cut short, or replayed without its usage
        if self._family is None:
            return True
        # A replayed call can have a new timestamp, so it is known by its usage and its text.
        content = 0 if response.empty else hash((response.text, *(t.id for t in response.tools)))
        key = hash((response.usage, self._total)) if response.usage else content
        known = self._family.get(key)
        self._family.setdefault(key, content)
        return known is None or (bool(known and content) and known != content)
