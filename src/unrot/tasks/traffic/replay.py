"""The task `traffic-replay`, on which a strategy is judged at the logs' own long calls.

Agreement with the unmanaged reply would punish a strategy that cures rot. So the gold comes from
the log: what happened earlier, and the values that the logged call went on to use.
"""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median

from unrot.core.errors import InputError
from unrot.core.reply import Model, Reply
from unrot.core.request import Message
from unrot.core.task import Case, Inputs, Placement, Recipe, Score
from unrot.core.traits import Traits
from unrot.core.wording import listed
from unrot.tasks.traffic.base import TrafficItem, TrafficTask, alternating, as_request, shown
from unrot.tasks.traffic.facts import LoggedFact
from unrot.tasks.traffic.logs import Logged, guessable_values, user_logs
from unrot.tasks.traffic.recall import recall_case, recall_items, score_recall
from unrot.traffic.conversations import LoggedCall
from unrot.traffic.values import values_passed

_MOST_VALUES = 6  # a call with more is writing code or prose, which no two replies share
_CHOSEN_ON = 30  # tune chooses on this many items, and should confirm on other conversations
_NEXT_ACTION = "next action"


class NoLongCalls(InputError):
    """The logs hold no conversation in which a call depends on an earlier turn."""


@dataclass(frozen=True)
class _Check(TrafficItem):
    call: LoggedCall
    needed: frozenset[int]  # the turns that its shortest prompt keeps
    values: tuple[str, ...]
    fact: LoggedFact | None  # None for the next action

    @property
    def logged_tokens(self) -> int:
        return self.logged.starts[self.call.position]


class TrafficReplay(TrafficTask):
    """Your longest logged calls: does the model recall, and use the values that it used then?"""

    name = "traffic-replay"
    traits = Traits("chat", reads_traffic=True)

    as_logged: bool = False
    """Near their typical length, send the calls whole, and not cut or padded to that length."""

    _items: list[_Check]
    _typical: int

    def prepare(self) -> None:
        logs = user_logs(self.inputs)
        guessable, rng = guessable_values(self.inputs), random.Random(self.inputs.seed)
        sizes = sorted(log.starts[c.position] for log in logs for c in log.conversation.calls)
        long = sizes[2 * len(sizes) // 3]
        items = []
        for logged in logs:
            calls = [c for c in logged.conversation.calls if logged.starts[c.position] >= long]
            actions = [check for call in calls for check in _next_action(logged, call, guessable)]
            recall = _recall(logged, calls[-1], self.inputs) if calls else []
            items += actions + rng.sample(recall, min(len(recall), max(len(actions), 3)))
        if not items:
            raise NoLongCalls(
                "No logged call uses an id, path or figure from an earlier turn, so task "
                "traffic-replay has nothing to check. Use --task traffic."
            )
        # The turns that an item needs must be well under the whole call, to give a baseline.
        needed = sorted(item.tokens for item in items)
        most = min(0.6 * median(i.logged_tokens for i in items), needed[9 * len(needed) // 10])
        items = self._short(items, round(max(most, needed[len(needed) // 3])))
        self._items = self._arranged(items, apart=_CHOSEN_ON)
        self._typical = round(median(item.logged_tokens for item in self._items))

    @property
    def logged_length(self) -> int:
        """The typical size of its calls, as they were logged."""
        return max(self._typical, round(1.3 * self.min_length))

    def build(self, recipe: Recipe) -> Case:
        item = self._items[recipe.item]
        logged, history = item.logged, item.logged.messages[: item.call.position]
        # The margin is wide because the length is converted to the server's count and back.
        is_near = recipe.length > max(0.55 * self.logged_length, 1.15 * self.min_length)
        if not (self.as_logged and is_near):
            kept, room = _latest_turns(item, recipe.length - item.tokens)
            padding = 0 if self.as_logged else room
            history = self._earlier.before(logged, padding, recipe.filler_rng()) + alternating(kept)
        if item.fact:
            return recall_case(replace(logged.frame, messages=history), item.fact, 50)
        output = 2 * logged.sizes[item.call.position] + 64
        return Case(
            replace(as_request(logged.frame, history), max_output_tokens=output),
            answers=item.values,
            evidence=tuple(Placement(value, 50) for value in item.values),
            ideal_reply=shown(logged.messages[item.call.position]),
            factors={"question": _NEXT_ACTION},
        )

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        if case.factors["question"] != _NEXT_ACTION:
            return score_recall(case, reply)
        # Another action with the same values, such as asking to confirm them, has lost nothing.
        said = "\n".join([reply.text, *(call.arguments for call in reply.tool_calls)])
        missing = [value for value in case.answers if not _holds(said, value)]
        share = 1 - len(missing) / len(case.answers)
        if not missing:
            return Score(1.0, "correct")
        return Score(share, "partial" if share else "wrong", detail=f"it lacks {listed(missing)}")


def _holds(text: str, value: str) -> bool:
    """1500 is not in 21500, nor app.js in app.json. A path may follow its folder."""
    start = r"(?<!\d)" if value[0].isdigit() else ""
    end = r"(?!\d)" if value[-1].isdigit() else "(?![A-Za-z])"
    return bool(re.search(start + re.escape(value) + end, text.replace("\\/", "/")))


def _next_action(logged: Logged, call: LoggedCall, guessable: frozenset[str]) -> Iterator[_Check]:
    """The values that a call which succeeded took from earlier turns."""
    history, turns = logged.messages, logged.turns[: logged.turn_at(call.position)]
    passed = (
        v for c in logged.messages[call.position].tool_calls for v in values_passed(c.arguments)
    )
    wanted = [value for value in dict.fromkeys(passed) if value not in guessable]
    if call.failed or len(wanted) > _MOST_VALUES:
        return
    sources: dict[str, int] = {}  # the latest turn that holds each
    for number in reversed(range(len(turns))):
        text = "\n".join(
            m.content + shown(m) for m in history[turns[number].start : turns[number].stop]
        )
        sources |= {value: number for value in wanted if value not in sources and value in text}
        if len(sources) == len(wanted):
            break
    if any(number < len(turns) - 1 for number in sources.values()):
        needed = frozenset({0, *sources.values(), max(len(turns) - 2, 0), len(turns) - 1})
        yield _Check(logged, logged.size_with(needed), call, needed, tuple(sources), None)


def _recall(logged: Logged, call: LoggedCall, inputs: Inputs) -> list[_Check]:
    """Questions about any turn but the one just before the call."""
    return [
        _Check(logged, item.tokens, call, frozenset({0, item.turn}), (), item.fact)
        for item in recall_items(logged, call.position, inputs)
        if item.turn < logged.turn_at(call.position) - 1
    ]


def _latest_turns(item: _Check, room: int) -> tuple[list[Message], int]:
    """The turns that it needs, and the latest others that fit. Gives the room that is left."""
    logged, kept = item.logged, set(item.needed)
    for number in reversed(range(logged.turn_at(item.call.position))):
        size = 0 if number in kept else logged.turn_sizes[number]
        if size > room:
            break
        kept.add(number)
        room -= size
    return [logged.messages[place] for n in sorted(kept) for place in logged.turns[n]], room
