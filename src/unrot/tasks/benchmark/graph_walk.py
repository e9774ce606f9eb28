"""OpenAI's GraphWalks: a search, or a lookup of parents, over a list of edges."""

from __future__ import annotations

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from unrot.core.errors import InputError
from unrot.core.reply import Model, Reply
from unrot.core.request import Request
from unrot.core.task import Case, Recipe, Score
from unrot.core.traits import Traits
from unrot.formats.datasets.graphwalks import GraphRow, read_graphwalks
from unrot.tasks.benchmark.fixed_rows import FixedRows, VerbatimOrGenerated
from unrot.tasks.benchmark.metrics import FINAL_ANSWER, graphwalks_f1, score_named
from unrot.tasks.drawing import balanced_choice, distinct
from unrot.tasks.scoring.abstention import failure
from unrot.tasks.sizing import Filler, depths_for, find, fit, in_passages, weave

_INSTRUCTION = (
    "Each line 'a -> b' is an edge from node a to node b. "
    f"End your reply with one line like this: {FINAL_ANSWER} [a, b]"
)
_WIDTH = 3  # of each level of the search, and the number of parents
_EDGES_PER_NODE = 3
_OUTPUT_TOKENS = 1_000
_LISTED = re.compile(r"(?:.*final answer:\W*?|\s*)\[(.*?)\]", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True, slots=True)
class _Problem:
    question: str
    answers: Sequence[str]
    nodes: Sequence[str]
    evidence: Sequence[str]
    traps: Sequence[str]
    # Filler edges keep clear of these nodes, so that they cannot change the answer.
    no_edges_from: Sequence[str] = ()
    no_edges_to: Sequence[str] = ()


class GraphWalk(VerbatimOrGenerated):
    """Find the nodes at a distance, or a node's parents, in a list of edges, as in GraphWalks."""

    name = "graph-walk"
    traits = Traits("aggregation")

    operation: Literal["bfs", "parents", "both"] = "both"
    """Which question is asked. With both, each is half of the items."""
    hops: int = Field(2, ge=1, le=8)
    """The distance that a generated bfs question asks about."""
    data: str | None = None
    """OpenAI's files: a path, or openai/graphwalks. By default, random graphs."""

    def build(self, recipe: Recipe) -> Case:
        if self._rows:
            return self._whole(self._rows.pick(recipe))
        operation: str = self.operation
        if operation == "both":
            operation = ("bfs", "parents")[balanced_choice(recipe, 2, "operation")]
        problem = _search(recipe.rng(), self.hops) if operation == "bfs" else _parents(recipe.rng())
        edges = [*problem.evidence, *(() if recipe.control else problem.traps)]
        placed = list(zip(depths_for(recipe, len(edges)), edges, strict=True))
        filler = Filler(_other_edges(recipe.filler_rng(), problem), _cut)

        def make(amount: float) -> Case:
            request = self.frame(
                Request(
                    instruction=_INSTRUCTION,
                    documents=in_passages(weave(filler.take(amount), placed), 16),
                    separator="\n",
                    query=problem.question,
                    answer_prefix=FINAL_ANSWER,
                    max_output_tokens=_OUTPUT_TOKENS,
                )
            )
            context = request.context()
            case = _case(request, problem.answers, operation)
            return replace(case, evidence=tuple(find(edge, context) for edge in problem.evidence))

        return fit(self, recipe, make)

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        text = reply.text
        if case.request.answer_prefix and text.lstrip().startswith("["):
            text = case.request.answer_prefix + text  # the reply goes on from the prefix
        if not (listed := _LISTED.match(text)):
            score = failure(reply, "gave no final answer")
        elif (named := set(re.findall(r"\w+", listed[1].lower()))) or case.answers:
            score = score_named(case, reply, named)
        else:
            score = Score(1.0, "correct")
        return replace(score, metrics={"graphwalks_f1": graphwalks_f1(text, case.answers)})

    def _read_rows(self, data: str) -> FixedRows[GraphRow]:
        rows = [r for r in read_graphwalks(data) if self.operation in (r.problem_type, "both")]
        if not rows:
            raise InputError(f"{data} has no {self.operation} rows. Leave `operation` out.")
        return FixedRows(rows, lambda row: self._whole(row).request, self.inputs, data)

    def _whole(self, row: GraphRow) -> Case:
        """The prompt as published. What follows its last edge is the query."""
        lines = row.prompt.split("\n")
        last_edge = next((i for i in reversed(range(len(lines))) if " -> " in lines[i]), -1)
        ending = "\n".join(lines[last_edge + 1 :])
        has_query = last_edge >= 0 and ending.startswith("\n") and ending.strip()
        request = Request(
            documents=in_passages(lines[: last_edge + 1], 16) if has_query else (),
            separator="\n",
            query=ending[1:] if has_query else row.prompt,
            max_output_tokens=4 * _OUTPUT_TOKENS + 16 * len(row.answer_nodes),
        )
        return _case(self.frame(request), row.answer_nodes, row.problem_type)


def _case(request: Request, nodes: Sequence[str], operation: str) -> Case:
    ideal = f"{FINAL_ANSWER} [{', '.join(nodes)}]"
    return Case(request, tuple(nodes), ideal_reply=ideal, factors={"operation": operation})


def _node(rng: random.Random) -> str:
    return f"{rng.getrandbits(24):06x}"


def _search(rng: random.Random, hops: int) -> _Problem:
    nodes = distinct(lambda: _node(rng), 1 + _WIDTH * hops + 1)
    start, beyond = nodes[0], nodes[-1]
    levels = [[start], *(nodes[1 + n * _WIDTH : 1 + (n + 1) * _WIDTH] for n in range(hops))]
    evidence = [
        f"{rng.choice(near)} -> {node}" for near, far in itertools.pairwise(levels) for node in far
    ]
    return _Problem(
        f"Which nodes are at distance {hops} from {start}, by the shortest path?",
        levels[-1],
        nodes,
        evidence,
        # One leads to a node that a shorter path reaches, and one goes a step too far.
        traps=[f"{levels[1][0]} -> {levels[1][1]}", f"{levels[-1][0]} -> {beyond}"],
        no_edges_from=[node for level in levels[:-1] for node in level],
    )


def _parents(rng: random.Random) -> _Problem:
    target, child, grandparent, *parents = nodes = distinct(lambda: _node(rng), 3 + _WIDTH)
    return _Problem(
        f"Which nodes have an edge to {target}?",
        parents,
        nodes,
        evidence=[f"{parent} -> {target}" for parent in parents],
        traps=[f"{target} -> {child}", f"{grandparent} -> {parents[0]}"],
        no_edges_to=[target],
    )


def _other_edges(rng: random.Random, problem: _Problem) -> Iterator[str]:
    """The graph gains nodes as it gains edges, so its density is the same at every length."""
    nodes, seen = list(problem.nodes), {*problem.evidence, *problem.traps}
    while True:
        nodes.append(_node(rng))
        for _ in range(_EDGES_PER_NODE):
            source, target = rng.choices(nodes, k=2)
            edge = f"{source} -> {target}"
            allowed = source not in problem.no_edges_from and target not in problem.no_edges_to
            if allowed and source != target and edge not in seen:
                seen.add(edge)
                yield edge


def _cut(edge: str, share: float) -> str:
    """An edge between two new nodes with short names."""
    kept = min(max(round(6 * share), 1), 5)
    return " -> ".join(node[:kept] for node in edge.split(" -> "))
