from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unrot.cli import options as o
from unrot.cli.output import console, note, print_json


def report(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="PATH...",
            help="Runs' folders or .jsonl files, niah's results, or Chroma's evaluated CSVs.",
        ),
    ],
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write the report as one HTML page.")
    ] = None,
    charts: Annotated[
        Path | None, Option(metavar="DIR", help="Write each chart as PNG and SVG.")
    ] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write one row for each trial.")
    ] = None,
    retain: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The share of the baseline that sets the effective length, if not the run's own.",
        ),
    ] = None,
    text: Annotated[
        bool, Option(help="--no-text leaves out every question, document and reply.")
    ] = True,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Give the verdict on stored results, or compare several. Calls no model."""
    from unrot.api.results import write_report
    from unrot.report.terminal import print_verdict

    result = write_report(
        *paths, html=html, charts=charts, csv=csv, retain=retain, text=text, encoding=encoding
    )
    if as_json:
        print_json(result.to_dict())
    else:
        print_verdict(result, console())
    written = [f"Wrote {path}" for path in (html, charts, csv) if path]
    hint = [] if as_json else ["For charts and failing examples, add --html report.html"]
    for line in written or hint:
        note(line)
