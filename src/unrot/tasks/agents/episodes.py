"""The user's own agent as a task."""

from __future__ import annotations

import inspect
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import Field

from unrot.core.errors import InputError
from unrot.core.imports import import_object
from unrot.core.reply import Model, Reply
from unrot.core.request import Message, Request
from unrot.core.task import Case, Recipe, Score, Task
from unrot.core.traits import Traits
from unrot.tasks.agents.client import Episode
from unrot.tasks.chats import as_messages
from unrot.tasks.corpus import filler_corpus
from unrot.tasks.sizing import Filler, fit, opening


class Episodes(Task):
    """Run your own agent, after ever more earlier conversation. It says whether it passed."""

    name = "episodes"
    traits = Traits("agent")
    controls = ()

    function: str = ""
    """file.py:name, a function of (client, item) that returns True or False."""
    items: int | None = Field(None, ge=1)
    """How many different episodes it has. By default, no limit."""
    calls: int = Field(4, ge=1)
    """Model calls in a typical episode, for forecasts."""
    max_calls: int = Field(50, ge=1)
    """An episode that wants more has failed."""

    def prepare(self) -> None:
        if not self.function:
            raise InputError("Name your agent, as in --task episodes:function=agent.py:episode.")
        try:
            inspect.signature(self.user_code).bind("client", 0)
        except (TypeError, ValueError):
            raise InputError(f"{self.function} must be a function of (client, item).") from None
        filler_corpus(self.inputs)

    @cached_property
    def user_code(self) -> Any:
        return import_object(self.function)

    @property
    def item_count(self) -> int | None:
        return self.items

    @property
    def passes(self) -> float:
        return self.calls

    def build(self, recipe: Recipe) -> Case:
        """The earlier conversation, then a message that stands for the episode's own."""
        corpus = filler_corpus(self.inputs)
        passages = corpus.read(corpus.start(recipe.filler_rng()))
        filler = Filler((passage.document.render() for passage in passages), opening)

        def make(amount: float) -> Case:
            turns = as_messages((f"For later:\n{text}", "Noted.") for text in filler.take(amount))
            last = Message("user", f"Episode {recipe.item}.")
            return Case(Request(messages=(*turns, last)), ("passed",), notes={"item": recipe.item})

        return fit(self, recipe, make)

    async def ask(self, case: Case, model: Model) -> Reply:
        def pad(request: Request) -> Request:
            own = request.messages
            start = next((n for n, turn in enumerate(own) if turn.role != "system"), len(own))
            earlier = case.request.messages[:-1]
            return replace(request, messages=(*own[:start], *earlier, *own[start:]))

        episode = Episode(model, pad, self.max_calls)
        outcome = await episode.run(self.user_code, case.notes["item"])
        if isinstance(outcome, Exception):
            text = f"failed: {type(outcome).__name__}: {outcome}"
        elif outcome in (True, False):
            text = "passed" if outcome else "failed"
        else:
            raise InputError(f"{self.function} must return True or False, not {outcome!r:.60}.")
        if not episode.replies:
            raise InputError(f"{self.function} made no call through its client, and {text}.")
        last = episode.replies[-1]
        return Reply(f"{text}\nLast reply: {last.text}", served_by=last.served_by, edits=last.edits)

    async def rehearse(self, case: Case, model: Model) -> None:
        for _ in range(self.calls):
            await model(replace(case.request, system="An agent's own prompt."))

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        return Score(1.0, "correct") if reply.text.startswith("passed") else Score(0.0, "wrong")
