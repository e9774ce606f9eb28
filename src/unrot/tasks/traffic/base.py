"""What the traffic tasks share: the logs, the choice of items, and which items are related."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import TypeVar

from unrot.core.media import joined
from unrot.core.request import Message, Request
from unrot.core.task import Task
from unrot.core.traits import TaskKind, Traits
from unrot.core.wording import count
from unrot.tasks.traffic.logs import Logged, user_logs
from unrot.tasks.traffic.padding import EarlierConversations

_FEWEST_CONVERSATIONS = 10
_FEWEST_ITEMS, _ENOUGH_ITEMS = 20, 100
_LEAST_PADDING = 64  # tokens


@dataclass(frozen=True)
class TrafficItem:
    logged: Logged
    tokens: int  # of its shortest prompt


ItemT = TypeVar("ItemT", bound=TrafficItem)


class TrafficTask(Task):
    controls = ()

    _groups: list[int]
    _longest: int

    @property
    def item_count(self) -> int:
        return len(self._groups)

    @property
    def min_length(self) -> int:
        """Even the baseline has a little padding, so that only its amount differs along a curve."""
        return self._longest + max(self._longest // 10, _LEAST_PADDING)

    def cluster_of(self, item: int) -> int:
        return self._groups[item]

    @property
    def traits_of_run(self) -> Traits:
        return replace(self.traits, kind=self._kind())

    @cached_property
    def _earlier(self) -> EarlierConversations:
        return EarlierConversations(user_logs(self.inputs), self.inputs)

    def _kind(self) -> TaskKind:
        logs = user_logs(self.inputs)
        return "agent" if sum(bool(each.frame.tools) for each in logs) > len(logs) / 2 else "chat"

    def _short(self, items: list[ItemT], longest: int | None) -> list[ItemT]:
        """Every item must fit in the shortest length, so the long ones are left out."""
        sizes = sorted(item.tokens for item in items)
        # The shortest third, and those not much longer: more of them where items are scarce.
        third, enough = sizes[len(sizes) // 3], sizes[:_ENOUGH_ITEMS][-1]
        most = longest or min(max(1.15 * third, enough), 1.5 * third)
        shortest_asked = self.inputs.traffic and self.inputs.traffic.shortest_length
        if shortest_asked and not longest:
            fitting = min(shortest_asked / 1.1, shortest_asked - _LEAST_PADDING)
            most = min(most, max(fitting, min(third, sizes[:_FEWEST_ITEMS][-1])))
        return [item for item in items if item.tokens <= max(most, sizes[0])]

    def _arranged(self, items: list[ItemT], apart: int = 0) -> list[ItemT]:
        """One from each conversation, then a second from each, so that few trials are related.

        The first `apart` items come from conversations whose other items come last of all.
        """
        random.Random(self.inputs.seed).shuffle(items)
        # The first item calibrates the token counts, which an image's estimated size would skew.
        plain = (n for n, item in enumerate(items) if item.logged.text_only is item.logged)
        items.insert(0, items.pop(next(plain, 0)))
        by_group = defaultdict(list)
        for item in items:
            by_group[item.logged.group].append(item)
        if len(by_group) < _FEWEST_CONVERSATIONS:
            self.inputs.warn(
                f"The items of task {self.name} come from {count(len(by_group), 'conversation')}. "
                "Calls of one conversation are related, so the intervals are wide. Add more logs."
            )
        groups = list(by_group.values())
        split = min(apart, len(groups) // 3)
        first, others = (
            [item for row in zip_longest(*part) for item in row if item]
            for part in (groups[:split], groups[split:])
        )
        arranged = first[:apart] + others + first[apart:]
        self._groups = [item.logged.group for item in arranged]
        self._longest = max(item.tokens for item in arranged)
        return arranged


def as_request(frame: Request, history: tuple[Message, ...]) -> Request:
    """A user's last message is the query, which strategies look at."""
    last = history[-1]
    if last.role == "user" and last.content:
        return replace(frame, messages=history[:-1], query=last.content, media=last.media)
    return replace(frame, messages=history)


def alternating(messages: Sequence[Message]) -> tuple[Message, ...]:
    """Where turns were cut out, one speaker can follow itself, which some servers refuse."""
    turns: list[Message] = []
    for message in messages:
        if turns and turns[-1].role == message.role != "tool":
            message = joined(turns.pop(), message)
        turns.append(message)
    return tuple(turns)


def shown(message: Message) -> str:
    """A reply as one text. Where it calls tools, those are what it does."""
    return "\n".join(f"{c.name}({c.arguments})" for c in message.tool_calls) or message.content
