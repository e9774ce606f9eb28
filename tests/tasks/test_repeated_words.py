import asyncio
from collections import Counter

import pytest

from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.core.task import Case, Recipe
from unrot.core.tokens import OFFLINE
from unrot.tasks.registry import open_task

TASK = open_task("repeated-words")


def score(gold, text):
    case = Case(Request(), (gold,), notes={"common": "cat", "odd": "cats"})
    return asyncio.run(TASK.score(case, Reply(text)))


def test_the_original_metrics():
    got = score("cat cats cat cat", "cat cat cats")
    assert got.value == 0
    assert got.metrics == {
        "levenshtein": 0.6875,
        "odd_word_present": 0,
        "word_count_delta": 1,
        "refusal": 0,
    }


def test_a_refusal_scores_zero_and_stays_out_of_the_other_means():
    got = score("cat cats cat cat", "No.")
    assert (got.value, got.outcome, got.metrics) == (0, "refused", {"refusal": 1})


@pytest.mark.parametrize(
    ("gold", "text", "in_place"),
    [
        ("cat cats cat cat", "cat cats cat", 1),
        ("cat cats cat cat", "cat cat cats cat", 0),
        ("cat cat cats", "cat cat cats\n", 1),
    ],
)
def test_position_of_the_odd_word(gold, text, in_place):
    assert score(gold, text).metrics["odd_word_in_place"] == in_place


def test_a_preamble_is_no_refusal_and_a_lost_odd_word_is_wrong():
    gold = "cat " * 20 + "cats cat"
    polite = score(gold, f'Here it is:\n"{gold}"')
    assert (polite.value, polite.metrics["refusal"]) == (1, 0)
    assert "odd_word_in_place" not in polite.metrics
    lost = score(gold, gold.replace("cats", "cat"))
    assert (lost.value, lost.detail) == (0, "lost the odd word")
    assert lost.metrics["levenshtein"] > 0.98


def test_items_differ_and_have_one_odd_word_at_the_depth():
    built = [TASK.build(Recipe(item, 300, 25)) for item in range(TASK.item_count)]
    assert len({case.answers for case in built}) == TASK.item_count
    for case in built:
        text = case.request.text().splitlines()[-1]
        assert text == case.answers[0]
        _, (odd, once) = Counter(text.split()).most_common()
        assert once == 1
        assert text.split().index(odd) / len(text.split()) == pytest.approx(0.25, abs=0.01)
        assert case.request.max_output_tokens > OFFLINE.count(text)
