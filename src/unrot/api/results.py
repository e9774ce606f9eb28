"""Read stored results, ours or another tool's, and report on them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from unrot.analysis.result import Result
from unrot.core.files import explained
from unrot.report.charts import write_charts
from unrot.report.html import write_html
from unrot.report.rows import flat_rows, write_csv
from unrot.results.loading import analyse_results, read_results, refuse_to_overwrite
from unrot.results.privacy import without_text

__all__ = ["load_results", "load_trials", "write_report"]


def load_results(
    *paths: str | Path, retain: float | None = None, encoding: str | None = None
) -> Result:
    """Analyse stored trials. `retain` is the share of the baseline that sets the limit."""
    return analyse_results(paths, retain, encoding=encoding)


def load_trials(*paths: str | Path, encoding: str | None = None) -> list[dict[str, Any]]:
    """One flat row for each trial on a curve, ready for `pandas.DataFrame`."""
    return flat_rows(read_results(paths, [], encoding))


def write_report(
    *paths: str | Path,
    html: str | Path | None = None,
    charts: str | Path | None = None,
    csv: str | Path | None = None,
    retain: float | None = None,
    text: bool = True,
    encoding: str | None = None,
) -> Result:
    """Analyse stored trials, and write the page, a folder of charts or the trials as CSV.

    With `text=False`, they hold no question, document, reply or prompt wording.
    """
    page, folder, table = (Path(p).expanduser() if p else None for p in (html, charts, csv))
    for target in filter(None, (page, table)):
        refuse_to_overwrite(target, paths)
    result = analyse_results(paths, retain, text=text, encoding=encoding)
    if page:
        with explained("write", page):
            write_html(result, page)
    if folder:
        with explained("write", folder):
            write_charts(result, folder)
    if table:
        trials = read_results(paths, [], encoding)
        rows = flat_rows(trials if text else map(without_text, trials))
        with explained("write", table):
            write_csv(rows, table)
    return result
