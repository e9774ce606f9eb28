from __future__ import annotations

from unrot.core.specs import Tokens
from unrot.strategies.condense import Condenser

_NOTHING = "NOTHING"


class Delegate(Condenser):
    """Have sub-agents each read a piece in a clean context, and answer from their findings."""

    name = "delegate"

    findings: Tokens = 200
    """The tokens that a sub-agent is asked to keep its report within."""

    def _instruction(self, task: str, words: int) -> str:
        return (
            "The text above is one part of a longer collection. Someone who cannot see it has "
            f"this task:\n\n{task or 'Describe the collection.'}\n\n"
            f"In at most {words} words, report what this part adds to that task: facts, partial "
            "counts and links to follow. Say what each fact is about, and copy names, numbers "
            f"and dates exactly. If it adds nothing, reply {_NOTHING}."
        )

    def _note_size(self, share: int) -> int:
        return self.findings

    def _found_nothing(self, text: str) -> bool:
        return text.strip("*`'\". ").upper() == _NOTHING
