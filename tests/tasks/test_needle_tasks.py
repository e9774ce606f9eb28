import re
from collections import Counter

import pytest

from tests.support.scoring import score
from unrot.core.errors import InputError
from unrot.core.task import Inputs, Recipe
from unrot.core.tokens import OFFLINE
from unrot.tasks.needles.facts.kinds import KINDS
from unrot.tasks.needles.facts.lists import LISTS
from unrot.tasks.registry import open_task
from unrot.tasks.scoring.matching import mentions

INPUTS = Inputs()  # shared, so that the filler is made once
HIDING = [
    "needle",
    "needle:distractors=16",
    "needle-semantic:distractors=4,unanswerable=0.3",
    "needle-semantic:shuffle=true",
    "needle-latent",
    "needle-latent:hops=2,distractors=8",
    "multi-needle",
    "multi-needle:needles=10,distractors=7",
    "uuid-chain",
]
DEPTHS = (0, 25, 50, 75, 100)


def cases(spec, count, length=1_000, **recipe):
    task = open_task(spec, INPUTS)
    recipes = [Recipe(item, length, DEPTHS[item % 5], **recipe) for item in range(count)]
    return task, [task.build(each) for each in recipes]


def pattern(template, name):
    escaped = re.escape(template).replace(r"a\ \{value", r"an?\ \{value")
    return escaped.replace(r"\{name\}", name).replace(r"\{value\}", r"(\w+)")


def solve(prompt, kinds):
    """Reads the question off the prompt, then every statement that answers it."""
    question = prompt.rpartition("Question: ")[2]
    for kind in kinds:
        if asked := re.fullmatch(pattern(kind.question, r"(\w+ \w+)"), question):
            return [v for p in kind.phrasings for v in re.findall(pattern(p, asked[1]), prompt)]
    raise AssertionError(question)


@pytest.mark.parametrize("spec", [*HIDING, "repeated-words"])
def test_prompts_have_the_length_asked_for_and_the_ideal_reply_is_correct(spec):
    task = open_task(spec, INPUTS)
    sizes = {task.min_length: 40, 1_000: 5, 8_000: 2}
    if ":" not in spec:
        sizes[task.max_length or 1_000_000] = 1
    for length, count in sizes.items():
        for case in cases(spec, count, length)[1]:
            assert OFFLINE.count_request(case.request) == pytest.approx(length, rel=0.03)
            prompt = case.request.text()
            assert all(prompt.count(p.text) == 1 for p in (*case.evidence, *case.distractors))
            assert score(task, case, case.ideal_reply or case.answers[0]).value == 1


@pytest.mark.parametrize("spec", HIDING)
def test_only_length_changes_along_a_curve(spec):
    for short, long in zip(cases(spec, 3)[1], cases(spec, 3, 3_000)[1], strict=True):
        assert (short.request.query, short.answers) == (long.request.query, long.answers)
        assert [p.text for p in short.evidence] == [p.text for p in long.evidence]
        assert [p.text for p in short.distractors] == [p.text for p in long.distractors]


@pytest.mark.parametrize("spec", HIDING)
def test_echoing_the_question_or_the_prompt_earns_nothing(spec):
    task, built = cases(spec, 5)
    for case in built:
        assert score(task, case, case.request.query).value == 0
        if not case.unanswerable:
            assert score(task, case, case.request.text()).value == 0


@pytest.mark.parametrize("spec", HIDING)
def test_controls(spec):
    for case in cases(spec, 10, control="evidence_only")[1]:
        assert {d.text for d in case.request.documents} == {p.text for p in case.evidence} != set()
    for case in cases(spec, 10, control="evidence_absent")[1]:
        assert not case.unanswerable
        assert not any(mentions(case.request.text(), answer) for answer in case.answers)


def test_the_minimum_length_allows_for_the_users_system_prompt():
    task = open_task("needle", Inputs(system="Be brief and be exact. " * 50))
    built = task.build(Recipe(0, task.min_length))
    assert OFFLINE.count_request(built.request) == pytest.approx(task.min_length, rel=0.03)


@pytest.mark.parametrize("name", ["needle", "needle-semantic"])
def test_a_solver_finds_exactly_the_gold_value(name):
    for case in cases(f"{name}:distractors=8,unanswerable=0.2", 80, 500)[1]:
        assert solve(case.request.text(), KINDS) == ([] if case.unanswerable else [*case.answers])


def test_the_first_items_cover_every_kind_and_no_kind_keeps_its_depth():
    _, built = cases("needle", 3 * len(KINDS), 128)
    kinds = [re.sub(r"(?<=. )[A-Z]\w+ [A-Z]\w+", "", case.request.query) for case in built]
    assert len(set(kinds[: len(KINDS)])) == len(KINDS)
    assert len({(kind, item % 5) for item, kind in enumerate(kinds)}) > 2 * len(KINDS)


def test_adding_distractors_keeps_the_items():
    for bare, crowded in zip(
        cases("needle", 5)[1], cases("needle:distractors=4", 5)[1], strict=True
    ):
        assert bare.evidence[0].text == crowded.evidence[0].text


def test_the_chosen_distractor_is_named_and_lists_earn_nothing():
    task, built = cases("needle:distractors=4", 10)
    assert task.chance == 0.2
    for case in built:
        fooled = score(task, case, case.distractors[2].answer)
        assert (fooled.outcome, fooled.detail) == ("distractor", "distractor 3")
        assert score(task, case, f"{case.answers[0]}, {case.distractors[0].answer}").value == 0


