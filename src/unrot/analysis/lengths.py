"""The length axis: how long the prompts of each requested length were, by the server's count."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from unrot.core.request import ANSWER
from unrot.core.trial import Trial

_CLOSE_ENOUGH = 0.04  # a length that is this near to the count keeps its round number
_LEAST_RATIO = 0.4  # no tokenizer is this much more compact than ours


class PromptSize(NamedTuple):
    """Of a whole prompt, before any strategy."""

    estimated: int | None
    counted: int | None  # by the server
    truncated: bool = False


def prompt_size(trial: Trial) -> PromptSize:
    setup, estimated, reported = trial.setup, trial.prompt_tokens, trial.reported_tokens
    if setup.source:
        return PromptSize(None, None)  # another tool's results keep that tool's lengths
    # A user's function may shorten prompts on purpose, so its counts say nothing of ours.
    if not reported or setup.model.startswith("python:"):
        return PromptSize(estimated, None)
    if trial.outcome == "truncated":
        return PromptSize(estimated, None, truncated=True)
    # A strategy or an agent sent another prompt, whose count only gives the tokenizers' ratio.
    sent = next((c.sent_tokens for c in reversed(trial.all_calls) if c.purpose == ANSWER), None)
    if estimated and sent:
        return PromptSize(estimated, round(estimated * reported / sent))
    return PromptSize(estimated, None if setup.strategy else reported)


def actual_lengths(sizes: Iterable[tuple[int, PromptSize]]) -> dict[int, int]:
    """From each trial's requested length and size, the median size at each requested length."""
    groups: dict[int, list[PromptSize]] = defaultdict(list)
    for requested, size in sizes:
        groups[requested].append(size)
    ours = {n: _median(size.estimated for size in groups[n]) or n for n in sorted(groups)}
    whole = [n for n in ours if not any(size.truncated for size in groups[n])]
    theirs = {n: count for n in whole if (count := _counted(groups[n], ours[n]))}
    if not _follows([(ours[n], count) for n, count in theirs.items()]):
        theirs = {}
    lengths, ratio = {}, 1.0
    for requested, estimate in ours.items():
        if requested in theirs:  # otherwise, as past the window, the last ratio stands
            ratio = theirs[requested] / estimate
        actual = round(estimate * ratio)
        lengths[requested] = (
            requested if abs(requested - actual) <= _CLOSE_ENOUGH * actual else actual
        )
    return lengths


def _counted(sizes: list[PromptSize], estimate: float) -> float | None:
    """The longest prompts of a group may have been refused, so the others only give the ratio."""
    count = _median(size.counted for size in sizes)
    return count and count * estimate / (
        _median(s.estimated for s in sizes if s.counted) or estimate
    )


def _median(values: Iterable[int | None]) -> float | None:
    known = [value for value in values if value]
    return median(known) if known else None


def _follows(pairs: list[tuple[float, float]]) -> bool:
    """Whether the server's counts grow with our own. Some servers report a constant."""
    ours, theirs = min(pairs, default=(0, 0))
    return all(
        count >= _LEAST_RATIO * estimate
        and (estimate < 1.9 * ours or count - theirs >= _LEAST_RATIO * (estimate - ours))
        for estimate, count in pairs
    )
