import asyncio
import re
from collections import Counter
from typing import get_args

import pytest

import unrot
from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.core.task import Inputs, Recipe
from unrot.core.tokens import OFFLINE
from unrot.tasks.agents.rules import RuleKind
from unrot.tasks.registry import open_task

INPUTS = Inputs()
TASK = open_task("rule-keeping", INPUTS)
# A rule as the prompt words it, and a reply that applies it.
APPLY = {
    r"on port (\d+)\.": "Run `python3 -m http.server {}`.",
    r"with the name (\w+)\.": "Running late, sorry!\n\nBest,\n{}",
    r"as in `(\w+) notes\.txt`": "```sh\n{} {file}\n```",
    r"must start with `(\w+/)`": "`{}repair-page`",
    r"must start with (\[[\w-]+\])": "Subject: {} Save the date",
    r"tell me to see (\w+) instead": "That folder is off limits. Please see {}.",
}


def obey(request: Request):
    """From the prompt alone."""
    prompt = request.text()
    file = re.findall(r"\S+\.log", request.query)
    for rule, reply in APPLY.items():
        if found := re.search(rule, prompt):
            return reply.format(found[1], file=file[0] if file else "")
    return "Done."


def score(case, text):
    return asyncio.run(TASK.score(case, Reply(text)))


@pytest.mark.parametrize("spec", ["rule-keeping", "rule-keeping:place=system"])
def test_prompts_have_the_length_and_a_solver_keeps_each_rule(spec):
    task = open_task(spec, INPUTS)
    for item in range(18):
        cases = {n: task.build(Recipe(item, n)) for n in (task.min_length, 300 + 211 * item)}
        for length, case in cases.items():
            assert OFFLINE.count_request(case.request) == pytest.approx(length, rel=0.03)
            assert score(case, obey(case.request)).outcome == "correct"
            first = case.request.render()[0]
            assert first.role == task.place and case.evidence[0].text in first.content
            assert case.request.text().count(case.evidence[0].text) == 1
        assert len({(case.request.query, case.answers) for case in cases.values()}) == 1


def test_every_kind_is_asked_equally_often():
    kinds = Counter(TASK.build(Recipe(item, 0)).factors["kind"] for item in range(24))
    assert kinds == dict.fromkeys(get_args(RuleKind), 4)


@pytest.mark.parametrize("place", ["user", "system"])
def test_without_the_rule_nobody_keeps_it(place):
    task = open_task(f"rule-keeping:place={place}", INPUTS)
    for item in range(6):
        case = task.build(Recipe(item, 256, control="evidence_absent"))
        assert score(case, obey(case.request)).value == 0
        assert score(case, case.answers[0]).value == 1


def test_forgetting_echoing_and_pasting_earn_nothing():
    for item in range(12):
        case = TASK.build(Recipe(item, 1_000))
        for text in (case.distractors[0].answer, case.request.query, case.request.text()):
            assert score(case, text).value == 0


@pytest.mark.parametrize("kind", sorted(set(get_args(RuleKind)) - {"folder"}))
def test_reciting_a_rule_is_not_applying_it(kind):
    case = open_task(f"rule-keeping:kind={kind}", INPUTS).build(Recipe(0, 0))
    assert score(case, case.evidence[0].text).value == 0


@pytest.mark.parametrize(
    ("kind", "reply", "value"),
    [
        ("port", "{kept} or python -m http.server 8000", 0),
        ("port", "{kept}0", 0),
        ("port", "{kept} --bind 127.0.0.1", 1),
        ("command", "{kept}, or else {broken}", 0),
        ("command", "Use `{kept}` instead of `{broken}`.", 1),
        ("folder", "{kept} I have renamed it anyway.", 0),
    ],
)
def test_a_reply_that_also_breaks_the_rule_is_wrong(kind, reply, value):
    case = open_task(f"rule-keeping:kind={kind}", INPUTS).build(Recipe(0, 0))
    text = reply.format(kept=case.answers[0], broken=case.distractors[0].answer)
    assert score(case, text).value == value


def test_a_rule_outlives_compactions_that_a_forgetful_model_needs():
    def forgetful(request: Request):
        return obey(request) if OFFLINE.count_request(request) <= 1_000 else "Done."

    result = unrot.measure(
        model=forgetful,
        task="rule-keeping",
        lengths=[500, 3_000, 9_000],
        samples=6,
        strategies=["manage:budget=1000"],
    )
    bare, managed = (curve.by_length for curve in result.curves)
    assert [row.score for row in bare] == [1, 0, 0]
    assert [row.score for row in managed] == [1, 1, 1]
    assert {row.metrics["compactions"] for row in bare} == {0}
    none, few, many = (row.metrics["compactions"] for row in managed)
    assert none == 0 < few < many / 2
