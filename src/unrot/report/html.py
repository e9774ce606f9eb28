"""One self-contained page: no font, no library and no request."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from unrot.analysis.result import Result
from unrot.core import wording
from unrot.core.files import write_file
from unrot.report import charts, tables
from unrot.report.explorer import explorer_of
from unrot.report.failure_charts import ENDINGS
from unrot.report.opening import Opening, opening_of
from unrot.report.text import printable


def write_html(
    result: Result, path: Path, tryouts: tables.Table | None = None, opening: Opening | None = None
) -> None:
    """A command that decides something else than a limit gives its own `opening`."""
    write_file(path, _render(result, tryouts, opening or opening_of(result)))


@cache  # compiling the templates takes longer than drawing a page
def template(name: str) -> Template:
    pages = Environment(
        loader=PackageLoader("unrot.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.tests["housekeeping"] = lambda text: isinstance(text, wording.Housekeeping)
    return pages.get_template(name)


def _render(result: Result, tryouts: tables.Table | None, opening: Opening) -> str:
    by_curve = [charts.curve_charts(curve) for curve in result.curves]
    page = template("report.html").render(
        result=result,
        simulated=[curve.simulated for curve in result.curves],
        subject=result._subject,
        opening=opening,
        explorer=explorer_of(result),
        overview=charts.overview_charts(result).values(),
        comparison_charts=charts.comparison_charts(result).values(),
        curves=list(zip(result.curves, by_curve, strict=True)),
        arms=[each for each in result.comparisons if each.kind == "strategy"],
        tryouts=tryouts,
        tables=tables,
        words=wording,
        endings=ENDINGS,
    )
    return printable(page)
