from typing import Annotated

from typer import Exit, Option

from unrot.cli import options as o
from unrot.cli.output import print_json, say

_SHOWN = 10


def evidence(
    questions: Annotated[str, Option(metavar="FILE", help="Your questions and their evidence.")],
    docs: o.Docs = None,
    policy: Annotated[str | None, Option(metavar="FILE", help="The policy to check.")] = None,
    strategy: Annotated[
        str | None, Option(metavar="NAME[:K=V,…]", help="A strategy, in place of a policy.")
    ] = None,
    as_is: Annotated[
        str, Option(metavar="source|corpus", help="Each question's own file, or all documents.")
    ] = "corpus",
    min_kept: Annotated[
        float | None,
        Option(metavar="SHARE", help="Fail if fewer of the questions keep their evidence."),
    ] = None,
    coverage: Annotated[
        float, Option(metavar="SHARE", help="How much of each piece of evidence must be kept.")
    ] = 1.0,
    columns: o.Columns = None,
    encoding: o.Encoding = None,
    trust: o.Trust = False,
    as_json: o.Json = False,
) -> None:
    """Check that a policy keeps each question's evidence. No model is called."""
    arguments = o.given(locals())

    from unrot.api.evidence import check_evidence

    found = check_evidence(**arguments)
    if as_json:
        print_json(found.to_dict())
    else:
        print(found)
        for lost in found.lost[:_SHOWN]:
            say(f"  {lost.found:4.0%} kept: {' '.join(lost.question.split())[:90]}")
        if len(found.lost) > _SHOWN:
            print(f"  and {len(found.lost) - _SHOWN:,} more, which --json lists")
        for warning in found.warnings:
            say(f"Warning: {warning}")
    if not found.passed:
        raise Exit(1)
