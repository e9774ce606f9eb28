"""What a strategy did to a history, read from the reply."""

from __future__ import annotations

from unrot.core.reply import Reply


def compactions(reply: Reply) -> int:
    """How many times a strategy made the context smaller on the way to this reply."""
    if "manage" in reply.details:  # its one edit stands for all its batches
        return int(reply.details["manage"]["batches"])
    return sum(edit.tokens_after < edit.tokens_before for edit in reply.edits)


def was_stopped(reply: Reply) -> bool:
    """The reply is the manager's, which stopped an agent that kept repeating its calls."""
    return bool(reply.details.get("manage", {}).get("stalled"))
