"""Trials as flat rows, for a data frame or a spreadsheet."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from unrot.analysis.labels import task_name
from unrot.core.files import replacing
from unrot.core.trial import Trial
from unrot.formats.delimited import as_text_cell
from unrot.report.text import printable


def flat_rows(trials: Iterable[Trial]) -> list[dict[str, Any]]:
    """The trials on the curves, each in its last version. All rows have the same keys."""
    rows = {}
    for trial in trials:
        if trial.kind == "trial":
            row = _flatten(trial)
            rows[row["curve"], trial.id] = row
    blank = dict.fromkeys(name for row in rows.values() for name in row)
    return [row if len(row) == len(blank) else blank | row for row in rows.values()]


def write_csv(rows: Sequence[dict[str, Any]], path: Path) -> None:
    with replacing(path) as file:
        writer = csv.writer(file)
        columns = list(rows[0]) if rows else []
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row[column]) for column in columns] for row in rows)


def _cell(value: Any) -> Any:
    return as_text_cell(printable(value)) if isinstance(value, str) else value


def _flatten(trial: Trial) -> dict[str, Any]:
    setup, recipe = trial.setup, trial.recipe
    return {
        "model": setup.model,
        "task": task_name(setup),
        "strategy": setup.strategy or "",
        "simulated": setup.simulated,
        "curve": setup.key(),
        "id": trial.id,
        "seed": recipe.seed,
        "item": recipe.item,
        "cluster": trial.cluster,
        "length": recipe.length,
        "depth": recipe.depth,
        "outcome": trial.outcome,
        "score": trial.score,
        "detail": trial.detail,
        "question": trial.question,
        "expected": " | ".join(trial.expected),
        "reply": trial.reply or "",
        "unanswerable": trial.unanswerable,
        "evidence_survived": trial.evidence_survived,
        "served_by": trial.served_by or "",
        "prompt_tokens": trial.prompt_tokens,
        "reported_tokens": trial.reported_tokens,
        "calls": len(trial.calls),
        "input_tokens": trial.usage.input_tokens,
        "cached_input_tokens": trial.usage.cached_input_tokens,
        "output_tokens": trial.usage.output_tokens,
        "cost_usd": trial.cost_usd,
        "seconds": trial.seconds,
        "time": trial.time,
        **{f"factor_{name}": value for name, value in trial.factors.items()},
        **{f"metric_{name}": value for name, value in trial.metrics.items()},
    }
