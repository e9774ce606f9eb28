from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from unrot.cli import options as o
from unrot.cli.output import print_json


def check(
    run: Annotated[Path, Argument(metavar="RUN", help="A run's folder or .jsonl file.")],
    min_length: Annotated[
        str | None,
        Option(metavar="TOKENS", help="The length to be reliable to, such as 32k."),
    ] = None,
    min_score: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The score to reach, such as 0.9: at every length, or up to --min-length.",
        ),
    ] = None,
    baseline: Annotated[
        Path | None, Option(metavar="OLD_RUN", help="An earlier run to be no worse than.")
    ] = None,
    strategy: Annotated[
        str | None,
        Option(metavar="NAME", help="Check only this strategy; none is the bare model."),
    ] = None,
    margin: Annotated[
        float,
        Option(
            metavar="SHARE",
            help="The loss in mean score that must be ruled out to pass against --baseline.",
        ),
    ] = 0.2,
    allow_inconclusive: Annotated[
        bool, Option("--allow-inconclusive", help="Exit with 0 if there is not enough data.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Pass or fail a run in CI, and print why as Markdown. Calls no model."""
    arguments = o.given(locals())
    del arguments["allow_inconclusive"]

    from unrot.api.check import check as check_run

    result = check_run(**arguments)
    if as_json:
        print_json(result.to_dict())
    else:
        print(result.to_markdown())
    if result.status == "failed" or not (result.passed or allow_inconclusive):
        raise Exit(1)
