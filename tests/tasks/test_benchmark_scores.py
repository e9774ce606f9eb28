import asyncio
import itertools

import pytest

from unrot.core.reply import Reply
from unrot.core.task import Recipe
from unrot.tasks.benchmark import metrics
from unrot.tasks.registry import open_task

CODE = "Qw3rTy7uIo9p"


@pytest.mark.parametrize(
    ("metric", "arguments", "expected"),
    [
        (metrics.share_present, ("912345678", ["1234567", "7654321"]), 0.5),
        (metrics.any_present, ("not oslo", ["Oslo", "the capital"]), 1),
        (metrics.best_subspan_em, ("us navy, maybe", ["The U.S. Navy"]), 1),
        (metrics.best_subspan_em, ("Answer:\nUS Navy", ["The U.S. Navy"]), 0),
        (metrics.best_subspan_em, ("\nUS Navy", ["The U.S. Navy"]), 0),
        (metrics.openai_mrcr, ("Ab3red box", "Ab3red fox", "Ab3"), 0.8571),
        (metrics.openai_mrcr, ("Ab3 red fox", "Ab3red fox", "Ab3"), 0.9333),
        (metrics.openai_mrcr, ("Sure: Ab3red fox", "Ab3red fox", "Ab3"), 0),
        (metrics.deepmind_mrcr, (f"Sure: {CODE} red fox", f"{CODE}red fox", CODE), 1),
        (metrics.deepmind_mrcr, ("red fox", f"{CODE}red fox", CODE), 0),
        (metrics.graphwalks_f1, ("Final Answer: [a, b, x, y]", "abc"), 0.5714),
        (metrics.graphwalks_f1, ("Final Answer: [a, b, x, y]\n", "abc"), 0),
        (metrics.graphwalks_f1, ("Final Answer: ['a']", "a"), 0),
        (metrics.graphwalks_f1, ("Final Answer: []", ""), 1),
        (metrics.graphwalks_f1, ("none", ""), 0),
    ],
)  # fmt: skip
def test_original_metrics(metric, arguments, expected):
    assert metric(*arguments) == pytest.approx(expected, abs=1e-4)


def scorer(spec, **factors):
    task = open_task(spec)
    cases = (task.build(Recipe(item, 4_000)) for item in itertools.count())
    case = next(case for case in cases if factors.items() <= case.factors.items())
    return case, lambda text: asyncio.run(task.score(case, Reply(text)))


def test_ruler_rewards_a_list_of_candidates_and_we_do_not():
    case, score = scorer("ruler-niah-multikey-1")
    gold, other = case.answers[0], case.distractors[0].answer
    for text in (f"{gold} or {other}", f"9{gold}"):
        assert (score(text).value, score(text).metrics) == (0, {"ruler": 1})
    assert score(other).outcome == "distractor"
    assert score(f"It is **{int(gold):,}**, as noted in 2024.").value == 1


def test_sets_earn_part_marks_less_their_extras():
    case, score = scorer("ruler-niah-multivalue")
    three = " ".join(case.answers[:3])
    assert (score(three).value, score(three).outcome) == (0.75, "partial")
    assert score(f"{three} 1111111").value == 0.5


@pytest.mark.parametrize("spec", ["key-value", "ruler-niah-multikey-3"])
def test_repeating_the_key_beside_its_value_is_fine(spec):
    case, score = scorer(spec)
    assert score(f"{case.request.query} {case.answers[0].upper()}.").value == 1
    assert score(case.answers[0][:-1]).value == 0


def test_a_second_architect_spoils_the_answer():
    case, score = scorer("multi-doc-qa")
    other = max(case.notes["rivals"]).title()
    assert score(f"It was the work of {case.answers[1]}.").value == 1
    assert score(f"{case.answers[0]}, {other}").value == 0
    assert score(f"{case.answers[0]}, {other}").metrics == {"best_subspan_em": 1}
    assert score(case.distractors[0].answer).outcome == "distractor"


