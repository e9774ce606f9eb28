"""A data set whose rows are whole prompts. None is cut or padded: a length picks those near it."""

from __future__ import annotations

import random
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from unrot.core.errors import InputError
from unrot.core.request import Request
from unrot.core.task import Control, Inputs, Recipe, Task
from unrot.tasks.sizing import GeneratedTask

R = TypeVar("R")

_NEAR = 0.2
_ESTIMATE_ERROR = 2.5  # a short row can be mostly prose, and a long one mostly digits
_SAMPLED_ROWS = 5
_LENGTHS_LISTED = 16


class FixedRows(Generic[R]):
    """Counting every row would take minutes, so only those that may be near are counted."""

    def __init__(
        self, rows: Sequence[R], request_of: Callable[[R], Request], inputs: Inputs, source: str
    ) -> None:
        self._rows = random.Random(f"rows/{inputs.seed}").sample(rows, len(rows))
        self._source = source
        tokens_in = inputs.tokenizer.count_request
        self._tokens: Callable[[int], int] = cache(lambda n: tokens_in(request_of(self._rows[n])))
        chars = [len(request_of(row).text()) for row in self._rows]
        sample = range(min(_SAMPLED_ROWS, len(rows)))
        rate = sum(map(self._tokens, sample)) / sum(chars[index] for index in sample)
        self._estimates = [round(count * rate) for count in chars]
        inputs.warn(
            f"The rows of {source} have fixed sizes. Each length uses rows within {_NEAR:.0%} of "
            "it, so the questions differ between lengths."
        )

    def __len__(self) -> int:
        return len(self._rows)

    def pick(self, recipe: Recipe) -> R:
        """The item-th row near the length. Asking a row twice would make intervals too narrow."""
        if recipe.control:  # a control drops most of the row, so a row of any length will do
            return self._rows[recipe.item % len(self)]
        length, found = recipe.length, 0
        for index, estimate in enumerate(self._estimates):
            may_be_near = 1 / _ESTIMATE_ERROR < estimate / max(length, 1) < _ESTIMATE_ERROR
            if may_be_near and abs(self._tokens(index) - length) <= length * _NEAR:
                if found == recipe.item % len(self):
                    return self._rows[index]
                found += 1
        held = f"only {found} rows" if found else "no row"
        fix = f"Use --samples {found} or fewer" if found else "Choose from these with --lengths"
        listed = ", ".join(f"{size} ({count} rows)" for size, count in self._lengths())
        raise InputError(
            f"{self._source} has {held} within {_NEAR:.0%} of {length} tokens, and rows are never "
            f"cut or padded. Its lengths are about: {listed}. {fix}."
        )

    def _lengths(self) -> list[tuple[int, int]]:
        """The lengths that have most rows near them, ascending, with about how many."""
        groups: list[list[int]] = []
        estimate = self._estimates.__getitem__
        for index in sorted(range(len(self)), key=estimate):
            if not groups or estimate(index) > estimate(groups[-1][0]) * (1 + _NEAR):
                groups.append([])
            groups[-1].append(index)
        largest = sorted(groups, key=len, reverse=True)[:_LENGTHS_LISTED]
        typical = [(self._tokens(group[len(group) // 2]), len(group)) for group in largest]
        return sorted((int(float(f"{tokens:.2g}")), count) for tokens, count in typical)


class RowsOrGenerated(GeneratedTask):
    """A task that generates its cases, unless `data` names a data set of whole prompts."""

    if TYPE_CHECKING:  # each task declares it, with its own help and after its other options
        data: str | None = None

    _rows: FixedRows[Any] | None = None

    @abstractmethod
    def _read_rows(self, data: str) -> FixedRows[Any]: ...

    def prepare(self) -> None:
        self._rows = self._read_rows(self.data) if self.data else None

    @property
    def item_count(self) -> int | None:
        return len(self._rows) if self._rows else None

    @property
    def min_length(self) -> int:
        return self.length_floor if self._rows else super().min_length


class VerbatimOrGenerated(RowsOrGenerated):
    """For rows that hold their own instruction, and so can be neither cut nor reworded."""

    @property
    def controls(self) -> Sequence[Control]:  # type: ignore[override]
        return () if self.data else Task.controls

    def prepare(self) -> None:
        if self.data and self.instruction_place:  # a sweep would pay for the same prompts twice
            raise InputError(
                f"task {self.name}: the data set's prompts go as published, so leave out "
                "instruction_place."
            )
        super().prepare()
