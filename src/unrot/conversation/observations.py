"""What an agent's step looks like: output that comes as a user's message, and polling.

An agent without tool calls writes its action as text, and a program answers in the user's name.
"""

from __future__ import annotations

import re
from dataclasses import replace

from unrot.core.request import ToolCall
from unrot.dialects import Parsed, ToolResult
from unrot.dialects.content import Content

_EDGE = 2_000  # characters searched at either end
_ACTION = re.compile(r"(?:```|</[\w:=-]+>)\s*\Z|^Action(?: Input)?:", re.MULTILINE)
_FENCED = re.compile(r"```[^\n]*\n(.*?)```", re.DOTALL)
_OPENS_AS_OUTPUT = re.compile(
    r"\s*(?:<(?:returncode|output|stdout|observation|(?:tool|function)_(?:response|results?|output))\b"
    r"|(?:observation|execution result|tool (?:output|result))\b[^\n]*:|exit ?code:"
    r"|\[[^\]\n]+\] Result:)",
    re.IGNORECASE,
)
_ENDS_AT_A_PROMPT = re.compile(r"\n\S*[-@:~]\S*[$#] ?\s*\Z")
_ASKS_FOR_STATUS = re.compile(r"(?<![a-z])(?:status|poll|wait|sleep|watch|progress)", re.I)
_IS_UNFINISHED = re.compile(
    r"\b(?:running|pending|queued|building|waiting|in.progress|not (?:ready|finished|done))\b", re.I
)


def is_polling(call: ToolCall, result: str) -> bool:
    """Whether the same result again means that the agent is waiting, and not that it is stuck."""
    ends = f"{result[:300]} {result[-300:]}"
    return bool(
        _ASKS_FOR_STATUS.search(f"{call.name} {call.arguments[:200]}")
        or _IS_UNFINISHED.search(ends)
    )


def is_observation(reply: str, text: str) -> bool:
    """People answer code too, so the message must also look like a program's."""
    looks_like_output = _OPENS_AS_OUTPUT.match(text) or _ENDS_AT_A_PROMPT.search(text[-200:])
    return bool(looks_like_output and _ACTION.search(reply[-_EDGE:]))


def as_result(message: Parsed) -> Parsed:
    result = ToolResult("", message.content, message.original)
    return replace(message, role="tool", content=Content(), results=[result])


def action_in(reply: str) -> ToolCall:
    blocks = _FENCED.findall(reply)
    return ToolCall("", "action", (blocks[-1] if blocks else reply[-200:]).strip())
