"""Everything that is reported about one curve."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import chain, zip_longest

from unrot.analysis import labels, tallies, verdict
from unrot.analysis.display import Display, Example
from unrot.analysis.findings import Findings, effective_length
from unrot.analysis.position import depth_rows, heat_cells, placed, position
from unrot.analysis.result import Curve
from unrot.analysis.scores import Position
from unrot.core.wording import percent

_MOST_EXAMPLES = 6


def build_curve(found: Findings, label: str) -> Curve:
    series, setup = found.series, found.series.setup
    points = list(series.trials.values())
    kept = {row.length for row in found.kept}
    fitted = [point for point in points if point.length in kept]
    at_depth = placed(points)
    rows, bands = depth_rows(at_depth), tallies.pool_lengths(points, found.rows)
    by_depth = position([point for point in at_depth if point.length in kept], rows)
    sentences, examples = verdict.sentences(found), series.examples.values()
    limit = found.fit.tokens or found.rows[-1].length
    return Curve(
        model=setup.model,
        task=setup.task,
        strategy=setup.strategy,
        task_options=setup.task_options,
        suite=setup.suite,
        key=setup.key(),
        label=label,
        simulated=setup.simulated,
        served_by=tuple(name for name, _ in series.served_by.most_common()),
        window=series.window,
        retain=found.retain,
        baseline=found.fit.baseline,
        baseline_length=found.fit.baseline_length,
        effective_length=effective_length(found.fit),
        effective_length_strict=effective_length(found.strict) if found.strict else None,
        reliable_to=found.reliable_to,
        verdict=" ".join(sentences),
        by_length=found.rows,
        position=by_depth,
        by_factor=tallies.by_factor(fitted),
        controls=found.controls,
        distractors=tallies.distractors_chosen(points),
        unanswerable=tallies.unanswerable(points),
        usage=series.usage_total.total(),
        _display=Display(
            title=labels.title(setup),
            sentences=tuple(sentences),
            why=verdict.why(found),
            brief=verdict.brief(found),
            bands=bands,
            fitted=tuple(pair for pair in found.fit.curve if pair[0] <= found.unbroken_to),
            cells=heat_cells(at_depth, bands, rows),
            failures=_choose(
                (e for e in examples if not e.steps), lambda e: e.trial.outcome, limit
            ),
            runs=_choose((e for e in examples if e.steps), lambda e: e.ending, limit),
            position=_describe_position(by_depth),
            settings=labels.settings(setup),
        ),
    )


def _describe_position(found: Position) -> str:
    sentences = []
    if found.worst_depth is not None:
        worst = next(row for row in found.by_depth if row.depth == found.worst_depth)
        best = max(found.by_depth, key=lambda row: row.score or 0)
        sentences.append(
            f"Depth matters: the worst is {worst.label} of the way in, which scores "
            f"{percent(worst.score)} against {percent(best.score)} at {best.label}."
        )
    if found.u_shaped:
        p = "p < 0.001" if (found.u_shape_p or 0) < 0.001 else f"p = {found.u_shape_p:.3f}"
        sentences.append(f"The middle is worse than both ends, a U shape ({p}).")
    elif sentences and found.u_shaped is not None:
        sentences.append("There is no clear U shape.")
    return " ".join(sentences) or "The depths differ by no more than noise explains."


def _choose(
    examples: Iterable[Example], kind: Callable[[Example], object], limit: int
) -> tuple[Example, ...]:
    """Each kind in turn, different questions first, and those just past the limit before others."""
    ordered = sorted(
        examples,
        key=lambda e: (e.trial.outcome == "correct", abs(math.log(e.length / limit / 1.5))),
    )
    queues = []
    for group in tallies.grouped(ordered, kind).values():
        questions = tallies.grouped(group, lambda e: (e.trial.question, e.trial.reply))
        queues.append([same[0] for same in questions.values()])
    return tuple(filter(None, chain(*zip_longest(*queues))))[:_MOST_EXAMPLES]
