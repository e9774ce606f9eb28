"""Charts of an audit: faults against context, and each run's context over time."""

from __future__ import annotations

from unrot.auditing.result import MOST_HARM, Audit
from unrot.auditing.verdict import SIGNALS
from unrot.core.wording import dollars, percent
from unrot.report.svg import INK, WIDTH, Axis, Canvas, compact, length_ticks, linear, logarithmic

_COLOURS = ("#c8402f", "#1f63c6", "#0a8f6a")
_PAST, _UNDER = "#d9600a", "#7d9cc9"
_LEFT, _RIGHT, _HEIGHT = 50, WIDTH - 16, 200
_MOST_RUNS = 40


def rates(audit: Audit) -> str:
    lines = [
        (SIGNALS[signal], colour, trend.by_context)
        for (signal, trend), colour in zip(audit.signals.items(), _COLOURS, strict=True)
        if len(trend.by_context) > 1 and trend.events
    ]
    if not lines:
        return ""
    legend = [(name, colour) for name, colour, _ in lines]
    canvas = Canvas("Faults by context, within runs", simulated=audit.simulated, legend=legend)
    bands = [band for *_, each in lines for band in each]
    low, high = min(b.tokens for b in bands) / 1.15, max(b.tokens for b in bands) * 1.15
    highest = max(band.rate for band in bands)
    top = next(share for share in (0.08, 0.2, 0.4, 0.6, 1) if share >= highest)
    x, y = logarithmic(low, high, _LEFT, _RIGHT), _y_axis(canvas, top)
    for name, colour, each in lines:
        canvas.path([(x(band.tokens), y(band.rate)) for band in each], colour)
        for band in each:
            tip = f"{name}: {percent(band.rate)} of {band.observed:,}, near {compact(band.tokens)}"
            canvas.dot(x(band.tokens), y(band.rate), colour, tip)
    ticks = [(x(tick), compact(tick)) for tick in length_ticks(low, high)]
    canvas.x_labels(ticks, y(0), "Context (tokens)")
    return canvas.render(y(0) + 44)


def growth(audit: Audit) -> str:
    runs = audit.runs[:_MOST_RUNS]
    legend = [("passed the limit", _PAST), ("stayed under", _UNDER)] if audit.limits else []
    canvas = Canvas(
        "Context of the largest runs (tokens)", simulated=audit.simulated, legend=legend
    )
    steps = _round_up(max(run.steps for run in runs))
    top = _round_up(runs[0].peak_tokens)
    x, y = linear(0, steps, _LEFT, _RIGHT), _y_axis(canvas, top)
    for run in reversed(runs):
        stride = run.steps / len(run._sizes)
        corners = [(x(stride * n), y(size)) for n, size in enumerate(run._sizes, 1)]
        canvas.path(corners, _PAST if run.passed_at_step else _UNDER, width=1)
    for limit in {run.limit for run in runs if run.limit and run.limit <= top}:
        canvas.line((_LEFT, y(limit)), (_RIGHT, y(limit)), INK, dashed=True)
    ticks = [(x(steps * n / 4), compact(steps * n / 4)) for n in range(5)]
    canvas.x_labels(ticks, y(0), "Model call")
    return canvas.render(y(0) + 44)


def saving_and_harm(audit: Audit) -> str:
    """A dot for each budget. The best are at the top left."""
    sweep = audit.sweep
    if not (sweep and sweep.budgets):
        return ""
    title = "Dollars saved against harm" if sweep.is_priced else "Input saved against harm"
    canvas = Canvas(f"{title}, by budget", simulated=audit.simulated)
    shares = [each.replay.harm.share for each in sweep.budgets]
    most = next(share for share in (0.08, 0.2, 0.4, 0.6, 0.8, 1) if share >= max(shares))
    saved = [each.saved for each in sweep.budgets]
    low, high = 1.15 * min(*saved, 0), 1.15 * max(*saved, 0.01)
    left, right, top = _LEFT + 14, _RIGHT - 34, canvas.top + 8
    x, y = linear(0, most, left, right), linear(low, high, top + _HEIGHT, top)
    for value in (low + (high - low) * n / 4 for n in range(5)):
        canvas.line((left, y(value)), (right, y(value)))
        label = signed_dollars(value) if sweep.is_priced else f"{value:.0%}"
        canvas.text(left - 6, y(value) + 4, label, "end")
    canvas.line((x(MOST_HARM), y(low)), (x(MOST_HARM), y(high)), INK, dashed=True)
    for each, share in zip(sweep.budgets, shares, strict=True):
        colour = _COLOURS[2] if each is sweep.choice else _UNDER if share <= MOST_HARM else _PAST
        canvas.dot(x(share), y(each.saved), colour, f"{each.budget:,}: {each.replay.harm.summary}")
        canvas.text(x(share) + 8, y(each.saved) + 4, compact(each.budget), "start")
    ticks = [(x(most * n / 4), f"{most * n / 4:.0%}") for n in range(5)]
    canvas.x_labels(ticks, y(low), "Later tool calls that lack a value")
    return canvas.render(y(low) + 44)


def signed_dollars(amount: float | None) -> str:
    return f"-{dollars(-amount)}" if amount and amount < 0 else dollars(amount)


def _y_axis(canvas: Canvas, top: float) -> Axis:
    y = linear(0, top, canvas.top + 8 + _HEIGHT, canvas.top + 8)
    for value in (top * n / 4 for n in range(5)):
        canvas.line((_LEFT, y(value)), (_RIGHT, y(value)))
        canvas.text(_LEFT - 6, y(value) + 4, compact(value) if top > 1 else f"{value:.0%}", "end")
    return y


def _round_up(value: int) -> int:
    """To a figure whose quarters are round."""
    tops = (4 * digit * 10**power for power in range(13) for digit in (1, 2, 3, 4, 5, 6, 8))
    return int(next(top for top in tops if top >= value))
