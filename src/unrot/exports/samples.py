"""Export a task's padded cases as training data."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unrot.core.errors import InputError
from unrot.core.files import explained, replacing
from unrot.core.request import Message
from unrot.dialects import CHAT
from unrot.experiment.cells import DEFAULT_DEPTHS, Cell
from unrot.experiment.plan import Grid
from unrot.session.session import open_session
from unrot.session.settings import Settings
from unrot.tasks.registry import split_task_spec, task_class

_ENDLESS_TASK_SAMPLES = 200


@dataclass(frozen=True, slots=True)
class Export:
    path: Path
    rows: int
    warnings: tuple[str, ...]


async def write_samples(settings: Settings, path: Path, chat: bool) -> Export:
    if path.exists():
        raise InputError(f"--out: {path} exists. Choose another name, or delete it.")
    traits = task_class(split_task_spec(str(settings.task[0]))[0]).traits
    if traits.kind != "classification":
        raise InputError("--task: only classify and monitor have labels to train on.")
    if traits.flag and not chat:
        raise InputError("A monitor needs the rule as well as the transcript. Add --chat.")
    async with open_session(settings) as session:
        task = session.groups[0][0].task
        samples = settings.samples or task.item_count or _ENDLESS_TASK_SAMPLES
        grid = Grid(settings.lengths or (), samples, settings.depths or DEFAULT_DEPTHS)
        grid.check(task)
        with explained("write", path), replacing(path) as file:
            for cell in grid.cells(session.groups):
                file.write(json.dumps(_row(cell, chat)) + "\n")
        return Export(path, samples * len(grid.lengths), tuple(session.warnings()))


def _row(cell: Cell, chat: bool) -> dict[str, Any]:
    case, recipe = cell.build(), cell.recipe
    if chat:  # services refuse other keys
        return CHAT.write_messages([*case.request.render(), Message("assistant", case.answers[0])])
    return {
        "format_version": 1,
        "text": case.request.context(),
        "label": case.answers[0],
        "item": recipe.item,
        "length": recipe.length,
        "depth": case.evidence[0].depth,
    }
