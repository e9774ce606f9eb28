from typing import Annotated

from typer import Option

from unrot.cli import options as o
from unrot.cli.output import print_result
from unrot.core.errors import InputError


def demo(
    fake: Annotated[bool, Option("--fake", help="Use a simulated model: no download.")] = False,
    provider: Annotated[
        str | None,
        Option(
            "--provider",
            "-p",
            metavar="NAME",
            help="openai, anthropic, gemini, cohere, or a spec such as fake:effective=2k.",
        ),
    ] = None,
    out: o.Out = None,
    yes: o.Yes = False,
    as_json: o.Json = False,
) -> None:
    """See context rot in a small model on this machine. Needs no key."""
    from unrot.api.demo import demo

    if fake and provider and not provider.startswith("fake"):
        raise InputError(f"--fake and --provider {provider} name two models. Give one of them.")
    print_result(demo(provider or ("fake" if fake else "local"), out=out, yes=yes), as_json)
