import re
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.benchmark_solvers import SOLVERS
from tests.support.scoring import score
from unrot.core.errors import InputError
from unrot.core.task import Inputs, Recipe
from unrot.core.tokens import OFFLINE
from unrot.models import load_tokenizer
from unrot.tasks.registry import SUITES, open_task

every_task = pytest.mark.parametrize("spec", SOLVERS)
INPUTS = Inputs()


@cache
def opened(spec):
    return open_task(spec, INPUTS)


def check(spec, task, recipe):
    case = task.build(recipe)
    size = task.inputs.tokenizer.count_request(case.request)
    assert size == pytest.approx(recipe.length, rel=0.03)
    solved = SOLVERS[spec](case.request)
    expected = case.answers[:1] if SOLVERS[spec].__name__ == "designer" else case.answers
    assert sorted(solved) == sorted(expected)
    text = case.request.text()
    assert all(placed.text in text for placed in (*case.evidence, *case.distractors))
    return case


def test_the_whole_ruler_suite_has_solvers():
    assert len(SUITES["ruler"]) == 13
    assert all(opened(name).name == name and name in SOLVERS for name in SUITES["ruler"])


@every_task
@settings(max_examples=12)
@given(
    item=st.integers(0, 500),
    seed=st.integers(0, 3),
    depth=st.sampled_from([0, 10, 50, 90, 100]),
    extra=st.integers(0, 120) | st.integers(0, 6_000),
)
def test_prompts_have_the_length_and_a_solver_finds_the_gold(spec, item, seed, depth, extra):
    task = opened(spec)
    check(spec, task, Recipe(item, task.min_length + extra, depth, seed))


@pytest.mark.parametrize("spec", [spec for spec in SOLVERS if ":" not in spec])
def test_only_the_length_changes_up_to_a_million_tokens(spec):
    task = opened(spec)
    short = check(spec, task, Recipe(3, task.min_length))
    long = check(spec, task, Recipe(3, 1_000_000))
    assert (long.answers, long.request.query) == (short.answers, short.request.query)
    pieces = [d.text for d in long.request.documents] + [m.content for m in long.request.messages]
    assert max(map(len, pieces)) < 2_500


@pytest.mark.download
@pytest.mark.parametrize("spec", [spec for spec in SOLVERS if spec != "ruler-cwe"])
def test_lengths_hold_with_a_tokenizer_that_splits_digits(spec):
    tokenizer = load_tokenizer("hf:HuggingFaceTB/SmolLM2-135M-Instruct")
    task = open_task(spec, Inputs(tokenizer=tokenizer))
    assert task.min_length <= 1_000
    for item in range(5):
        check(spec, task, Recipe(item, task.min_length + 7 * item))


@every_task
def test_the_same_recipe_gives_the_same_case(spec):
    recipe = Recipe(7, 4_000, 30, seed=2)
    case = opened(spec).build(recipe)
    assert opened(spec).build(recipe) == case
    assert opened(spec).build(replace(recipe, seed=3)).request != case.request
    refilled = opened(spec).build(replace(recipe, filler=99))
    assert refilled.answers == case.answers


@every_task
def test_the_ideal_reply_scores_and_echoes_do_not(spec):
    task = opened(spec)
    for item in range(5):
        case = task.build(Recipe(item, 4_000))
        ideal = score(task, case, case.ideal_reply or case.answers[0])
        assert (ideal.value, ideal.outcome) == (1, "correct")
        assert set(ideal.metrics.values()) == {1}
        assert ("ruler" in ideal.metrics) == spec.startswith("ruler")
        assert score(task, case, case.request.query).value == 0
        assert case.request.max_output_tokens > OFFLINE.count(case.ideal_reply or case.answers[0])
        if not case.unanswerable:
            assert score(task, case, "The text does not say.").outcome == "abstained"


@every_task
def test_pasting_the_context_earns_nothing(spec):
    task = opened(spec)
    for item in range(5):
        case = task.build(Recipe(item, 4_000))
        pasted = case.request.context() or "\n".join(m.content for m in case.request.messages)
        assert score(task, case, pasted).value == 0


