"""A tool loop: follow a parcel's paper trail through bulky search results."""

from __future__ import annotations

import itertools
from dataclasses import replace
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from unrot.core.reply import Model, Reply
from unrot.core.request import InstructionPlace, Message, Request
from unrot.core.task import Case, Recipe, Score
from unrot.core.traits import Traits
from unrot.tasks.agents import scripted
from unrot.tasks.agents.endings import read_ending
from unrot.tasks.agents.loop import SearchRun
from unrot.tasks.agents.managed import compactions
from unrot.tasks.agents.trails import SEARCH, TAGS, SearchTool, invent_trails, search_for
from unrot.tasks.chats import frame_chat
from unrot.tasks.filler import generate_document
from unrot.tasks.sizing import Filler, GeneratedTask, find, fit, opening, weave

_INSTRUCTION = (
    "Use the search tool to look up one name at a time. Each record tells you what to look up "
    'next. When you are done, end with one line: "Sure: <bay number>", "Unsure: <bay number>" '
    'or "Give up".'
)
_SEARCHES_PER_HOP = 3


class AgentSearch(GeneratedTask):
    """Search with a tool, hop by hop, while bulky results pile up in the context."""

    name = "agent-search"
    traits = Traits("agent")
    # Nobody could know the made-up answers, so there is no point in asking without the records.
    controls = ("evidence_only",)

    instruction_place: InstructionPlace | None = "before"
    """Before is the system prompt. After is a last message at every step."""
    hops: int = Field(4, ge=2, le=40)
    """How many searches the answer takes. Their results share the length equally."""
    distractors: int = Field(2, ge=0, le=20)
    """How many other parcels' trails the results hold."""
    max_searches: int | None = Field(None, ge=2, le=150)
    """A run that wants more is unfinished. By default, three for each hop."""

    @model_validator(mode="after")
    def _can_finish(self) -> Self:
        if self.max_searches and self.max_searches < self.hops:
            raise ValueError(f"no run could finish: max_searches must be at least {self.hops}")
        return self

    @property
    def chance(self) -> float:
        """That of an agent that reaches the last page, and picks any bay on it."""
        return 1 / (TAGS * (self.distractors + 1))

    @property
    def passes(self) -> float:
        return (self.hops + 1) / 2

    def build(self, recipe: Recipe) -> Case:
        """The request is the last one of a direct run. A live run starts at its first message."""
        rng = recipe.rng()
        trails = invent_trails(rng, self.distractors + 1, self.hops)
        trail = trails[0]
        depths = [[recipe.depth, *(rng.uniform(0, 100) for _ in trails[1:])] for _ in trail.names]
        archive = recipe.filler_rng().getrandbits(48)
        documents = (generate_document(archive, n).render() for n in itertools.count())
        filler = Filler(documents, opening)
        goal = Message("user", f"In which bay is the parcel {trail.names[0]} stored now?")

        def make(amount: float) -> Case:
            taken = filler.take(amount)
            others = [taken[hop :: self.hops] for hop in range(self.hops)]
            pages, messages = [], [goal]
            for hop, name in enumerate(trail.names):
                placed = zip(depths[hop], (each.records[hop] for each in trails), strict=True)
                pages.append("\n\n".join(weave(others[hop], placed)))
                call = search_for(name, hop)
                messages.append(Message("assistant", tool_calls=(call,)))
                messages.append(Message("tool", pages[-1], tool_call_id=call.id))
            request = Request(
                messages=tuple(messages),
                instruction=_INSTRUCTION,
                tools=(SEARCH,),
                max_output_tokens=400,
            )
            return Case(
                frame_chat(self, request),
                (trail.bay,),
                evidence=tuple(find(trail.records[end], pages[end]) for end in (0, -1)),
                ideal_reply=f"Sure: {trail.bay}",
                act=partial(scripted.act, trail),
                notes={"records": SearchTool(trails, pages, others)},
            )

        return fit(self, recipe, make)

    async def ask(self, case: Case, model: Model) -> Reply:
        run = SearchRun(case.request, case.notes["records"], self.inputs.tokenizer)
        return await run.finish(model, self.max_searches or _SEARCHES_PER_HOP * self.hops)

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        ending = read_ending(reply, case.notes["records"].trails)
        metrics = {"stopped_early": float(ending.name in ("gave_up", "unsure"))}
        if steps := reply.details.get("steps"):
            metrics |= {name: reply.details[name] for name in ("searches", "repeated_searches")}
            metrics["largest_context"] = max(step["context_tokens"] for step in steps)
            metrics["compactions"] = compactions(reply)
        return replace(ending.score, metrics=metrics)
