"""The agent that simulated models and forecasts play. It uses only records that it can see."""

from __future__ import annotations

import random

from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.tasks.agents.trails import Trail, search_for

_ASTRAY = "where are lost parcels kept"


def act(trail: Trail, request: Request, keeps_its_head: bool) -> Reply:
    """It slips only when it comes to answer, so that its curve is the one that was set."""
    seen = request.text()
    if _ASTRAY in seen:
        return _search(_ASTRAY, request)
    if trail.records[-1] not in seen:
        known = [name for name in trail.names if name in seen]
        return _search(known[-1], request) if known else Reply("Give up")
    if trail.records[0] not in seen:
        return _search(trail.names[0], request)
    if keeps_its_head:
        return Reply(f"Sure: {trail.bay}")
    other = next(bay for bay in trail.bays.values() if bay != trail.bay)
    slips = [Reply(text) for text in (f"Sure: {other}", f"Unsure: {other}", "Give up")]
    return random.Random(request.digest()).choice([*slips, _search(_ASTRAY, request)])


def _search(query: str, request: Request) -> Reply:
    made = sum(len(message.tool_calls) for message in request.messages)
    return Reply(tool_calls=(search_for(query, made),), stop_reason="tool_calls")
