"""Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unrot.report.text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from unrot.analysis.result import Result
    from unrot.experiment.forecast import Forecast


class _Json:
    was_printed = False  # by the command that is running


def start_command() -> None:
    _Json.was_printed = False


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str, *, stderr: bool = False) -> None:
    print(printable(text), file=sys.stderr if stderr else sys.stdout, flush=True)


def note(text: str) -> None:
    console(stderr=True).print(printable(text), style="dim", soft_wrap=True)


def warn(message: str) -> None:
    say(f"warning: {message}", stderr=True)


def warn_of_repeat(flag: str, times: int) -> None:
    warn(f"{flag} is given {times} times, and only the last counts.")


def print_json(value: Any) -> None:
    _Json.was_printed = True
    print(json.dumps(value, indent=2, default=str), flush=True)


def print_json_error(message: str, code: int) -> None:
    """Under --json there is always one object: the result if there was one, and else this."""
    if not _Json.was_printed:
        print_json({"error": message, "exit_code": code})


def print_result(result: Result, as_json: bool) -> None:
    """The verdict of a run, and where its files are."""
    if as_json:
        print_json(result.to_dict())
        return
    from unrot.report.terminal import print_verdict

    print_verdict(result, console())
    print_files(result)


def print_forecast(forecast: Forecast, as_json: bool) -> None:
    if as_json:
        print_json(forecast.to_dict())
    else:
        say(f"Dry run: {forecast}")


def print_files(result: Result, policy: Path | None = None) -> None:
    if result.path and result.path.is_dir():
        say(f"Report: {result.path / 'report.html'}")
    elif result.path:
        say(f"Trials: {result.path} (`unrot report` makes the report)")
    if policy:
        say(f"Policy: {policy}")
