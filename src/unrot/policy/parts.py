"""The sections of a policy file."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt, field_validator

from unrot.core.request import DEFAULT_TEMPLATE, InstructionPlace, Request


class FileSection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class MeasuredLength(FileSection):
    """The bare model's effective length in its own tokens, with the 95% interval."""

    status: Literal[
        "estimated", "beyond_tested", "below_tested", "baseline_too_weak", "insufficient_data"
    ]
    tokens: PositiveInt | None = None
    low: PositiveInt | None = None
    high: PositiveInt | None = None
    reliable_to: PositiveInt | None = None  # the cautious end; policies of unrot 0.1 lack it

    @property
    def limit(self) -> int | None:
        """Without `reliable_to`: the estimate, or the end of the tested range nearest to it."""
        known = {"estimated": self.tokens, "beyond_tested": self.low, "below_tested": self.high}
        return self.reliable_to or known.get(self.status)


class Gain(FileSection):
    """What the strategy did at the working length, on items that it was not chosen on."""

    items: NonNegativeInt
    baseline: float | None = None  # the bare model's score on short prompts
    score_before: float | None = None
    score_after: float | None = None
    gain: float | None = None  # paired, with its 95% interval
    low: float | None = None
    high: float | None = None
    margin: float | None = None  # where it was adopted as cheaper: the loss that was ruled out
    score_as_is: float | None = None  # on the whole corpus, after a contest on padded prompts
    tokens_before: NonNegativeInt | None = None  # mean input per question, inner calls included
    tokens_after: NonNegativeInt | None = None


class MeasuredInput(FileSection):
    """The prompts that the policy was measured on, before its strategy, in o200k_base tokens."""

    as_is: bool  # whether they were the application's own, and not padded
    shortest: NonNegativeInt
    longest: PositiveInt


class Frame(FileSection):
    """The words around the question and the documents in the prompts that were measured."""

    system: str = ""
    instruction: str = ""
    instruction_place: InstructionPlace = "before"
    template: str = DEFAULT_TEMPLATE
    separator: str = "\n\n"
    answer_prefix: str = ""

    @field_validator("template")
    @classmethod
    def _has_context(cls, template: str) -> str:
        if "{context}" not in template:
            raise ValueError("it needs {context}, where the documents go")
        return template

    @classmethod
    def of(cls, *requests: Request) -> Frame:
        """What the requests have in common. Wording that varies by item cannot be shipped."""
        seen = {name: {getattr(r, name) for r in requests} for name in cls.model_fields}
        return cls(**{name: values.pop() for name, values in seen.items() if len(values) == 1})

    def request(self) -> Request:
        """With no question or documents yet."""
        return Request(**dict(self))
