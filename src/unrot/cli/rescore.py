import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from unrot.cli import options as o
from unrot.cli.output import print_json, print_result, say
from unrot.core.errors import InputError


def rescore(
    results: o.Results,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where the rescored copy goes.")] = None,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Write the replies to a .csv or .xlsx to mark.")
    ] = None,
    marks: Annotated[
        Path | None, Option(metavar="FILE", help="That file, with right or wrong under `mark`.")
    ] = None,
    docs: o.Docs = None,
    questions: o.Questions = None,
    traffic: o.Traffic = None,
    as_json: o.Json = False,
    encoding: o.Encoding = None,
    tolerance: o.Tolerance = None,
    scorer: o.Scorer = None,
    judge: o.Judge = None,
    judge_base_url: o.JudgeBaseUrl = None,
    price: o.Price = None,
    budget: o.Budget = None,
    yes: o.Yes = False,
) -> None:
    """Score stored replies again, with fixed answers, your own marks or a judge."""
    arguments = o.given(locals())
    arguments.pop("export", None)

    from unrot.api.rescore import export_replies, rescore

    if out:
        print_result(rescore(**arguments), as_json)
    elif not export or any((marks, questions, tolerance, scorer, judge)):
        raise InputError("Say where the rescored copy goes, with --out DIR.")
    if export:
        run = out or results
        count = export_replies(run, export)
        command = ["unrot", "rescore", run, "--marks", export, "--out", f"{run.resolve()}-marked"]
        if not as_json:
            told = (
                f"Wrote {count:,} replies to {export}. Put right or wrong under `mark`, then run:"
            )
            say(f"{told}\n  {shlex.join(map(str, command))}")
        elif not out:
            print_json({"export": str(export), "replies": count})
