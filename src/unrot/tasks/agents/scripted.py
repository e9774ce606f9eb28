"""The agent that simulated models and forecasts play. It uses only records that it can see."""

from __future__ import annotations

import random

from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.tasks.agents.trails import Trail, search_for

_USELESS_QUERY = "where are lost parcels kept"


def act(trail: Trail, request: Request, makes_no_slip: bool) -> Reply:
    """It errs only at the answer, so that a simulated model keeps the accuracy set for it."""
    seen = request.text()
    if _USELESS_QUERY in seen:
        return _search(_USELESS_QUERY, request)
    if trail.records[-1] not in seen:
        known = [name for name in trail.names if name in seen]
        return _search(known[-1], request) if known else Reply("Give up")
    if trail.records[0] not in seen:
        return _search(trail.names[0], request)
    if makes_no_slip:
        return Reply(f"Sure: {trail.bay}")
    other = next(bay for bay in trail.bays.values() if bay != trail.bay)
    slips = [Reply(text) for text in (f"Sure: {other}", f"Unsure: {other}", "Give up")]
    return random.Random(request.digest()).choice([*slips, _search(_USELESS_QUERY, request)])


def _search(query: str, request: Request) -> Reply:
    made = sum(len(message.tool_calls) for message in request.messages)
    return Reply(tool_calls=(search_for(query, made),), stop_reason="tool_calls")
