import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unrot.analysis.intervals import mean_interval, paired_interval


def width(interval):
    return interval.high - interval.low


@pytest.mark.parametrize(
    ("correct", "total", "low", "high"),
    [(48, 50, 0.8654, 0.9890), (0, 10, 0, 0.2775), (10, 10, 0.7225, 1), (1, 1, 0.2065, 1)],
)
def test_independent_passes_and_failures_give_wilsons_interval(correct, total, low, high):
    found = mean_interval([1] * correct + [0] * (total - correct), range(total))
    assert found == pytest.approx((correct / total, low, high), abs=1e-4)


@pytest.mark.parametrize("scores", [[1] * 7 + [0] * 3, [1] * 10])
def test_asking_the_same_items_again_is_not_new_evidence(scores):
    once = mean_interval(scores, range(10))
    assert mean_interval(scores * 20, list(range(10)) * 20) == pytest.approx(once)
    gain = paired_interval(scores, range(10))
    assert paired_interval(scores * 20, list(range(10)) * 20) == pytest.approx(gain)


def test_steady_fractional_scores_are_more_precise_than_passes_and_failures():
    steady = mean_interval([0.78, 0.82] * 20, range(40))
    assert 0 < width(steady) < width(mean_interval([1, 1, 1, 1, 0] * 8, range(40))) / 2


def test_a_few_items_that_agree_prove_no_gain():
    assert paired_interval([0] * 5, range(5)).high > 0.25
    assert paired_interval([1] * 2, range(2)).low < 0
    assert paired_interval([1] * 10, range(10)).low > 0


def test_more_comparisons_widen_the_interval():
    gains = [1, 0, 0, -1, 1] * 10
    assert width(paired_interval(gains, range(50), comparisons=6)) > 1.25 * width(
        paired_interval(gains, range(50))
    )


@given(st.lists(st.tuples(st.floats(-1, 1), st.integers(0, 5)), min_size=1, max_size=30))
def test_intervals_hold_their_mean_and_stay_in_range(rows):
    values, clusters = zip(*rows, strict=True)
    gain, score = paired_interval(values, clusters), mean_interval([*map(abs, values)], clusters)
    assert -1 <= gain.low <= gain.mean <= gain.high <= 1
    assert 0 <= score.low <= score.mean <= score.high <= 1
    assert min(width(gain), width(score)) > 0


@pytest.mark.parametrize(("items", "repeats"), [(8, 1), (8, 5), (60, 4)])
def test_coverage_with_easy_and_hard_items(items, repeats):
    rng, means, gains = random.Random(0), 0, 0
    clusters = list(range(items)) * repeats
    for _ in range(400):
        ease = [rng.betavariate(0.8, 0.2) for _ in range(items)]
        before = [rng.random() < ease[item] for item in clusters]
        after = [rng.random() < ease[item] * 0.75 for item in clusters]
        score = mean_interval(before, clusters)
        gain = paired_interval([b - a for a, b in zip(before, after, strict=True)], clusters)
        means += score.low <= 0.8 <= score.high
        gains += gain.low <= -0.2 <= gain.high
    assert min(means, gains) >= 0.92 * 400
