"""What a run spent, and what one trial would cost in production."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from unrot.core.request import JUDGE
from unrot.core.trial import Trial


@dataclass(frozen=True, slots=True, kw_only=True)
class Spending:
    calls: int = 0
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


@dataclass
class UsageTotal:
    calls: int = 0
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0

    def add(self, trial: Trial) -> None:
        usage = trial.usage
        self.calls += len(trial.calls)
        self.input_tokens += usage.input_tokens
        self.cached_input_tokens += usage.cached_input_tokens
        self.output_tokens += usage.output_tokens
        if trial.cost_usd is not None and self.cost_usd is not None:
            self.cost_usd += trial.cost_usd
        elif trial.calls or usage.input_tokens:
            self.cost_usd = None

    def total(self) -> Spending:
        cost = None if self.cost_usd is None else round(self.cost_usd, 10)
        return replace(Spending(**asdict(self)), cost_usd=cost)


class TrialBill(NamedTuple):
    """What a trial would cost in production: every call but the judge's."""

    calls: int
    input_tokens: int
    cached_input_tokens: int
    output_tokens: int
    cost_usd: float | None
    cache_saved_usd: float
    seconds: float

    def beside(self, bare: TrialBill | None) -> TrialBill:
        """A strategy's bill without the cache hits that it may owe to the bare model's call.

        That call has just warmed the provider's cache, and in production it is never made. The
        strategy keeps the bare call's own cached share, or all that the call cannot have written.
        """
        if not (bare and bare.input_tokens and self.cached_input_tokens):
            return self
        same_share = round(self.input_tokens * bare.cached_input_tokens / bare.input_tokens)
        own = self.cached_input_tokens - (bare.input_tokens - bare.cached_input_tokens)
        cached = min(self.cached_input_tokens, max(same_share, own))
        borrowed = self.cache_saved_usd * (1 - cached / self.cached_input_tokens)
        return self._replace(
            cached_input_tokens=cached,
            cost_usd=None if self.cost_usd is None else self.cost_usd + borrowed,
            cache_saved_usd=self.cache_saved_usd - borrowed,
        )


def bill_of(trial: Trial) -> TrialBill | None:
    calls = sent = cached = written = 0
    cost: float | None = 0.0
    seconds, slowest, saved = trial.seconds, 0.0, 0.0
    for call in trial.all_calls:
        if call.purpose == JUDGE:
            seconds -= call.seconds
            continue
        billed = call.billed
        calls += 1
        sent += billed.input_tokens
        cached += billed.cached_input_tokens
        written += billed.output_tokens
        cost = None if cost is None or call.cost_usd is None else cost + call.cost_usd
        saved += call.cache_saved_usd
        slowest = max(slowest, call.seconds)
    return (
        TrialBill(calls, sent, cached, written, cost, saved, max(seconds, slowest))
        if calls
        else None
    )
