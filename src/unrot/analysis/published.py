"""RULER's and NoLiMa's own summaries, so that a result can be laid beside their tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from unrot.analysis.findings import Findings
from unrot.analysis.result import BenchmarkLength, BenchmarkScore

_RULER_THRESHOLD = 85.6  # Llama-2-7B-chat's score at 4K
_NOLIMA_RETAIN = 0.85
_NOLIMA_BASE_UP_TO = 1024


def ruler_score(tasks: Sequence[Findings], label: str) -> BenchmarkScore | None:
    by_task = [_metric(found, "ruler") for found in tasks]
    # A mean over whichever tasks happen to have a score would flatter the length.
    lengths = sorted(set.intersection(*(set(scores) for scores in by_task)))
    if not lengths:
        return None
    means = {length: fmean(scores[length] for scores in by_task) for length in lengths}
    weights, scores = range(1, len(means) + 1), list(means.values())
    passing = [length for length, mean in means.items() if round(mean, 6) > _RULER_THRESHOLD]
    return BenchmarkScore(
        benchmark="ruler",
        label=label,
        by_length=_rows(means),
        threshold=_RULER_THRESHOLD,
        effective_length=max(passing, default=None),
        average=fmean(scores),
        weighted_increasing=fmean(scores, weights),
        weighted_decreasing=fmean(scores, weights[::-1]),
    )


def nolima_score(found: Findings, label: str) -> BenchmarkScore | None:
    best: dict[int, float] = {}
    for (item, _), scores in nolima_base_scores(found).items():
        best[item] = max(best.get(item, 0), 100 * fmean(scores))
    if not any(best.values()):
        return None
    means, base = _metric(found, "nolima"), fmean(best.values())
    threshold = _NOLIMA_RETAIN * base
    passing = [length for length, mean in means.items() if mean >= threshold - 1e-9]
    return BenchmarkScore(
        benchmark="nolima",
        label=label,
        by_length=_rows(means),
        threshold=threshold,
        effective_length=max(passing, default=None),
        base_score=base,
    )


def nolima_base_scores(found: Findings) -> dict[tuple[int, int], list[float]]:
    """By item and length, at the short lengths that give the base score."""
    short = [length for length in _metric(found, "nolima") if length <= _NOLIMA_BASE_UP_TO]
    scores = defaultdict(list)
    for point in found.series.trials.values():
        if point.requested in short and "nolima" in point.metrics:
            scores[point.item, point.requested].append(point.metrics["nolima"])
    return scores


def _metric(found: Findings, name: str) -> dict[int, float]:
    """By requested length, as the published tables are."""
    rows = [row for row in found.kept if name in row.metrics]
    return {row.requested_length: 100 * row.metrics[name] for row in rows}


def _rows(means: Mapping[int, float]) -> tuple[BenchmarkLength, ...]:
    return tuple(BenchmarkLength(length=length, score=mean) for length, mean in means.items())
