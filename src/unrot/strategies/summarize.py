from __future__ import annotations

from unrot.strategies.condense import Condenser


class Summarize(Condenser):
    """Replace the documents with summaries, written a piece at a time."""

    name = "summarize"

    focus: bool = True
    """Tell the summariser what the summary is for."""

    def _instruction(self, task: str, words: int) -> str:
        told = (
            f"Summarise the text above in at most {words} words. Copy names, numbers, dates and "
            "identifiers exactly, and add nothing of your own."
        )
        if self.focus and task:
            told += f" Keep every detail that bears on this task, but do not do the task:\n{task}"
        return told

    def _note_size(self, share: int) -> int:
        return share
