"""Two scores for a reply: niah's, which looks for substrings, and the strict one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.core.task import Case, Placement, Score
from unrot.formats.results.niah_rows import NiahRow
from unrot.tasks.drawing import uuids_in
from unrot.tasks.scoring.abstention import failure
from unrot.tasks.scoring.commitment import SEVERAL
from unrot.tasks.scoring.rivals import copies_context
from unrot.tasks.scoring.strict import score_all_answers, score_short_answer


def niah_score(expected: str, metadata: Mapping[str, Any], reply: str) -> dict[str, Any]:
    """A row's `score`."""

    def occurs(answer: str) -> bool:
        return answer.strip().lower() in reply.lower()

    if chain := metadata.get("chain"):
        hops = max((place for place, link in enumerate(chain, 1) if occurs(link)), default=0)
        details = {"hops_correct": hops, "chain_length": len(chain)}
        return {"value": hops / len(chain), "details": details}
    wanted = metadata.get("expected_fragments") or [expected]
    matches = sum(map(occurs, wanted))
    return {"value": matches / len(wanted), "details": {"matches": matches, "total": len(wanted)}}


def strict_score(case: Case, reply: Reply) -> Score:
    """`case.notes` is the row's `needle_metadata`."""
    if chain := case.notes.get("chain"):
        return _score_chain(case, chain, reply)
    if code := case.notes.get("uuid"):
        named = set(uuids_in(reply.text))
        if named == {code} and not copies_context(reply.text, case):
            return Score(1.0, "correct")
        return failure(reply, SEVERAL if len(named) > 1 else "")
    if fragments := case.notes.get("expected_fragments"):
        return score_all_answers(replace(case, answers=tuple(fragments)), reply)
    return score_short_answer(case, reply)


def _score_chain(case: Case, chain: Sequence[str], reply: Reply) -> Score:
    """The share of the links followed. The question's own UUID earns nothing."""
    named = set(uuids_in(reply.text)) - {chain[0]}
    if not named or not named <= set(chain) or copies_context(reply.text, case):
        return failure(reply)
    share = max(map(chain.index, named)) / (len(chain) - 1)
    return Score(1.0, "correct") if share == 1 else Score(share, "partial")


def score_row(row: NiahRow) -> Score:
    """The strict score of a reply that niah stored. A row has no haystack to show copying."""
    case = Case(
        Request(query=row.prompt_question or ""),
        answers=(row.expected_answer or "",),
        evidence=tuple(Placement(text, 0) for text in row.needles),
        notes=row.needle_metadata.model_dump(),
    )
    return strict_score(case, Reply(row.response or ""))
