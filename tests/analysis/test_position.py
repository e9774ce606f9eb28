import random

import pytest

from tests.support.trials import DEPTHS, setup, trial
from unrot.analysis.summary import summarize

X = setup()


def position(chance, items=100, seed=0, crossed=False):
    """`chance(depth, item)` of a right answer. Crossed items are asked at every depth."""
    rng = random.Random(seed)
    rows = [
        trial(X, item, 1000, "correct" if rng.random() < chance(at, item) else "wrong", depth=at)
        for item in range(items)
        for at in (DEPTHS if crossed else [DEPTHS[item % 5]])
    ]
    return summarize(rows).curves[0].position


@pytest.mark.parametrize(("crossed", "items"), [(False, 200), (True, 40)])
def test_a_real_u_is_found(crossed, items):
    found = position(lambda at, _: 0.35 + 0.6 * abs(at - 50) / 50, items, crossed=crossed)
    assert (found.u_shaped, found.worst_depth) == (True, 50)


def test_a_slope_is_not_a_u():
    found = position(lambda depth, _: 0.1 + 0.0085 * depth, 200)
    assert (found.u_shaped, found.worst_depth) == (False, 0)


def test_noise_is_rarely_a_finding():
    found = [position(lambda *_: 0.7, 30, seed) for seed in range(100)]
    assert sum(each.worst_depth is not None or each.u_shaped for each in found) <= 4


def test_one_hard_item_at_many_lengths_is_not_a_bad_depth():
    rows = [
        trial(X, item, length, "wrong" if item == 2 else "correct")
        for item in range(15)
        for length in range(1000, 21_000, 1000)
    ]
    found = summarize(rows).curves[0].position
    assert (found.worst_depth, found.u_shaped) == (None, False)


def test_length_is_not_mistaken_for_depth():
    rows = [trial(X, item, 1000, depth=0 if item < 50 else 50) for item in range(60)]
    rows += [trial(X, n, 9000, "wrong", depth=0 if n < 70 else 50) for n in range(60, 120)]
    assert summarize(rows).curves[0].position.worst_depth is None


def test_a_task_that_ignores_the_depth_has_no_position_curve():
    rows = [trial(X, item, 1000, evidence_depths=[2, 5]) for item in range(20)]
    assert summarize(rows).curves[0].position.by_depth == ()


def test_scattered_depths_are_pooled():
    rows = [trial(X, item, 1000, depth=item * 2.5) for item in range(41)]
    found = summarize(rows).curves[0].position.by_depth
    assert [row.label for row in found] == ["0–20%", "20–40%", "40–60%", "60–80%", "80–100%"]
    assert [row.attempted for row in found] == [8, 8, 8, 8, 9]
