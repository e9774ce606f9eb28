"""The task `traffic-recall`: does the model still know what happened in a logged conversation?"""

from __future__ import annotations

from dataclasses import dataclass, replace

from unrot.core.errors import InputError
from unrot.core.reply import Model, Reply
from unrot.core.request import Message, Request
from unrot.core.specs import Tokens
from unrot.core.task import Case, Inputs, Placement, Recipe, Score
from unrot.core.traits import Traits
from unrot.tasks.scoring.strict import score_short_answer
from unrot.tasks.traffic.base import TrafficItem, TrafficTask, alternating
from unrot.tasks.traffic.facts import INSTRUCTION, LoggedFact, facts_in
from unrot.tasks.traffic.logs import Logged, guessable_values, user_logs

_QUESTION_TOKENS = 45  # the instruction, and the framing of the question


@dataclass(frozen=True)
class RecallItem(TrafficItem):
    fact: LoggedFact
    turn: int


class TrafficRecall(TrafficTask):
    """Your logged conversations, cut to each length: does the model still know what happened?"""

    name = "traffic-recall"
    traits = Traits("chat", reads_traffic=True)

    longest: Tokens | None = None
    """The most tokens in the opening, the turn with the answer and the question together."""

    _items: list[RecallItem]

    def prepare(self) -> None:
        logs = [logged for logged in user_logs(self.inputs) if len(logged.conversation.calls) > 1]
        items = [item for logged in logs for item in recall_items(logged, None, self.inputs)]
        if not items:
            raise InputError(
                "traffic-recall asks for ids, paths and figures from earlier turns, and these logs "
                "have none. For single calls, use --task traffic."
            )
        self._items = self._arranged(self._short(items, self.longest))

    @property
    def max_length(self) -> int | None:
        """With no other conversation to pad it, a prompt cannot be longer than its own."""
        whole = min(item.logged.starts[-1] for item in self._items)
        return None if self._earlier.exist else max(whole, self.min_length)

    def build(self, recipe: Recipe) -> Case:
        item = self._items[recipe.item]
        logged, fact = item.logged, item.fact
        kept, room = _window(item, recipe.length - item.tokens, recipe.depth)
        earlier = self._earlier.before(logged, room, recipe.filler_rng())
        own = alternating([logged.messages[place] for place in kept])
        before = sum(logged.sizes[place] for place in kept if place < fact.position) + room
        depth = 100 * before / max(recipe.length - logged.frame_tokens, before, 1)
        return recall_case(replace(logged.frame, messages=earlier + own), fact, depth)

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        return score_recall(case, reply)


def recall_case(history: Request, fact: LoggedFact, depth: float) -> Case:
    messages = history.messages
    if messages[-1].role != "assistant":  # some APIs refuse a user's message right after these
        messages += (Message("assistant", "One moment."),)
    request = replace(
        history,
        messages=messages,
        instruction=INSTRUCTION,
        query=fact.question,
        max_output_tokens=96,
    )
    text = request.text()
    return Case(
        request,
        answers=(fact.answer,),
        evidence=(Placement(fact.answer, depth),) if fact.answer in text else (),
        distractors=tuple(Placement(old, 0, old) for old in fact.earlier if old in text),
        factors={"question": fact.kind},
    )


def score_recall(case: Case, reply: Reply) -> Score:
    if reply.tool_calls and not reply.text.strip():
        return Score(0.0, "abstained", detail=f"it called {reply.tool_calls[0].name} instead")
    if reply.text.strip(" \n`\"'.*") == case.answers[0]:
        return Score(1.0, "correct")
    return score_short_answer(case, reply)


def recall_items(logged: Logged, stop: int | None, inputs: Inputs) -> list[RecallItem]:
    """Questions about the messages before `stop`, whose answers cannot be guessed."""
    facts = [
        f for f in facts_in(logged.messages[:stop]) if f.answer not in guessable_values(inputs)
    ]
    sizes = logged.tokenizer.count_each([fact.question for fact in facts])
    items = []
    for fact, size in zip(facts, sizes, strict=True):
        turn = logged.turn_at(fact.position)
        tokens = logged.size_with({0, turn}) + size + _QUESTION_TOKENS
        items.append(RecallItem(logged, tokens, fact, turn))
    return items


def _window(item: RecallItem, room: int, depth: float) -> tuple[list[int], int]:
    """The opening, and whole turns on both sides of the answer's. Gives the room that is left."""
    turns, cost = item.logged.turns, item.logged.turn_sizes
    first = last = item.turn
    after = room * (1 - depth / 100)
    while last + 1 < len(turns) and cost[last + 1] <= after:
        last += 1
        after, room = after - cost[last], room - cost[last]
    while first > 1 and cost[first - 1] <= room:
        first -= 1
        room -= cost[first]
    while last + 1 < len(turns) and cost[last + 1] <= room:
        last += 1
        room -= cost[last]
    return sorted({*turns[0], *range(turns[first].start, turns[last].stop)}), room
