"""One stored row. It describes itself, so a results file needs nothing beside it."""

from __future__ import annotations

import hashlib
import json
from operator import attrgetter
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from unrot.core.reply import Edit, StopReason, Usage
from unrot.core.request import JUDGE, ToolCall
from unrot.core.scoring import Scoring
from unrot.core.task import Outcome, Recipe
from unrot.core.tokens import Scale
from unrot.core.traits import Traits, traits_of_old_rows

TRIAL_FORMAT = 1

# Only "trial" rows are on a curve. Probes calibrate token counts and look for truncation.
TrialKind = Literal["trial", "control", "probe"]
# What groups of trials have in common, so that a provider can cache it.
Sharing = Literal["none", "filler", "context"]


class _Row(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Setup(_Row):
    """What all trials of one curve have in common."""

    model: str
    model_settings: dict[str, Any] = {}
    task: str
    task_version: int = 1
    task_options: dict[str, Any] = {}  # those that differ from the defaults
    strategy: str | None = None
    strategy_version: int = 1  # of the steps whose spec names no version
    strategy_digest: str = ""  # of the code of the steps that are named as file.py:Class
    judge: str | None = None
    seed: int = 0
    system: str | None = None
    template: str | None = None
    wording: dict[str, Any] = {}  # a measured policy's, in place of the task's: fields of a Request
    max_output_tokens: int | None = None
    inputs_digest: str = ""  # of the documents' and questions' contents
    sharing: Sharing = "none"

    # The rest describes the curve without being part of its identity.
    strategy_label: str | None = None  # as the user wrote it, without the default options
    swept: dict[str, Any] = {}  # this curve's values in a sweep, defaults included
    docs: str | None = None
    questions: str | None = None
    traffic: dict[str, Any] | None = None  # the fields of a TrafficSource
    encoding: str | None = None
    reader_version: int = 1
    as_is: bool = False  # the prompts were not padded, so there is no curve over lengths
    suite: str | None = None
    traits: Traits = Field(default_factory=lambda row: traits_of_old_rows(row.get("task", "")))
    tokenizer: str = "o200k_base"
    scale: Scale = Scale()
    window: int | None = None
    engine: str = ""
    simulated: bool = False
    chance: float = 0.0
    retain: float = 0.85
    source: str | None = None  # the tool that wrote an imported row

    def key(self, *ignoring: str) -> str:
        """Identifies the curve. Ignoring "strategy" identifies the arms of one comparison."""
        # This is asked for every row of a run, and hashing is slow.
        values = repr((ignoring, _identity_of(self)))
        if values not in _KEYS:
            _KEYS[values] = self._hash(ignoring)
        return _KEYS[values]

    def _hash(self, ignoring: tuple[str, ...]) -> str:
        # Defaults are left out, so that a field added later changes no stored run's identity.
        ignored = {*ignoring, *(_OF_A_STRATEGY if "strategy" in ignoring else ())}
        identity = self.model_dump(include=set(_IDENTITY) - ignored, exclude_defaults=True)
        return hashlib.sha256(
            json.dumps(identity, sort_keys=True, default=str).encode()
        ).hexdigest()[:16]


_OF_A_STRATEGY = ("strategy_version", "strategy_digest")
_IDENTITY = (
    "model",
    "model_settings",
    "task",
    "task_version",
    "task_options",
    "strategy",
    *_OF_A_STRATEGY,
    "judge",
    "seed",
    "system",
    "template",
    "wording",
    "max_output_tokens",
    "inputs_digest",
    "sharing",
)
_identity_of = attrgetter(*_IDENTITY)
_KEYS: dict[str, str] = {}


class Call(_Row):
    """One provider call, seen from beneath any strategy."""

    id: str = ""  # in the journal of calls
    purpose: str
    sent_tokens: int  # our estimate, in the model's tokens
    usage: Usage | None = None
    cost_usd: float | None = None
    cache_saved_usd: float = 0.0  # what its cached tokens would have cost on top, if not cached
    seconds: float = 0.0
    truncated: bool = False
    failed: bool = False  # gave no reply but may have been billed, as after a time-out
    # Where the server gave no count: the most that it may have billed, which the budget goes by.
    most_tokens: int | None = None
    most_usd: float | None = None
    reused: bool = Field(default=False, exclude=True)  # rows hold these in `reused_calls`

    @property
    def billed(self) -> Usage:
        """The reported usage, or our estimate where the server gave none."""
        if self.usage and self.usage.input_tokens:
            return self.usage
        return Usage(self.sent_tokens, self.usage.output_tokens if self.usage else 0)


class Trial(_Row):
    format_version: int = TRIAL_FORMAT
    # Covers the setup's identity and the recipe. A later row with the same id replaces the
    # earlier one in every figure but cost.
    id: str
    kind: TrialKind = "trial"
    # A reader that already has the row's setup passes it as the context of the validation.
    setup: Annotated[Setup, BeforeValidator(lambda value, info: info.context or value)]
    recipe: Recipe  # its length is the target, in the model's tokens
    cluster: int  # trials that share an item or filler have the same one
    prompt_hash: str = ""
    prompt_tokens: int | None = None  # the whole prompt before any strategy, by our estimate
    reported_tokens: int | None = None  # the answering call's input, by the server's count
    evidence_depths: tuple[float, ...] = ()

    question: str = ""  # these three are clipped, for display
    expected: tuple[str, ...] = ()
    evidence: str = ""
    unanswerable: bool = False
    factors: dict[str, str | float] = {}

    reply: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    stop_reason: StopReason | None = None
    served_by: str | None = None
    details: dict[str, Any] = {}
    edits: tuple[Edit, ...] = ()
    evidence_survived: bool | None = None  # whether it reached the answering call whole

    outcome: Outcome
    score: float | None = None
    metrics: dict[str, float] = {}
    detail: str = ""  # the scorer's remark, or why the trial is unscored
    unsure: bool = False  # the score is the scorer's best guess, which no judge or mark has settled
    marked: bool = False  # a person gave the score, so no scorer replaces it
    scoring: Scoring = Scoring()
    skipped: bool = False  # not sent, because the limit was already known
    limit: int | None = None  # the limit behind an overflow or a truncation, where known

    calls: tuple[Call, ...] = ()  # inner calls and the judge's included
    # Answered with a reply that another arm or an earlier command paid for, so not billed here.
    reused_calls: tuple[Call, ...] = ()
    usage: Usage = Usage()  # billed, over all calls
    cost_usd: float | None = None
    seconds: float = 0.0
    time: str = ""

    @property
    def all_calls(self) -> tuple[Call, ...]:
        """Those behind the reply and its score, whoever paid for them."""
        return self.reused_calls + self.calls

    @property
    def was_judged(self) -> bool:
        return any(call.purpose == JUDGE for call in self.all_calls)
