"""Numbers and outcomes as people read them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence

UNKNOWN = "–"

# In the order that tables and charts list them.
SCORED = {
    "correct": "correct",
    "partial": "partly right",
    "wrong": "wrong",
    "distractor": "chose a distractor",
    "abstained": "abstained",
    "refused": "refused",
}
UNSCORED = {
    "truncated": "truncated",
    "overflow": "over the limit",
    "output_cap": "out of output tokens",
    "empty": "empty",
    "error": "failed",
    "judge_error": "not judged",
}
OUTCOMES = SCORED | UNSCORED


class Housekeeping(str):
    """A warning that cannot change the verdict. Reports show it last, or fold it away."""


def two_figures(tokens: float) -> int:
    """An estimate has no more significant figures."""
    return round(float(f"{tokens:.2g}"))


def whole(tokens: float | None) -> str:
    return UNKNOWN if tokens is None else f"{tokens:,.0f}"


def about(tokens: float) -> str:
    return f"{two_figures(tokens):,}"


def at_least(tokens: int, tested: Collection[int] = ()) -> str:
    """A lower bound is never rounded up. A tested length is exact."""
    step = 1 if tokens in tested else 10 ** max(len(str(tokens)) - 2, 0)
    return f"{tokens // step * step:,}"


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    # 99.7% is not perfect, and 0.3% is not never.
    return f"{share:.1%}" if 0 < share < 0.005 or 0.995 <= share < 1 else f"{share:.0%}"


def exact_percent(share: float) -> str:
    """For a share that the user chose, which must not be rounded."""
    return f"{share * 100:g}%"


def points(gain: float | None) -> str:
    """A difference of scores in percentage points, with its sign."""
    if gain is None:
        return UNKNOWN
    text = f"{gain * 100:+.1f}" if abs(gain) < 0.0095 else f"{gain * 100:+.0f}"
    return "0" if float(text) == 0 else text


def interval(low: float | None, high: float | None, shown: Callable[[float | None], str]) -> str:
    """`shown` is `percent` for a score, and `points` for a gain."""
    return f"95% interval {shown(low)} to {shown(high)}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if amount <= 0:
        return "$0"
    return f"${amount:,.{max(2, 1 - math.floor(math.log10(amount)))}f}"


def per_thousand(cost: float | None) -> str:
    return dollars(None if cost is None else 1000 * cost)


def clip(text: str, limit: int = 600) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(parts: Sequence[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else "".join(parts)


def span(lengths: Sequence[int]) -> str:
    """Ascending lengths: a few by name, more by their range."""
    if len(lengths) > 3:
        return f"{len(lengths)} lengths from {lengths[0]:,} to {lengths[-1]:,} tokens"
    return f"{listed([f'{length:,}' for length in lengths])} tokens"


def failures(outcomes: Mapping[str, int], among: Mapping[str, str] = OUTCOMES) -> str:
    return ", ".join(
        f"{outcomes[outcome]:,} {name}"
        for outcome, name in among.items()
        if outcome != "correct" and outcomes.get(outcome)
    )
