"""Models and strategies on one task, ranked at the working length.

A mean over lengths would let easy short prompts hide a failure at the length that matters.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from unrot.analysis.collect import Series
from unrot.analysis.display import Standing
from unrot.analysis.tallies import tally_fields, well_scored

_ENOUGH_TRIALS = 10


def best_first(names: Mapping[Series, str], length: int) -> dict[Series, Standing]:
    rows = {series: standing(series, label, length) for series, label in names.items()}
    order = sorted(rows, key=lambda s: (-(rows[s].score or 0), rows[s].cost_usd or 0))
    return {series: rows[series] for series in order}


def working_length(everything: Sequence[Series]) -> int | None:
    """The longest requested length with enough trials on every curve, if they share one task."""
    tasks = {(s.setup.task, repr(s.setup.task_options), s.setup.inputs_digest) for s in everything}
    if len(everything) < 2 or len(tasks) > 1:
        return None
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
