"""RULER's and NoLiMa's own summaries, in words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from unrot.analysis.findings import Findings
from unrot.analysis.labels import label_all
from unrot.analysis.published import nolima_base_scores, nolima_score, ruler_score
from unrot.analysis.result import BenchmarkScore
from unrot.analysis.tallies import grouped
from unrot.core.wording import span

_RULER_TASKS = 13
_RULER_LENGTHS = 6
_NOLIMA_LEAST_TRIALS = 5  # of one item at one length
_PER_TASK = ("task", "task_version", "task_options", "inputs_digest", "max_output_tokens")


def benchmark_scores(curves: Mapping[str, Findings]) -> Iterator[BenchmarkScore]:
    """`curves` are by label."""
    suite = [found for found in curves.values() if found.series.setup.suite == "ruler"]
    runs = list(grouped(suite, lambda found: found.series.setup.key(*_PER_TASK)).values())
    names = label_all([run[0].series.setup for run in runs], ignoring=("task", "inputs"))
    for tasks, name in zip(runs, names, strict=True):
        named = len(runs) > 1
        if score := ruler_score(tasks, name if named else tasks[0].series.setup.model):
            yield replace(score, verdict=_ruler(score, tasks, named))
    for label, found in curves.items():
        if score := nolima_score(found, label):
            yield replace(score, verdict=_nolima(score, found, len(curves) > 1))


def _ruler(score: BenchmarkScore, tasks: Sequence[Findings], named: bool) -> str:
    told = (
        f"{_rule('RULER', score.label, named, tasks[0])} (a mean over {score.threshold}), "
        f"{_outcome(score)}. The average is {score.average:.1f}: {score.weighted_increasing:.1f} "
        f"weighted to long prompts and {score.weighted_decreasing:.1f} to short ones."
    )
    lengths = {row.length for row in score.by_length}
    if left_out := {row.requested_length for found in tasks for row in found.rows} - lengths:
        told += f" Not every task has a score at {span(sorted(left_out))}, so that is left out."
    if (len(tasks), len(lengths)) != (_RULER_TASKS, _RULER_LENGTHS):
        told += (
            f" This covers {len(tasks)} tasks at {len(lengths)} lengths; RULER's own averages "
            f"cover {_RULER_TASKS} at {_RULER_LENGTHS}, from 4K to 128K."
        )
    return told


def _nolima(score: BenchmarkScore, found: Findings, named: bool) -> str:
    told = (
        f"{_rule('NoLiMa', score.label, named, found)} (at least 85% of a base score of "
        f"{score.base_score:.1f}), {_outcome(score)}."
    )
    base = nolima_base_scores(found)
    has_few = sum(map(len, base.values())) < _NOLIMA_LEAST_TRIALS * len(base)
    if has_few and len({length for _, length in base}) > 1:
        told += " That base is each item's best short length, which runs high with so few trials."
    return told


def _rule(benchmark: str, label: str, named: bool, found: Findings) -> str:
    whose = label if named else "the simulated model" if found.series.setup.simulated else ""
    return f"For {whose}, by {benchmark}'s rule" if whose else f"By {benchmark}'s rule"


def _outcome(score: BenchmarkScore) -> str:
    passing, lengths = score.effective_length, [row.length for row in score.by_length]
    if passing is None:
        return f"the effective length is under {lengths[0]:,} tokens"
    return f"the effective length is {'at least ' * (passing == lengths[-1])}{passing:,} tokens"
