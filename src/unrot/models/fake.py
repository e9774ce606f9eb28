"""A simulated model with a curve that can be set. It reads the gold answer, not the prompt."""

from __future__ import annotations

import random
from dataclasses import replace
from statistics import NormalDist
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from unrot.core.backend import Backend, ModelOptions
from unrot.core.errors import ContextOverflow, InputError, explain_invalid
from unrot.core.media import EVERY_KIND, MediaSupport
from unrot.core.reply import Model, Reply, Usage
from unrot.core.request import ANSWER, JUDGE, REFERENCE, Request
from unrot.core.specs import Tokens, parse_options
from unrot.core.task import Case

_SHORT = 256
_RETAIN = 0.85
_NOT_FOUND = "That is not stated in the text."


class SimulatedCurve(BaseModel, extra="forbid"):
    baseline: float = Field(0.95, ge=0, le=1)  # accuracy at 256 tokens
    effective: Tokens | None = 6_000  # where it has fallen to 85% of that
    slope: float = Field(1.5, gt=0, le=20)
    floor: float = Field(0.1, ge=0, lt=_RETAIN)  # as a share of the baseline
    window: Tokens = 128_000

    def accuracy(self, length: int) -> float:
        if self.effective is None or length <= _SHORT:
            return self.baseline
        odds = (1 - _RETAIN) / (_RETAIN - self.floor)
        reach: float = ((length - _SHORT) / max(self.effective - _SHORT, 1)) ** self.slope
        return self.baseline * (self.floor + (1 - self.floor) / (1 + odds * reach))


class FakeModel(Backend):
    paid = False
    simulated = True
    counts_exactly = True
    engine = "simulation"
    media = MediaSupport(EVERY_KIND)

    def __init__(self, spec: str, options: ModelOptions) -> None:
        super().__init__("fake:simulated" if spec == "fake:" else spec, options)
        name = spec.partition(":")[2]
        named: dict[str, dict[str, Any]] = {
            "simulated": {},
            "perfect": {"baseline": 1, "effective": None, "window": 2_000_000},
        }
        try:
            self._curve = SimulatedCurve.model_validate(
                named[name] if name in named else parse_options(name, spec)
            )
        except ValidationError as error:
            raise InputError(
                explain_invalid(error, spec, list(SimulatedCurve.model_fields))
            ) from None
        self.window = options.window or self._curve.window
        self.window_is_certain = True

    async def __call__(self, request: Request) -> Reply:
        return await self.for_case(Case(request, answers=(_NOT_FOUND,)))(request)

    def for_case(self, case: Case) -> Model:
        async def answer(request: Request) -> Reply:
            length = self.tokenizer.count_request(request)
            if self.window and length > self.window:
                raise ContextOverflow("over the simulated window", limit=self.window, sent=length)
            if case.act and request.purpose == ANSWER:
                rng = random.Random(request.digest())
                reply = case.act(request, self._succeeds(case, length, rng))
            else:
                reply = Reply(self._say(case, request, length))
            return replace(reply, usage=Usage(length, self.tokenizer.count(reply.text)))

        return answer

    def _succeeds(self, case: Case, length: int, rng: random.Random) -> bool:
        name = f"{case.request.query}/{case.answers}"
        if "label" in case.factors:  # a classifier's items differ only in their text
            name += "".join(placed.text for placed in case.evidence)
        # Half of the luck is the item's own, so that some items are hard at every length.
        item = random.Random(name).gauss()
        return NormalDist().cdf((item + rng.gauss()) / 2**0.5) <= self._curve.accuracy(length)

    def _say(self, case: Case, request: Request, length: int) -> str:
        prompt = request.text()
        if request.purpose == JUDGE:  # once as the reference, and once in the reply
            return "CORRECT" if any(prompt.count(a) > 1 for a in case.answers) else "INCORRECT"
        if request.purpose == REFERENCE:
            return case.answers[0]
        rng = random.Random(request.digest())
        succeeds = self._succeeds(case, length, rng)
        found = [placed.text for placed in case.evidence if placed.text in prompt]
        if request.purpose != ANSWER:
            return " ".join(found) if found and succeeds else "Nothing here bears on the question."
        if succeeds and len(found) == len(case.evidence) and not case.evidence_withheld:
            return case.ideal_reply or (_NOT_FOUND if case.unanswerable else case.answers[0])
        decoys = [d.answer for d in case.distractors if d.answer and d.text in prompt]
        guesses = decoys or ["Probably something else."]
        return rng.choice(guesses if case.unanswerable else [*guesses, _NOT_FOUND])
