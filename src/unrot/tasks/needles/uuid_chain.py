"""Multi-hop lookup: each link names the next one to find."""

from __future__ import annotations

import random
from dataclasses import replace
from itertools import pairwise

from pydantic import Field

from unrot.core.reply import Model, Reply
from unrot.core.request import Request
from unrot.core.task import Case, Recipe, Score
from unrot.core.traits import Traits
from unrot.tasks.drawing import random_uuid, uuids_in
from unrot.tasks.needles.base import NeedleTask, even_depths
from unrot.tasks.placing import Fact
from unrot.tasks.scoring.abstention import failure
from unrot.tasks.scoring.commitment import SEVERAL, final_list

_INSTRUCTION = (
    "The text holds links from one ID to another. Follow them from the given ID until you reach "
    "an ID that points nowhere. Give only that ID."
)


class UuidChain(NeedleTask):
    """Follow a chain of UUIDs, whose links are out of order, to its end."""

    name = "uuid-chain"
    traits = Traits("aggregation")

    hops: int = Field(3, ge=2, le=50)
    """How many links the chain has."""

    distractors: int = Field(2, ge=1, le=50)
    """How many other chains of the same size to add. Without one, the end would stand out."""

    @property
    def chance(self) -> float:
        return 1 / (self.distractors + 1)

    def build(self, recipe: Recipe) -> Case:
        chain, *decoys = (
            self._chain(recipe.rng(f"chain {number}")) for number in range(self.distractors + 1)
        )
        depths = even_depths(recipe.depth, self.hops)
        places = _disorder(self.hops, recipe.rng())
        case = self.hide(
            recipe,
            Request(
                instruction=_INSTRUCTION,
                query=f"Question: Where does the chain that starts at {chain[0]} end?",
                answer_prefix="The chain ends at",
                max_output_tokens=128 + 80 * self.hops,  # enough to write each link out
            ),
            [Fact(link, depths[place]) for link, place in zip(_links(chain), places, strict=True)],
            [chain[-1]],
            distractors=[Fact(link, answer=ids[-1]) for ids in decoys for link in _links(ids)],
            avoid=[chain[-1]],
        )
        return replace(case, notes={"chain": chain, "decoys": decoys})

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        """The working may be shown, if it stays on the chain and the end comes first or last."""
        chain = case.notes["chain"]
        named = [n for n in uuids_in(final_list(reply).text) if n != chain[0]]
        strayed = {
            number for number, ids in enumerate(case.notes["decoys"], 1) if set(ids) & set(named)
        }
        reached = 0
        if named and set(named) <= set(chain):
            reached = max(chain.index(named[0]), chain.index(named[-1]))
            score = Score(1.0, "correct")
            if reached < self.hops:
                score = Score(0.0, "partial", detail="stopped before the end")
        elif len(strayed) == 1 and chain[-1] not in named:
            score = Score(0.0, "distractor", detail=f"distractor {strayed.pop()}")
        else:
            score = failure(reply, SEVERAL if strayed else "")
        return replace(score, metrics={"hops_followed": reached / self.hops})

    def _chain(self, rng: random.Random) -> list[str]:
        return [random_uuid(rng) for _ in range(self.hops + 1)]


def _links(chain: list[str]) -> list[str]:
    return [f"ID {source} points to {target}." for source, target in pairwise(chain)]


def _disorder(count: int, rng: random.Random) -> list[int]:
    order = list(range(count))
    while order == sorted(order):
        rng.shuffle(order)
    return order
