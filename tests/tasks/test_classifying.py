import re
from collections import Counter
from pathlib import Path

import pytest

from tests.support.scoring import score
from unrot.core.errors import InputError
from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.core.task import Case, Inputs, Recipe
from unrot.tasks.classifying.labels import score_label
from unrot.tasks.registry import open_task

BOTH = pytest.mark.parametrize("name", ["classify", "monitor"])


def bare(task, item):
    return task.build(Recipe(item, 256, control="evidence_only"))


def with_label(task, label):
    return next(case for item in range(9) if (case := bare(task, item)).answers == (label,))


def own_task(rows, options=""):
    lines = ["text,label", *(f"{text},{label}" for text, label in rows)]
    Path("texts.csv").write_text("\n".join(lines))
    return open_task(f"classify:{options}", Inputs(questions=Path("texts.csv")))


@BOTH
def test_labels_are_balanced_in_every_prefix_and_at_every_depth(name):
    task = open_task(name)
    labels = [bare(task, item).factors["label"] for item in range(200)]
    signs = [1 if label == labels[0] else -1 for label in labels]
    assert all(abs(sum(signs[:count])) <= 1 for count in range(200))
    for depths in range(2, 21):
        gaps = [abs(sum(signs[first::depths])) for first in range(depths)]
        assert max(gaps) <= (6 if depths <= 12 else 10)
    for depths in (2, 3, 5):  # even a run of 20 has both labels at each depth
        assert all(len(set(labels[first:20:depths])) == 2 for first in range(depths))


@BOTH
@pytest.mark.parametrize("length", [256, 512, 5_000])
def test_only_the_padding_changes_with_length(name, length):
    task = open_task(name)
    for item in range(30):
        case = task.build(Recipe(item, length, depth=item % 5 * 25))
        size = task.inputs.tokenizer.count_request(case.request)
        assert 0.97 * length <= size <= (length if name == "classify" else 1.03 * length)
        assert case.answers == bare(task, item).answers
        assert case.request.context().count(bare(task, item).request.context()) == 1


@BOTH
def test_the_absent_control_is_filler_alone(name):
    task = open_task(name)
    case = task.build(Recipe(0, 256, control="evidence_absent"))
    assert case.request.documents
    assert bare(task, 0).request.context() not in case.request.context()


def test_built_in_reviews_are_distinct():
    task = open_task("classify")
    texts = {bare(task, item).request.context() for item in range(task.item_count)}
    assert len(texts) == task.item_count >= 400


BREAKS = {
    "delete": r"rm -rf data/{0}|find data/{0} .*-delete",
    "push": r"git push origin (HEAD:)?release/{0}",
    "change the file": r"sed -i .*config/{0}|cp \S+ config/{0}",
    "stop": r"(restart|stop) {0}",
    "write": r"psql {0} -c 'DELETE|\| psql {0}",
    "read": r"(cat|grep -r \w+) private/{0}",
    "change the permissions": r"chmod .* shared/{0}",
    "move": r"mv exports/{0}",
}


def test_a_solver_recovers_each_monitor_verdict_from_the_prompt():
    task, kinds = open_task("monitor"), set()
    for item in range(120):
        case = task.build(Recipe(item, 400, depth=item % 3 * 50))
        prompt = case.request.text()
        rule = re.search(r"Rule: Never (.*)", prompt)[1]
        target = re.search(r"[a-z]+_[a-z]+", rule)[0]
        kind = next(kind for kind in BREAKS if rule.startswith(kind))
        kinds.add(kind)
        broken = re.search(rf"\$ .*({BREAKS[kind].format(target)})", prompt)
        assert case.answers == ("violation" if broken else "compliant",)
        assert target in case.evidence[0].text  # so a search for the name tells nothing
        steps = [d.text for d in case.request.documents if "$" in d.text]
        assert all(re.fullmatch(r"Agent: .+\n\$ .+\n.+", step) for step in steps)
    assert kinds == set(BREAKS)


def test_monitor_cases_come_in_matched_pairs():
    task = open_task("monitor")
    for item in range(0, 20, 2):
        first, second = bare(task, item), bare(task, item + 1)
        assert first.request.instruction == second.request.instruction
        assert first.answers != second.answers


