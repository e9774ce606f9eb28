"""The tables that the terminal and the HTML report share, as plain text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from unrot.analysis.costs import Spending
from unrot.analysis.display import Band
from unrot.analysis.result import BenchmarkScore, Comparison, Curve, Gain, Result, TrialCost
from unrot.analysis.scores import LengthScore, Tally
from unrot.core.wording import (
    UNKNOWN,
    about,
    at_least,
    count,
    dollars,
    failures,
    per_thousand,
    percent,
    points,
    whole,
)
from unrot.report.failure_charts import ENDINGS, RATES
from unrot.report.svg import compact

_CONTROLS = {"evidence_only": "evidence alone", "evidence_absent": "evidence left out"}


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Sequence[int] = (0,)  # the others hold numbers


def length_table(curve: Curve, *, all_metrics: bool) -> Table:
    bands = curve._display.bands
    metrics = [name for name in _metrics([b.tally for b in bands]) if all_metrics or name in RATES]
    head = ["Tokens", "Score", "95% interval", "Scored", *_metric_names(metrics), "Failures"]
    rows = []
    for band in bands:
        row = band.tally
        # A length that is out of the fit has too few scores to show a mean.
        scores = _scores(row) if row.in_fit else [UNKNOWN, UNKNOWN, _scored(row)]
        values = _metric_values(row, metrics) if row.in_fit else [UNKNOWN] * len(metrics)
        rows.append([_lengths(band), *scores, *values, failures(row.outcomes)])
    return Table(head, rows, (len(head) - 1,))


def depth_table(curve: Curve) -> Table:
    rows = curve.position.by_depth
    metrics = _metrics(rows)
    return Table(
        ["Depth", "Score", "95% interval", "Scored", *_metric_names(metrics)],
        [[row.label, *_scores(row), *_metric_values(row, metrics)] for row in rows],
    )


def factor_table(curve: Curve) -> Table:
    return Table(
        ["Factor", "Level", "Score", "95% interval", "Scored"],
        [[row.factor.replace("_", " "), row.level, *_scores(row)] for row in curve.by_factor],
        (0, 1),
    )


def control_table(curve: Curve) -> Table:
    rows = curve.controls
    rates = [name for name in _metrics(list(rows.values())) if name in RATES]
    return Table(
        ["Control", "Score", "95% interval", "Scored", *_metric_names(rates)],
        [[_CONTROLS[name], *_scores(r), *_metric_values(r, rates)] for name, r in rows.items()],
    )


def decision_table(result: Result) -> Table | None:
    """Several curves: best first at the working length, or else by their limits."""
    if not result.curves:
        return None
    if not (standings := result._standings):
        return overview_table(result.curves)
    tested = {row.length for curve in result.curves for row in curve.by_length}
    limits = {
        c.label: at_least(c.reliable_to, tested) if c.reliable_to else UNKNOWN
        for c in result.curves
    }
    is_priced = any(row.cost_usd for row in standings.rows)
    rows = []
    for row in standings.rows:
        cost = per_thousand(row.cost_usd) if is_priced else whole(row.input_tokens)
        score, interval, scored = _scores(row)
        score += f" ({scored} scored)" if row.scored < row.attempted else ""
        rows.append([row.label, score, interval, limits[row.label], cost])
    head = [f"At {standings.length:,} tokens", "Score", "95% interval", "Reliable to"]
    return Table([*head, "Cost of 1,000" if is_priced else "Input tokens"], rows)


def overview_table(curves: Sequence[Curve]) -> Table:
    if all(len(curve.by_length) == 1 for curve in curves):
        rows = [[c.label, f"{c.by_length[0].length:,}", *_scores(c.by_length[0])] for c in curves]
        return Table(["", "Tokens", "Score", "95% interval", "Scored"], rows)
    scored = [[row for row in curve.by_length if row.in_fit] for curve in curves]
    first = _end_column("Shortest", [rows[0] if rows else None for rows in scored])
    last = _end_column("Longest", [rows[-1] if rows[1:] else None for rows in scored])
    head = ["", "Effective length", "95% interval"]
    rows = [head, *([c.label, c._display.brief, _interval(c)] for c in curves)]
    rows = [[*row, *ends] for row, *ends in zip(rows, first, last, strict=True)]
    return Table(rows[0], rows[1:], (0, 1))


def _end_column(name: str, rows: Sequence[LengthScore | None]) -> list[str]:
    """A heading, then a score for each curve. A length that they share goes in the heading."""
    lengths = {row.length for row in rows if row}
    if len(lengths) == 1:
        return [f"At {lengths.pop():,}", *(percent(row.score if row else None) for row in rows)]
    return [name, *(f"{percent(r.score)} at {compact(r.length)}" if r else UNKNOWN for r in rows)]


def _interval(curve: Curve) -> str:
    estimate = curve.effective_length
    if not (estimate.tokens and estimate.low and curve.reliable_to):
        return UNKNOWN
    return about(estimate.low) + (f"–{about(estimate.high)}" if estimate.high else " or more")


def endings_table(curves: Sequence[Curve]) -> Table:
    rows = [
        [curve.label, _lengths(band), *(f"{band.tally.endings.get(e, 0):,}" for e in ENDINGS)]
        for curve in curves
        for band in curve._display.bands
        if band.tally.endings
    ]
    return Table(["", "Tokens", *(name.capitalize() for name in ENDINGS.values())], rows)


def gain_table(comparison: Comparison) -> Table:
    named = [*((f"{each.length:,}", each) for each in comparison.by_length), ("all", comparison)]
    head = ["Tokens", comparison.reference, comparison.candidate, "Gain", "Interval", "Pairs"]
    return Table(head, [[*gain_row(name, gain), f"{gain.pairs:,}"] for name, gain in named])


def gain_row(name: str, gain: Gain) -> list[str]:
    scores = [percent(gain.reference_score), percent(gain.candidate_score)]
    interval = UNKNOWN if gain.low is None else f"{points(gain.low)} to {points(gain.high)}"
    return [name, *scores, points(gain.gain), interval]


def arms_table(arms: Sequence[Comparison]) -> Table:
    """Each arm's cost stands beside the reference's on the same trials."""

    def costs(cost: TrialCost | None) -> list[str]:
        if cost is None:
            return [UNKNOWN] * 5
        tokens = [whole(cost.input_tokens), whole(cost.cached_input_tokens)]
        return [f"{cost.calls:.1f}", *tokens, per_thousand(cost.cost_usd), f"{cost.seconds:.2f} s"]

    rows: list[list[str]] = []
    shown = None
    for arm in arms:
        scores = [percent(arm.reference_score), UNKNOWN, UNKNOWN]
        reference = [arm.reference, *scores, *costs(arm.reference_cost)]
        if reference[:-1] != shown:
            rows.append(reference)
            shown = reference[:-1]
        scores = [percent(arm.candidate_score), points(arm.gain), percent(arm.evidence_survival)]
        rows.append([arm.candidate, *scores, *costs(arm.candidate_cost)])
    head = ["Per question", "Score", "Gain", "Evidence whole", "Calls", "Input tokens", "Cached"]
    return Table([*head, "Cost of 1,000", "Latency"], rows)


def benchmark_table(score: BenchmarkScore) -> Table:
    return Table(
        ["Tokens", *(f"{row.length:,}" for row in score.by_length)],
        [["Score", *(f"{row.score:.1f}" for row in score.by_length)]],
    )


def usage_table(curves: Sequence[Curve], total: Spending) -> Table:
    def row(name: str, used: Spending) -> list[str]:
        counts = (used.calls, used.input_tokens, used.cached_input_tokens, used.output_tokens)
        return [name, *(f"{number:,}" for number in counts), dollars(used.cost_usd)]

    rows = [row(curve.label, curve.usage) for curve in curves] if len(curves) > 1 else []
    head = ["", "Calls", "Input tokens", "Of them cached", "Output tokens", "Cost"]
    return Table(head, [*rows, row("Total", total)])


def usage_line(used: Spending) -> str:
    cached = f" ({used.cached_input_tokens:,} cached)" if used.cached_input_tokens else ""
    return (
        f"{count(used.calls, 'call')}, {used.input_tokens:,} input tokens{cached}, "
        f"{count(used.output_tokens, 'output token')}; cost {dollars(used.cost_usd)}."
    )


def remarks(curve: Curve) -> list[str]:
    """Findings that need a sentence rather than a table."""
    lines = []
    if curve.distractors:
        chosen = ", ".join(f"{name} ({n:,})" for name, n in list(curve.distractors.items())[:5])
        lines.append(f"Distractors chosen most often: {chosen}.")
    if asked := curve.unanswerable:
        refused = f" and refused {asked.refused:,}" if asked.refused else ""
        lines.append(
            f"On questions with no answer in the context, the model abstained on "
            f"{asked.abstained:,}, invented an answer to {asked.invented:,}{refused}."
        )
    return lines


def depth_line(curve: Curve) -> str:
    """Empty unless the depths really differ."""
    matters = curve.position.worst_depth is not None or curve.position.u_shaped
    return curve._display.position if matters else ""


def controls_line(curve: Curve) -> str:
    parts = [
        f"{percent(row.score)} of {row.scored:,} with the {_CONTROLS[name]}"
        for name, row in curve.controls.items()
        if row.scored
    ]
    return f"Controls: {'; '.join(parts)}." if parts else ""


def _lengths(band: Band) -> str:
    ends = dict.fromkeys((band.shortest, band.longest))
    return "–".join(f"{length:,}" for length in ends)


def _scored(row: Tally) -> str:
    return f"{row.scored:,}/{row.attempted:,}"


def _scores(row: Tally) -> list[str]:
    interval = UNKNOWN if row.low is None else f"{row.low * 100:.0f}–{row.high:.0%}"
    return [percent(row.score), interval, _scored(row)]


def _metrics(rows: Sequence[Tally]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.metrics))


def _metric_names(metrics: Sequence[str]) -> list[str]:
    return [RATES.get(name, name.replace("_", " ")).capitalize() for name in metrics]


def _metric_values(row: Tally, metrics: Sequence[str]) -> list[str]:
    def value(name: str) -> str:
        mean = row.metrics.get(name)
        if mean is None or name in RATES:
            return percent(mean)
        return f"{mean:,.0f}" if abs(mean) >= 100 else f"{mean:,.2f}"

    return [value(name) for name in metrics]
