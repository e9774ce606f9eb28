"""A provider's prompt cache, for a MockServer: `server.cache = BreakpointCache()`."""

import itertools
from dataclasses import dataclass, field

from tests.support.server_dialects import is_breakpoint
from unrot.core.tokens import OFFLINE


@dataclass
class BreakpointCache:
    """Keeps a prefix only at a breakpoint, and charges for writing it."""

    kept: set = field(default_factory=set)

    def __call__(self, seen):
        parts = seen.body.get("messages", seen.body.get("input"))[-1]["content"]
        if isinstance(parts, str):
            return 0, 0
        prefixes = list(itertools.accumulate(part["text"] for part in parts))
        marked = [text for text, part in zip(prefixes, parts, strict=True) if is_breakpoint(part)]
        assert len(marked) <= 4
        hit = max((text for text in prefixes if text in self.kept), key=len, default="")
        self.kept.update(marked)
        read = OFFLINE.count(hit)
        return read, max(OFFLINE.count(marked[-1]) - read, 0)
