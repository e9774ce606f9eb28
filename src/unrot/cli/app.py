"""Registers the commands, and turns errors into messages and exit codes."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer

from unrot.cli.help import JOBS, Command, Commands
from unrot.cli.output import say
from unrot.core.errors import InputError, UnrotError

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


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(**options: Any) -> None:
        try:
            command(**options)
        except UnrotError as error:
            _exit(f"error: {error}", 2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt:
            _exit("Interrupted. What was stored is kept, and the same command resumes.", 130)
        except BrokenPipeError:
            raise
        except OSError as error:
            _exit(f"error: {error.filename or 'a file'}: {error.strerror or error}", 1)

    return guarded


def _exit(message: str, code: int) -> None:
    say(message, stderr=True)
    raise typer.Exit(code)


for _name in " ".join(JOBS.values()).split():
    _function = getattr(import_module(f"unrot.cli.{_name}"), _name)
    app.command(_name, cls=Command)(_reporting_errors(_function))
