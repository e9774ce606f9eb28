"""From stored trials to a result."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from unrot.analysis import advice, as_is, labels
from unrot.analysis.cautions import cautions
from unrot.analysis.collect import Series, collect
from unrot.analysis.comparisons import compare_all
from unrot.analysis.curve import build_curve
from unrot.analysis.findings import Findings, find
from unrot.analysis.gate import scores_at_least
from unrot.analysis.published import benchmark_scores
from unrot.analysis.result import BenchmarkScore, Comparison, Curve, Result
from unrot.analysis.sample import Sample
from unrot.analysis.standings import rank
from unrot.analysis.tallies import grouped
from unrot.core.errors import InputError
from unrot.core.trial import Setup, Trial
from unrot.core.wording import count, listed

_WEAK = ("baseline_too_weak", "below_tested")


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """On a large run, searching the many small rows for cycles would take a third of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_collecting_rarely()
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
        headline = "No verdict: there are no trials yet."
        return Result(
            curves=(),
            usage=usage,
            warnings=tuple(warnings),
            notes=tuple(notes),
            verdict=headline,
            next_step="Run the measurement again; if a budget stopped it, raise `--budget`.",
            _paragraphs=(headline,),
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
    lead = _lead(curves)
    standings = rank(names)
    decision = standings.sentences if standings else ()
    paragraphs = tuple(filter(None, _verdict(lead, curves, comparisons, benchmarks, decision)))
    result = Result(
        curves=curves,
        usage=usage,
        warnings=tuple(dict.fromkeys([*warnings, *_cautions(found)])),
        verdict=" ".join(paragraphs),
        next_step=_next_step(found[lead.label], curves, comparisons),
        notes=tuple(notes),
        comparisons=comparisons,
        benchmarks=benchmarks,
        _subject=_subject(setups),
        _paragraphs=paragraphs,
        _standings=standings,
        _sample=tuple(tuple(item.values()) for item in sample.items.values()),
    )
    if all(setup.as_is for setup in setups):
        result = as_is.restate(result, found)
    return _with_rulings(result, found, min_score) if min_score else result


def _with_rulings(result: Result, found: Mapping[str, Findings], bar: float) -> Result:
    """A run that was made to pass or fail a score says first which it did."""
    words = {
        "passed": "reaches",
        "failed": "falls short of",
        "inconclusive": "may or may not reach",
    }
    told = []
    for label, each in found.items():
        status, reason = scores_at_least(each, bar)
        told += [f"{label} {words[status]} a score of {bar * 100:g}%.", reason]
    return replace(result, verdict=" ".join(told), _paragraphs=tuple(told))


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


def _lead(curves: Sequence[Curve]) -> Curve:
    """The curve that the headline is about: the bare one that fails first."""
    bare = [curve for curve in curves if not curve.strategy] or curves
    limited = [c for c in bare if c.effective_length.tokens and c.reliable_to]
    return min(limited, key=lambda curve: curve.reliable_to or 0, default=bare[0])


def _verdict(
    lead: Curve,
    curves: Sequence[Curve],
    comparisons: Sequence[Comparison],
    benchmarks: Sequence[BenchmarkScore],
    decision: Sequence[str],
) -> list[str]:
    own, bare = list(lead._exhibits.sentences), [c for c in curves if not c.strategy]
    if len(curves) == 1:
        return own
    if decision:
        return [*decision, f"The bare model: {lead.verdict}" if len(bare) == 1 else ""]
    if len(bare) == 1:
        arms = [c for c in comparisons if c.reference == lead.label and c.finding == "better"]
        return [*own, max(arms, key=lambda arm: arm.gain or 0).verdict if arms else ""]
    if len(benchmarks) == 1 and benchmarks[0].benchmark == "ruler":
        return benchmarks[0].verdict.replace(". ", ".\n", 1).splitlines()
    if len(comparisons) == 1 and not any(curve.reliable_to for curve in curves):
        return comparisons[0].verdict.replace("). ", ").\n", 1).splitlines()
    return _across(lead, bare or curves)


def _across(lead: Curve, curves: Sequence[Curve]) -> list[str]:
    """Of several models, which holds longest. Of several tasks, which gives way first."""
    weak = [c.label for c in curves if c.effective_length.status in _WEAK]
    already = f"Already weak at the shortest length: {listed(weak)}." if weak else ""
    longest = max(curves, key=lambda curve: curve.reliable_to or 0)
    if longest.reliable_to and len({(c.task, repr(c.task_options)) for c in curves}) == 1:
        headline = f"{longest.label} is shown to hold longest."
        return [headline, f"{longest.label}: {longest.verdict}", already]
    if lead.effective_length.tokens and lead.reliable_to:
        shortest = f"The first to fall is {lead.label}: {lead._exhibits.brief}."
        return [shortest, f"{lead.label}: {lead.verdict}", already]
    if all(c.reliable_to and c.effective_length.status == "beyond_tested" for c in curves):
        least = min(curves, key=lambda curve: curve.reliable_to or 0)
        return [
            f"No limit was found on any of the {len(curves)} curves, as far as they were scored.",
            f"{least.label}: {least.verdict}",
        ]
    unscored = [c for c in curves if not all(row.in_fit for row in c.by_length)]
    shown = next(iter(unscored), lead)
    headline = f"No effective length could be estimated for these {len(curves)} curves."
    return [headline, f"{shown.label}: {shown.verdict}", already]


def _next_step(lead: Findings, curves: Sequence[Curve], comparisons: Sequence[Comparison]) -> str:
    is_one_task = len({(c.task, repr(c.task_options)) for c in curves}) == 1
    if is_one_task and len({c.model for c in curves}) > 1 and not lead.series.setup.source:
        return "Find the cheapest that scores, say, 70%: `unrot compare --min-score 0.7`."
    arms = [each for each in comparisons if each.kind == "strategy"]
    overflowed = any("overflow" in row.outcomes for row in lead.gaps)
    reaches_further = any(c.strategy and (c.reliable_to or 0) > lead.unbroken_to for c in curves)
    if any(_is_promising(arm) for arm in arms) or (overflowed and reaches_further):
        return "Run `unrot tune` to confirm a strategy on fresh items and get a policy to ship."
    if arms and lead.fit.tokens:
        return "No strategy clearly helped overall. `unrot tune` tries others, and other sizes."
    return advice.next_step(lead) + advice.about_filler(lead)


def _is_promising(arm: Comparison) -> bool:
    """Short prompts have little to win back, so they dilute a gain on long ones."""
    at_longest = [row for row in arm.by_length if row.pairs][-1:]
    return any((gain.low or 0) > 0 for gain in (arm, *at_longest))


def _cautions(found: Mapping[str, Findings]) -> list[str]:
    """A warning names its curves, unless it holds for them all."""
    raised = [(text, label) for label, each in found.items() for text in cautions(each)]
    return [
        text
        if len(pairs) == len(found)
        else type(text)(f"{listed([label for _, label in pairs])}: {text}")  # stays Housekeeping
        for text, pairs in grouped(raised, lambda pair: pair[0]).items()
    ]


def _subject(setups: Sequence[Setup]) -> str:
    if len(setups) == 1:
        return labels.title(setups[0])
    models = list(dict.fromkeys(labels.model_name(setup) for setup in setups))
    tasks = list(dict.fromkeys(f"the {s.suite} suite" if s.suite else s.task for s in setups))
    return " on ".join(
        listed(names) if len(names) <= 3 else count(len(names), noun)
        for names, noun in ((models, "model"), (tasks, "task"))
    )