@pytest.mark.parametrize(
    ("kind", "reply", "outcome", "original"),
    [
        ("update", "It is {gold} now (previously {lure}).", "correct", 1),
        ("update", "You moved from locker {lure} to {gold} on 2024-03-01.", "correct", 1),
        ("update", "{lure} or {gold}", "wrong", 1),
        ("update", "It is not {gold}.", "wrong", 1),
        ("dates", "It wasn't {gold} days.", "wrong", 1),
        ("update", "{lure}", "distractor", 0),
        ("update", "1{gold}", "wrong", 0),
        ("dates", "From 2024-03-01 to 2024-04-02, so {gold} days.", "correct", 1),
        ("dates", "From 1 March 2024 to April 2nd: {gold}.", "correct", 1),
        ("dates", "5 days in May and 3 days in June make {gold} days.", "correct", 1),
        ("dates", "{gold} days (about 7 weeks).", "correct", 1),
        ("dates", "{gold} days (5 days in May and 3 days later).", "correct", 1),
        ("dates", "{next} days", "wrong", 1),
        ("dates", "{next} or {gold} days", "wrong", 1),
        ("dates", "{next} days or {gold} days", "wrong", 1),
        ("dates", "3, 4, 5, {gold}", "wrong", 1),
        ("spread", "{workings} = {gold}, over three purchases", "correct", 1),
        ("spread", "{workings}", "wrong", 0),
        ("fact", "You called it {gold}.", "correct", 1),
        ("fact", "Not mentioned.", "abstained", 0),
        ("unanswerable", "You never mentioned one. {lure} is something else.", "correct", 1),
        ("unanswerable", "You haven't told me its name.", "correct", 1),
        ("unanswerable", "It is {lure}.", "distractor", 0),
        ("update", "I don't recall that.", "abstained", 0),
        ("unanswerable", "Rex", "wrong", 0),
    ],
)
def test_chat_memory_replies(kind, reply, outcome, original):
    case, score = scorer("chat-memory", kind=kind)
    gold = "".join(case.answers)
    scored = score(
        reply.format(
            gold=gold,
            lure="".join(lure.answer for lure in case.distractors),
            next=gold.isdigit() and int(gold) + 1,
            workings=" + ".join(case.notes["workings"][:3]),
        )
    )
    assert (scored.outcome, scored.metrics["longmemeval"]) == (outcome, original)


def test_coreference_wants_the_code_and_the_right_reply():
    case, score = scorer("coreference", ordinal="first")
    code, piece = case.answers[0][:10], case.answers[0][10:]
    assert score(f"{code} {piece}\n").value == 1
    assert (score(piece).value, score(piece).metrics) == (0, {"mrcr_openai": 0})
    other = score(case.distractors[0].answer)
    assert (other.value, other.outcome) == (0, "distractor") and other.metrics["mrcr_openai"] > 0
    assert score(case.answers[0] + " " + case.distractors[0].text).value == 0
    assert score(case.distractors[0].text + " " + case.answers[0]).value == 0
    assert open_task("coreference:needles=8").chance == 1 / 8


def test_graph_walk_reads_the_last_final_answer():
    case, score = scorer("graph-walk")
    nodes = ", ".join(case.answers)
    tidy = score(f"Final Answer: [x]\nNo, wait.\n**Final Answer:** [{nodes}]\n")
    assert (tidy.value, tidy.metrics) == (1, {"graphwalks_f1": 0})
    assert score(f" [{nodes}]").metrics == {"graphwalks_f1": 1}
    assert score(f"Final Answer: [{nodes}, w, x, y]").value == 0
    assert score("Final Answer: []").outcome == "wrong"


@pytest.mark.parametrize(
    "name",
    ["key-value", "ruler-niah-single-2", "ruler-niah-multikey-3", "ruler-vt", "agent-search"],
)
def test_a_value_counts_with_typeset_hyphens_in_italics_or_beside_chinese(name):
    case, score = scorer(name)
    value = ", ".join(case.answers)
    for reply in (value.replace("-", "\u2011"), f"值是{value}。", f"_{value}_"):
        assert score(reply).value == 1
    assert score(f"{value}0").value < 1
