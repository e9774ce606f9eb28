"""What a report opens with: the decision that it was run for, with one table and one chart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from unrot.analysis.result import Result
from unrot.report import charts, tables
from unrot.report.curve_charts import curve_chart


@dataclass(frozen=True)
class Opening:
    question: str
    paragraphs: Sequence[str]  # the first is the headline
    table: tables.Table | None
    chart: str | None


def opening_of(result: Result) -> Opening:
    if result._question:
        return Opening(result._question, result._paragraphs, tables.decision_table(result), None)
    question, told = "Up to what prompt length can the model be trusted?", [*result._paragraphs]
    if len(result.curves) == 1:
        curve = result.curves[0]
        told += filter(None, [curve._display.why, tables.depth_line(curve)])
        table = tables.length_table(curve, all_metrics=True)
        return Opening(question, told, table, curve_chart(curve))
    if result._standings and result._standings.sentences:
        question = f"What works best at {result._standings.length:,} tokens?"
    chart = next(iter(charts.overview_charts(result).values()), None)
    return Opening(question, told, tables.decision_table(result), chart)
