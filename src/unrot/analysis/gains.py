"""The paired gain of one curve over another, and what a trial of each costs."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from unrot.analysis.costs import TrialBill
from unrot.analysis.intervals import Interval, paired_interval
from unrot.analysis.pairing import Kind, Pair
from unrot.analysis.result import TrialCost
from unrot.analysis.tallies import mean_if_well_scored


def usable_pairs(pairs: Sequence[Pair]) -> list[Pair]:
    """As on a curve, a length counts only if both sides scored most of its trials."""
    if any(side_score(pairs, side) is None for side in (0, 1)):
        return []
    return [(old, new) for old, new in pairs if old.score is not None and new.score is not None]


def side_score(pairs: Sequence[Pair], side: int) -> float | None:
    return mean_if_well_scored([pair[side].score for pair in pairs])


def paired_gain(scored: Sequence[Pair], comparisons: int = 1) -> Interval:
    differences = [(new.score or 0) - (old.score or 0) for old, new in scored]
    return paired_interval(differences, [old.cluster for old, _ in scored], comparisons=comparisons)


def gain_fields(scored: Sequence[Pair], arms: int, tried: Sequence[Pair] = ()) -> dict[str, Any]:
    """With no pair scored there is no gain, though one side may have a score on those `tried`."""
    gain, low, high = paired_gain(scored, arms) if scored else (None, None, None)
    return {
        "pairs": len(scored),
        "reference_score": side_score(scored or tried, 0),
        "candidate_score": side_score(scored or tried, 1),
        "gain": gain,
        "low": low,
        "high": high,
    }


def new_bill(kind: Kind, pair: Pair) -> TrialBill | None:
    old, new = pair
    return new.bill.beside(old.bill) if new.bill and kind == "strategy" else new.bill


def mean_cost(bills: Sequence[TrialBill | None]) -> TrialCost | None:
    known = [bill for bill in bills if bill]
    if not known:
        return None
    calls, sent, cached, written, prices, _, seconds = zip(*known, strict=True)
    return TrialCost(
        calls=fmean(calls),
        input_tokens=fmean(sent),
        cached_input_tokens=fmean(cached),
        output_tokens=fmean(written),
        cost_usd=None if None in prices else fmean(prices),
        seconds=fmean(seconds),
    )
