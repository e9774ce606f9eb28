"""The table and the plot of `unrot attention`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.table import Table

from unrot.attention.shares import PROFILE_BINS, Attention, LengthAttention
from unrot.core.files import write_file
from unrot.report.curve_charts import COLOURS, LEFT, LENGTH_CAPTION, RIGHT
from unrot.report.svg import INK, WIDTH, Axis, Canvas, compact, linear, logarithmic, shorten
from unrot.report.terminal import print_line

PLOT_SUFFIXES = (".png", ".svg")

_PARTS = {
    "evidence": ("Evidence", COLOURS[0]),
    "distractors": ("Distractors", COLOURS[1]),
    "filler": ("Filler", COLOURS[2]),
    "system": ("System prompt", COLOURS[3]),
    "question": ("Question", COLOURS[4]),
    "first_token": ("First token", "#9aa3af"),
}
_LEFT, _TOP, _BOTTOM, _HEIGHT, _HEADER = LEFT + 14, 76, 290, 340, 34
_canvas = partial(Canvas, simulated=False)


def print_attention(result: Attention, console: Console) -> None:
    rows = result.by_length
    table = Table("Tokens", box=None, pad_edge=False)
    for row in rows:
        table.add_column(f"{row.length:,}", justify="right")
    for part in _present(rows):
        table.add_row(_PARTS[part][0], *(f"{row.parts[part].share:.1%}" for row in rows))
    if "evidence" in _present(rows):
        even = (f"{row.parts['evidence'].uniform_share:.1%}" for row in rows)
        table.add_row("Evidence, at even attention", *even, style="dim")
    scores = ("-" if row.score is None else f"{row.score:.0%} of {row.scored}" for row in rows)
    table.add_row("Accuracy", *scores, style="bold")
    print_line(console, f"{result.model} on {result.task}", "bold")
    console.print("Share of the answer position's attention, over all heads and layers:\n")
    console.print(table)
    for warning in result.warnings:
        print_line(console, f"Warning: {warning}", "yellow")
    if result.plot:
        print_line(console, f"\nPlot: {result.plot}")


def write_plot(result: Attention, path: Path) -> None:
    rows = result.by_length
    title = shorten(f"{result.model} on {result.task}, {rows[0].samples} per length", 130)
    header = _canvas(title).render(_HEADER)
    header = header.replace("<svg ", '<svg overflow="visible" ', 1)  # it spans both columns
    panels = [chart(rows).render(_HEIGHT) for chart in (_shares, _accuracy, _per_token, _profile)]
    placed = [
        f'<g transform="translate({n % 2 * (WIDTH + 16)} {_HEADER + n // 2 * _HEIGHT})">{svg}</g>'
        for n, svg in enumerate(panels)
    ]
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * WIDTH + 32}" '
        f'height="{_HEADER + 2 * _HEIGHT + 8}"><rect width="100%" height="100%" fill="#fff"/>'
        f'<g transform="translate(8 8)">{header}{"".join(placed)}</g></svg>'
    )
    if path.suffix.lower() == ".svg":
        write_file(path, svg)
    else:
        import vl_convert

        write_file(path, vl_convert.svg_to_png(svg, scale=1.5))


def _present(rows: Sequence[LengthAttention]) -> list[str]:
    return [part for part in _PARTS if any(row.parts[part].tokens for row in rows)]


def _shares(rows: Sequence[LengthAttention]) -> Canvas:
    parts = _present(rows)
    canvas = _canvas("Share of attention (log scale)", legend=[_PARTS[part] for part in parts])
    x = _length_axis(canvas, rows)
    y = _log_axis(canvas, [row.parts[p].share for row in rows for p in parts], "%")
    for part in parts:
        shares = [(row.length, row.parts[part].share) for row in rows]
        _series(canvas, shares, x, y, _PARTS[part][1])
    return canvas


def _per_token(rows: Sequence[LengthAttention]) -> Canvas:
    lines = {
        part: [(r.length, r.parts[part].share / (r.parts[part].tokens or math.inf)) for r in rows]
        for part in _present(rows)
        if part in ("evidence", "distractors", "filler")
    }
    even = [(row.length, row.uniform) for row in rows]
    legend = [*(_PARTS[part] for part in lines), ("1/N (dashed)", INK)]
    canvas = _canvas("Attention per token (log scale)", legend=legend)
    x = _length_axis(canvas, rows)
    y = _log_axis(canvas, [value for line in (even, *lines.values()) for _, value in line], "%")
    _series(canvas, even, x, y, INK, dashed=True)
    for part, line in lines.items():
        _series(canvas, line, x, y, _PARTS[part][1])
    return canvas


def _accuracy(rows: Sequence[LengthAttention]) -> Canvas:
    canvas = _canvas("Accuracy", legend=[("Score, with 95% interval", COLOURS[0])])
    x, y = _length_axis(canvas, rows), canvas.percent_axis(_LEFT, RIGHT, _TOP, _BOTTOM)
    corners = []
    for row in rows:
        if row.score is not None and row.low is not None and row.high is not None:
            corners.append((x(row.length), y(row.score)))
            canvas.line((x(row.length), y(row.low)), (x(row.length), y(row.high)), COLOURS[0])
            canvas.dot(*corners[-1], COLOURS[0])
    canvas.path(corners, COLOURS[0])
    return canvas


def _profile(rows: Sequence[LengthAttention]) -> Canvas:
    shades = [_shade(number / max(len(rows) - 1, 1)) for number in range(len(rows))]
    legend = [(compact(row.length), shade) for row, shade in zip(rows, shades, strict=True)]
    canvas = _canvas("Attention per filler token, as a multiple of 1/N (log scale)", legend=legend)
    x = linear(0, 100, _LEFT + 6, RIGHT - 14)
    ticks = [(x(tick), f"{tick}%") for tick in range(0, 101, 25)]
    canvas.x_labels(ticks, _BOTTOM + 2, "Position in the context")
    y = _log_axis(canvas, [1, *(value or 0 for row in rows for value in row.profile)], "×")
    canvas.line((_LEFT, y(1)), (RIGHT, y(1)), INK, dashed=True)
    canvas.text(_LEFT + 4, y(1) - 5, "1/N", fill=INK)
    for row, shade in zip(rows, shades, strict=True):
        steps = [(100 * (n + 0.5) / PROFILE_BINS, v or 0) for n, v in enumerate(row.profile)]
        _series(canvas, steps, x, y, shade, radius=2.5)
    return canvas


def _shade(darkness: float) -> str:
    light, dark = (140, 200, 235), (10, 35, 100)
    mixed = (round(a + (b - a) * darkness) for a, b in zip(light, dark, strict=True))
    return "#" + bytes(mixed).hex()


def _length_axis(canvas: Canvas, rows: Sequence[LengthAttention]) -> Axis:
    x = logarithmic(rows[0].length, rows[-1].length, _LEFT + 14, RIGHT - 14)
    ticks = [(x(row.length), compact(row.length)) for row in rows]
    canvas.x_labels(ticks, _BOTTOM + 2, LENGTH_CAPTION)
    return x


def _log_axis(canvas: Canvas, values: Sequence[float], unit: str) -> Axis:
    ticks = [step * 10.0**power for power in range(-12, 7) for step in (1, 3)]
    positive = [value for value in values if value > 0]
    low = max((tick for tick in ticks if tick < min(positive)), default=ticks[0])
    high = min(tick for tick in ticks if tick >= max(positive))
    y = logarithmic(low, high, _BOTTOM, _TOP)
    for tick in ticks[ticks.index(low) : ticks.index(high) + 1]:
        canvas.line((_LEFT, y(tick)), (RIGHT, y(tick)))
        canvas.text(_LEFT - 6, y(tick) + 4, f"{tick * (100 if unit == '%' else 1):g}{unit}", "end")
    return y


def _series(
    canvas: Canvas,
    points: Sequence[tuple[float, float]],
    x: Axis,
    y: Axis,
    colour: str,
    *,
    dashed: bool = False,
    radius: float = 4,
) -> None:
    corners = [(x(at), y(value)) for at, value in points if value > 0]
    canvas.path(corners, colour, dashed=dashed)
    for corner in corners:
        canvas.dot(*corner, colour, radius=radius)
