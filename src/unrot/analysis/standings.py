"""Models and strategies on one task, ranked at the working length.

A mean over lengths would let easy short prompts hide a failure at the length that matters.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean, median_low

from unrot.analysis.collect import Series
from unrot.analysis.comparisons import compare_at
from unrot.analysis.result import Standing, Standings
from unrot.analysis.tallies import tally_fields, well_scored
from unrot.core.wording import percent

_ENOUGH_TRIALS = 10


def rank(names: Mapping[Series, str]) -> Standings | None:
    """At the longest requested length that all the curves have tried in earnest."""
    tasks = {(s.setup.task, repr(s.setup.task_options), s.setup.inputs_digest) for s in names}
    length = _longest_shared(list(names))
    if len(names) < 2 or len(tasks) > 1 or length is None:
        return None
    rows = {series: standing(series, label, length) for series, label in names.items()}
    actual = [p.length for series in names for p in series.trials.values() if p.requested == length]
    shown = median_low(actual or [length])
    order = sorted(rows, key=lambda s: (-(rows[s].score or 0), rows[s].cost_usd or 0))
    bare = [series for series in order if not series.setup.strategy]
    best = next((series for series in order if [series] != bare), order[0])
    rival = bare[0] if len(bare) == 1 else order[1]
    told: list[str] = []
    if (score := rows[best].score) is not None:
        match = compare_at("strategy" if len(bare) == 1 else "model", (rival, best), names, length)
        if match.kind == "model":
            told = [f"At {shown:,} tokens, {names[best]} scores best: {percent(score)}."]
            told += [match.verdict] if match.pairs else []
        elif match.finding == "better":
            lift = f"from {percent(match.reference_score)} to {percent(match.candidate_score)}"
            told = [f"At {shown:,} tokens, {names[best]} lifts the score {lift}.", match.verdict]
    return Standings(shown, tuple(rows[series] for series in order), tuple(told))


def _longest_shared(everything: Sequence[Series]) -> int | None:
    shared: set[int] | None = None
    for series in everything:
        counts = Counter(point.requested for point in series.trials.values())
        enough = min(_ENOUGH_TRIALS, max(counts.values()))
        own = {length for length, count in counts.items() if count >= enough}
        shared = own if shared is None else shared & own
    return max(shared or (), default=None)


def standing(series: Series, label: str, length: int) -> Standing:
    points = [point for point in series.trials.values() if point.requested == length]
    tally = tally_fields(points)
    if not well_scored(tally["scored"], tally["attempted"]):
        tally |= dict.fromkeys(("score", "low", "high"))
    bills = [point.bill for point in points if point.bill]
    # Trials of a run share a cache in ways that production calls may not.
    prices = [b.cost_usd + b.cache_saved_usd for b in bills if b.cost_usd is not None]
    return Standing(
        label=label,
        input_tokens=fmean(bill.input_tokens for bill in bills) if bills else None,
        cost_usd=fmean(prices) if prices and len(prices) == len(bills) else None,
        **tally,
    )
