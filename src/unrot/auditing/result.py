"""What an audit of agent logs found, and how it is said."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from unrot.analysis.trend import Trend
from unrot.auditing.contrast import Contrast
from unrot.auditing.harm import Harm
from unrot.auditing.verdict import Verdict
from unrot.core.wording import count, dollars, percent
from unrot.dialects.wire import plain
from unrot.traffic.savings import Savings

KINDS = {
    "tool_results": "tool results",
    "tool_calls": "tool calls",
    "assistant": "replies",
    "thinking": "thinking",
    "user": "user's messages",
    "injected": "text added by the harness",
    "summary": "summaries",
    "system": "system prompt",
    "tool_schemas": "tool schemas",
    "not_logged": "not in the log (system prompt, tool schemas)",
}
MOST_HARM = 0.05
_FEWEST_CALLS = 20  # with fewer, a single harmed call would exceed MOST_HARM
OBSERVATIONAL = (
    "This evidence is observational. Each run is compared only with itself, but work that gets "
    "harder as it goes on would look the same as rot."
)


@dataclass(frozen=True, slots=True)
class Limit:
    tokens: int
    source: Literal["given", "policy", "rule_of_thumb"]


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedRun:
    name: str
    format: str
    model: str | None
    steps: int
    peak_tokens: int
    limit: int | None
    passed_at_step: int | None  # counted from 1
    passed_at_time: str | None
    steps_past: int
    compactions: int
    tool_calls: int
    tool_errors: int
    gave_up: bool  # in its last reply
    first_tokens: int = 0
    outcome: float | None = None  # from 0 for failure to 1 for success, where the log says
    _sizes: tuple[int, ...] = field(repr=False)  # at even intervals


@dataclass(frozen=True, slots=True)
class ReplayBill:
    input_tokens: int
    cached_input_tokens: int
    cache_write_tokens: int
    peak_tokens: int
    cost_usd: float | None  # with output, which a replay takes to be the same


@dataclass(frozen=True, slots=True, kw_only=True)
class Replay:
    """The logged calls, and the same calls under a policy. A negative saving is an added cost."""

    strategy: str
    steps: int
    batches: int  # of edits; each one breaks the prompt cache
    logged: ReplayBill
    managed: ReplayBill
    tokens_saved: int
    cost_saved_usd: float | None
    harm: Harm = field(default_factory=Harm, hash=False)

    @property
    def summary(self) -> str:
        subject = "With the context managed"
        if not self.batches and not self.tokens_saved:
            return f"{subject}, nothing would have changed."
        share = percent(abs(self.tokens_saved) / max(self.logged.input_tokens, 1))
        fewer = "fewer" if self.tokens_saved >= 0 else "more"
        said = f"{subject}, these calls would have sent {share} {fewer} input tokens"
        if self.cost_saved_usd is None:
            return f"{said}, at an unknown net cost."
        less = "less" if self.cost_saved_usd >= 0 else "more"
        return f"{said}, and cost {dollars(abs(self.cost_saved_usd))} {less}, net of caching."


@dataclass(frozen=True, slots=True)
class BudgetReplay:
    budget: int  # in the logs' own tokens
    replay: Replay

    @property
    def saved(self) -> float:
        """In dollars where the price is known, and otherwise as a share of the input tokens."""
        if self.replay.cost_saved_usd is None:
            return self.replay.tokens_saved / max(self.replay.logged.input_tokens, 1)
        return self.replay.cost_saved_usd


@dataclass(frozen=True, slots=True)
class Sweep:
    budgets: tuple[BudgetReplay, ...]  # ascending

    @property
    def is_priced(self) -> bool:
        return all(each.replay.cost_saved_usd is not None for each in self.budgets)

    @property
    def choice(self) -> BudgetReplay | None:
        """The one that saves most, of those whose harm could be seen and is small."""
        harms = ((each, each.replay.harm) for each in self.budgets if each.saved > 0)
        safe = [b for b, harm in harms if harm.calls >= _FEWEST_CALLS and harm.share <= MOST_HARM]
        return max(safe, key=lambda each: each.saved, default=None)

    @property
    def summary(self) -> str:
        if chosen := self.choice:
            logged = chosen.replay.logged
            saved = f"{percent(chosen.saved)} of the input tokens"
            if logged.cost_usd:
                saved = f"{dollars(chosen.saved)} of {dollars(logged.cost_usd)}, net of caching"
            said = f"Try a budget of {chosen.budget:,} tokens. It would have saved {saved}."
            return f"{said} {chosen.replay.harm.summary}"
        if not self.budgets:
            return "No budget to try: these runs hardly grow past their first call."
        saving = [each.replay.harm for each in self.budgets if each.saved > 0]
        if not saving:
            return "Set no budget to save money: none of these would have saved any."
        if all(harm.calls < _FEWEST_CALLS for harm in saving):
            return "A budget would save, but too few later calls use a value to show its harm."
        return (
            f"No budget is safe on this evidence: each that saves removes a value from over "
            f"{MOST_HARM:.0%} of the later tool calls, or is followed by too few to tell."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Audit:
    verdict: Verdict
    summary: str
    steps: int  # distinct model calls
    run_count: int
    files: int
    tool_calls: int
    input_tokens: int
    models: Mapping[str, int]  # calls to each
    signals: Mapping[str, Trend]
    context: Mapping[str, int]  # input tokens by kind, over all calls
    tool_results: Mapping[str, int]  # the same, by tool
    limits: tuple[Limit, ...]
    runs_past_limit: int
    steps_past_limit: int
    runs_that_gave_up: int
    runs: tuple[LoggedRun, ...] = field(repr=False)  # by peak context, the largest first
    replay: Replay | None
    warnings: tuple[str, ...]
    savings: Savings | None = None  # as billed, in a recording of a served policy
    sweep: Sweep | None = None
    contrasts: tuple[Contrast, ...] = ()
    next_step: str = field(default="", compare=False)

    @property
    def simulated(self) -> bool:
        return any(model.startswith(("simulated", "fake:")) for model in self.models)

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        for run in fields["runs"]:
            del run["_sizes"]
        if self.sweep:
            choice = self.sweep.choice
            fields["sweep"] |= {"summary": self.sweep.summary, "choice": choice and choice.budget}
        said = {"evidence": OBSERVATIONAL, "simulated": self.simulated}
        return dict(plain(fields | said))


def subject(audit: Audit) -> str:
    runs, files = count(audit.run_count, "run"), count(audit.files, "file")
    label = " (simulated)" if audit.simulated else ""
    return f"{count(audit.steps, 'model call')} in {runs}, from {files}{label}"
