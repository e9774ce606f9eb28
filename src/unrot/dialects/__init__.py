"""The only code that reads or writes a provider's messages, replies, usage and stream events.

`parse` reads a message of any of the three APIs. Everything else differs by API, and is a method
of its dialect.
"""

from unrot.dialects.anthropic import AnthropicDialect
from unrot.dialects.base import Dialect, Shape
from unrot.dialects.chat import ChatDialect
from unrot.dialects.messages import Parsed, ToolResult, parse
from unrot.dialects.responses import ResponsesDialect
from unrot.dialects.sse import EventReader, SseEvent, stream_events
from unrot.dialects.usage import read_usage

CHAT, RESPONSES, ANTHROPIC = ChatDialect(), ResponsesDialect(), AnthropicDialect()
DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in (CHAT, RESPONSES, ANTHROPIC)}

__all__ = [
    "ANTHROPIC",
    "CHAT",
    "DIALECTS",
    "RESPONSES",
    "Dialect",
    "EventReader",
    "Parsed",
    "Shape",
    "SseEvent",
    "ToolResult",
    "parse",
    "read_usage",
    "stream_events",
]
