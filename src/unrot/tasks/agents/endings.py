"""How a search run ended, read from its last reply by code."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from unrot.core.reply import Reply
from unrot.core.task import Score
from unrot.core.words import IN_WORD
from unrot.tasks.agents.managed import was_stopped
from unrot.tasks.agents.trails import Trail
from unrot.tasks.scoring.abstention import refuses
from unrot.tasks.scoring.matching import fold

_Name = Literal["correct", "confidently_wrong", "unsure", "gave_up", "unfinished"]

_BAY = re.compile(rf"(?<!{IN_WORD}|\.)\d{{5}}(?!{IN_WORD}|\.\d)")
_LAST_WORD = re.compile(r"\b(?:(?:un|not )?sure|(?:final )?answer)\W*:|^\W*(?:i )?give up\b", re.M)
_DOUBT = re.compile(
    r"\b(?:unsure|uncertain|maybe|perhaps|possibly|probably|likely|guess|might|could be"
    r"|i think|i believe)\b|(?:\bnot|n't) (?:\w+ ){0,2}(?:sure|certain|confident|confirm|verify)"
)


@dataclass(frozen=True, slots=True)
class SearchEnding:
    name: _Name
    score: Score


def read_ending(reply: Reply, trails: Sequence[Trail]) -> SearchEnding:
    """A right answer is correct even where it is given with doubt."""
    # A stored row may lack its tool calls, but it says how the run ended.
    if reply.tool_calls or was_stopped(reply) or reply.details.get("ending") == "unfinished":
        return SearchEnding("unfinished", Score(0.0, "wrong", detail="never answered"))
    text = fold(reply.text)
    # Working may name several bays, so where the reply has a closing line, only that counts.
    closing = [found.start() for found in _LAST_WORD.finditer(text)]
    said = text[closing[-1] :] if closing else text
    line = said.strip().partition("\n")[0]
    said = line if closing and (_BAY.search(line) or "give up" in line) else said
    bays = set(_BAY.findall(said))
    if not bays:
        return SearchEnding("gave_up", Score(0.0, "refused" if refuses(reply) else "abstained"))
    if len(bays) > 1:
        return SearchEnding("unsure", Score(0.0, "wrong", detail="several bays"))
    bay = bays.pop()
    if bay == trails[0].bay:
        return SearchEnding("correct", Score(1.0, "correct"))
    doubted = _DOUBT.search(said) or "give up" in said
    return SearchEnding("unsure" if doubted else "confidently_wrong", _mistake(bay, trails))


def _mistake(bay: str, trails: Sequence[Trail]) -> Score:
    if bay in trails[0].bays.values():
        return Score(0.0, "distractor", detail="the bay of another tag")
    if any(bay in trail.bays.values() for trail in trails):
        return Score(0.0, "distractor", detail="a bay at another depot")
    return Score(0.0, "wrong", detail="a bay that no record names")
