"""How replies are scored. None of it is part of a trial's identity, so a change buys no reply."""

from __future__ import annotations

import math
from dataclasses import dataclass

from unrot.core.errors import InputError

# Raise it when the built-in scorers change: stored replies are then scored again on a resume.
SCORER_VERSION = 3


@dataclass(frozen=True, slots=True)
class Tolerance:
    """How far a number may be from the gold answer, beyond the gold's own precision."""

    absolute: float = 0.0
    relative: float = 0.0

    @classmethod
    def parse(cls, given: str | float | None) -> Tolerance:
        """`1%` of the gold answer, or `0.5` in its unit."""
        text = str(given or 0).strip()
        try:
            size = float(text.removesuffix("%"))
        except ValueError:
            size = math.nan
        if not 0 <= size < math.inf:
            raise InputError(
                f"--tolerance {text}: write a share of the answer, such as 1%, or an amount, "
                "such as 0.5."
            )
        return cls(relative=size / 100) if text.endswith("%") else cls(absolute=size)

    def allows(self, gold: float, given: float) -> bool:
        return abs(given - gold) <= max(self.absolute, self.relative * abs(gold)) * (1 + 1e-9)


@dataclass(frozen=True, slots=True)
class Scoring:
    version: int = 1  # of the built-in scorers; the first release stored none
    tolerance: Tolerance = Tolerance()
    function: str | None = None  # the user's own, as `file.py:name` or `module:name`
    function_digest: str = ""  # of its file
