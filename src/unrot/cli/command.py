"""What every command does around its own work: tidy its flags, and report its errors."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

from typer import Exit, TyperException

from unrot.cli.help import GroupedOptions
from unrot.cli.output import print_json_error, say, start_command, warn_of_repeat
from unrot.core.errors import InputError, UnrotError

_RESUMES = "What was stored is kept, and the same command resumes."


class Command(GroupedOptions):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        start_command()
        try:
            *_, given = self.make_parser(ctx).parse_args(args=list(args))
            rest = super().parse_args(ctx, list(args))
        except TyperException as error:
            if "--json" in args:
                print_json_error(error.format_message(), error.exit_code)
            raise
        for param, times in Counter(given).items():
            if times > 1 and not param.multiple and not getattr(param, "is_flag", False):
                warn_of_repeat(param.opts[0], times)
        # A shell leaves the ~ in --out=~/runs, and in quotes, as it is.
        ctx.params.update({name: _expanded(value) for name, value in ctx.params.items()})
        return rest

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except UnrotError as error:
            message, code = str(error), 2 if isinstance(error, InputError) else 1
        except KeyboardInterrupt as stop:  # a command that does not resume gives its own words
            message, code = f"Interrupted. {str(stop) or _RESUMES}", 130
        except BrokenPipeError:
            raise
        except OSError as error:
            message, code = f"{error.filename or 'a file'}: {error.strerror or error}", 1
        say(message if code == 130 else f"error: {message}", stderr=True)
        if ctx.params.get("as_json"):
            print_json_error(message, code)
        raise Exit(code)


def _expanded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_expanded, value))
    if isinstance(value, str | Path) and str(value).startswith("~/"):
        return type(value)(Path(value).expanduser())
    return value
