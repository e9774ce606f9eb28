"""What a task says about itself, so that advice and tuning need not know it by name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from unrot.core.errors import InputError

TaskKind = Literal[
    "lookup",  # the question names the passages that it needs, so retrieval can find them
    "aggregation",  # the whole context must be read
    "copying",  # the reply repeats the context, so nothing may be left out
    "classification",  # the reply is one of a few labels
    "chat",  # the context is a conversation
    "agent",  # the context is a conversation with tools
]
Measures = Literal["correctness", "agreement"]
Difficulty = Literal["easy", "usual", "hard"]


@dataclass(frozen=True, slots=True)
class Traits:
    kind: TaskKind = "lookup"
    flag: str = ""  # a label that holds for the whole input if it holds for any part
    reads_questions: bool = False  # whether its items come from --questions
    reads_traffic: bool = False  # or from --traffic
    # "agreement" where the gold is the model's own reply, which can be wrong.
    measures: Measures = "correctness"
    # Most models pass an easy task at any length, and there is no harder one than a hard one.
    difficulty: Difficulty = "usual"

    def __post_init__(self) -> None:
        # Every row stores these, and a run with an unknown value could not be read back.
        choices = (self.kind, TaskKind), (self.measures, Measures), (self.difficulty, Difficulty)
        for value, known in choices:
            if value not in get_args(known):
                raise InputError(f"Traits: {value!r} is not one of {', '.join(get_args(known))}.")


def traits_of_old_rows(task: str) -> Traits:
    """Rows stored by unrot 0.1 carry no traits. This table never gains a task."""
    return _VERSION_0_1.get(task, Traits())


_VERSION_0_1 = {
    **dict.fromkeys(
        ("ruler-cwe", "ruler-fwe", "ruler-vt", "graph-walk", "uuid-chain"), Traits("aggregation")
    ),
    **dict.fromkeys(("agent-search", "rule-keeping"), Traits("agent")),
    "chat-memory": Traits("chat"),
    "classify": Traits("classification", reads_questions=True),
    "monitor": Traits("classification", flag="violation"),
    "needle": Traits(difficulty="easy"),
    "questions": Traits(reads_questions=True),
    "repeated-words": Traits("copying"),
}
