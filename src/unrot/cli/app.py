"""Registers the commands."""

from importlib import import_module
from typing import Annotated

import typer

from unrot.cli.command import Command
from unrot.cli.help import JOBS, Commands

app = typer.Typer(
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they can print local variables, keys among them
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"unrot {version('unrot')}")
        raise typer.Exit


@app.callback()
def _unrot(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find how long a context your model can be trusted with, and what fixes it beyond that."""


for _name in " ".join(JOBS.values()).split():
    _function = getattr(import_module(f"unrot.cli.{_name}"), _name)
    app.command(_name, cls=Command)(_function)
