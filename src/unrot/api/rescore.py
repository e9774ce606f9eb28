"""Score stored replies again, after a gold answer or a scorer has changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from unrot.analysis.result import Result
from unrot.results.reconstructing import UserFiles
from unrot.results.rescoring import Changes, export_sheet, rescore_run
from unrot.session.settings import Settings, checked


def rescore(
    results: str | Path,
    out: str | Path,
    *,
    docs: str | Path | None = None,
    questions: str | Path | None = None,
    traffic: str | Path | None = None,
    encoding: str | None = None,
    marks: str | Path | None = None,
    tolerance: str | float | None = None,
    scorer: str | Callable[..., Any] | None = None,
    judge: str | Callable[..., Any] | None = None,
    judge_base_url: str | None = None,
    price: str | Sequence[float] | None = None,
    budget: str | int | None = None,
    yes: bool = False,
) -> Result:
    """Write a copy of the run to `out` with new scores. Marks and a judge's verdicts are kept.

    `marks` is a sheet from `export_replies`. Only a `judge` makes calls, one for each unsure reply.
    `price` and `budget` are the judge's. After a stop, the same call goes on where it was.
    """
    sheet = Path(marks).expanduser() if marks else None
    options: dict[str, Any] = {"base_url": judge_base_url, "price": price, "budget": budget}
    asking = checked(Settings, judge, yes=yes, **options) if judge else None
    return rescore_run(
        Path(results).expanduser(),
        Path(out).expanduser(),
        UserFiles(docs, questions, encoding, traffic),
        Changes(tolerance, scorer, sheet, asking),
    )


def export_replies(results: str | Path, sheet: str | Path) -> int:
    """Write a run's replies to a .csv or .xlsx file, to be marked. Returns how many there are."""
    return export_sheet(Path(results).expanduser(), Path(sheet).expanduser())