def test_listing_every_value_of_the_kind_earns_nothing():
    task, built = cases("needle", len(KINDS), 128)
    cello = next(case for case in built if "instrument" in case.request.query)
    assert score(task, cello, f"It is the {cello.answers[0]}. A fine choice!").value == 1
    assert score(task, cello, ", ".join(KINDS[0].values)).value == 0


def test_abstaining_is_told_from_inventing():
    task, built = cases("needle:unanswerable=0.25", 40, 200)
    assert sum(case.unanswerable for case in built) == 10
    assert len({case.request.instruction for case in built}) == 1
    assert task.chance == 0.25
    outcomes = Counter(
        (case.unanswerable, reply, score(task, case, reply).outcome)
        for case in built
        for reply in ("Not stated.", "Xyzzy")
    )
    assert outcomes == {
        (True, "Not stated.", "correct"): 10,
        (True, "Xyzzy", "wrong"): 10,
        (False, "Not stated.", "abstained"): 30,
        (False, "Xyzzy", "wrong"): 30,
    }


@pytest.mark.parametrize(
    "spec",
    ["needle:distractors=17", "needle:unanswerable=1", "uuid-chain:hops=1", "needle-latent:hops=3"],
)
def test_impossible_options_are_refused(spec):
    with pytest.raises(InputError, match=spec.partition(":")[2].partition("=")[0]):
        open_task(spec)


def test_multi_needle_is_solved_from_the_prompt_and_spans_the_context():
    for case in cases("multi-needle:needles=4,distractors=4", 20)[1]:
        assert set(solve(case.request.text(), LISTS)) == set(case.answers)
        assert case.evidence[-1].depth - case.evidence[0].depth > 65


def test_multi_needle_needs_every_fact_and_nothing_else():
    task, (case,) = cases("multi-needle:needles=4,distractors=1", 1)
    assert score(task, case, " and ".join(reversed(case.answers))).outcome == "correct"
    short = score(task, case, ", ".join(case.answers[:3]))
    assert (short.value, short.outcome, short.metrics) == (0, "partial", {"recall": 0.75})
    assert score(task, case, case.distractors[0].answer).outcome == "distractor"
    for extra in set(case.notes["rivals"]) - set(case.answers):
        assert score(task, case, f"{case.ideal_reply}, {extra}").value == 0


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("1. {}\n2. {}\n3. {}\n4. Klingon", 0),
        ("{}, {}, {} and Klingon.", 0),
        ("The list:\n\n1. {}\n2. {}\n3. {}", 1),
        ("{}, {}, and the {}.", 1),
        ("- {}, Peru\n- {}, Egypt\n- {}, Japan", 1),
        ("Sure, the text mentions {}, {} and {}.", 1),
    ],
)
def test_multi_needle_sees_an_invented_entry(reply, value):
    task, (case,) = cases("multi-needle", 1)
    assert score(task, case, reply.format(*case.answers)).value == value


def follow(prompt):
    links = dict(re.findall(r"ID (\S+) points to (\S+)\.", prompt))
    chain = re.findall(r"starts at (\S+)", prompt)
    while chain[-1] in links:
        chain.append(links[chain[-1]])
    return chain


@pytest.mark.parametrize("hops", [2, 5])
def test_uuid_chain_is_solved_from_the_prompt_and_is_out_of_order(hops):
    for case in cases(f"uuid-chain:hops={hops}", 20, 2_000)[1]:
        prompt = case.request.text()
        chain = follow(prompt)
        assert (len(chain), chain[-1]) == (hops + 1, case.answers[0])
        places = [prompt.index(f"ID {link} points") for link in chain[:-1]]
        assert places != sorted(places)
        assert prompt.count("points to") == 3 * hops


def test_uuid_chain_scoring():
    task, (case,) = cases("uuid-chain", 1)
    start, first, second, end = follow(case.request.text())
    decoy = case.distractors[-1].answer
    expected = {
        end.upper(): ("correct", 1),
        f"{start} -> {first} -> {second} -> {end}": ("correct", 1),
        f"It ends at {end}, having started at {start}.": ("correct", 1),
        f"{first} -> {end}, so the answer is {second}": ("partial", 2 / 3),
        first: ("partial", 1 / 3),
        start: ("wrong", 0),
        end[:-1]: ("wrong", 0),
        f"{decoy} or {end}": ("wrong", 0),
        decoy: ("distractor", 0),
        "I could not find it.": ("abstained", 0),
    }
    for reply, wanted in expected.items():
        got = score(task, case, reply)
        assert (got.outcome, got.metrics["hops_followed"]) == wanted, reply
        assert got.value == (got.outcome == "correct")


@pytest.mark.download
def test_similarities_span_a_range_and_do_not_change_with_length():
    task, short = cases("needle-similarity", 40, 200)
    to_question = [case.factors["needle_question_similarity"] for case in short]
    to_haystack = [case.factors["needle_haystack_similarity"] for case in short]
    assert min(to_question) < 0.6
    assert max(to_question) > 0.85
    assert max(to_haystack) - min(to_haystack) > 0.1
    assert cases("needle-similarity", 1, 100_000)[1][0].factors == short[0].factors
    # As unrot 0.1 built it. tests/release leaves this task out, since it needs a download.
    released = task.build(Recipe(1, 1_300, 20.0, seed=1))
    assert released.request.digest() == "2b9f905d5db72e469eec58b095568bcf"
