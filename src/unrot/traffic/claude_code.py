"""Claude Code's session files."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace

from unrot.dialects import parse
from unrot.dialects.logged import provider_usage
from unrot.dialects.wire import Json, count_at, object_at, text_at
from unrot.traffic.events import REWIND_REACH, InputKind, Listener, ModelResponse, StartRun, Thread
from unrot.traffic.seen import Seen
from unrot.traffic.turns import add_compaction, add_input, add_output

_OPEN_THREADS = 64


def is_claude_code(row: Json) -> bool:
    return row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)


def compacted_at(rows: Iterable[Json]) -> int:
    """The largest context that was compacted because it was full, or 0."""
    marks = (object_at(row, "compactMetadata") for row in rows)
    return max((count_at(m, "preTokens") for m in marks if m.get("trigger") == "auto"), default=0)


def read_claude_code(rows: Iterable[Json], start_run: StartRun, seen: Seen) -> None:
    """`seen` holds the calls of earlier files, which a resumed session repeats."""
    session = _SessionFile(start_run, seen)
    for row in rows:
        session.add(row)
    for thread in session.threads.values():
        thread.close()


class _AgentThread(Thread):
    def __init__(self, listener: Listener, seen: Seen, name: tuple[str, str]) -> None:
        super().__init__(listener)
        self.name = name  # the session, and the sub-agent if it is one
        self._seen = seen
        self._call = ("", "")

    def respond(self, row: Json, message: Json) -> None:
        call = text_at(message, "id"), text_at(row, "requestId")
        if not any(call):
            call = text_at(row, "uuid"), ""
        parsed = parse(message | {"role": "assistant"})
        if parsed.is_compaction:
            add_compaction(self, parsed)
        response = self.open
        if response is None or call != self._call or not any(call):
            response = self.begin(
                ModelResponse(text_at(message, "model"), text_at(row, "timestamp"))
            )
            response.conversation, self._call = self.name[0], call
        add_output(response, parsed)
        # Early rows of a response can hold placeholders.
        if usage := provider_usage(object_at(message, "usage")):
            before = response.usage or usage
            fuller = before if before.input_tokens > usage.input_tokens else usage
            output = max(before.output_tokens, usage.output_tokens)
            same = fuller.output_tokens == output
            response.usage = fuller if same else replace(fuller, output_tokens=output)

    def is_new(self, response: ModelResponse) -> bool:
        # The size tells apart calls through a gateway that reuses ids.
        key = hash((self._call, response.usage and response.usage.input_tokens))
        return not any(self._call) or self._seen.is_new(key)


class _SessionFile:
    def __init__(self, start_run: StartRun, seen: Seen) -> None:
        self.threads: OrderedDict[tuple[str, str], _AgentThread] = OrderedDict()
        self._start_run = start_run
        self._seen = seen
        self._places: OrderedDict[str, tuple[tuple[str, str], int]] = OrderedDict()
        self._sessions = self._unnamed_agents = 0

    def add(self, row: Json) -> None:
        uuid, message = text_at(row, "uuid"), object_at(row, "message")
        parent = self._places.get(text_at(row, "parentUuid") or text_at(row, "logicalParentUuid"))
        compacts = row.get("subtype") == "compact_boundary"
        synthetic = message.get("model") == "<synthetic>" or row.get("isApiErrorMessage")
        if not (is_claude_code(row) or compacts) or synthetic:
            if parent:  # a bookkeeping row can be the parent of a message
                self._remember(uuid, parent)
            return
        given = parse(message | {"role": "user"}) if row.get("type") == "user" else None
        is_prompt = given is not None and not given.results
        thread = self._thread(self._name(row, parent[0] if parent else None, is_prompt))
        if compacts:
            thread.compact()
        elif given is None:
            thread.respond(row, message)
        else:
            kind = _kind(row)
            if is_prompt and kind == "user" and parent and parent[0] == thread.name:
                thread.rewind(parent[1])
            add_input(thread, given, kind, flagged=True)
        self._remember(uuid, (thread.name, thread.position))

    def _name(self, row: Json, parent: tuple[str, str] | None, is_prompt: bool) -> tuple[str, str]:
        session, is_agent = text_at(row, "sessionId"), row.get("isSidechain") is True
        if is_agent and (agent := text_at(row, "agentId")):
            return session, agent
        if parent and bool(parent[1]) == is_agent:
            return parent
        if not is_agent:
            return session, ""
        self._unnamed_agents += is_prompt
        return session, str(self._unnamed_agents or 1)

    def _thread(self, name: tuple[str, str]) -> _AgentThread:
        if name not in self.threads:
            if len(self.threads) == _OPEN_THREADS:
                self.threads.popitem(last=False)[1].close()
            session, agent = name
            label = f"sub-agent {agent}" if agent else session if self._sessions else ""
            self._sessions += not agent
            self.threads[name] = _AgentThread(self._start_run(label), self._seen, name)
        self.threads.move_to_end(name)
        return self.threads[name]

    def _remember(self, uuid: str, place: tuple[tuple[str, str], int]) -> None:
        if uuid:
            self._places[uuid] = place
            if len(self._places) > 4 * REWIND_REACH:
                self._places.popitem(last=False)


def _kind(row: Json) -> InputKind:
    return "summary" if row.get("isCompactSummary") else "injected" if row.get("isMeta") else "user"
