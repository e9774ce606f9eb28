from typing import Annotated, Any

from typer import Option

from unrot.cli import options as o
from unrot.cli.output import console, print_files, print_forecast, print_json
from unrot.cli.run_options import curves, every_run, including
from unrot.core.errors import UnrotError


@including(every_run, curves)
def tune(
    model: o.Model,
    length: Annotated[
        str | None,
        Option(
            "--length",
            "--working-length",
            "--max-length",
            metavar="SIZE",
            help="How long your prompts get. [default: the longest of --lengths]",
        ),
    ] = None,
    base_url: o.BaseUrl = None,
    task: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:K=V,…]",
            help="See `unrot tasks`. By default your questions, or else needle.",
        ),
    ] = None,
    strategies: Annotated[
        list[str] | None,
        Option(
            "--strategy",
            metavar="NAME[:K=V,…]",
            help="Try these in place of unrot's own choice; without a size, in several. "
            "Repeatable.",
        ),
    ] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="Items to choose the strategy on. [default: 30]")
    ] = None,
    confirm: Annotated[
        int | None, Option(metavar="N", help="Fresh items to confirm it on. [default: 100]")
    ] = None,
    margin: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Adopt a cheaper strategy if a loss of this much is ruled out. [default: 0.05]",
        ),
    ] = None,
    min_score: Annotated[
        float | None,
        Option(metavar="SHARE", help="The score that a policy must reach to be shipped."),
    ] = None,
    lengths: Annotated[
        str | None,
        Option(
            metavar="1k,4k,16k",
            help="Where to measure the bare model. [default: steps up to --length]",
        ),
    ] = None,
    policy: o.PolicyOut = None,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    sharing: Annotated[
        str | None,
        Option(
            metavar="none|filler|context",
            help="What groups of trials have in common, so that it can be cached. [default: none]",
        ),
    ] = None,
    api_key_env: o.ApiKeyEnv = None,
    window: Annotated[
        str | None,
        Option(metavar="SIZE", help="The context window, where it cannot be discovered."),
    ] = None,
    price: o.Price = None,
    **shared: Any,
) -> None:
    """Find the strategy that helps at your working length, and write a policy to ship."""
    settings = o.to_settings(locals() | shared)

    from unrot.api import tune as api
    from unrot.tuning.terminal import print_tuning

    if dry_run:
        print_forecast(api.forecast_tuning(**settings), as_json)
        return
    found = api.tune(**settings)
    if as_json:
        print_json(found.to_dict())
    else:
        print_tuning(found, console())
        print_files(found.measurement, found.policy_path)
    if found.policy is None:
        raise UnrotError("Tuning did not finish, so no policy was written.")
