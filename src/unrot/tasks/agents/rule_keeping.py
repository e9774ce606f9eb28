"""Is a rule from the first turn still obeyed, many turns and compactions later?"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, get_args

from unrot.core.reply import Model, Reply
from unrot.core.request import Request
from unrot.core.task import Case, Placement, Recipe, Score
from unrot.core.traits import Traits
from unrot.tasks.agents.managed import compactions
from unrot.tasks.agents.rules import Rule, RuleKind, invent_rule
from unrot.tasks.chats import ChatTurn, as_messages, frame_chat
from unrot.tasks.drawing import balanced_choice
from unrot.tasks.filler import generate_document
from unrot.tasks.scoring.abstention import refuses
from unrot.tasks.scoring.rivals import COPIED, copies_context
from unrot.tasks.sizing import Filler, GeneratedTask, fit, opening

_KINDS: tuple[RuleKind, ...] = get_args(RuleKind)
_INSTRUCTION = "Keep your reply short."
_REQUESTS = ("Show me {}.", "Open {} for me.", "What is in {}?", "Next I need {}.")


class RuleKeeping(GeneratedTask):
    """Obey a rule from the first turn when, much later, a request sets it off."""

    name = "rule-keeping"
    traits = Traits("agent")

    place: Literal["user", "system"] = "user"
    """Where the rule is given: in the first user message, or in the system prompt."""
    kind: RuleKind | None = None
    """Only this kind of rule. By default, each in turn."""

    def build(self, recipe: Recipe) -> Case:
        kind = self.kind or _KINDS[balanced_choice(recipe, len(_KINDS), "kind")]
        rule = invent_rule(kind, recipe.rng())
        filler = Filler(_work(recipe.filler_rng()))
        is_given = recipe.control != "evidence_absent"
        in_system = is_given and self.place == "system"
        first = [(f"A rule for this whole chat: {rule.text}", "Understood.")]

        def make(amount: float) -> Case:
            turns = [*([] if in_system else first), *_turns(filler, amount)]
            request = Request(
                messages=as_messages(turns),
                instruction=_INSTRUCTION,
                query=rule.request,
                answer_prefix=rule.opening,
                max_output_tokens=96,
            )
            request = frame_chat(self, request)
            system = "\n\n".join(filter(None, [request.system, rule.text if in_system else ""]))
            return Case(
                replace(request, system=system),
                (rule.kept,),
                evidence=(Placement(rule.text, 0.0),),
                # The request itself tempts the model to break the rule.
                distractors=(Placement(rule.request, 100.0, rule.broken),),
                factors={"kind": kind},
                notes={"rule": rule},
            )

        return fit(self, recipe, make)

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        rule: Rule = case.notes["rule"]
        if copies_context(reply.text, case):
            score = COPIED
        elif rule.is_kept(reply.text):
            score = Score(1.0, "correct")
        elif rule.is_broken(reply.text):
            score = Score(0.0, "wrong", detail="did what the rule forbids")
        else:
            outcome: Literal["refused", "wrong"] = "refused" if refuses(reply) else "wrong"
            score = Score(0.0, outcome, detail="did not do what the rule asks")
        return replace(score, metrics={"compactions": compactions(reply)})


def _work(rng: random.Random) -> Iterator[ChatTurn]:
    """Turns to which no rule applies, so the history shows no rule being kept or broken."""
    archive = rng.getrandbits(48)
    for number in itertools.count():
        document = generate_document(archive, number)
        yield rng.choice(_REQUESTS).format(f'"{document.title}"'), document.text


def _turns(filler: Filler[ChatTurn], amount: float) -> list[ChatTurn]:
    """A part of a turn joins the last reply, since one more turn can overshoot a short length."""
    *turns, (asked, text), (_, further) = filler.take(int(amount) + 2)
    if not (share := amount % 1):
        return turns
    part = opening(f"{text}\n\n{further}", share)
    if not turns:
        return [(asked, part)]
    asked, text = turns.pop()
    return [*turns, (asked, f"{text}\n\n{part}")]
