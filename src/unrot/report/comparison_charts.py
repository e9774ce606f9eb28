"""Charts of paired comparisons."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from unrot.analysis.result import Comparison, TrialCost
from unrot.core.wording import dollars, percent, points
from unrot.report.curve_charts import COLOURS, LEFT, RIGHT
from unrot.report.svg import BAD, GOOD, GRID, INK, MUTED, Canvas, compact, linear, shorten

_FINDING_COLOURS = {"better": GOOD, "worse": BAD}


def gains_chart(comparisons: Sequence[Comparison], *, simulated: bool) -> str | None:
    rows = [each for each in comparisons if each.gain is not None]
    if not rows:
        return None
    canvas = Canvas("Gain on the same items, with its interval", simulated=simulated)
    ends = [abs(end) for each in rows for end in (each.low, each.high, each.gain) if end]
    reach = math.ceil(max(ends, default=0.1) * 10) / 10
    x, top = linear(-reach, reach, 24, RIGHT - 12), canvas.top
    bottom = top + 42 * len(rows)
    ticks = [reach * step / 2 for step in range(-2, 3)]
    for tick in ticks:
        canvas.line((x(tick), top), (x(tick), bottom), GRID if tick else MUTED)
    one_reference = len({each.reference for each in rows}) == 1
    for number, each in enumerate(rows):
        y, colour = top + 42 * number + 28, _FINDING_COLOURS.get(each.finding, MUTED)
        name = each.candidate if one_reference else f"{each.candidate} against {each.reference}"
        canvas.text(4, y - 12, f"{shorten(name, 62)}: {points(each.gain)}", fill=INK)
        if each.low is not None and each.high is not None:
            canvas.line((x(each.low), y), (x(each.high), y), colour, width=3)
        canvas.dot(x(each.gain or 0), y, colour, each.verdict, radius=6)
    against = f" against {shorten(rows[0].reference, 40)}" if one_reference else ""
    canvas.x_labels([(x(tick), points(tick)) for tick in ticks], bottom, f"Points{against}")
    return canvas.render(bottom + 42)


def cost_chart(
    arms: Sequence[Comparison], colours: Mapping[str, str], *, simulated: bool
) -> str | None:
    """Accuracy against cost, for arms that share a reference. Tokens stand in for a price."""
    marks: dict[str, tuple[float, TrialCost]] = {}
    for arm in sorted(arms, key=lambda arm: -arm.pairs):
        if arm.reference_score is not None and arm.reference_cost:
            marks.setdefault(arm.reference, (arm.reference_score, arm.reference_cost))
    for arm in arms:
        if arm.candidate_score is not None and arm.candidate_cost:
            marks[arm.candidate] = (arm.candidate_score, arm.candidate_cost)
    if len(marks) < 2:
        return None
    priced = all(cost.cost_usd for _, cost in marks.values())
    spent = {
        label: (cost.cost_usd or 0) * 1000 if priced else cost.input_tokens + cost.output_tokens
        for label, (_, cost) in marks.items()
    }
    written = dollars if priced else compact
    legend = [
        (f"{number}  {label}", colours.get(label, COLOURS[-1]))
        for number, label in enumerate(marks, 1)
    ]
    title = "Accuracy against cost (top left is best)"
    canvas = Canvas(title, simulated=simulated, legend=legend)
    top = canvas.top + 10
    bottom = top + 190
    y = canvas.percent_axis(LEFT, RIGHT, top, bottom)
    ticks = _round_ticks(max(spent.values()))
    x = linear(0, ticks[-1], LEFT + 10, RIGHT - 30)
    taken: list[tuple[float, float]] = []
    for number, (label, (score, _)) in enumerate(marks.items(), 1):
        at, colour = (x(spent[label]), y(score)), colours.get(label, COLOURS[-1])
        canvas.dot(*at, colour, f"{label}: {percent(score)} for {written(spent[label])}", radius=6)
        # Marks can coincide, but their numbers must not.
        beside = (at[0] + 9, at[1] + 4)
        while any(math.dist(beside, other) < 13 for other in taken):
            beside = (beside[0], beside[1] + 13)
        taken.append(beside)
        canvas.text(*beside, str(number), size=13, fill=colour, font_weight=700)
    caption = "Cost of 1,000 questions" if priced else "Tokens for one question"
    labels = [(x(tick), written(tick)) for tick in ticks]
    canvas.x_labels(labels, bottom, f"{caption}, inner calls included")
    return canvas.render(bottom + 42)


def _round_ticks(most: float) -> list[float]:
    if most <= 0:
        return [0, 1]
    power = 10 ** math.floor(math.log10(most / 4))
    step = next(size * power for size in (1, 2, 5, 10) if size * power * 5 >= most)
    return [step * number for number in range(math.ceil(most / step) + 1)]
