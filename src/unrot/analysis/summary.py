"""From stored trials to a result."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from unrot.analysis import as_is, headline, labels
from unrot.analysis.cautions import cautions
from unrot.analysis.collect import Series, collect
from unrot.analysis.comparisons import compare_all
from unrot.analysis.curve import build_curve
from unrot.analysis.findings import Findings, find
from unrot.analysis.published_wording import benchmark_scores
from unrot.analysis.result import Result
from unrot.analysis.sample import Sample
from unrot.analysis.tallies import grouped
from unrot.core.errors import InputError
from unrot.core.trial import Trial
from unrot.core.wording import listed


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """On a large run, searching the many small rows for cycles would take a third of the time."""
    if was_on := gc.isenabled():  # of threads that overlap, the first turns it on again
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_garbage_collection()
def summarize(
    trials: Iterable[Trial],
    *,
    retain: float | None = None,
    warnings: Sequence[str] = (),
    notes: Sequence[str] = (),
    models: Sequence[str] = (),
    min_score: float | None = None,
) -> Result:
    """Reads the trials once. `retain` overrides the share of the baseline that each run stored."""
    if retain is not None and not 0 < retain < 1:
        raise InputError(f"--retain is a share between 0 and 1, such as 0.85, not {retain}.")
    sample = Sample()
    everything, usage = collect(sample.watch(trials))
    if not everything:
        told = "No verdict: there are no trials yet."
        return Result(
            curves=(),
            usage=usage,
            warnings=tuple(warnings),
            notes=tuple(notes),
            verdict=told,
            next_step="Run the measurement again; if a budget stopped it, raise `--budget`.",
            _paragraphs=(told,),
        )
    # Models that ran at once answered in any order, so `models` gives the one they were named in.
    places = {model: place for place, model in enumerate(dict.fromkeys(models))}
    everything = _in_order(sorted(everything, key=lambda s: places.get(s.setup.model, len(places))))
    setups = [series.setup for series in everything]
    names = dict(zip(everything, labels.label_all(setups), strict=True))
    found = {names[s]: find(s, retain or s.setup.retain) for s in everything}
    curves = tuple(build_curve(each, label) for label, each in found.items())
    comparisons = tuple(compare_all(names))
    benchmarks = tuple(benchmark_scores(found))
    lead = headline.lead_curve(curves)
    standings = headline.rank(names)
    paragraphs = tuple(
        filter(None, headline.verdict(lead, curves, comparisons, benchmarks, standings))
    )
    result = Result(
        curves=curves,
        usage=usage,
        warnings=tuple(dict.fromkeys([*warnings, *_cautions(found)])),
        verdict=" ".join(paragraphs),
        next_step=headline.next_step(found[lead.label], curves, comparisons),
        notes=tuple(notes),
        comparisons=comparisons,
        benchmarks=benchmarks,
        _subject=headline.subject(setups),
        _paragraphs=paragraphs,
        _standings=standings,
        _sample=tuple(tuple(item.values()) for item in sample.items.values()),
    )
    if all(setup.as_is for setup in setups):
        result = as_is.restate(result, found)
    return headline.with_rulings(result, found, min_score) if min_score else result


def _in_order(everything: Sequence[Series]) -> list[Series]:
    """Bare models first, and a swept option's levels ascending; otherwise as they were run."""
    tasks = list(dict.fromkeys((s.setup.model, s.setup.task) for s in everything))

    def place(series: Series) -> tuple[object, ...]:
        setup = series.setup
        options = [
            (name, 0, value) if isinstance(value, int | float) else (name, 1, str(value))
            for name, value in sorted(setup.task_options.items())
        ]
        return setup.strategy is not None, tasks.index((setup.model, setup.task)), options

    return sorted(everything, key=place)


def _cautions(found: Mapping[str, Findings]) -> list[str]:
    """A warning names its curves, unless it holds for them all."""
    raised = [(text, label) for label, each in found.items() for text in cautions(each)]
    return [
        text
        if len(pairs) == len(found)
        else type(text)(f"{listed([label for _, label in pairs])}: {text}")  # stays Housekeeping
        for text, pairs in grouped(raised, lambda pair: pair[0]).items()
    ]
