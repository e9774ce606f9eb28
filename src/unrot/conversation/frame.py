"""What surrounds the messages of one request: the options, the limit, system prompt and tools."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from unrot.conversation.messages import FRAMING, plain, read_content
from unrot.conversation.settings import Settings
from unrot.conversation.tools import Toolset
from unrot.core.errors import InputError
from unrot.core.request import Tool
from unrot.core.tokens import OFFLINE

Thinking = Literal["strip", "keep", "keep_latest"]

_CLAUDE_VERSION = re.compile(r"claude\D*(\d+)(?:[-.](\d{1,2})(?!\d))?")
# From this version on, a thinking block is valid only after the very prefix that it followed.
_FIRST_BOUND = (5, 1)


@dataclass(frozen=True, slots=True)
class Frame:
    settings: Settings
    limit: int
    note: str
    system_tokens: int
    tools: Toolset
    standing_tools: tuple[Tool, ...]  # our own, offered from the first request on
    thinking: Thinking
    has_summarizer: bool
    offers_tools: bool


def thinking_rule(settings: Settings, model: str | None) -> Thinking:
    if settings.thinking != "auto":
        return settings.thinking
    version = _CLAUDE_VERSION.search((model or "").lower())
    if version is None:
        return "keep_latest"
    return "strip" if (int(version[1]), int(version[2] or 0)) >= _FIRST_BOUND else "keep"


def read_system(content: Any) -> tuple[str, int]:
    """Its text and its tokens. The same prompt comes with every request, so counts are kept."""
    try:
        blocks = [content] if isinstance(content, str) else plain(content) or []
        texts = [block if isinstance(block, str) else block.get("text") for block in blocks]
        if None in texts:
            text, tokens = read_content(blocks)
            return text, tokens + FRAMING
        text = "\n".join(texts)
    except (AttributeError, KeyError, TypeError):
        raise InputError("A system prompt is a string or a list of text blocks.") from None
    return text, _count(text) + FRAMING


@lru_cache(maxsize=64)
def _count(text: str) -> int:
    return OFFLINE.count(text)
