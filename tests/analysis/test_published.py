import csv

import pytest

from tests.support.trials import setup, trial
from unrot.analysis.summary import summarize

RULER_LENGTHS = [4096 * 2**n for n in range(6)]


def scored(of, metric, item, length, share):
    return trial(of, item, length, "partial", score=share, metrics={metric: share})


def ruler(scores, **fields):
    """Two tasks whose mean at each length is the given score."""
    return [
        scored(setup(task=task, suite="ruler", **fields), "ruler", 0, length, score / 100 * lean)
        for task, lean in (("ruler-vt", 0.99), ("ruler-cwe", 1.01))
        for length, score in zip(RULER_LENGTHS, scores, strict=True)
    ]


def table(shared_data, name):
    with (shared_data / "published" / name).open() as file:
        return list(csv.DictReader(file))


def test_rulers_aggregate_example():
    result = summarize(ruler([96.6, 96.3, 95.2, 93.2, 87.0, 81.2]))
    (score,) = result.benchmarks
    assert score.effective_length == 65_536
    averages = (score.average, score.weighted_increasing, score.weighted_decreasing)
    assert [round(average, 1) for average in averages] == [91.6, 89.0, 94.1]
    assert "the effective length is 65,536 tokens" in result.verdict
    assert "covers 2 tasks" in result.verdict


def test_rulers_threshold_must_be_exceeded():
    assert summarize(ruler([85.7, 85.6, 0, 0, 0, 0])).benchmarks[0].effective_length == 4096


def test_a_length_that_one_task_lacks_is_left_out_of_rulers_mean():
    overflow = trial(setup(task="ruler-vt", suite="ruler"), 0, 131_072, "overflow")
    (score,) = summarize([*ruler([90] * 6), overflow]).benchmarks
    assert [row.length for row in score.by_length] == RULER_LENGTHS[:-1]
    assert "131,072" in score.verdict


def test_each_model_has_its_own_ruler_score():
    rows = ruler([90] * 6, model="a") + ruler([80] * 6, model="b")
    scores = summarize(rows).benchmarks
    assert [(each.label, round(each.average)) for each in scores] == [("a", 90), ("b", 80)]


def test_rulers_table_is_reproduced(shared_data):
    for row in table(shared_data, "ruler-table.csv"):
        (score,) = summarize(ruler([float(row[str(n)]) for n in RULER_LENGTHS])).benchmarks
        special = {">128K": 131_072, "<4K": None}
        published = row["effective"]
        length = special[published] if published in special else int(published[:-1]) * 1024
        assert score.effective_length == length, row["model"]
        ours = [score.average, score.weighted_increasing, score.weighted_decreasing]
        theirs = [float(row[name]) for name in ("avg", "wavg_inc", "wavg_dec")]
        assert ours == pytest.approx(theirs, abs=0.1), row["model"]


def test_nolimas_base_score_example():
    rows = [
        scored(setup(), "nolima", item, length, share)
        for item, shares in enumerate([(0.9, 1, 0.8), (0.6, 0.5, 0.8)])
        for length, share in zip((250, 500, 1000), shares, strict=True)
    ]
    (score,) = summarize(rows).benchmarks
    assert (score.base_score, score.threshold) == (pytest.approx(90), pytest.approx(76.5))


def test_nolimas_table_is_reproduced(shared_data):
    for row in table(shared_data, "nolima-table.csv"):
        scores = {500: row["base"]} | {int(key): row[key] for key in row if key.isdigit()}
        rows = [scored(setup(), "nolima", 0, n, float(text) / 100) for n, text in scores.items()]
        (score,) = summarize(rows).benchmarks
        length = 500 if row["effective"] == "<1K" else int(row["effective"][:-1]) * 1000
        assert score.effective_length == length, row["model"]
