"""Charts of score against length."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from unrot.analysis.result import Curve
from unrot.analysis.scores import LengthScore
from unrot.analysis.verdict import main_cause
from unrot.core.wording import UNSCORED, about, exact_percent, percent
from unrot.report.svg import (
    CHAR_WIDTH,
    INK,
    MUTED,
    WIDTH,
    Axis,
    Canvas,
    compact,
    length_ticks,
    logarithmic,
    shorten,
)

COLOURS = ("#1f63c6", "#d9600a", "#0a8f6a", "#a23fa8", "#8a6d00", "#c2304a", "#2596b0", "#555e6b")
LEFT, RIGHT = 46.0, WIDTH - 12.0
LENGTH_CAPTION = "Prompt length in tokens (log scale)"
_SAFE, _DOUBT, _UNSCORED, _MARK = "#e6f5ec", "#fdeccd", "#eceef1", "#a85400"
_HEIGHT = 230


def curve_chart(curve: Curve) -> str:
    """One curve, with its interval, the threshold, the effective length and the window."""
    estimate, bands = curve.effective_length, curve._display.bands
    legend = []
    legend += [("Reliable", "#bfe5cd")] if curve.reliable_to else []
    legend += [("95% interval of the limit", "#f8d79b")] if estimate.tokens else []
    canvas = Canvas(
        "Score by prompt length: 95% intervals and the fitted curve",
        simulated=curve.simulated,
        legend=legend,
    )
    top = canvas.top + 18
    bottom = top + _HEIGHT
    x = _length_axis(canvas, [curve], bottom)

    def shade(start: float, end: float, colour: str) -> None:
        canvas.rect(start, top, end - start, _HEIGHT, colour)

    if curve.reliable_to:
        shade(LEFT, x(curve.reliable_to), _SAFE)
    if estimate.tokens:
        shade(x(estimate.low) if estimate.low else LEFT, _clamp(x, estimate.high), _DOUBT)
    gaps = [list(run) for fit, run in groupby(bands, lambda band: band.tally.in_fit) if not fit]
    for gap in gaps:
        shade(x(gap[0].shortest) - 9, x(gap[-1].longest) + 9, _UNSCORED)
    y = canvas.percent_axis(LEFT, RIGHT, top, bottom)
    for gap in gaps:
        reason = UNSCORED[main_cause([gap[0].tally])]
        middle = (x(gap[0].shortest) + x(gap[-1].longest)) / 2
        turned = f"translate({middle + 4:.1f} {(top + bottom) / 2:.1f}) rotate(-90)"
        style = {"fill": INK, "font_size": 12, "text_anchor": "middle", "transform": turned}
        canvas.add("text", content=f"not scored: {reason}", tip="", **style)
    if curve.baseline and estimate.status in ("estimated", "beyond_tested", "below_tested"):
        level = y(curve.baseline * curve.retain)
        canvas.line((LEFT, level), (RIGHT, level), MUTED, dashed=True)
        label = f"{exact_percent(curve.retain)} of baseline"
        canvas.text(RIGHT - 20, level + (-5 if estimate.tokens else 14), label, "end", fill=INK)
    taken = LEFT
    if estimate.tokens:
        at, label = x(estimate.tokens), f"about {about(estimate.tokens)}"
        canvas.line((at, top - 2), (at, bottom), _MARK, width=1.5)
        taken = _flag(canvas, at, top - 6, label, _MARK)
    _window(canvas, [curve], x, top, bottom, taken)
    canvas.path([(x(n), y(score)) for n, score in curve._display.fitted], COLOURS[0], width=2.5)
    for row in (band.tally for band in bands if band.tally.in_fit):
        canvas.line(*_ends(row, x, y), "#7ba3dd", width=1.5)
        _dot(canvas, row, x, y, COLOURS[0])
    return canvas.render(bottom + 42)


def curves_chart(curves: Sequence[Curve]) -> str:
    """Several curves on the same axes."""
    legend = [(curve.label, colour) for curve, colour in zip(curves, COLOURS, strict=False)]
    simulated = any(curve.simulated for curve in curves)
    canvas = Canvas(
        "Score by prompt length, with 95% intervals", simulated=simulated, legend=legend
    )
    top = canvas.top + 16
    bottom = top + _HEIGHT
    x = _length_axis(canvas, curves, bottom)
    y = canvas.percent_axis(LEFT, RIGHT, top, bottom)
    _window(canvas, curves, x, top, bottom, LEFT)
    for curve, colour in zip(curves, COLOURS, strict=False):
        _series(canvas, curve, x, y, colour)
    return canvas.render(bottom + 42)


def lengths_chart(curves: Sequence[Curve]) -> str:
    """One bar for each curve: how far it can be trusted, out of what was tested."""
    legend = [("Reliable", "#58b583"), ("Tested", "#dfe3e9"), ("95% interval of the limit", INK)]
    simulated = any(curve.simulated for curve in curves)
    canvas = Canvas("Effective length", simulated=simulated, legend=legend)
    row, top = 36, canvas.top + 16
    bottom = top + row * len(curves)
    x = _length_axis(canvas, curves, bottom, left=4)
    for number, curve in enumerate(curves):
        y, estimate = top + row * number + 21, curve.effective_length
        canvas.rect(4, y - 4, x(curve.by_length[-1].length) - 4, 10, "#dfe3e9", rx=2)
        if curve.reliable_to:
            canvas.rect(4, y - 4, x(curve.reliable_to) - 4, 10, "#58b583", rx=2)
        if estimate.tokens:
            start = x(estimate.low) if estimate.low else 4
            canvas.line((start, y + 1), (_clamp(x, estimate.high), y + 1), INK, width=1.5)
            canvas.dot(x(estimate.tokens), y + 1, INK)
        canvas.text(4, y - 9, f"{shorten(curve.label, 44)}: {curve._display.brief}", fill=INK)
    _window(canvas, curves, x, top, bottom, LEFT)
    return canvas.render(bottom + 42)


def _length_axis(
    canvas: Canvas, curves: Sequence[Curve], bottom: float, left: float = LEFT
) -> Axis:
    lengths = sorted({row.length for curve in curves for row in curve.by_length})
    ends = [*lengths, *(curve.window for curve in curves if curve.window)]
    x = logarithmic(min(ends), max(ends), left + 14, RIGHT - 14)
    ticks = length_ticks(min(ends), max(ends))
    if len(ticks) < 3:
        ticks = lengths
    for tick in ticks:
        canvas.line((x(tick), bottom), (x(tick), bottom + 4), MUTED)
    canvas.x_labels([(x(tick), compact(tick)) for tick in ticks], bottom + 2, LENGTH_CAPTION)
    return x


def _series(canvas: Canvas, curve: Curve, x: Axis, y: Axis, colour: str) -> None:
    """The line breaks at a length that could not be scored."""
    for in_fit, run in groupby((band.tally for band in curve._display.bands), lambda t: t.in_fit):
        if not in_fit:
            continue
        rows = list(run)
        lows, highs = zip(*(_ends(row, x, y) for row in rows), strict=True)
        if len(rows) == 1:
            canvas.line(lows[0], highs[0], colour, width=1.5)
        canvas.area(highs + lows[::-1], colour, 0.1)
        canvas.path([(x(row.length), y(row.score or 0)) for row in rows], colour)
        for row in rows:
            _dot(canvas, row, x, y, colour)


def _ends(row: LengthScore, x: Axis, y: Axis) -> tuple[tuple[float, float], tuple[float, float]]:
    return (x(row.length), y(row.low or 0)), (x(row.length), y(row.high or 0))


def _dot(canvas: Canvas, row: LengthScore, x: Axis, y: Axis, colour: str) -> None:
    tip = f"{row.length:,} tokens: {percent(row.score)} of {row.scored:,} scored"
    canvas.dot(x(row.length), y(row.score or 0), colour, tip, 4.5 if row.scored >= 10 else 3)


def _window(
    canvas: Canvas, curves: Sequence[Curve], x: Axis, top: float, bottom: float, taken: float
) -> None:
    """`taken` is where the last label above the plot ends; one that would touch it goes inside."""
    for number, window in enumerate(sorted({curve.window for curve in curves if curve.window})):
        at, label = x(window), f"window {window:,}"
        canvas.line((at, top - 2), (at, bottom), INK, dashed=True)
        if min(at + _half(label), RIGHT) - 2 * _half(label) > taken or taken == LEFT:
            taken = _flag(canvas, at, top - 6, label, INK)
        else:
            canvas.text(max(at - 4, LEFT + 110), bottom - 6 - 14 * number, label, "end", fill=INK)


def _flag(canvas: Canvas, at: float, y: float, label: str, colour: str) -> float:
    middle = min(max(at, LEFT + _half(label)), RIGHT - _half(label))
    canvas.text(middle, y, label, "middle", fill=colour, font_weight=600)
    return middle + _half(label) + 6


def _half(label: str) -> float:
    return len(label) * (CHAR_WIDTH + 0.8) / 2


def _clamp(x: Axis, length: int | None) -> float:
    return RIGHT if length is None else min(x(length), RIGHT)
