"""Which charts a result has, and their export as SVG and PNG."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from unrot.analysis.result import Curve, Result
from unrot.core.files import write_file
from unrot.report import failure_charts
from unrot.report.comparison_charts import cost_chart, gains_chart
from unrot.report.curve_charts import COLOURS, curve_chart, curves_chart, lengths_chart
from unrot.report.svg import captioned


def overview_charts(result: Result) -> dict[str, str]:
    """Charts across curves, the one that says most first."""
    curves = result.curves
    if len(curves) < 2:
        return {}
    charts = {
        "curves": curves_chart(curves) if len(curves) <= len(COLOURS) else None,
        "effective-lengths": lengths_chart(curves) if any(c.reliable_to for c in curves) else None,
    }
    is_suite = any(curve.suite for curve in curves)
    return _drawn(dict(reversed(charts.items())) if is_suite else charts)


def comparison_charts(result: Result) -> dict[str, str]:
    simulated = any(curve.simulated for curve in result.curves)
    colours = {c.label: COLOURS[n % len(COLOURS)] for n, c in enumerate(result.curves)}
    arms = [each for each in result.comparisons if each.kind == "strategy"]
    charts = {"gains": gains_chart(result.comparisons, simulated=simulated)}
    for number, reference in enumerate(dict.fromkeys(arm.reference for arm in arms), 1):
        group = [arm for arm in arms if arm.reference == reference]
        name = "accuracy-and-cost" + (f"-{number}" if number > 1 else "")
        charts[name] = cost_chart(group, colours, simulated=simulated)
    return _drawn(charts)


def curve_charts(curve: Curve) -> dict[str, str]:
    return _drawn(
        {
            "curve": curve_chart(curve),
            "outcomes": failure_charts.outcomes_chart(curve),
            "heatmap": failure_charts.heatmap(curve),
            "position": failure_charts.position_chart(curve),
            "rates-by-length": failure_charts.rates_by_length_chart(curve),
            "rates-by-depth": failure_charts.rates_by_depth_chart(curve),
            "endings": failure_charts.endings_chart(curve),
        }
    )


def write_charts(result: Result, folder: Path) -> None:
    """With several curves, each one's files start with its place in the result, from 1."""
    import vl_convert

    across = overview_charts(result) | comparison_charts(result)
    charts = {name: captioned(svg, result._subject) for name, svg in across.items()}
    for number, curve in enumerate(result.curves, 1):
        prefix = f"{number}-" if len(result.curves) > 1 else ""
        charts |= {
            prefix + name: captioned(svg, curve._display.title)
            for name, svg in curve_charts(curve).items()
        }
    folder.mkdir(parents=True, exist_ok=True)
    for name, svg in charts.items():
        write_file(folder / f"{name}.svg", svg)
        write_file(folder / f"{name}.png", vl_convert.svg_to_png(svg, scale=2))


def _drawn(charts: Mapping[str, str | None]) -> dict[str, str]:
    return {name: svg for name, svg in charts.items() if svg}
