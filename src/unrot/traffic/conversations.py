"""A bounded sample of a log's conversations, as messages that any model can be sent."""

from __future__ import annotations

import hashlib
import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from os import PathLike

from unrot.core.media import joined, with_note
from unrot.core.request import Media, Message, Role, ToolCall
from unrot.traffic.events import STANDING, Compaction, Event, Input, ModelResponse, Outcome, Rewind
from unrot.traffic.reading import Log, find_logs, lacks_text, read_logs

MOST_CONVERSATIONS = 5_000
MOST_CHARACTERS = 24_000_000  # in the sample
_LONGEST = 6_000_000  # characters in one conversation; no window holds more
_LEAST_MEDIA_TOKENS = 1_000
_SAFE_ID = re.compile(r"[\w-]{1,40}", re.ASCII)
_UNSAFE_IN_NAME = re.compile(r"[^\w-]", re.ASCII)


@dataclass(frozen=True, slots=True)
class LoggedCall:
    position: int  # of its reply; the messages before that are its prompt
    failed: bool  # a tool that it called gave an error
    reported_tokens: int | None


@dataclass(frozen=True, slots=True)
class Conversation:
    """One context window. A compaction or a rewind starts another, in the same `group`."""

    group: int
    system: str
    schemas: str  # of its tools, as JSON; empty where the log has none
    messages: tuple[Message, ...]
    calls: tuple[LoggedCall, ...]


@dataclass
class ConversationSample:
    """Keeps the conversations whose digests are lowest, so the order of files does not matter."""

    found: int = 0
    textless_calls: int = 0
    _kept: list[tuple[int, int, Conversation]] = field(default_factory=list)
    _digests: set[int] = field(default_factory=set)
    _characters: int = 0

    def offer(self, conversation: Conversation) -> None:
        texts = [conversation.system, conversation.schemas]
        texts += [
            m.content + "".join(c.arguments for c in m.tool_calls) for m in conversation.messages
        ]
        media = [each for message in conversation.messages for each in message.media]
        digest = _digest("\0".join(texts + [each.source for each in media]))
        if digest in self._digests:
            return
        size = sum(map(len, texts)) + _media_size(media)
        self.found += 1
        self._digests.add(digest)
        self._characters += size
        heapq.heappush(self._kept, (-digest, size, conversation))
        while len(self._kept) > MOST_CONVERSATIONS or self._characters > MOST_CHARACTERS:
            dropped, size, _ = heapq.heappop(self._kept)
            self._digests.remove(-dropped)
            self._characters -= size

    def conversations(self) -> list[Conversation]:
        """Groups are numbered from 0."""
        numbers: dict[int, int] = {}
        kept = [conversation for *_, conversation in sorted(self._kept, reverse=True)]
        return [replace(c, group=numbers.setdefault(c.group, len(numbers))) for c in kept]


def sample_logs(
    paths: Sequence[str | PathLike[str]], warnings: list[str], encoding: str | None = None
) -> ConversationSample:
    sample, runs = ConversationSample(), count()

    def start_run(log: Log, name: str) -> _ConversationBuilder:
        return _ConversationBuilder(sample, next(runs))

    read_logs(find_logs(paths, warnings, encoding), start_run, warnings)
    if sample.textless_calls:
        warnings.append(lacks_text(sample.textless_calls))
    return sample


class _ConversationBuilder:
    """Turns one run's events into conversations."""

    def __init__(self, sample: ConversationSample, group: int) -> None:
        self._sample, self._group = sample, group
        self._events: list[Input | ModelResponse] = []
        self._offered = 0  # events whose calls are in an earlier conversation
        self._characters = 0

    def add(self, event: Event) -> None:
        if isinstance(event, Outcome):
            return
        if isinstance(event, Compaction | Rewind):
            self.close()
            if isinstance(event, Rewind):
                del self._events[-event.events :]
            else:
                self._events = [
                    e for e in self._events if isinstance(e, Input) and e.kind in STANDING
                ]
            self._offered, self._characters = len(self._events), 0
        elif isinstance(event, ModelResponse) and not event.has_prompt:
            self._sample.textless_calls += event.counted
        elif self._characters < _LONGEST:
            self._events.append(event)
            self._characters += len(event.text)
            for holder in event.tools if isinstance(event, ModelResponse) else [event]:
                self._characters += _media_size(holder.media)
            if isinstance(event, ModelResponse):
                self._characters += sum(len(t.arguments) + len(t.result or "") for t in event.tools)
                self._group = _digest(event.conversation) if event.conversation else self._group

    def close(self) -> None:
        system: list[str] = []
        schemas, messages, calls, ids = "", list[Message](), list[LoggedCall](), set[str]()
        for number, event in enumerate(self._events):
            if isinstance(event, ModelResponse):
                has_prompt = bool(messages) and messages[-1].role != "assistant"
                if event.counted and number >= self._offered and has_prompt:
                    failed = any(tool.failed for tool in event.tools)
                    size = event.usage.context_tokens if event.usage else None
                    calls.append(LoggedCall(len(messages), failed, size))
                _add_response(messages, event, ids)
            elif event.kind == "tool_schemas":
                schemas = event.text
            elif event.kind == "system" and not messages:
                system.append(event.text)
            else:
                _add_user(messages, _message("user", event.text, event.other_tokens, event.media))
        if calls:
            parts = "\n\n".join(system), schemas, tuple(messages), tuple(calls)
            self._sample.offer(Conversation(self._group, *parts))


def _add_user(messages: list[Message], message: Message) -> None:
    """Some chat templates refuse two user messages in a row."""
    if messages and messages[-1].role == "user":
        message = joined(messages.pop(), message)
    messages.append(message)


def _add_response(messages: list[Message], response: ModelResponse, ids: set[str]) -> None:
    """Ids and names are made fit for every API, and each call gets a result."""
    calls, results = [], []
    for tool in (tool for tool in response.tools if not tool.in_text):
        is_usable = _SAFE_ID.fullmatch(tool.id) and tool.id not in ids
        call_id = tool.id if is_usable else f"c{len(ids):08d}"
        ids.add(call_id)
        calls.append(ToolCall(call_id, tool_name(tool.name), tool.arguments or "{}"))
        result = _message("tool", tool.result or "", tool.other_tokens, tool.media)
        text = result.content if result.content or result.media else "(no output)"
        results.append(replace(result, content=text, tool_call_id=call_id))
    said = response.text if calls or response.text.strip() else "(no reply)"
    messages += [Message("assistant", said, tuple(calls)), *results]
    for tool in response.tools:
        if tool.in_text and tool.result:
            _add_user(messages, _message("user", tool.result, tool.other_tokens, tool.media))


def tool_name(name: str) -> str:
    return _UNSAFE_IN_NAME.sub("_", name)[:64]


def _message(role: Role, text: str, other_tokens: int, media: tuple[Media, ...]) -> Message:
    """A note stands in for what only the logged API could read, such as an uploaded file."""
    kept = tuple(each for each in media if each.kind != "other")
    left_out = other_tokens - sum(each.tokens for each in kept)
    has_gap = len(kept) < len(media) or left_out >= _LEAST_MEDIA_TOKENS
    return Message(role, with_note(text) if has_gap else text, media=kept)


def _media_size(media: Sequence[Media]) -> int:
    """A tenth of their characters. In full, a few screenshots would fill the sample."""
    return sum(len(each.source) for each in media) // 10


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:12])
