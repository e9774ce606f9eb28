from __future__ import annotations

from unrot.core.reply import Reply


def compactions(reply: Reply) -> int:
    """How many times a strategy made the context smaller on the way to this reply."""
    if "manage" in reply.details:  # its one edit stands for all its batches
        return int(reply.details["manage"]["batches"])
    return sum(edit.tokens_after < edit.tokens_before for edit in reply.edits)
