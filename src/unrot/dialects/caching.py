"""Cache breakpoints, for providers that charge extra to write one."""

from __future__ import annotations

import itertools

from unrot.core.request import Request
from unrot.dialects.wire import Json

CLAUDE_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
_MOST_BREAKPOINTS = 4
_FEWEST_CHARS = 4_000  # about the 1,024 tokens under which nothing is cached


def with_breakpoints(turns: list[Json], request: Request, part_type: str, mark: Json) -> list[Json]:
    """Split the last user message where other requests stop sharing it, and mark those places.

    The parts join back to the same text. A prompt that is used once gets no mark.
    """
    text = turns[-1].get("content") if turns and request.shared_documents else None
    if not isinstance(text, str):
        return turns
    prefixes = map(request.prefix, request.shared_documents)
    cuts = [len(p) for p in prefixes if len(p) >= _FEWEST_CHARS and text.startswith(p)]
    cuts = [cut for cut in cuts if text[cut : cut + 200].strip()]
    if not cuts:
        return turns
    parts = [
        {"type": part_type, "text": text[start:stop]}
        for start, stop in itertools.pairwise([0, *cuts, len(text)])
    ]
    for part in parts[:-1][-_MOST_BREAKPOINTS:]:
        part |= mark
    return [*turns[:-1], turns[-1] | {"content": parts}]
