"""From the trends of an agent's faults to a verdict, and the sentence that gives it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from numpy.typing import ArrayLike

from unrot.analysis.trend import FEWEST_STRETCHES, Trend, TrendTest
from unrot.core.wording import about, listed, percent, points

SIGNALS = {
    "tool_errors": "tool errors",
    "repeated_calls": "repeated calls",
    "giving_up": "giving up",
}
# Together they allow a false alarm in 1.5% of audits.
_ALPHAS = {"tool_errors": 0.01, "repeated_calls": 0.0025, "giving_up": 0.0025}

Verdict = Literal["rot", "no_rot", "insufficient_data"]


@dataclass(frozen=True, slots=True)
class TrendVerdict:
    verdict: Verdict
    summary: str
    signals: dict[str, Trend]


class Trends:
    def __init__(self) -> None:
        self._tests = {signal: TrendTest(alpha) for signal, alpha in _ALPHAS.items()}
        self._errors_to_the_end = TrendTest(_ALPHAS["tool_errors"], skip_endings=False)

    def add(self, signal: str, *stretch: ArrayLike) -> None:
        self._tests[signal].add(*stretch)
        if signal == "tool_errors":
            self._errors_to_the_end.add(*stretch)

    def result(self) -> TrendVerdict:
        signals = {signal: test.result() for signal, test in self._tests.items()}
        errors, to_the_end = signals["tool_errors"], self._errors_to_the_end.result()
        only_at_the_end = errors.finding != "rises" and to_the_end.finding == "rises"
        if only_at_the_end:
            signals["tool_errors"] = replace(errors, finding="unclear")
        if rising := {SIGNALS[s]: t for s, t in signals.items() if t.finding == "rises"}:
            changes = listed([f"{name} {_change(trend)}" for name, trend in rising.items()])
            growth = _growth(next(iter(rising.values())))
            return TrendVerdict("rot", f"Signs of rot. Within runs, {changes} {growth}.", signals)
        if only_at_the_end:
            said = (
                "Cannot tell. Tool errors rise clearly only when the last calls of runs are "
                "counted. That may be rot, or runs that stop because they fail."
            )
            return TrendVerdict("insufficient_data", said, signals)
        if not errors.observed and not signals["giving_up"].events:
            said = (
                "Not enough data to tell. No tool results were recognised and no reply gave up, so "
                "these logs show no faults to follow. `unrot measure --traffic` needs none."
            )
            return TrendVerdict("insufficient_data", said, signals)
        main = "tool_errors" if errors.observed else "giving_up"
        verdict: Verdict = "no_rot" if signals[main].finding == "flat" else "insufficient_data"
        return TrendVerdict(verdict, _no_rise(SIGNALS[main], signals[main]), signals)


def _no_rise(name: str, trend: Trend) -> str:
    if trend.high is None:
        needed = "tool results" if name == SIGNALS["tool_errors"] else "replies"
        return (
            f"Not enough data to tell. It takes at least {FEWEST_STRETCHES} runs, or stretches "
            f"between compactions, with about ten {needed} each; these logs have {trend.stretches}."
        )
    seen = f"Within runs, {name} {_change(trend)} {_growth(trend)}"
    overall = trend.events / trend.observed
    if max(trend.early_rate or 0, trend.late_rate or 0) < overall / 2:
        seen = (
            f"There were {trend.events:,} cases of {name} in {trend.observed:,} "
            f"({percent(overall)}), most of them in the last calls of runs, where rot cannot be "
            "told from runs that stop because they fail"
        )
        if trend.finding != "flat":
            return f"Cannot tell. {seen}."
    if trend.finding == "flat":
        most = points(max(trend.high, 0.001))[1:]
        return f"No sign of rot. {seen}; a rise of over {most} points is unlikely."
    return f"Not enough data to tell. {seen}, which fits both chance and real rot. Add more runs."


def _change(trend: Trend) -> str:
    early, late = percent(trend.early_rate), percent(trend.late_rate)
    return f"stayed at {early}" if early == late else f"went from {early} to {late}"


def _growth(trend: Trend) -> str:
    early, late = about(trend.early_tokens or 0), about(trend.late_tokens or 0)
    return f"as the context grew from about {early} to {late} tokens"