@every_task
def test_controls_keep_only_the_evidence_or_none_of_it(spec):
    task = opened(spec)
    for item in range(5):
        whole = task.build(Recipe(item, 8_000))
        absent = task.build(Recipe(item, task.min_length, control="evidence_absent"))
        assert not absent.evidence and not absent.unanswerable
        assert not any(placed.text in absent.request.text() for placed in whole.evidence)
        if "evidence_only" in task.controls:
            oracle = task.build(Recipe(item, 8_000, control="evidence_only"))
            assert oracle.answers == whole.answers
            assert all(placed.text in oracle.request.text() for placed in oracle.evidence)
            assert OFFLINE.count_request(oracle.request) < task.min_length


@every_task
def test_the_users_framing_is_kept_and_counted(spec):
    system = "You are the help desk. " * 60
    inputs = Inputs(system=system, template="<notes>\n{context}\n</notes>\n{question}")
    task = open_task(spec, inputs, {"instruction_place": "both"})
    case = task.build(Recipe(0, task.min_length))
    assert OFFLINE.count_request(case.request) == pytest.approx(task.min_length, rel=0.03)
    first, *_, last = case.request.render()
    assert first.content.startswith(system) and last.content.startswith("<notes>")
    assert case.request.text().count(case.request.instruction) == 2


@pytest.mark.parametrize("spec", ["chat-memory", "coreference"])
def test_an_instruction_before_a_chat_comes_before_its_history(spec):
    usual = opened(spec).build(Recipe(0, 1_000)).request
    early = open_task(f"{spec}:instruction_place=before").build(Recipe(0, 1_000)).request
    assert early.text().startswith(usual.instruction)
    assert early.render()[-1].content == usual.query


@pytest.mark.parametrize(
    "spec",
    ["ruler-niah-single-1", "ruler-niah-multikey-3", "multi-doc-qa", "key-value", "coreference"],
)
@pytest.mark.parametrize("depth", [0, 25, 100])
def test_the_evidence_is_at_the_depth_asked_for(spec, depth):
    case = opened(spec).build(Recipe(1, 16_000, depth))
    text = case.request.text()
    assert 100 * text.index(case.evidence[0].text) / len(text) == pytest.approx(depth, abs=2)
    assert case.evidence[0].depth == pytest.approx(depth, abs=2)


@pytest.mark.parametrize(
    ("spec", "kinds"), [("chat-memory", 5), ("graph-walk", 2), ("coreference:needles=4", 4)]
)
def test_kinds_are_balanced_and_meet_every_depth(spec, kinds):
    drawn = [str(opened(spec).build(Recipe(item, 0)).factors) for item in range(200)]
    assert set(Counter(drawn).values()) == {200 // kinds}
    for depths in (2, 4, 5):
        assert len({(item % depths, kind) for item, kind in enumerate(drawn)}) == depths * kinds


def test_one_kind_of_memory_can_be_chosen_among_generated_questions():
    task = opened("chat-memory:kind=update")
    assert {task.build(Recipe(item, 0)).factors["kind"] for item in range(5)} == {"update"}
    with pytest.raises(InputError, match="generated"):
        open_task("chat-memory:kind=update,data=chats.json")


def test_chats_are_in_date_order_and_focus_keeps_the_evidence():
    focused = open_task("chat-memory:history=focused")
    assert "says nothing about long prompts" in focused.inputs.warnings[0]
    for item in range(10):
        recipe = Recipe(item, 8_000, depth=item * 11)
        full, short = opened("chat-memory").build(recipe), focused.build(recipe)
        dates = re.findall(r"\[(\d+-\d+-\d+)\]", full.request.text())
        assert dates == sorted(dates) and len(dates) > 50
        assert (short.answers, short.request.query) == (full.answers, full.request.query)
        assert [e.text for e in short.evidence] == [e.text for e in full.evidence]
        assert len(short.request.messages) <= 6
