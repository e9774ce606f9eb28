"""What an audit of agent logs found, and how it is said."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from unrot.analysis.trend import FEWEST_STRETCHES, Trend
from unrot.analysis.wording import about, count, dollars, listed, percent, points

SIGNALS = {
    "tool_errors": "tool errors",
    "repeated_calls": "repeated calls",
    "giving_up": "giving up",
}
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
OBSERVATIONAL = (
    "This evidence is observational. Each run is compared only with itself, but work that gets "
    "harder as it goes on would look the same as rot."
)

Verdict = Literal["rot", "no_rot", "insufficient_data"]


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
    _track: tuple[int, ...] = field(repr=False)  # the context's size at even intervals


@dataclass(frozen=True, slots=True)
class Bill:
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
    logged: Bill
    managed: Bill
    tokens_saved: int
    cost_saved_usd: float | None

    @property
    def summary(self) -> str:
        subject = f"Under `{self.strategy}`"
        if not self.batches and not self.tokens_saved:
            return f"{subject}, nothing would have changed."
        share = percent(abs(self.tokens_saved) / max(self.logged.input_tokens, 1))
        fewer = "fewer" if self.tokens_saved >= 0 else "more"
        said = f"{subject}, these calls would have sent {share} {fewer} input tokens"
        if self.cost_saved_usd is None:
            return f"{said}, at an unknown net cost."
        less = "less" if self.cost_saved_usd >= 0 else "more"
        return f"{said}, and cost {dollars(abs(self.cost_saved_usd))} {less}, net of caching."


@dataclass(frozen=True, slots=True, kw_only=True)
class Audit:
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

    @property
    def verdict(self) -> Verdict:
        if any(trend.finding == "rises" for trend in self.signals.values()):
            return "rot"
        main = self.signals["tool_errors" if self.tool_calls else "giving_up"]
        return "no_rot" if main.finding == "flat" else "insufficient_data"

    @property
    def summary(self) -> str:
        rising = {SIGNALS[s]: t for s, t in self.signals.items() if t.finding == "rises"}
        if rising:
            changes = [f"{name} {_change(trend)}" for name, trend in rising.items()]
            return f"Signs of rot. Within runs, {listed(changes)} {_growth(next(iter(rising.values())))}."
        signal = "tool_errors" if self.tool_calls else "giving_up"
        name, trend = SIGNALS[signal], self.signals[signal]
        if self.verdict == "no_rot":
            bound = f"a rise of over {points(max(trend.high or 0, 0.001))[1:]} points is unlikely"
            return (
                f"No sign of rot. Within runs, {name} {_change(trend)} {_growth(trend)}; {bound}."
            )
        if trend.rise is None:
            return (
                f"Not enough data to tell. It takes at least {FEWEST_STRETCHES} runs, or stretches "
                f"between compactions, of ten calls or more; these logs have {trend.stretches}."
            )
        return (
            f"Not enough data to tell. Within runs, {name} {_change(trend)} {_growth(trend)}, "
            "which fits both chance and real rot. Add more runs."
        )

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        for run in fields["runs"]:
            del run["_track"]
        said = {"verdict": self.verdict, "summary": self.summary, "evidence": OBSERVATIONAL}
        return dict(_listed_tuples(said | fields))


def _change(trend: Trend) -> str:
    return f"went from {percent(trend.early_rate)} to {percent(trend.late_rate)}"


def _growth(trend: Trend) -> str:
    early, late = about(trend.early_tokens or 0), about(trend.late_tokens or 0)
    return f"as the context grew from about {early} to {late} tokens"


def _listed_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _listed_tuples(item) for key, item in value.items()}
    return [_listed_tuples(item) for item in value] if isinstance(value, tuple) else value


def subject(audit: Audit) -> str:
    runs, files = count(audit.run_count, "run"), count(audit.files, "file")
    return f"{count(audit.steps, 'model call')} in {runs}, from {files}"
