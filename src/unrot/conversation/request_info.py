"""What surrounds the messages of one request: the options, the limit, system prompt and tools."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from unrot.conversation.callbacks import Callback
from unrot.conversation.settings import ManagerSettings
from unrot.conversation.tools import Toolset, count_repeated
from unrot.core.errors import InputError
from unrot.core.request import Tool
from unrot.core.tokens import FRAMING
from unrot.dialects.content import read_content
from unrot.dialects.thinking import binds_thinking
from unrot.dialects.wire import plain

Thinking = Literal["strip", "keep", "keep_latest"]


@dataclass(frozen=True, slots=True)
class RequestInfo:
    settings: ManagerSettings
    limit: int
    note: str
    system_tokens: int
    tools: Toolset
    permanent_tools: tuple[Tool, ...]  # our own, offered from the first request on
    thinking: Thinking
    summarizer: Callback | None
    offers_tools: bool
    system_may_lead: bool  # False where the API may refuse a system message as the first one


def thinking_rule(settings: ManagerSettings, model: str | None) -> Thinking:
    if settings.thinking != "auto":
        return settings.thinking
    binds = binds_thinking(model)
    return "keep_latest" if binds is None else "strip" if binds else "keep"


def read_system(content: Any) -> tuple[str, int]:
    """Its text and its tokens."""
    if not isinstance(content, str | list | tuple | None):
        raise InputError("A system prompt is a string or a list of text blocks.")
    read = read_content(plain(content))
    return read.text, sum(
        map(count_repeated, [read.text, *read.unknown])
    ) + read.media_tokens + FRAMING
