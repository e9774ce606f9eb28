"""Sends logged runs through a conversation manager, and bills both versions. Calls no model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from unrot.auditing.composition import MOST_TOKEN_RATIO, tokens_in
from unrot.auditing.harm import Harm
from unrot.auditing.result import Replay, ReplayBill
from unrot.conversation import Manager, OverLimit, Prepared
from unrot.core.reply import Usage
from unrot.core.request import Message, Tool, ToolCall
from unrot.core.wording import count, listed
from unrot.dialects import CHAT
from unrot.traffic.events import STANDING, Compaction, Event, Input, ModelResponse, Rewind

_LEAST_CACHED = 1_024
_LEAST_GROWTH = 2_000  # tokens; with less, the ratio of the two counts is unreliable
_MOST_HELD = 3_000_000  # tokens; no window holds as many, so the log lacks a mark of compaction
# The manager adds its own tools only to a request that has some.
_SOME_TOOLS = [CHAT.write_tool(Tool("logged", "", {}))]


@dataclass
class _BillTotals:
    usage: Usage = field(default_factory=Usage)
    peak: int = 0
    dollars: float = 0.0

    def add(self, usage: Usage, dollars: float | None) -> None:
        self.usage += usage
        self.peak = max(self.peak, usage.context_tokens)
        self.dollars += dollars or 0.0

    def bill(self, *, priced: bool) -> ReplayBill:
        usage = self.usage
        tokens = usage.input_tokens, usage.cached_input_tokens, usage.cache_write_tokens
        return ReplayBill(*tokens, self.peak, self.dollars if priced else None)


@dataclass
class Replayer:
    """The totals of a replay."""

    strategy: str
    # From the model, the window that the log gives, and the model's tokens for each of ours.
    manager: Callable[[str, int | None, float | None], Manager]
    cost: Callable[[str, Usage], float | None]
    batches: int = 0
    harm: Harm = field(default_factory=Harm)
    _steps: int = 0
    _over_limit: int = 0
    _assumed_cache: bool = False
    _unpriced: set[str] = field(default_factory=set)
    _logged: _BillTotals = field(default_factory=_BillTotals)
    _managed: _BillTotals = field(default_factory=_BillTotals)

    def bill(self, response: ModelResponse, logged: Usage, managed: Usage, *, over: bool) -> None:
        self._steps += 1
        self._over_limit += over
        self._assumed_cache |= response.usage is None
        dollars = self.cost(response.model, logged)
        if dollars is None:
            self._unpriced.add(response.model or "a model that the log does not name")
        self._logged.add(logged, dollars)
        self._managed.add(
            managed, dollars if managed == logged else self.cost(response.model, managed)
        )

    def result(self) -> Replay:
        priced = not self._unpriced
        return Replay(
            strategy=self.strategy,
            steps=self._steps,
            batches=self.batches,
            logged=self._logged.bill(priced=priced),
            managed=self._managed.bill(priced=priced),
            tokens_saved=self._logged.usage.input_tokens - self._managed.usage.input_tokens,
            cost_saved_usd=self._logged.dollars - self._managed.dollars if priced else None,
            harm=self.harm,
        )

    def warnings(self) -> Iterator[str]:
        if self._unpriced:
            models = listed(sorted(self._unpriced))
            yield f"No price is known for {models}. Give --model or --price."
        if self._over_limit:
            yield (
                f"In the replay, {count(self._over_limit, 'call')} stayed over the limit. System "
                "prompts, the user's latest words and what the log does not show cannot be cut."
            )
        if self._assumed_cache:
            yield "Where the logs give no usage, the replay assumes that the cache never expired."


@dataclass(frozen=True, slots=True)
class _SizedResponse:
    response: ModelResponse
    size: int  # in the model's tokens
    logged: int  # the part of that which is in the log, in our tokens


class RunReplay:
    """Holds a run's events until a compaction or its end, and then replays them."""

    def __init__(self, *replayers: Replayer) -> None:
        self._replayers = replayers
        self._harmed: set[int] = set()  # the places of the replayers that harmed this run
        self._events: list[Input | Rewind | _SizedResponse] = []
        self._held_from = 0

    def add(self, event: Event, size: int, logged: int) -> None:
        # Only the size of an image is replayed, so its bytes are not held.
        if isinstance(event, Input | Rewind):
            self._events.append(replace(event, media=()) if isinstance(event, Input) else event)
        elif isinstance(event, ModelResponse):
            for tool in event.tools:
                tool.media = ()
            if logged - self._held_from > _MOST_HELD:
                self._flush()
                self._held_from = logged
            self._events.append(_SizedResponse(event, size, logged))
        elif isinstance(event, Compaction):
            self._flush()
            self._held_from = 0

    def close(self, outcome: float | None) -> None:
        self._flush()
        for place, replayer in enumerate(self._replayers if outcome == 1 else ()):
            replayer.harm.successful_runs += 1
            replayer.harm.successful_runs_harmed += place in self._harmed

    def _flush(self) -> None:
        calls = [e for e in self._events if isinstance(e, _SizedResponse) and e.response.counted]
        for place, replayer in enumerate(self._replayers if calls else ()):
            lacking = replayer.harm.lacking
            self._replay(calls, replayer)
            if replayer.harm.lacking > lacking:
                self._harmed.add(place)
        self._events = [e for e in self._events if isinstance(e, Input) and e.kind in STANDING]

    def _replay(self, calls: Sequence[_SizedResponse], replayer: Replayer) -> None:
        first = calls[0]
        response = first.response
        manager = replayer.manager(response.model, response.window, _token_ratio(calls))
        ratio = manager.settings.token_ratio
        # What the log leaves out takes room too, so filler of its size stands in for it.
        hidden = max(round(first.size / ratio) - first.logged, 0)
        system = _padded("", hidden)
        used = (tool for call in calls for tool in call.response.tools)
        tools = _SOME_TOOLS if any(not tool.in_text for tool in used) else None
        cache = _Cache(ratio, standing=round(hidden * ratio))
        history: list[dict[str, Any]] = []
        starts: list[int] = []
        for number, event in enumerate(self._events):
            if isinstance(event, Rewind):
                for _ in range(min(event.events, len(starts))):
                    del history[starts.pop() :]
                continue
            if isinstance(event, _SizedResponse) and event.response.counted:
                try:
                    prepared = manager.prepare(history, system=system, tools=tools)
                except OverLimit as over:
                    prepared = over.prepared
                logged, managed = cache.bill(event, prepared)
                over_limit = managed.context_tokens > 1.1 * prepared.health.limit * ratio
                replayer.bill(event.response, logged, managed, over=over_limit)
                if prepared.log:
                    replayer.harm.check(event.response, history, prepared.messages)
            starts.append(len(history))
            history += CHAT.items(CHAT.write_messages(_messages(event, number)))
        replayer.batches += prepared.batches


