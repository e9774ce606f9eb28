"""The fields of a stored row, from a case, a reply and the calls behind it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from unrot.core.reply import Reply, Usage
from unrot.core.request import ANSWER, PROBE, ToolCall
from unrot.core.task import Case, Score
from unrot.core.trial import Call, Trial
from unrot.core.wording import clip
from unrot.experiment.call_log import CallLog
from unrot.experiment.cells import Cell

NOT_SCORED = Score(None, "empty", detail="a probe, which is not scored")
_SHOWN_CHARS = 600
_SHOWN_DROPPED = 20


def stored_reply(trial: Trial) -> Reply:
    return Reply(
        trial.reply or "",
        trial.tool_calls,
        stop_reason=trial.stop_reason or "stop",
        served_by=trial.served_by,
        edits=trial.edits,
        details=trial.details,
    )


def as_details(reply: Reply) -> dict[str, Any]:
    calls = [
        {"id": call.id, "name": call.name, "arguments": _storable(call.arguments)}
        for call in reply.tool_calls
    ]
    return {"text": _storable(reply.text), "tool_calls": calls, "stop_reason": reply.stop_reason}


def score_fields(case: Case, score: Score) -> dict[str, Any]:
    return {
        "expected": tuple(_clip(answer) for answer in score.expected or case.answers),
        "outcome": score.outcome,
        "score": score.value,
        "metrics": dict(score.metrics),
        "detail": _clip(score.detail),
        "unsure": score.unsure,
    }


def shown_question(case: Case) -> str:
    if case.act:  # a tool loop opens with its goal
        return _clip(case.request.messages[0].content)
    request = case.request
    latest = request.messages[-1].content if request.messages else ""
    return _clip(request.query or request.instruction or latest)


def _shown_evidence(case: Case) -> str:
    """A long passage is clipped to the part around the answer."""
    text = "\n".join(placed.text for placed in case.evidence)
    end = next((text.find(answer) + len(answer) for answer in case.answers if answer in text), 0)
    if len(text) <= _SHOWN_CHARS or end < _SHOWN_CHARS:
        return _clip(text)
    start = min(end - _SHOWN_CHARS // 2, len(text) - _SHOWN_CHARS + 1)
    return _clip("…" + text[start:])


def trial_row(
    cell: Cell, case: Case, score: Score, calls: Sequence[Call], fields: dict[str, Any]
) -> Trial:
    return Trial(
        id=cell.id,
        kind=cell.kind,
        setup=cell.arm.setup,
        recipe=cell.recipe,
        cluster=cell.cluster,
        prompt_hash=case.request.digest(),
        evidence_depths=tuple(placed.depth for placed in case.evidence),
        question=shown_question(case),
        evidence=_shown_evidence(case),
        unanswerable=case.unanswerable,
        factors=dict(case.factors),
        **score_fields(case, score),
        **spending(calls),
        **fields,
    )


def spending_row(cell: Cell, calls: Sequence[Call]) -> Trial:
    """A row that only records cost: of truncation probes, or of a trial that was stopped."""
    return Trial(
        id=f"{cell.id}-{time.time_ns():x}",
        kind="probe",
        setup=cell.arm.setup,
        recipe=cell.recipe,
        cluster=cell.cluster,
        outcome=NOT_SCORED.outcome,
        detail=NOT_SCORED.detail,
        **spending(calls),
    )


def spending(every: Sequence[Call]) -> dict[str, Any]:
    calls = [call for call in every if not call.reused]
    costs = [call.cost_usd for call in calls if call.cost_usd is not None]
    return {
        "calls": tuple(calls),
        "reused_calls": tuple(call for call in every if call.reused),
        "usage": sum((call.billed for call in calls), Usage()),
        "cost_usd": sum(costs) if len(costs) == len(calls) else None,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def about_the_call(cell: Cell, case: Case, log: CallLog, seconds: float) -> dict[str, Any]:
    answering = [e for e in log.exchanges if e.request.purpose in (ANSWER, PROBE)]
    survived = True if case.evidence else None
    if case.evidence and cell.arm.strategy:
        texts = [exchange.request.text() for exchange in answering[-1 if case.act else 0 :]]
        survived = all(any(placed.text in text for text in texts) for placed in case.evidence)
    return {
        "reported_tokens": answering[-1].reported if answering else None,
        "evidence_survived": survived,
        "seconds": round(seconds, 4),
    }


def about_the_reply(reply: Reply) -> dict[str, Any]:
    return {
        "reply": _storable(reply.text),
        "tool_calls": tuple(
            ToolCall(_storable(call.id), _storable(call.name), _storable(call.arguments))
            for call in reply.tool_calls
        ),
        "stop_reason": reply.stop_reason,
        "served_by": reply.served_by,
        "details": dict(reply.details),
        "edits": tuple(
            replace(e, dropped=e.dropped[:_SHOWN_DROPPED], passages=()) for e in reply.edits
        ),
    }


def _clip(text: str) -> str:
    return _storable(clip(text, _SHOWN_CHARS))


def _storable(text: str) -> str:
    """A lone surrogate, which JSON from a server can hold, has no UTF-8 form."""
    return text.encode(errors="replace").decode()
