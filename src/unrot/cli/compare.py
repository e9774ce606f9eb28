from typing import Annotated, Any

from typer import Option

from unrot.cli import options as o
from unrot.cli.output import console, print_files, print_forecast, print_json
from unrot.cli.run_options import every_run, including, several_models


@including(several_models, every_run)
def compare(
    min_score: Annotated[
        float, Option(metavar="SHARE", help="The score that is good enough, such as 0.9.")
    ],
    length: Annotated[str | None, Option(metavar="SIZE", help="How long your prompts get.")] = None,
    strategies: Annotated[
        list[str] | None,
        Option(
            "--strategy",
            metavar="NAME[:K=V,…]",
            help="Also try every model with this strategy. Repeatable.",
        ),
    ] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="The most trials for one candidate. [default: 300]")
    ] = None,
    policy: o.PolicyOut = None,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    **shared: Any,
) -> None:
    """Find the cheapest model and strategy that reach a score at your length."""
    settings = o.to_settings(locals() | shared)

    from unrot.api import compare as api
    from unrot.comparing.page import print_comparison

    if dry_run:
        print_forecast(api.forecast_comparison(**settings), as_json)
        return
    found = api.compare(**settings)
    if as_json:
        print_json(found.to_dict())
        return
    print_comparison(found, console())
    print_files(found.measurement, found.policy_path)
