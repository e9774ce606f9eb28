"""Everything that is reported about one curve."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import chain, zip_longest

from unrot.analysis import labels, tallies, verdict
from unrot.analysis.exhibits import Example, Exhibits
from unrot.analysis.findings import Findings, effective_length
from unrot.analysis.position import depth_rows, describe_position, heat_cells, placed, position
from unrot.analysis.result import Curve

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
        usage=series.ledger.total(),
        _exhibits=Exhibits(
            title=labels.title(setup),
            sentences=tuple(sentences),
            why=verdict.why(found),
            brief=verdict.brief(found),
            bands=bands,
            fitted=tuple(pair for pair in found.fit.curve if pair[0] <= found.unbroken_to),
            cells=heat_cells(at_depth, bands, rows),
            failures=_choose((e for e in examples if not e.steps), lambda e: e.outcome, limit),
            runs=_choose((e for e in examples if e.steps), lambda e: e.ending, limit),
            position=describe_position(by_depth),
            settings=labels.settings(setup),
        ),
    )


def _choose(
    examples: Iterable[Example], kind: Callable[[Example], object], limit: int
) -> tuple[Example, ...]:
    """Each kind in turn, different questions first, and those just past the limit before others."""
    ordered = sorted(
        examples, key=lambda e: (e.outcome == "correct", abs(math.log(e.length / limit / 1.5)))
    )
    queues = []
    for group in tallies.grouped(ordered, kind).values():
        questions = tallies.grouped(group, lambda example: (example.question, example.reply))
        queues.append([same[0] for same in questions.values()])
    return tuple(filter(None, chain(*zip_longest(*queues))))[:_MOST_EXAMPLES]
