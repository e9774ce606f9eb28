from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unrot.cli import options as o
from unrot.cli.output import console, note, print_json


def audit(
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATH...",
            help="Files or folders of logs or traces. The format is detected.",
        ),
    ],
    effective_length: Annotated[
        str | None,
        Option(metavar="SIZE", help="The model's measured effective length, such as 60k."),
    ] = None,
    window: Annotated[
        str | None,
        Option(metavar="SIZE", help="The model's window. Without a measurement, 60% is used."),
    ] = None,
    policy: Annotated[
        Path | None,
        Option(metavar="FILE", help="Take the effective length from it, and replay under it."),
    ] = None,
    strategy: Annotated[
        str | None,
        Option(metavar="SPEC", help="Replay under this, such as manage:budget=60k."),
    ] = None,
    sweep: Annotated[
        bool, Option("--sweep", help="Replay under several budgets: saving against harm.")
    ] = False,
    budgets: Annotated[str | None, Option(metavar="20k,40k", help="Sweep these budgets.")] = None,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="The model whose window and prices apply, if not the logs'."),
    ] = None,
    price: o.Price = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write the audit as one HTML page.")
    ] = None,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Look for rot in agent logs. Calls no model, and nothing leaves the machine."""
    arguments = o.given(locals())

    from unrot.api.audit import audit as audit_logs
    from unrot.auditing.page import print_audit

    result = audit_logs(*arguments.pop("paths"), **arguments)
    if as_json:
        print_json(result.to_dict())
    else:
        print_audit(result, console())
    if html:
        note(f"Wrote {html}")
