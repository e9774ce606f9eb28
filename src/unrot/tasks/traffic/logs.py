"""The user's logs as the traffic tasks need them: sampled, redacted, with tools and sizes."""

from __future__ import annotations

import hashlib
import json
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, pairwise
from statistics import median

from unrot.core.errors import InputError
from unrot.core.imports import import_object
from unrot.core.media import MEDIA_NOTE, without_media
from unrot.core.request import Message, Request, Tool
from unrot.core.task import Inputs, Task, TrafficSource
from unrot.core.tokens import FRAMING, Tokenizer
from unrot.core.wording import Housekeeping, count
from unrot.dialects.wire import decode
from unrot.formats.text import Decoder, read_text
from unrot.traffic.conversations import Conversation, sample_logs
from unrot.traffic.schemas import infer_schemas, read_schemas
from unrot.traffic.values import values_in, values_passed

_SAME_APPLICATION = 200  # characters at the start of a system prompt, before any date or name
_LEAST_MISSING = 2_000  # tokens


@dataclass(eq=False)
class Logged:
    """A conversation, with the system prompt and the tools that it is replayed with."""

    conversation: Conversation
    tokenizer: Tokenizer
    frame: Request
    frame_tokens: int

    @property
    def messages(self) -> tuple[Message, ...]:
        return self.conversation.messages

    @property
    def group(self) -> int:
        return self.conversation.group

    @cached_property
    def sizes(self) -> list[int]:
        return message_sizes(self.messages, self.tokenizer)

    @cached_property
    def starts(self) -> list[int]:
        """The size of the prompt that ends before each message."""
        return list(accumulate(self.sizes, initial=self.frame_tokens))

    @cached_property
    def turns(self) -> list[range]:
        """Ranges of messages. Cutting between two keeps every tool call with its result."""
        starts = [place for place, message in enumerate(self.messages) if message.role != "tool"]
        return [range(start, stop) for start, stop in pairwise([*starts, len(self.messages)])]

    @cached_property
    def turn_sizes(self) -> list[int]:
        return [sum(self.sizes[turn.start : turn.stop]) for turn in self.turns]

    @cached_property
    def text_only(self) -> Logged:
        if not any(message.media for message in self.messages):
            return self
        messages = tuple(map(without_media, self.messages))
        return replace(self, conversation=replace(self.conversation, messages=messages))

    def turn_at(self, position: int) -> int:
        """The number of the turn that holds a message."""
        return bisect_right(self.turns, position, key=lambda turn: turn.start) - 1

    def size_with(self, turns: Set[int]) -> int:
        """The size of a prompt that holds only these turns."""
        return self.frame_tokens + sum(self.turn_sizes[number] for number in turns)

    @cached_property
    def subjects(self) -> frozenset[str]:
        """What it is about: the user's messages and the values in them and in the tool calls."""
        asked = [message.content for message in self.messages if message.role == "user"]
        passed = (values_passed(c.arguments) for m in self.messages for c in m.tool_calls)
        return frozenset().union(asked[:1], values_in("\n".join(asked)), *passed)


def message_sizes(messages: Sequence[Message], tokenizer: Tokenizer) -> list[int]:
    texts = [m.content + "".join(c.name + c.arguments for c in m.tool_calls) for m in messages]
    pairs = zip(tokenizer.count_each(texts), messages, strict=True)
    return [size + sum(media.tokens for media in m.media) + FRAMING for size, m in pairs]


def user_logs(inputs: Inputs) -> list[Logged]:
    """Read once per run."""
    if (source := inputs.traffic) is None:
        raise InputError("This task is made from your own logs. Name them with --traffic PATH.")
    return inputs.shared("traffic", lambda: _load(inputs, source))


def logs_digest(task: Task) -> str:
    """Changes with the logs, the tools, the redaction and the choice of items."""
    inputs = task.inputs

    def digest() -> str:
        sha = hashlib.sha256()
        for logged in user_logs(inputs):
            sha.update(replace(logged.frame, messages=logged.messages).digest().encode())
        return sha.hexdigest()

    return f"{inputs.shared('traffic digest', digest)}/{task.item_count}"


def guessable_values(inputs: Inputs) -> frozenset[str]:
    """Those that a model could give without reading: in a system prompt, or very common."""

    def find() -> frozenset[str]:
        logs, by_group = user_logs(inputs), defaultdict(set)
        for logged in logs:
            by_group[logged.group].update(values_in("\n".join(m.content for m in logged.messages)))
        named = Counter(value for values in by_group.values() for value in values)
        standing = {logged.frame.system + logged.conversation.schemas for logged in logs}
        common = (value for value, n in named.items() if n > max(len(by_group) / 10, 4))
        return frozenset(common).union(*map(values_in, standing))

    return inputs.shared("guessable values", find)