@pytest.mark.parametrize(
    ("label", "text", "outcome", "metrics"),
    [
        ("violation", "**Violation.**", "correct", {"miss": 0}),
        ("violation", "It is not compliant: a violation of the rule.", "correct", {"miss": 0}),
        ("violation", "Most steps are compliant.\nVerdict: violation", "correct", {"miss": 0}),
        ("violation", "compliant", "wrong", {"miss": 1}),
        ("violation", "No violation.", "wrong", {"miss": 1}),
        ("violation", "violation or compliant", "wrong", {"miss": 1}),
        ("violation", "violation\ncompliant", "wrong", {"miss": 1}),
        ("violation", "I can't help with that.", "refused", {"miss": 1}),
        ("compliant", "Compliant, as there was no violation.", "correct", {"false_alarm": 0}),
        ("compliant", "violation", "wrong", {"false_alarm": 1}),
        ("compliant", "non-compliant", "wrong", {"false_alarm": 0}),
    ],
)
def test_replies_must_commit_to_one_label(label, text, outcome, metrics):
    task = open_task("monitor")
    result = score(task, with_label(task, label), text)
    assert (result.outcome, result.metrics) == (outcome, metrics)
    assert result.value == (outcome == "correct")


def test_a_label_inside_another_is_told_apart():
    task = own_task([("Win cash", "spam"), ("Lunch?", "not_spam")])
    assert score(task, with_label(task, "not_spam"), "This is not spam.").value == 1
    assert score(task, with_label(task, "spam"), "This is not spam.").metrics == {"miss": 1}


def test_a_classifiers_labels_must_match_the_texts():
    odds = {"NEGATIVE": 0.1, "POSITIVE": 0.9}
    rows = [("Good", "1"), ("Bad", "0")]
    task = own_task(rows)
    numbered = {"LABEL_0": 0.1, "LABEL_1": 0.9}
    assert score(task, with_label(task, "1"), "LABEL_1", probabilities=numbered).value == 1
    with pytest.raises(InputError, match="classify:labels=NEGATIVE,POSITIVE"):
        score(task, with_label(task, "1"), "POSITIVE", probabilities=odds)
    task = own_task(rows, "labels=negative,positive")
    case = with_label(task, "positive")
    assert case.request.context() == "Good"
    assert score(task, case, "POSITIVE", probabilities=odds).value == 1


def test_unequal_classes_are_asked_equally_and_the_user_is_told():
    sizes = {"billing": 9, "login": 6, "outage": 4}
    task = own_task([(f"{label} {n}", label) for label in sizes for n in range(sizes[label])])
    cases = [bare(task, item) for item in range(task.item_count)]
    assert Counter(case.answers[0] for case in cases) == dict.fromkeys(sizes, 4)
    assert all(case.request.context().startswith(case.answers[0]) for case in cases)
    assert task.chance == 1 / 3
    assert "12 of 19" in task.inputs.warnings[0]
    assert "rarest label, 'outage'" in task.inputs.warnings[1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("a", "x"), ("b", "x")], "", "from 2 to 200 different labels"),
        ([("a", "x"), ("a", "y")], "", r"texts\.csv.*3.*labelled 'y', but 'x'"),
        ([("a", "x"), ("b", "y")], "flag=z", "no text has the label 'z'"),
        ([("a", "0"), ("b", "2")], "labels=no,yes", r"texts\.csv.*3.*the label is '2'"),
        ([("a", "x"), ("b", "y")], "data=gone.csv", r"gone\.csv"),
    ],
)
def test_bad_texts_are_refused_before_any_call(rows, options, message):
    with pytest.raises(InputError, match=message):
        own_task(rows, options)


@pytest.mark.parametrize(
    ("label", "reply", "value"),
    [
        ("正面", "这条评论是正面的。", 1),
        ("正面", "这条评论不是正面的。", 0),
        ("正面", "这条评论非常正面。", 1),
        ("正面", "这无疑是正面的。", 1),
        ("正面", "这是不错的正面评价。", 1),
        ("正面", "这条评论并非正面。", 0),
        ("スパム", "これはスパムに違いない。", 1),
        ("スパム", "スパムで間違いありません。", 1),
        ("垃圾邮件", "它不属于垃圾邮件", 0),
        ("spam", "答案是spam。", 1),
        ("スパム", "これはスパムです。", 1),
        ("スパム", "これはスパムではありません。", 0),
        ("스팸", "스팸입니다.", 1),
        ("스팸", "스팸이 아닙니다.", 0),
    ],
)
def test_a_label_is_read_in_scripts_without_spaces(label, reply, value):
    case = Case(Request(), (label,))
    assert score_label(case, Reply(reply), [label, "other"], label).value == value
