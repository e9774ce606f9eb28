"""The table and the chart of a comparison, for the terminal and the report."""

from __future__ import annotations

from rich.console import Console

from unrot.comparing.result import CandidateResult, ComparisonResult
from unrot.core.wording import UNKNOWN, dollars, exact_percent, percent
from unrot.report.opening import Opening
from unrot.report.svg import BAD, GOOD, GRID, INK, MUTED, WIDTH, Canvas, linear, shorten
from unrot.report.tables import Table
from unrot.report.terminal import print_closing, print_opening, print_table

_STATUSES = {
    "passed": "passed",
    "failed": "failed",
    "undecided": "undecided",
    "too_long": "over the window",
    "out_of_budget": "budget spent",
}
_COLOURS = {"passed": GOOD, "failed": BAD}
_ROW = 38


def opening(found: ComparisonResult) -> Opening:
    question = "Which model and strategy is the cheapest that is good enough?"
    return Opening(question, found.measurement._paragraphs, _table(found), _chart(found))


def print_comparison(found: ComparisonResult, console: Console) -> None:
    print_opening(console, "", found.measurement._paragraphs)
    print_table(_table(found), console)
    print_closing(console, found.measurement, found.measurement.usage)


def _table(found: ComparisonResult) -> Table:
    is_priced = any(row.cost_usd for row in found.candidates)
    statuses = _STATUSES | {"not_tried": "not needed" if found.choice else "not tried"}

    def cells(row: CandidateResult) -> list[str]:
        price = dollars(row.cost_usd) if is_priced else f"{row.input_tokens:,}"
        price = ("" if row.trials else "~") + price if row.input_tokens else UNKNOWN
        score = f"{percent(row.score)} of {row.trials:,}" if row.trials else UNKNOWN
        status = "chosen" if row is found.choice else statuses[row.status]
        return [row.label, price, score, status]

    price = "1,000 calls" if is_priced else "Input tokens"
    return Table(
        ["Cheapest first", price, "Score", "Result"], [*map(cells, found.candidates)], (0, 3)
    )


def _chart(found: ComparisonResult) -> str | None:
    if not (rows := [row for row in found.candidates if row.trials]):
        return None
    simulated = any(curve.simulated for curve in found.measurement.curves)
    canvas = Canvas("Score, with its interval, against the bar", simulated=simulated)
    x, top = linear(0, 1, 16, WIDTH - 24), canvas.top + 16
    bottom = top + _ROW * len(rows)
    ticks = [0, 0.25, 0.5, 0.75, 1]
    for tick in ticks:
        canvas.line((x(tick), top), (x(tick), bottom), GRID)
    canvas.line((x(found.min_score), top - 2), (x(found.min_score), bottom), INK, dashed=True)
    canvas.text(x(found.min_score), top - 6, exact_percent(found.min_score), "middle", fill=INK)
    for number, row in enumerate(rows):
        y, colour = top + _ROW * number + 27, _COLOURS.get(row.status, MUTED)
        canvas.text(4, y - 11, shorten(row.label, 60), fill=INK)
        canvas.line((x(row.low or 0), y), (x(row.high or 0), y), colour, width=3)
        canvas.dot(x(row.score or 0), y, colour, percent(row.score), radius=6)
    canvas.x_labels([(x(tick), percent(tick)) for tick in ticks], bottom, "Cheapest at the top")
    return canvas.render(bottom + 42)
