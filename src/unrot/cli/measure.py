from typing import Annotated, Any

from typer import Option

from unrot.cli import options as o
from unrot.cli.output import print_forecast, print_result
from unrot.cli.run_options import curves, every_run, including, several_models


@including(several_models, every_run, curves)
def measure(
    lengths: Annotated[
        str | None,
        Option(
            metavar="1k,4k,16k", help="Run exactly these lengths. Without them, unrot searches."
        ),
    ] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="Trials at each of the lengths. [default: 20]")
    ] = None,
    min_score: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="At one length, stop once the score is clearly over or under this, such as 0.9.",
        ),
    ] = None,
    max_length: Annotated[
        str | None,
        Option(
            metavar="SIZE", help="The longest length to search. [default: the window, up to 128k]"
        ),
    ] = None,
    precision: Annotated[
        float | None,
        Option(metavar="DOUBLINGS", help="A search stops once the 95% interval is this wide."),
    ] = None,
    strategies: Annotated[
        list[str] | None,
        Option(
            "--strategy",
            metavar="NAME[:K=V,…]",
            help="Also measure this strategy, on the same items. Repeatable.",
        ),
    ] = None,
    policy: Annotated[
        str | None,
        Option(metavar="FILE", help="Measure this policy, in its own wording."),
    ] = None,
    trust: o.Trust = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="OPTION=A,B", help="Compare values of a task option, in pairs. Repeatable."),
    ] = None,
    sharing: Annotated[
        str | None,
        Option(
            metavar="none|filler|context",
            help="What groups of trials have in common, so that it can be cached. [default: auto]",
        ),
    ] = None,
    **shared: Any,
) -> None:
    """Find up to what length a model can be trusted. The same command again resumes."""
    settings = o.to_settings(locals() | shared)

    from unrot.api import measure as api
    from unrot.session.measuring import RunFailed

    if dry_run:
        print_forecast(api.forecast(**settings), as_json)
        return
    try:
        print_result(api.measure(**settings), as_json)
    except RunFailed as failure:
        print_result(failure.result, as_json)
        raise
