"""The verdict and the next step of a whole result, in words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median_low

from unrot.analysis import advice, labels
from unrot.analysis.collect import Series
from unrot.analysis.comparisons import compare_at
from unrot.analysis.display import Standings
from unrot.analysis.findings import Findings
from unrot.analysis.gate import scores_at_least
from unrot.analysis.result import WEAK_BASELINE, BenchmarkScore, Comparison, Curve, Result
from unrot.analysis.standings import best_first, working_length
from unrot.core.trial import Setup
from unrot.core.wording import count, exact_percent, listed, percent


def rank(names: Mapping[Series, str]) -> Standings | None:
    """The curves at the working length, with what the best of them wins."""
    if (length := working_length(list(names))) is None:
        return None
    rows = best_first(names, length)
    actual = [p.length for series in names for p in series.trials.values() if p.requested == length]
    shown, order = median_low(actual or [length]), list(rows)
    bare = [series for series in order if not series.setup.strategy]
    best = next((series for series in order if [series] != bare), order[0])
    rival = bare[0] if len(bare) == 1 else order[1]
    told: list[str] = []
    if score := rows[best].score:  # where all score 0, none is the best
        match = compare_at("strategy" if len(bare) == 1 else "model", (rival, best), names, length)
        if match.kind == "model":
            told = [f"At {shown:,} tokens, {names[best]} scores best: {percent(score)}."]
            told += [match.verdict] if match.pairs else []
        elif match.finding == "better":
            lift = f"from {percent(match.reference_score)} to {percent(match.candidate_score)}"
            told = [f"At {shown:,} tokens, {names[best]} lifts the score {lift}.", match.verdict]
    return Standings(shown, tuple(rows.values()), tuple(told))


def lead_curve(curves: Sequence[Curve]) -> Curve:
    """The curve that the headline is about: the bare one that fails first."""
    bare = [curve for curve in curves if not curve.strategy] or curves
    limited = [c for c in bare if c.effective_length.tokens and c.reliable_to]
    return min(limited, key=lambda curve: curve.reliable_to or 0, default=bare[0])


def verdict(
    lead: Curve,
    curves: Sequence[Curve],
    comparisons: Sequence[Comparison],
    benchmarks: Sequence[BenchmarkScore],
    standings: Standings | None,
) -> list[str]:
    own, bare = list(lead._display.sentences), [c for c in curves if not c.strategy]
    if len(curves) == 1:
        return own
    if standings and standings.sentences:
        return [*standings.sentences, f"The bare model: {lead.verdict}" if len(bare) == 1 else ""]
    if len(bare) == 1:
        arms = [c for c in comparisons if c.reference == lead.label and c.finding == "better"]
        return [*own, max(arms, key=lambda arm: arm.gain or 0).verdict if arms else ""]
    if len(benchmarks) == 1 and benchmarks[0].benchmark == "ruler":
        return benchmarks[0].verdict.replace(". ", ".\n", 1).splitlines()
    if len(comparisons) == 1 and not any(curve.reliable_to for curve in curves):
        return comparisons[0].verdict.replace("). ", ").\n", 1).splitlines()
    return _across(lead, bare or curves)


def _across(lead: Curve, curves: Sequence[Curve]) -> list[str]:
    """Of several models, which holds longest. Of several tasks, which fails first."""
    weak = [c.label for c in curves if c.effective_length.status in WEAK_BASELINE]
    already = f"Already weak at the shortest length: {listed(weak)}." if weak else ""
    longest = max(curves, key=lambda curve: curve.reliable_to or 0)
    if longest.reliable_to and _is_one_task(curves):
        headline = f"{longest.label} is shown to hold longest."
        return [headline, f"{longest.label}: {longest.verdict}", already]
    if lead.effective_length.tokens and lead.reliable_to:
        shortest = f"The first to fall is {lead.label}: {lead._display.brief}."
        return [shortest, f"{lead.label}: {lead.verdict}", already]
    if all(c.reliable_to and c.effective_length.status == "beyond_tested" for c in curves):
        least = min(curves, key=lambda curve: curve.reliable_to or 0)
        return [
            f"No limit was found on any of the {len(curves)} curves, as far as they were scored.",
            f"{least.label}: {least.verdict}",
        ]
    unscored = [c for c in curves if not all(row.in_fit for row in c.by_length)]
    shown = next(iter(unscored), lead)
    headline = f"No effective length could be estimated for these {len(curves)} curves."
    return [headline, f"{shown.label}: {shown.verdict}", already]


def next_step(lead: Findings, curves: Sequence[Curve], comparisons: Sequence[Comparison]) -> str:
    has_several_models = len({curve.model for curve in curves}) > 1
    if has_several_models and _is_one_task(curves) and not lead.series.setup.source:
        return "Find the cheapest that scores, say, 70%: `unrot compare --min-score 0.7`."
    arms = [each for each in comparisons if each.kind == "strategy"]
    overflowed = any("overflow" in row.outcomes for row in lead.gaps)
    reaches_further = any(c.strategy and (c.reliable_to or 0) > lead.unbroken_to for c in curves)
    if any(_is_promising(arm) for arm in arms) or (overflowed and reaches_further):
        return "Run `unrot tune` to confirm a strategy on fresh items and get a policy to ship."
    if arms and lead.fit.tokens:
        return "No strategy clearly helped overall. `unrot tune` tries others, and other sizes."
    return advice.next_step(lead) + advice.about_filler(lead)


def _is_one_task(curves: Sequence[Curve]) -> bool:
    return len({(curve.task, repr(curve.task_options)) for curve in curves}) == 1


def _is_promising(arm: Comparison) -> bool:
    """Short prompts have little to win back, so they dilute a gain on long ones."""
    at_longest = [row for row in arm.by_length if row.pairs][-1:]
    return any((gain.low or 0) > 0 for gain in (arm, *at_longest))


def with_rulings(result: Result, found: Mapping[str, Findings], bar: float) -> Result:
    """A run that was made to pass or fail a score says first which it did."""
    words = {
        "passed": "reaches",
        "failed": "falls short of",
        "inconclusive": "may or may not reach",
    }
    told = []
    for label, each in found.items():
        status, reason = scores_at_least(each, bar)
        told += [f"{label} {words[status]} a score of {exact_percent(bar)}.", reason]
    return replace(result, verdict=" ".join(told), _paragraphs=tuple(told))


def subject(setups: Sequence[Setup]) -> str:
    if len(setups) == 1:
        return labels.title(setups[0])
    models = list(dict.fromkeys(labels.model_name(setup) for setup in setups))
    tasks = list(dict.fromkeys(f"the {s.suite} suite" if s.suite else s.task for s in setups))
    return " on ".join(
        listed(names) if len(names) <= 3 else count(len(names), noun)
        for names, noun in ((models, "model"), (tasks, "task"))
    )
