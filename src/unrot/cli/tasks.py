from dataclasses import asdict
from typing import Annotated

from typer import Argument

from unrot.cli import options as o
from unrot.cli.output import console, print_json
from unrot.core.errors import InputError


def tasks(
    name: Annotated[str, Argument(help="Only those whose name holds this.")] = "",
    as_json: o.Json = False,
) -> None:
    """List the tasks and their options."""
    from textwrap import fill

    from rich.text import Text

    from unrot.tasks.catalog import list_tasks

    every = list_tasks()
    found = [task for task in every if name in task.name]
    if not found:
        raise InputError(f"No task has {name!r} in its name. `unrot tasks` lists them all.")
    if as_json:
        print_json({"tasks": [asdict(task) for task in found]})
        return
    screen = console()

    def indented(line: object) -> None:
        text = fill(str(line), screen.width, initial_indent=" " * 4, subsequent_indent=" " * 6)
        screen.print(Text(text))

    common = {
        option.name: option
        for option in every[0].options
        if all(option.name in {each.name for each in t.options} for t in every if t.options)
    }
    for task in found:
        screen.print(Text.assemble((task.name, "bold"), f"  {task.summary}"))
        if task.members:
            indented(", ".join(task.members))
        for option in task.options:
            if option != common.get(option.name):
                indented(option)
    screen.print("\nEvery task also takes:")
    for option in common.values():
        indented(option)
    screen.print("\nSet options as in --task needle:distractors=4, or compare them with --sweep.")
