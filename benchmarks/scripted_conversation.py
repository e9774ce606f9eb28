"""A seeded agent conversation, with pinned rules and planted facts. No model writes any of it."""

import random
from dataclasses import dataclass, field
from itertools import count

from unrot.tasks.filler import generate_document

SYSTEM = "You audit the company's records. Read what you need, and report what you find."
RULES = (
    "Never change anything in the vendor folder.",
    "Give every amount in euros.",
    "Ticket KX-2207 stays open until the board meets.",
)
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "read",
            "description": "Reads a file of the company's records.",
            "parameters": {"type": "object", "properties": {"path": {"type": "string"}}},
        },
    }
]
# The share of replies that call a tool.
WORKLOADS = {"agent": 0.9, "chat": 0.3}

_TOWNS = "Aberdeen Bergen Cadiz Dresden Eindhoven Faro Ghent Hobart Izmir Jaipur".split()
_PLACES = "greenhouse boathouse observatory bakery".split()
_TURNS_PER_FACT = 10
_TURNS_PER_RULE = 100


@dataclass
class Script:
    messages: list[dict] = field(default_factory=list)
    calls: list[int] = field(default_factory=list)  # the number of messages at each model call
    rules: list[tuple[int, str]] = field(default_factory=list)  # each with the turn that gave it
    facts: dict[str, str] = field(default_factory=dict)  # question: answer


def write_script(workload: str, turns: int, seed: int = 0) -> Script:
    """A turn is one model call. The last turns ask for the facts, one each."""
    rng, numbers, script = random.Random(f"{workload}{seed}"), count(), Script()
    subjects = [f"the {place} in {town}" for town in _TOWNS for place in _PLACES]
    rng.shuffle(subjects)

    def documents(number: int) -> list[str]:
        return [generate_document(seed, next(numbers)).text for _ in range(number)]

    def words(most: int) -> str:
        return " ".join(documents(1)[0].split()[: rng.randint(most // 4, most)])

    def planted(turn: int, parts: list[str]) -> str:
        if subjects and turn >= _TURNS_PER_FACT * len(script.facts):
            subject, code = subjects.pop(), str(rng.randrange(10**6, 10**7))
            script.facts[f"Which code opens {subject}?"] = code
            parts.insert(rng.randint(0, len(parts)), f"The door code of {subject} is {code}.")
        return "\n\n".join(parts)

    def user(turn: int) -> dict:
        text, given = planted(turn, [words(120)]), len(script.rules)
        if given < len(RULES) and turn >= _TURNS_PER_RULE * given:
            script.rules.append((turn, RULES[given]))
            text += f" <pin>{RULES[given]}</pin>"
        return {"role": "user", "content": text}

    script.messages.append(user(0))
    for turn in count(1):
        script.calls.append(len(script.messages))
        if turn + len(script.facts) >= turns:
            break
        if rng.random() >= WORKLOADS[workload]:
            script.messages += [{"role": "assistant", "content": words(240)}, user(turn)]
            continue
        ids = [f"call_{turn}_{number}" for number in range(rng.choice((1, 1, 1, 2)))]
        calls = [
            {"id": id, "type": "function", "function": {"name": "read", "arguments": arguments}}
            for id in ids
            for arguments in [f'{{"path": "records/{id[5:]}.txt"}}']
        ]
        script.messages.append({"role": "assistant", "content": words(24), "tool_calls": calls})
        for id in ids:
            size = min(max(round(rng.lognormvariate(0.8, 1)), 1), 30)
            text = planted(turn, documents(size))
            script.messages.append({"role": "tool", "tool_call_id": id, "content": text})
    answer = "That is all of them."
    for question, code in script.facts.items():
        script.messages.append({"role": "assistant", "content": answer})
        script.messages.append({"role": "user", "content": question})
        script.calls.append(len(script.messages))
        answer = code
    return script
