import json
from pathlib import Path

import pytest

from tests.support.scoring import score
from unrot.core.errors import InputError
from unrot.core.task import Recipe
from unrot.core.tokens import OFFLINE
from unrot.tasks.registry import open_task

NEEDLE = {
    "id": "0001",
    "system_prompt": "Read closely.",
    "task_template": "Story: {haystack}\nAsked: {question}",
    "needle": "{CHAR} keeps a pet {1}.",
    "questions": {"onehop": "Who owns a {2}?", "twohop": "Who owns something that {3}?"},
    "distractors": {"onehop": "The shop had a poster of a {2}."},
    "character_set": ["Mara", "Theo"],
    "tests": {
        "T1": {"input_args": ["gecko", "reptile", "sheds its skin"]},
        "T2": {"input_args": ["finch", "bird", "grows feathers"]},
    },
}


def with_data(*needles, options=""):
    Path("set.json").write_text(json.dumps(needles))
    return open_task(f"needle-latent:data=set.json{options}")


def test_one_and_two_hops_ask_about_the_same_facts():
    one, two, both = (open_task(f"needle-latent{o}") for o in (":hops=1", ":hops=2", ""))
    assert one.item_count == two.item_count == both.item_count / 2 >= 100
    for item in range(10):
        near, far = (task.build(Recipe(item, 300)) for task in (one, two))
        assert near.evidence[0].text == far.evidence[0].text
        assert near.request.query != far.request.query
        assert (near.factors, far.factors) == ({"hops": "1"}, {"hops": "2"})
    asked = [both.build(Recipe(item, 0)) for item in range(both.item_count)]
    assert len({case.request.query for case in asked}) == both.item_count
    assert {len(case.distractors) for case in asked} == {3}


def test_naming_people_from_the_filler_too_earns_nothing():
    task = open_task("needle-latent")
    case = task.build(Recipe(0, 300))
    assert score(task, case, f"{case.answers[0]}, Radek, Pooja").value == 0


def test_a_needle_set_is_crossed_and_filled():
    task = with_data(NEEDLE)
    built = [task.build(Recipe(item, 1_000, 40)) for item in range(task.item_count)]
    assert len({case.request.query for case in built}) == 4
    for case in built:
        prompt = case.request.text()
        assert prompt.startswith("Read closely.\n\nStory: ")
        assert prompt.endswith(f"\nAsked: {case.request.query}")
        assert f"{case.answers[0]} keeps a pet" in prompt
        assert "{" not in prompt
        assert OFFLINE.count_request(case.request) == pytest.approx(1_000, rel=0.03)
        assert len(case.distractors) == (case.factors["question_type"] == "onehop")
        assert all(18 <= d.depth <= 82 and abs(d.depth - 40) >= 18 for d in case.distractors)
    assert with_data(NEEDLE, options=",hops=2").item_count == 2


def test_gold_answers_serve_a_needle_without_a_character():
    needle = {
        "needle": "The key is under the {1}.",
        "questions": {"direct": "Where is the key?"},
        "tests": {"T1": {"input_args": ["doormat"], "gold_answers": ["doormat", "mat"]}},
    }
    assert with_data(needle).build(Recipe(0, 300)).answers == ("doormat", "mat")
    with pytest.raises(InputError, match="no twohop question, only direct"):
        with_data(needle, options=",hops=2")


@pytest.mark.parametrize(
    ("reply", "contains", "strict"), [("mara", 0, 1), ("Theo or Mara", 1, 0), ("Mara.", 1, 1)]
)
def test_contains_is_reported_beside_the_strict_score(reply, contains, strict):
    task = with_data({**NEEDLE, "character_set": ["Mara"]})
    got = score(task, task.build(Recipe(0, 300)), reply)
    assert (got.metrics["nolima"], got.value) == (contains, strict)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"needle": " "}, "needle: is empty"),
        ({"questions": {}}, "questions"),
        ({"character_set": []}, "no character_set"),
        ({"needle": "{CHAR} has {4}."}, r"tests.T1.input_args has no value for \{4}"),
        ({"needle": "A pet {1}."}, "tests.T1 needs gold_answers"),
        ({"task_template": "{question}"}, "task_template needs"),
    ],
)
def test_a_malformed_needle_set_is_refused_with_file_and_row(change, complaint):
    with pytest.raises(InputError, match=rf"set\.json, row 2: .*{complaint}"):
        with_data(NEEDLE, {**NEEDLE, **change})
