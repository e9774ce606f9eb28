"""Grow a prompt of whole units, such as records or chats, to the length that was asked for."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, Generic, TypeVar

from unrot.core.request import Document
from unrot.core.task import Case, Placement, Recipe, Task

T = TypeVar("T")
Pair = tuple[str, str]

_CLOSE_ENOUGH = 0.015
_GROWTH = 32  # so that a long prompt is sized from a sample, and seldom counted twice
_CUT_STEPS = 7
_ITEMS_MEASURED = 200
_HEADROOM = 1.1  # an item outside the measured sample may be longer
_LENGTH_STEP = 32


class GeneratedTask(Task):
    """A task that learns its shortest length by building a sample of its items without filler."""

    # Below this, a prompt of whole units can miss its length by over 3%.
    length_floor: ClassVar[int] = 256

    @property
    def min_length(self) -> int:
        def measure() -> int:
            items = range(self.item_count or _ITEMS_MEASURED)
            cases = (self._unpadded(Recipe(item, 0, seed=self.inputs.seed)) for item in items)
            longest = max(self.inputs.tokenizer.count_request(case.request) for case in cases)
            return _LENGTH_STEP * math.ceil(longest * _HEADROOM / _LENGTH_STEP)

        return max(self.length_floor, self.inputs.shared(f"shortest length of {self!r}", measure))

    def _unpadded(self, recipe: Recipe) -> Case:
        return self.build(recipe)


class Filler(Generic[T]):
    """An endless stream that gives the same units every time. `cut` shortens one to a share."""

    def __init__(self, units: Iterator[T], cut: Callable[[T, float], T] | None = None) -> None:
        self._units, self._cut = units, cut
        self._drawn: list[T] = []

    def take(self, amount: float) -> list[T]:
        whole, share = int(amount), amount % 1
        self._drawn += itertools.islice(self._units, max(whole + 1 - len(self._drawn), 0))
        last = [self._cut(self._drawn[whole], share)] if share and self._cut else []
        return self._drawn[:whole] + last


def fit(task: Task, recipe: Recipe, make: Callable[[float], Case], fewest: int = 0) -> Case:
    """The case nearest the recipe's length, or its control.

    `make` takes an amount of filler, which is at least `fewest` units except in a control.
    """
    if recipe.control:
        return as_control(recipe, make(0))
    tried: list[tuple[int, Case]] = []

    def size(amount: float) -> int:
        case = make(fewest + amount)
        tokens = task.inputs.tokenizer.count_request(case.request)
        tried.append((abs(tokens - recipe.length), case))
        return tokens

    def done() -> bool:
        return tried[-1][0] <= recipe.length * _CLOSE_ENOUGH

    low, low_size = 0, size(0)
    if low_size >= recipe.length:
        return tried[0][1]
    high, high_size, amount, bare = 0, 0, 1, low_size
    while not done() and high - low != 1:
        tokens = size(amount)
        if tokens < recipe.length:
            low, low_size = amount, tokens
        else:
            high, high_size = amount, tokens
        if high:
            step = (recipe.length - low_size) * (high - low) // (high_size - low_size)
            amount = min(max(low + step, low + 1), high - 1)
        else:
            guess = round(low * (recipe.length - bare) / max(low_size - bare, 1))
            amount = min(max(guess, low + 1), low * _GROWTH)

    # No whole number of units is near enough, so the last one is cut.
    share = 0.5
    for halving in range(_CUT_STEPS):
        if done():
            break
        share += math.copysign(0.25 / 2**halving, recipe.length - size(low + share))
    return min(tried, key=lambda attempt: attempt[0])[1]


def as_control(recipe: Recipe, case: Case) -> Case:
    """`case` holds only its evidence, which the evidence-absent control takes away too."""
    if recipe.control != "evidence_absent":
        return case
    request = replace(case.request, documents=(), messages=())
    return replace(case, request=request, evidence=(), distractors=())


def weave(filler: Sequence[T], placed: Iterable[tuple[float, T]]) -> list[T]:
    """Put each unit into the filler at its depth. Those at one depth keep their order."""
    woven = list(filler)
    for depth, unit in sorted(placed, key=lambda pair: pair[0])[::-1]:
        woven.insert(round(depth / 100 * len(filler)), unit)
    return woven


def depths_for(recipe: Recipe, count: int) -> list[float]:
    """The recipe's depth, then random ones that stay the same at every length."""
    rng = recipe.rng("other depths")
    return [recipe.depth, *(rng.uniform(0, 100) for _ in range(count - 1))]


def find(text: str, context: str, answer: str = "") -> Placement:
    room = len(context) - len(text)
    return Placement(text, round(100 * context.index(text) / room, 2) if room else 0.0, answer)


def in_passages(lines: Sequence[str], each: int, joint: str = "\n") -> tuple[Document, ...]:
    """Pieces small enough for a strategy to choose among."""
    return tuple(Document(joint.join(lines[i : i + each])) for i in range(0, len(lines), each))


def opening(text: str, share: float) -> str:
    """The first words of a text, marked as cut."""
    pieces = text.split(" ")
    return " ".join(pieces[: max(round(len(pieces) * share), 1)]).rstrip(".,;:") + "…"


def cut_pair(pair: Pair, share: float) -> Pair:
    key, value = (text[: max(round(len(text) * share), 1)] for text in pair)
    return key, value
