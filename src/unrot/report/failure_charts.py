"""Charts of where and how one curve's trials failed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from unrot.analysis.display import HeatCell
from unrot.analysis.result import Curve
from unrot.analysis.scores import Tally
from unrot.core.wording import OUTCOMES, percent
from unrot.report.curve_charts import COLOURS, LEFT, LENGTH_CAPTION, RIGHT
from unrot.report.svg import BAD, INK, MUTED, Axis, Canvas, compact, linear, logarithmic

ENDINGS = {
    "correct": "correct",
    "confidently_wrong": "confidently wrong",
    "unsure": "unsure",
    "gave_up": "gave up",
    "unfinished": "unfinished",
}
RATES = {"miss": "miss rate", "false_alarm": "false-alarm rate"}
_RATE_COLOURS = {"miss": COLOURS[1], "false_alarm": COLOURS[2]}

# What the model got wrong is in colour, and what could not be scored is grey.
_FILLS = {
    "correct": "#a9d8bd",
    "partial": "#f2cf66",
    "wrong": BAD,
    "distractor": "#ee8a3c",
    "abstained": "#5b8fd9",
    "refused": "#a23fa8",
    "truncated": "#39424e",
    "overflow": "#66707d",
    "output_cap": "#8d8676",
    "empty": "#d5d9df",
    "error": "#9aa3af",
    "judge_error": "#bdb6a6",
    "confidently_wrong": BAD,
    "unsure": "#f2cf66",
    "gave_up": "#5b8fd9",
    "unfinished": "#66707d",
}
_SCALE = ((178, 44, 38), (244, 165, 96), (250, 240, 205), (146, 197, 222), (38, 104, 172))
_NOT_SCORED = "#d5d9df"
_HEIGHT = 190


def heatmap(curve: Curve) -> str | None:
    cells, depths = curve._display.cells, curve.position.by_depth
    lengths = sorted({cell.length for cell in cells})
    if len(depths) < 2:
        return None
    legend = [(percent(score), _heat(score)) for score in (0, 0.25, 0.5, 0.75, 1)]
    legend += [("not scored", _NOT_SCORED)] if any(c.score is None for c in cells) else []
    title = "Score by length and depth of the evidence"
    canvas = Canvas(title, simulated=curve.simulated, legend=legend)
    left, top = 70.0, canvas.top
    width, height = (RIGHT - left) / len(lengths), max(_HEIGHT / len(depths), 7)
    rows = {row.depth: top + height * number for number, row in enumerate(depths)}
    labels = {row.depth: row.label for row in depths}
    for cell in cells:
        x, y = left + width * lengths.index(cell.length), rows[cell.depth]
        tip = (
            f"{cell.length:,} tokens, depth {labels[cell.depth]}: {percent(cell.score)}, "
            f"{cell.scored:,} of {cell.attempted:,} scored"
        )
        fill = _NOT_SCORED if cell.score is None else _heat(cell.score)
        canvas.rect(x, y, width - 1, height - 1, fill, tip=tip)
        if width >= 36 and height >= 15:
            ink = "#fff" if cell.score is not None and abs(cell.score - 0.5) > 0.38 else INK
            middle = (x + width / 2, y + height / 2 + 3.5)
            canvas.text(*middle, _cell_text(cell), "middle", size=11, fill=ink)
    for row in depths[:: int(14 // height) + 1]:
        canvas.text(left - 6, rows[row.depth] + height / 2 + 4, row.label, "end")
    bottom = top + height * len(depths)
    ticks = [(left + width * (n + 0.5), compact(length)) for n, length in enumerate(lengths)]
    canvas.x_labels(ticks, bottom, "Prompt length in tokens; depth 0% is the start of the context")
    return canvas.render(bottom + 42)


def outcomes_chart(curve: Curve) -> str:
    counts = [band.tally.outcomes for band in curve._display.bands]
    grey = " (grey is not scored)" if any(r.scored < r.attempted for r in curve.by_length) else ""
    return _stacks(curve, f"Outcomes by length{grey}", counts, OUTCOMES)


def endings_chart(curve: Curve) -> str | None:
    counts = [band.tally.endings for band in curve._display.bands]
    return _stacks(curve, "How the agent's runs ended", counts, ENDINGS) if any(counts) else None


def position_chart(curve: Curve) -> str | None:
    rows = [row for row in curve.position.by_depth if row.score is not None]
    if len(rows) < 2:
        return None
    title = "Score by depth, over all lengths, with 95% intervals"
    canvas, y, bottom = _plot(curve, title, [])
    x = _depth_axis(canvas, bottom)
    canvas.path([(x(row.depth), y(row.score or 0)) for row in rows], COLOURS[0])
    for row in rows:
        colour = BAD if row.depth == curve.position.worst_depth else COLOURS[0]
        at = x(row.depth)
        canvas.line((at, y(row.low or 0)), (at, y(1 if row.high is None else row.high)), colour)
        canvas.dot(at, y(row.score or 0), colour, f"{row.label}: {percent(row.score)}")
    return canvas.render(bottom + 42)


def rates_by_length_chart(curve: Curve) -> str | None:
    rows = [band.tally for band in curve._display.bands if band.tally.in_fit]
    if not _rates(rows):
        return None
    canvas, y, bottom = _plot(curve, "Misses and false alarms by length", _rates(rows))
    x = logarithmic(rows[0].length, rows[-1].length, LEFT + 14, RIGHT - 14)
    canvas.x_labels([(x(row.length), compact(row.length)) for row in rows], bottom, LENGTH_CAPTION)
    _rate_lines(canvas, [(x(row.length), row) for row in rows], y)
    return canvas.render(bottom + 42)


def rates_by_depth_chart(curve: Curve) -> str | None:
    rows = curve.position.by_depth
    if len(rows) < 2 or not _rates(rows):
        return None
    canvas, y, bottom = _plot(curve, "Misses and false alarms by depth", _rates(rows))
    x = _depth_axis(canvas, bottom)
    _rate_lines(canvas, [(x(row.depth), row) for row in rows], y)
    return canvas.render(bottom + 42)


def _rates(rows: Sequence[Tally]) -> list[tuple[str, str]]:
    seen = [metric for metric in RATES if any(metric in row.metrics for row in rows)]
    return [(RATES[metric], _RATE_COLOURS[metric]) for metric in seen]


def _rate_lines(canvas: Canvas, rows: Sequence[tuple[float, Tally]], y: Axis) -> None:
    for metric, colour in _RATE_COLOURS.items():
        rates = [(at, row.metrics[metric]) for at, row in rows if metric in row.metrics]
        canvas.path([(at, y(rate)) for at, rate in rates], colour)
        for at, rate in rates:
            canvas.dot(at, y(rate), colour, f"{RATES[metric]}: {percent(rate)}")


def _plot(curve: Curve, title: str, legend: list[tuple[str, str]]) -> tuple[Canvas, Axis, float]:
    canvas = Canvas(title, simulated=curve.simulated, legend=legend)
    bottom = canvas.top + 6 + _HEIGHT
    return canvas, canvas.percent_axis(LEFT, RIGHT, canvas.top + 6, bottom), bottom


def _depth_axis(canvas: Canvas, bottom: float) -> Axis:
    x = linear(0, 100, LEFT + 14, RIGHT - 14)
    ticks = [(x(0), "start"), (x(25), "25%"), (x(50), "middle"), (x(75), "75%"), (x(100), "end")]
    canvas.x_labels(ticks, bottom, "Where the evidence is in the context")
    return x


def _stacks(
    curve: Curve, title: str, counts: Sequence[Mapping[str, int]], names: Mapping[str, str]
) -> str:
    seen = [kind for kind in names if any(kind in each for each in counts)]
    canvas, y, bottom = _plot(curve, title, [(names[kind], _FILLS[kind]) for kind in seen])
    width, ticks = (RIGHT - LEFT) / len(counts), []
    bar = min(width * 0.8, 64)
    for number, (band, each) in enumerate(zip(curve._display.bands, counts, strict=True)):
        middle, total, share = LEFT + width * (number + 0.5), sum(each.values()), 0.0
        # Failures sit on the axis, where their growth is easiest to compare.
        for kind in sorted((kind for kind in seen if kind in each), key="correct".__eq__):
            below, share = share, share + each[kind] / total
            tip = f"{each[kind]:,} of {total:,} {names[kind]}"
            canvas.rect(middle - bar / 2, y(share), bar, y(below) - y(share), _FILLS[kind], tip=tip)
        ticks.append((middle, compact(band.tally.length)))
    canvas.line((LEFT, bottom), (RIGHT, bottom), MUTED)
    canvas.x_labels(ticks, bottom, "Prompt length in tokens")
    return canvas.render(bottom + 42)


def _cell_text(cell: HeatCell) -> str:
    """A count where there are so few trials that a percentage would mislead."""
    if cell.score is None or cell.scored >= 5:
        return percent(cell.score)
    return f"{round(cell.score * cell.scored, 1):g}/{cell.scored}"


def _heat(score: float) -> str:
    place = min(max(score, 0), 1) * (len(_SCALE) - 1)
    below = min(int(place), len(_SCALE) - 2)
    pairs = zip(_SCALE[below], _SCALE[below + 1], strict=True)
    return "#" + "".join(f"{round(a + (b - a) * (place - below)):02x}" for a, b in pairs)