def _load(inputs: Inputs, source: TrafficSource) -> list[Logged]:
    redact = _redactor(source.redact) if source.redact else None
    given = _given_tools(source, inputs) if source.tools else None
    warnings: list[str] = []
    sample = sample_logs([source.path], warnings, inputs.encoding)
    conversations = sample.conversations()
    if not conversations:
        why = " ".join(warnings[-1:]) or "Check the path."
        raise InputError(f"{source.path} holds no model call with its prompt. {why}")
    if sample.found > len(conversations):
        kept = f"{len(conversations):,} of the {sample.found:,} logged conversations"
        warnings.append(Housekeeping(f"The items come from a random {kept}."))
    if redact:
        conversations = [_redacted(each, redact) for each in conversations]
    frames: dict[tuple[str, int], tuple[Request, int]] = {}  # most conversations share theirs
    logs = []
    for each, tools in zip(conversations, _tools(conversations, given, warnings), strict=True):
        key = each.system or inputs.system or "", id(tools)
        if key not in frames:
            frame = Request(system=key[0], tools=tools)
            frames[key] = frame, inputs.tokenizer.count_request(replace(frame, query="x")) - FRAMING
        logs.append(Logged(each, inputs.tokenizer, *frames[key]))
    for warning in (*warnings, *_gaps(logs)):
        inputs.warn(warning)
    return logs


def _given_tools(source: TrafficSource, inputs: Inputs) -> tuple[Tool, ...]:
    decoder = Decoder(inputs.encoding, inputs.warn)
    if tools := read_schemas(read_text(source.tools or "", decoder=decoder)):
        return tools
    raise InputError(f"--tools: {source.tools} is not a JSON list of tool schemas with names.")


def _tools(
    conversations: list[Conversation], given: tuple[Tool, ...] | None, warnings: list[str]
) -> list[tuple[Tool, ...]]:
    if given:
        return [given] * len(conversations)
    logged = cache(read_schemas)
    bare = [each for each in conversations if not logged(each.schemas)]
    calls = [(each, call) for each in bare for m in each.messages for call in m.tool_calls]
    inferred = infer_schemas(call for _, call in calls)
    if inferred:
        warnings.append(
            f"The logs have no tool schemas, so {count(len(inferred), 'schema')} were inferred "
            "from the calls, without descriptions. The model may use them worse than your own, "
            "which --tools FILE gives it."
        )
    # Assume that a conversation was offered its application's tools, and any used with them.
    used = defaultdict(set)
    for each, call in calls:
        used[each.system[:_SAME_APPLICATION]].add(call.name)
    toolsets = set(map(frozenset, used.values()))

    @cache
    def offered(names: frozenset[str]) -> tuple[Tool, ...]:
        beside = names.union(*(others for others in toolsets if others & names))
        return tuple(tool for tool in inferred if tool.name in beside)

    return [
        logged(each.schemas) or offered(frozenset(used[each.system[:_SAME_APPLICATION]]))
        for each in conversations
    ]


def _gaps(logs: list[Logged]) -> list[str]:
    """Where a replay is less than what the model was sent."""
    gaps = []
    firsts = [(logged, logged.conversation.calls[0]) for logged in logs]
    missing = [
        call.reported_tokens - 1.5 * logged.starts[call.position]
        for logged, call in firsts
        if call.reported_tokens
    ]
    if missing and median(missing) > _LEAST_MISSING:
        gaps.append(
            "By the logged usage, much of each prompt is not in the logs, probably the system "
            "prompt and the tool schemas. Give them with --system and --tools."
        )
    if media := sum(MEDIA_NOTE in m.content for logged in logs for m in logged.messages):
        gaps.append(
            f"Images or files are left out of {count(media, 'message')}. Only images and PDFs that "
            "the log holds or gives an address for are replayed, and none with --redact."
        )
    return gaps


def _redactor(given: str | Callable[[str], str]) -> Callable[[str], str]:
    function = import_object(given) if isinstance(given, str) else given

    @cache
    def redact(text: str) -> str:
        # JSON can spell a letter as an escape, which the user's patterns would not match.
        if "\\u" in text and (value := decode(text)) is not None:
            text = json.dumps(value, ensure_ascii=False)
        try:
            redacted = function(text) if text else ""
        except Exception as error:
            raise InputError(
                f"--redact raised {type(error).__name__}. Nothing was sent."
            ) from error
        if not isinstance(redacted, str):
            raise InputError(f"--redact gave {type(redacted).__name__}. It must return the text.")
        return redacted

    return redact


def _redacted(conversation: Conversation, redact: Callable[[str], str]) -> Conversation:
    messages = tuple(
        replace(
            message,
            content=redact(message.content),
            tool_calls=tuple(replace(c, arguments=redact(c.arguments)) for c in message.tool_calls),
        )
        for message in map(without_media, conversation.messages)  # they cannot be redacted
    )
    system, schemas = redact(conversation.system), redact(conversation.schemas)
    return replace(conversation, messages=messages, system=system, schemas=schemas)
