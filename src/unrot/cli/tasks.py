from dataclasses import asdict

from unrot.cli import options as o
from unrot.cli.output import print_json, stdout


def tasks(as_json: o.Json = False) -> None:
    """List the tasks and their options."""
    from rich.padding import Padding
    from rich.text import Text

    from unrot.api.catalog import list_tasks

    found = list_tasks()
    if as_json:
        print_json({"tasks": [asdict(task) for task in found]})
        return
    console = stdout()
    common = [
        each for each in found[0].options if all(each in t.options for t in found if t.options)
    ]
    for task in found:
        console.print(Text.assemble((task.name, "bold"), f"  {task.summary}"))
        lines = [", ".join(task.members)] if task.members else []
        lines += [str(option) for option in task.options if option not in common]
        for line in lines:
            console.print(Padding(Text(line, "dim"), (0, 0, 0, 4), expand=False))
    console.print("\nEvery task also takes:")
    for option in common:
        console.print(Padding(Text(str(option)), (0, 0, 0, 4), expand=False))
    console.print("\nSet options as in --task needle:distractors=4, or compare them with --sweep.")
