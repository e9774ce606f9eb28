"""A task builds cases and scores replies."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, PrivateAttr

from unrot.core.reply import Model, Reply
from unrot.core.request import InstructionPlace, Request
from unrot.core.tokens import OFFLINE, Tokenizer
from unrot.core.traits import Traits

T = TypeVar("T")

# Of the code that turns the user's files into prompts. A run keeps the one that it began with.
READER_VERSION = 2

ScoredOutcome = Literal["correct", "partial", "wrong", "distractor", "abstained", "refused"]
UnscoredOutcome = Literal["truncated", "overflow", "output_cap", "empty", "error", "judge_error"]
Outcome = ScoredOutcome | UnscoredOutcome
FAILED_CALLS = ("error", "judge_error")  # these say nothing about the prompt, and are asked again
DID_NOT_FIT = ("truncated", "overflow")
Control = Literal["evidence_only", "evidence_absent"]


@dataclass(frozen=True, slots=True)
class Recipe:
    """All that varies between a task's cases. Along a curve, only `length` changes."""

    item: int
    length: int  # of the whole prompt
    depth: float = 50.0  # where the evidence goes, in percent of the context
    seed: int = 0
    # Which filler surrounds the item, where that is not the item's own. Cases that name the same
    # one share a prefix; an item that is asked again gets another.
    filler: int | None = None
    control: Control | None = None
    # Items, with their depths, that are all asked about one context. This item is among them.
    pack: tuple[tuple[int, float], ...] = ()

    @property
    def is_probe(self) -> bool:
        """Whether it only serves to learn how the server counts tokens."""
        return self.filler is not None and self.filler < 0

    def rng(self, purpose: str = "item") -> random.Random:
        """Random numbers that are the same at every length and depth."""
        return random.Random(f"{purpose}/{self.seed}/{self.item}")

    def filler_rng(self) -> random.Random:
        filler = self.item if self.filler is None else self.filler
        return random.Random(f"filler/{self.seed}/{filler}")


@dataclass(frozen=True, slots=True)
class Placement:
    text: str  # occurs in the request exactly
    depth: float  # where it ended up
    answer: str = ""  # for a distractor, what a model that falls for it would say


@dataclass(frozen=True, slots=True)
class Case:
    """A request, and what no strategy may see."""

    request: Request
    answers: tuple[str, ...]  # the task's scorer decides whether any or all are needed
    evidence: tuple[Placement, ...] = ()
    distractors: tuple[Placement, ...] = ()
    unanswerable: bool = False
    evidence_withheld: bool = False  # set by the runner, for the evidence-absent control
    # A reply that earns full marks, where that is not the first answer. Simulated models give it.
    ideal_reply: str | None = None
    # A scripted agent's next move in a tool loop, where True means that it makes no slip.
    # Simulated models and forecasts follow it.
    act: Callable[[Request, bool], Reply] | None = field(default=None, compare=False)
    # Properties of the item that the report breaks results down by, such as a similarity.
    factors: Mapping[str, str | float] = field(default_factory=dict)
    # Whatever else the task's own scorer needs.
    notes: Mapping[str, Any] = field(default_factory=dict)
    # A request for the bare model. Its reply goes to the scorer in `Reply.details["reference"]`.
    reference: Request | None = None


@dataclass(frozen=True, slots=True)
class Score:
    value: float | None  # 0 to 1; None with an unscored outcome
    outcome: Outcome
    # Shown beside the score, as means by length: a benchmark's own metric, a false-alarm rate.
    metrics: Mapping[str, float] = field(default_factory=dict)
    detail: str = ""  # the scorer's reason, such as the distractor that was chosen
    unsure: bool = False  # then the value is a best guess, and `detail` says what is in doubt
    expected: tuple[str, ...] = ()  # what the reply was compared with, if not the case's answers


