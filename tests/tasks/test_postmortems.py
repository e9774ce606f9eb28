import asyncio
import calendar
import re

import pytest

from tests.support.strategies import sent_by
from unrot.core.reply import Reply
from unrot.core.task import Recipe
from unrot.core.tokens import OFFLINE
from unrot.tasks.registry import open_task


@pytest.fixture(scope="module", params=["absolute", "relative"])
def task(request):
    return open_task(f"postmortems:dates={request.param}")


def solve(prompt):
    """Every answer that the prompt supports, from its text alone."""
    service, month, year = re.search(r"outage of (\S+) (?:in|last) (\w+) ?(\d*)\?", prompt).groups()
    if not year:
        today = re.search(r"Today is (\d+)-(\d+)", prompt)
        year = int(today[1]) - (list(calendar.month_name).index(month) >= int(today[2]))
    return re.findall(rf"In {month} {year}, (\S+) requests failed .{{9,30}} {service}\.", prompt)


def reports(case):
    return [d for d in case.request.documents if d.title.startswith("Postmortem: ")]


@pytest.mark.parametrize("length", [256, 333, 1000, 3400, 8000])
def test_one_report_answers_and_the_prompt_has_its_length(task, length):
    for item in range(10):
        case = task.build(Recipe(item, length, depth=item * 11))
        assert solve(case.request.text()) == list(case.answers)
        assert OFFLINE.count_request(case.request) == pytest.approx(length, rel=0.03)
        assert case.answers == task.build(Recipe(item, 256)).answers
        if length >= 3400:
            assert case.evidence[0].depth == pytest.approx(item * 11, abs=5)


def test_a_million_tokens():
    case = open_task("postmortems").build(Recipe(0, 1_000_000))
    assert solve(case.request.text()) == list(case.answers)
    assert OFFLINE.count_request(case.request) == pytest.approx(1_000_000, rel=0.03)
    assert len(reports(case)) == 40


def test_near_duplicates_differ_only_in_service_month_and_answer(task):
    def blanked(report):
        return re.sub(r"^In .*? outage of \S+\.", "", report.text)

    case = task.build(Recipe(3, 8000))
    [target] = [report for report in reports(case) if report.text == case.evidence[0].text]
    alike = [
        report
        for report in reports(case)
        if any(report.metadata[field] == target.metadata[field] for field in ("service", "date"))
    ]
    assert len(alike) == 12
    assert {blanked(report) for report in alike} == {blanked(target)}
    assert len({blanked(report) for report in reports(case)}) > 10


def test_controls(task):
    only = task.build(Recipe(1, 1000, control="evidence_only"))
    assert [document.text for document in only.request.documents] == [only.evidence[0].text]
    assert solve(task.build(Recipe(1, 1000, control="evidence_absent")).request.text()) == []


def test_a_wrong_report_is_named_by_how_it_resembles_the_right_one(task):
    case = task.build(Recipe(2, 8000))

    def score(text):
        return asyncio.run(task.score(case, Reply(text)))

    assert score(case.answers[0].replace(",", "")).outcome == "correct"
    assert score(f"{case.answers[0]} or {case.distractors[0].answer}").value == 0
    details = [score(distractor.answer).detail for distractor in case.distractors]
    assert details.count("same service, another month") == 7
    assert details.count("same month, another service") == 4


def test_filter_finds_the_report_by_its_metadata(task):
    for item in range(6):
        case = task.build(Recipe(item, 6000))
        sent, _ = sent_by("filter", case.request)
        assert [document.text for document in sent.documents] == [case.evidence[0].text]
