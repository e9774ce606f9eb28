"""Questions about what happened in a logged conversation, with answers that code can derive."""

from __future__ import annotations

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from unrot.core.request import Message, ToolCall
from unrot.dialects.wire import decode
from unrot.traffic.values import leaves, values_in

T = TypeVar("T")

INSTRUCTION = (
    "Pause the task for one question about this conversation. Answer with the value alone, and "
    "do not repeat any action."
)
_LONGEST_CALL = 300  # characters of arguments that a question may quote
_LEAD_IN = 60  # characters before a value, which a question quotes
_MOST_PER_MESSAGE = 2


@dataclass(frozen=True, slots=True)
class LoggedFact:
    kind: str
    position: int  # of the message that states it
    question: str
    answer: str
    earlier: tuple[str, ...] = ()  # values that it replaced


def facts_in(messages: Sequence[Message]) -> list[LoggedFact]:
    """Each answer is right for the whole conversation, and for any part that holds its message."""
    facts = [*_latest_arguments(messages), *_results(messages), *_statements(messages)]
    return [fact for fact in facts if fact.answer not in fact.question]


def _is_value(text: str) -> bool:
    return values_in(text) == [text]


def _latest_arguments(messages: Sequence[Message]) -> Iterator[LoggedFact]:
    """The last value of an argument that changed, such as the file that was edited last."""
    passed: dict[str, list[tuple[int, dict[str, str]]]] = defaultdict(list)
    for position, message in enumerate(messages):
        for call in message.tool_calls:
            passed[call.name].append((position, dict(leaves(decode(call.arguments)))))
    for tool, (*before, (position, arguments)) in passed.items():
        if before and before[-1][0] == position:  # parallel calls have no order
            continue
        for name, value in list(arguments.items())[:4]:
            earlier = tuple(
                {each[name]: None for _, each in before if each.get(name, value) != value}
            )
            if earlier and _is_value(value):
                question = f"In the most recent call to `{tool}`, what was `{name}`?"
                yield LoggedFact("latest value", position, question, value, earlier)


def _results(messages: Sequence[Message]) -> Iterator[LoggedFact]:
    calls = {call.id: call for message in messages for call in message.tool_calls}
    made = Counter((call.name, call.arguments) for call in calls.values())
    for position, message in reversed(list(enumerate(messages))):
        call = calls.get(message.tool_call_id or "")
        if call is None or len(call.arguments) > _LONGEST_CALL:
            continue
        if times := made.pop((call.name, call.arguments), 0):
            yield from _result_facts(call, position, message.content, repeated=times > 1)


def _result_facts(
    call: ToolCall, position: int, result: str, *, repeated: bool
) -> Iterator[LoggedFact]:
    which = f"the {'most recent ' * repeated}call to `{call.name}` with {call.arguments}"
    if isinstance(parsed := decode(result), dict | list):
        fields = [(path, value) for path, value in leaves(parsed) if _is_value(value)]
        for path, value in _some(fields, result):
            yield LoggedFact(
                "tool result", position, f"In the result of {which}, what was `{path}`?", value
            )
    else:
        for lead, value in _values_with_leads(result, result):
            question = f'In the result of {which}, what came right after "{lead}"?'
            yield LoggedFact("tool result", position, question, value)


def _statements(messages: Sequence[Message]) -> Iterator[LoggedFact]:
    everything = "\n".join(message.content for message in messages)
    for position, message in enumerate(messages):
        if position and message.role != "tool":
            who = "I" if message.role == "user" else "you"
            for lead, value in _values_with_leads(message.content, everything):
                question = f'Earlier {who} wrote "{lead}". What came right after that?'
                yield LoggedFact("statement", position, question, value)


def _values_with_leads(text: str, context: str) -> Iterator[tuple[str, str]]:
    """Values, each with the words before it on its line, where those occur nowhere else."""
    for value in _some(values_in(text), text):
        found = re.search(rf"(?<![\w./@-]){re.escape(value)}", text)
        at = found.start() if found else 0
        line = text[max(at - _LEAD_IN, 0) : at].rpartition("\n")[2]
        lead = (line.partition(" ")[2] or line if len(line) == _LEAD_IN else line).strip()
        if len(lead) >= _LEAD_IN // 4 and context.count(lead) == 1:
            yield lead, value


def _some(choices: list[T], seed: str) -> list[T]:
    return random.Random(len(seed)).sample(choices, min(len(choices), _MOST_PER_MESSAGE))
