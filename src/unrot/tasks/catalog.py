"""The tasks there are, with their options."""

from __future__ import annotations

from dataclasses import dataclass
from inspect import getdoc

from unrot.core.task import Task
from unrot.tasks.registry import SUITES, task_class, task_names


@dataclass(frozen=True, slots=True)
class TaskOption:
    name: str
    default: object
    description: str

    def __str__(self) -> str:
        default = "" if self.default is None else f"={str(self.default).lower()}"
        return f"{self.name}{default}  {' '.join(self.description.split())}"


@dataclass(frozen=True, slots=True)
class TaskInfo:
    name: str
    summary: str
    options: tuple[TaskOption, ...] = ()
    members: tuple[str, ...] = ()  # a suite's tasks


def list_tasks() -> list[TaskInfo]:
    """Every task, plug-ins included, then the suites."""
    tasks = [_describe(name, task_class(name)) for name in task_names()]
    suites = [
        TaskInfo(name, f"A suite of {len(members)} tasks.", members=tuple(members))
        for name, members in SUITES.items()
    ]
    return tasks + suites


def _describe(name: str, kind: type[Task]) -> TaskInfo:
    options = tuple(
        TaskOption(option, None if field.is_required() else field.default, field.description or "")
        for option, field in kind.model_fields.items()
    )
    return TaskInfo(name, (getdoc(kind) or "").partition("\n")[0], options)