class _Cache:
    """Edits break the cache from where they begin, and it expires when the log shows it did."""

    def __init__(self, ratio: float, standing: int) -> None:
        self._ratio, self._standing = ratio, standing
        self._logged = self._managed = self._counted = 0  # the sizes of the last request

    def bill(self, call: _SizedResponse, prepared: Prepared) -> tuple[Usage, Usage]:
        # Both versions are billed at the same prices, whatever cost the server stated.
        logged = managed = replace(call.response.usage or self._assumed(call), cost_usd=None)
        counted = prepared.health.tokens
        if removed := prepared.unmanaged_tokens - counted:
            least = min(call.size, counted * self._ratio)
            size = round(max(call.size - removed * self._ratio, least))
            reused = round(self._managed * prepared.reused_tokens / max(self._counted, 1))
            expired = max(self._logged - logged.cached_input_tokens, 0)
            survived = min(logged.cached_input_tokens, self._standing, reused)
            read = min(max(reused - expired, survived), size)
            read = read if read >= _LEAST_CACHED else 0
            fresh = logged.input_tokens - logged.cached_input_tokens
            written = round((size - read) * logged.cache_write_tokens / max(fresh, 1))
            for_an_hour = (
                written * logged.cache_write_1h_tokens // max(logged.cache_write_tokens, 1)
            )
            managed = replace(
                logged,
                input_tokens=size + logged.input_tokens - logged.context_tokens,
                last_input_tokens=logged.last_input_tokens and size,
                cached_input_tokens=read,
                cache_write_tokens=written,
                cache_write_1h_tokens=for_an_hour,
            )
        self._logged, self._managed, self._counted = call.size, managed.context_tokens, counted
        return logged, managed

    def _assumed(self, call: _SizedResponse) -> Usage:
        response = call.response
        said = [response.text, response.thinking, *(tool.arguments for tool in response.tools)]
        read = min(self._logged, call.size) if self._logged >= _LEAST_CACHED else 0
        written = call.size - read if call.size >= _LEAST_CACHED else 0
        return Usage(call.size, tokens_in("".join(said)), read, written)


def _token_ratio(calls: Sequence[_SizedResponse]) -> float | None:
    """How much the reported size grew for each token of logged text."""
    with_usage = [call for call in calls if call.response.usage]
    if not with_usage:
        return None
    first, peak = with_usage[0], max(with_usage, key=lambda call: call.size)
    if (growth := peak.logged - first.logged) < _LEAST_GROWTH:
        return None
    return min(max((peak.size - first.size) / growth, 1 / MOST_TOKEN_RATIO), MOST_TOKEN_RATIO)


def _messages(event: Input | _SizedResponse, number: int) -> list[Message]:
    """Ids are made anew, since a log's may repeat."""
    if isinstance(event, Input):
        content = _padded(event.text, event.other_tokens)
        return [Message("system" if event.kind in STANDING else "user", content)]
    response = event.response
    calls, results = [], []
    for place, tool in enumerate(response.tools):
        content = _padded(tool.result or "", tool.other_tokens)
        if not tool.in_text:
            calls.append(ToolCall(f"call_{number}_{place}", tool.name, tool.arguments))
            results.append(Message("tool", content, tool_call_id=calls[-1].id))
        elif content:
            results.append(Message("user", content))
    unreadable = response.other_tokens + response.encrypted_tokens
    said = _padded(response.thinking + response.text, unreadable)
    return [Message("assistant", said, tuple(calls)), *results]


def _padded(text: str, tokens: int) -> str:
    """Filler stands in for images, files and whatever else is not text."""
    return text + " x" * min(tokens, _MOST_HELD)
