"""Makes a conversation longer by putting the user's other, finished conversations before it."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from unrot.core.request import Message
from unrot.core.task import Inputs
from unrot.tasks.traffic.logs import Logged, message_sizes

T = TypeVar("T")

REPEATS = (
    "The logs hold too little other material for the longest prompts, so it repeats. Repeated text "
    "is easier on a model than new text: more logs would give a truer curve."
)
_RELATED = (
    "Most of the logged conversations name the same ids or files, so the padding is not unrelated "
    "to the requests, and may help or mislead the model."
)
_OVER = "That conversation is over. The next message starts a new, unrelated one."
_ACKNOWLEDGED = Message("assistant", "Understood.")
_ENDING = [Message("user", _OVER), _ACKNOWLEDGED]
_CLOSING_TOKENS = 32
_LEAST_PIECE = 12  # tokens


def shuffled(items: Sequence[T], rng: random.Random) -> Iterator[T]:
    """Each item once, by a random stride. That is quicker than shuffling a long list."""
    start, stride = rng.randrange(len(items) or 1), rng.randrange(1, len(items) + 2)
    while math.gcd(stride, len(items)) > 1 and items:
        stride += 1
    return (items[(start + n * stride) % len(items)] for n in range(len(items)))


def cut(text: str, share: float) -> str:
    """The start of the text, ending at a word where there is one near."""
    head = text[: max(int(len(text) * share), 1)]
    return head.rpartition(" ")[0] if " " in head[-12:].strip() else head


class EarlierConversations:
    def __init__(self, logs: Sequence[Logged], inputs: Inputs) -> None:
        self.exist = len({logged.group for logged in logs}) > 1
        # Services limit the images in one request, and their sizes are only estimates.
        self._logs, self._inputs = [logged.text_only for logged in logs], inputs
        # A value that very many conversations name, such as today's date, does not relate them.
        named = Counter(subject for logged in logs for subject in logged.subjects)
        self._common = {subject for subject, n in named.items() if n > max(len(logs) / 5, 4)}

    def before(self, own: Logged, tokens: int, rng: random.Random) -> tuple[Message, ...]:
        """About that many tokens. More tokens only add older conversations to the same ones."""
        blocks: list[list[Message]] = []
        others, misses = self._others(own, rng), 0
        while self.exist and tokens >= 2 * _LEAST_PIECE and misses < 3:
            other = next(others)
            block = self._finished(other, tokens)
            blocks.append(block)
            misses += not block
            # Only the last few messages can differ from the logged ones, whose sizes are known.
            same = next(
                (n for n, m in enumerate(block) if other.messages[n : n + 1] != (m,)), len(block)
            )
            tokens -= sum(other.sizes[:same]) + sum(message_sizes(block[same:], own.tokenizer))
        return _with_new_ids([message for block in reversed(blocks) for message in block])

    def _others(self, own: Logged, rng: random.Random) -> Iterator[Logged]:
        others = [other for other in self._logs if other.group != own.group]
        # Some APIs refuse tool calls in the history of a request that offers no tools.
        others = [other for other in others if own.frame.tools or not other.frame.tools] or others
        subjects = own.subjects - self._common
        unrelated = [other for other in others if subjects.isdisjoint(other.subjects)]
        if len(unrelated) < len(others) / 4:
            self._inputs.warn(_RELATED)
            unrelated = others
        while True:
            yield from shuffled(unrelated, rng)
            self._inputs.warn(REPEATS)

    def _finished(self, logged: Logged, room: int) -> list[Message]:
        """As many of its turns as fit, the last one cut short, and then an ending."""
        messages, sizes = logged.messages, logged.sizes
        is_single = len(messages) == 2 and not messages[1].tool_calls
        if is_single and sum(sizes) <= room:
            return list(messages)
        room -= _LEAST_PIECE // 2 if is_single else _CLOSING_TOKENS
        kept: list[Message] = []
        for turn, size in zip(logged.turns, logged.turn_sizes, strict=True):
            if size > room:
                longest = max(turn, key=lambda place: len(messages[place].content))
                piece = room - (size - sizes[longest])
                if piece >= _LEAST_PIECE and not messages[longest].tool_calls:
                    text = cut(messages[longest].content, (piece - 4) / (sizes[longest] - 4))
                    kept += [
                        replace(messages[at], content=text) if at == longest else messages[at]
                        for at in turn
                    ]
                break
            kept += messages[turn.start : turn.stop]
            room -= size
        if not kept or is_single:
            return kept + [_ACKNOWLEDGED] * (len(kept) == 1)
        return kept + [_ACKNOWLEDGED] * (kept[-1].role != "assistant") + _ENDING


def _with_new_ids(messages: list[Message]) -> tuple[Message, ...]:
    """Ids must not repeat within a request, and a log's do."""
    renamed, ids = [], dict[str | None, str]()
    for place, message in enumerate(messages):
        ids |= {call.id: f"p{place:06d}{n:02d}" for n, call in enumerate(message.tool_calls)}
        if message.tool_calls or message.tool_call_id:
            calls = tuple(replace(call, id=ids[call.id]) for call in message.tool_calls)
            message = replace(message, tool_calls=calls, tool_call_id=ids.get(message.tool_call_id))
        renamed.append(message)
    return tuple(renamed)