@dataclass(frozen=True, slots=True)
class TrafficSource:
    """The user's logs, and how to replay them."""

    path: Path
    tools: Path | None = None  # a file of tool schemas
    redact: str | Callable[[str], str] | None = None  # a function, or its module:name
    shortest_length: int | None = None  # of the run, where the user chose it


@dataclass(eq=False)
class Inputs:
    """The user's material, shared by all tasks of a run."""

    tokenizer: Tokenizer = field(default_factory=lambda: OFFLINE)
    seed: int = 0
    docs: Path | None = None
    questions: Path | None = None
    traffic: TrafficSource | None = None
    system: str | None = None
    template: str | None = None
    encoding: str | None = None  # of files that are not Unicode
    reader_version: int = READER_VERSION
    warnings: list[str] = field(default_factory=list)
    _shared: dict[str, Any] = field(default_factory=dict, repr=False)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def shared(self, key: str, make: Callable[[], T]) -> T:
        """Make something costly, such as a tokenized corpus, once per run."""
        if key not in self._shared:
            self._shared[key] = make()
        value: T = self._shared[key]
        return value


class Task(BaseModel, ABC):
    """Fields are the task's options, and the docstring's first line is its summary."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)

    name: ClassVar[str]
    # Raise it when prompts or scoring change, so that old rows are not mixed with new ones.
    version: ClassVar[int] = 1
    traits: ClassVar[Traits] = Traits()
    controls: ClassVar[Sequence[Control]] = ("evidence_only", "evidence_absent")

    instruction_place: InstructionPlace | None = None
    """Where the instruction goes: before the context, after it, or both."""

    _inputs: Inputs = PrivateAttr(default_factory=Inputs)

    @property
    def inputs(self) -> Inputs:
        return self._inputs

    def using(self, inputs: Inputs) -> Self:
        self._inputs = inputs
        self.prepare()
        return self

    def prepare(self) -> None:
        """Read and check the user's files. Runs before any model call."""

    @property
    def item_count(self) -> int | None:
        """How many distinct items there are; None for no limit."""
        return None

    @property
    def min_length(self) -> int:
        """The shortest length that every item fits in."""
        return 256

    @property
    def max_length(self) -> int | None:
        return None

    @property
    def as_is_length(self) -> int | None:
        """Where prompts are sent as they are, whatever length is asked for: a typical size."""
        return None

    @property
    def chance(self) -> float:
        """The score of blind guessing."""
        return 0.0

    @property
    def passes(self) -> float:
        """A trial's input tokens as a multiple of its length. A tool loop rereads its history."""
        return 1.0

    @property
    def needs_judge(self) -> bool:
        return False

    @property
    def packing(self) -> Literal["never", "optional", "natural"]:
        """Whether items may share a context. It is natural where real ones hold them all anyway."""
        return "never"

    @property
    def user_code(self) -> Callable[..., Any] | None:
        """A function of the user's that the task runs. Changing its file starts new rows."""
        return None

    @property
    def traits_of_run(self) -> Traits:
        """Where they depend on the user's material."""
        return self.traits

    def cluster_of(self, item: int) -> int:
        """Items with the same number are related, and their trials count for less."""
        return item

    def frame(self, request: Request) -> Request:
        """Apply the user's system prompt, template and choice of instruction place."""
        return replace(
            request,
            system="\n\n".join(part for part in (self.inputs.system, request.system) if part),
            template=self.inputs.template or request.template,
            instruction_place=self.instruction_place or request.instruction_place,
        )

    @abstractmethod
    def build(self, recipe: Recipe) -> Case:
        """The same recipe always gives the same case."""

    async def ask(self, case: Case, model: Model) -> Reply:
        """Get the reply to score. A task with a tool loop makes several calls here."""
        return await model(case.request)

    async def rehearse(self, case: Case, model: Model) -> None:
        """Make a trial's calls for a forecast, in which nothing else may happen."""
        await self.ask(case, model)

    @abstractmethod
    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score: ...
