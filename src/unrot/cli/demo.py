import sys
from typing import Annotated

from typer import Option

from unrot.cli import options as o
from unrot.cli.output import console, print_files, print_json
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
    """See context rot in a small model on this machine, and a fix for it. Needs no key."""
    from unrot.api.demo import demo
    from unrot.tuning.demo import print_demo

    if fake and provider and not provider.startswith("fake"):
        raise InputError(f"--fake and --provider {provider} name two models. Give one of them.")
    provider = provider or ("fake" if fake else "local")
    # A provider's own demo is small and on a cheap model, so in a script its name is consent.
    consents = yes or (":" not in provider and not sys.stdin.isatty())
    result = demo(provider, out=out, yes=consents)
    if as_json:
        print_json(result.to_dict())
    else:
        print_demo(result, console())
        print_files(result)
