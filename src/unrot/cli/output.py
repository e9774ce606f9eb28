"""Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

    from unrot.analysis.result import Result
    from unrot.experiment.forecast import Forecast


def stdout() -> Console:
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False)


def stderr() -> Console:
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def print_result(result: Result, as_json: bool) -> None:
    """The verdict of a run, and where its files are."""
    if as_json:
        print_json(result.to_dict())
        return
    from unrot.report.terminal import print_verdict

    print_verdict(result, stdout())
    print_files(result)


def print_forecast(forecast: Forecast, as_json: bool) -> None:
    from unrot.report.text import printable

    if as_json:
        print_json(forecast.to_dict())
    else:
        print(printable(f"Dry run: {forecast}"))


def print_files(result: Result) -> None:
    from unrot.report.text import printable

    if result.path and result.path.is_dir():
        print(printable(f"Report: {result.path / 'report.html'}"))
    elif result.path:
        print(printable(f"Trials: {result.path} (`unrot report` makes the report)"))
