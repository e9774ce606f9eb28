"""A results file with one row in niah's shape for each cell."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from unrot.core.trial import Trial
from unrot.experiment.store import Store, read_rows


def _probes_file(results: Path) -> Path:
    """Probes have their own file, because niah's scripts expect one row for each cell."""
    return results.with_name(f".{results.name}.probes")


def read_probes(results: Path) -> Iterator[Trial]:
    file = _probes_file(results)
    return (trial for _, trial in (read_rows(file) if file.is_file() else ()))


class NiahStore(Store):
    def __init__(
        self,
        path: Path,
        niah_fields: Callable[[Trial], dict[str, Any]],
        on_cell: Callable[[Trial], None],
    ) -> None:
        super().__init__(path, _probes_file(path))
        self._niah_fields = niah_fields
        self._failures: dict[str, tuple[str, str]] = {}
        self.written = 0
        self._on_cell = on_cell

    def trials(self) -> Iterator[Trial]:
        """Leaves out prompts refused as too long. A refusal is free, so each run tries again."""
        for trial in super().trials():
            if trial.reply is None:
                self._failures[trial.id] = _failure(trial)
            if trial.outcome != "overflow" or trial.calls:
                yield trial

    def append(self, trial: Trial) -> None:
        """A cell that fails as it did before, at no cost, keeps the row that it has."""
        is_new = trial.calls or self._failures.get(trial.id) != _failure(trial)
        if is_new:
            super().append(trial)
        if trial.kind == "trial":
            self.written += bool(is_new)
            self._on_cell(trial)

    def encode(self, trial: Trial) -> str:
        ours = super().encode(trial)
        if trial.kind == "probe":
            return ours
        row = json.dumps(self._niah_fields(trial), ensure_ascii=False)
        return _on_one_line(f'{row[:-1]}, "unrot": {ours}}}')


def _failure(trial: Trial) -> tuple[str, str]:
    return trial.outcome, trial.detail if trial.outcome == "error" else ""


def _on_one_line(row: str) -> str:
    """Scripts that call `splitlines` would break a row at these."""
    for character in "\x85\u2028\u2029":
        row = row.replace(character, f"\\u{ord(character):04x}")
    return row
