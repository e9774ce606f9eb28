"""A stored reply is scored again, and never bought again."""

import csv
import json
import shlex
from pathlib import Path

import pytest
from openpyxl import load_workbook

import unrot as api
from tests.support.cli import unrot
from tests.support.lockers import measure, outcomes, read_locker, stored, write_questions


def off_by_one(prompt):
    return str(int(read_locker(prompt)) + 1)


def among_others(prompt):
    return f"One note has 11111 and the later one has {read_locker(prompt)} for it."


def run(model, **options):
    write_questions()
    grid = {"lengths": 300, "samples": 4, "controls": False, "out": "run", "yes": True}
    return api.measure(model, questions="lockers.jsonl", **grid | options)


def counts(result):
    return result.to_dict()["curves"][0]["by_length"][0]["outcomes"]


def test_a_run_of_an_older_scorer_resumes_with_new_scores_and_no_call(server):
    server.respond = lambda prompt: f"The answer is {read_locker(prompt)}. (Not 11111 or 22222.)"
    spent = measure(server).json["usage"]
    old = [{**row, "outcome": "wrong", "score": 0.0} for row in stored()]
    for row in old:
        del row["scoring"], row["unsure"]
    Path("run/trials.jsonl").write_text("".join(json.dumps(row) + "\n" for row in old))
    server.respond = lambda prompt: pytest.fail("a reply was bought again")
    for _ in range(2):
        ran = measure(server)
        assert [*outcomes(ran).values()] == [{"correct": 5}] * 2
        assert (ran.json["usage"], len(stored())) == (spent, 2 * len(old))


def test_reasoning_is_removed_for_a_function_too():
    result = run(lambda prompt: f"<reasoning>{read_locker(prompt)}</reasoning> 12345")
    assert counts(result) == {"wrong": 4}


def test_a_reply_cut_off_in_untagged_reasoning_is_not_wrong():
    cut = api.Reply("Let me go through the documents. The first one is", stop_reason="output_cap")
    run(lambda prompt: cut)
    assert {row["outcome"] for row in stored()} == {"output_cap"}


@pytest.mark.parametrize(("verdict", "outcome"), [("CORRECT", "correct"), ("INCORRECT", "wrong")])
def test_a_judge_settles_stored_unsure_replies_either_way(verdict, outcome):
    run(among_others)
    assert all(row["unsure"] and row["detail"] for row in stored())
    judged = api.rescore("run", "judged", judge=lambda prompt: verdict, yes=True)
    assert counts(judged) == {outcome: 4}
    assert not any(row["unsure"] for row in stored("judged/trials.jsonl"))
    assert counts(api.rescore("judged", "again")) == {outcome: 4}


def test_a_judge_that_gives_no_verdict_leaves_the_guess():
    run(among_others)
    judged = api.rescore("run", "judged", judge=lambda prompt: "Hmm", yes=True)
    assert counts(judged) == {"correct": 4}
    assert "keep the scorer's guess" in judged.warnings[0]


def test_rescoring_with_a_tolerance_or_a_function():
    run(off_by_one)
    assert counts(api.rescore("run", "near", tolerance=1)) == {"correct": 4}
    assert counts(api.rescore("near", "kept")) == {"correct": 4}
    assert counts(api.rescore("run", "own", scorer=lambda q, a, reply: 0.5)) == {"partial": 4}


def test_marks_in_a_csv_file_outrank_the_scorer():
    run(lambda prompt: "=1+1")
    told = unrot("rescore", "run", "--export", "my marks.csv").out
    with Path("my marks.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["reply"] for row in rows] == ["'=1+1"] * 4
    with Path("my marks.csv").open("w", encoding="cp1252", newline="") as file:
        sheet = csv.DictWriter(file, list(rows[0]), delimiter=";")
        sheet.writeheader()
        sheet.writerows([{**rows[0], "mark": " Right"}, {**rows[1], "mark": "wrong"}, *rows[2:]])
    assert unrot(*shlex.split(told.splitlines()[-1])[1:]).code == 0
    assert counts(api.rescore("run-marked", "again")) == {"correct": 1, "wrong": 3}


def test_marks_in_a_workbook():
    run(read_locker)
    api.export_replies("run", "marks.xlsx")
    book = load_workbook("marks.xlsx")
    book.active["A2"] = False
    book.save("marks.xlsx")
    assert counts(api.rescore("run", "marked", marks="marks.xlsx")) == {"correct": 3, "wrong": 1}
    assert "may hold your marks" in unrot("rescore", "run", "--export", "marks.xlsx").err


@pytest.mark.parametrize(
    ("row", "told"),
    [("maybe,t-{id}", "Write right or wrong"), ("right,t-0", "no reply"), (",t-{id}", "no marks")],
)
def test_a_bad_sheet_is_explained(row, told):
    run(read_locker)
    Path("marks.csv").write_text("mark,trial\n" + row.format(id=stored()[0]["id"]))
    ran = unrot("rescore", "run", "--marks", "marks.csv", "--out", "marked")
    assert (ran.code, told in ran.err, Path("marked").exists()) == (2, True, False)


def test_a_new_tolerance_or_function_rescores_a_resumed_run(server):
    server.respond = off_by_one
    assert [*outcomes(measure(server, lengths="300")).values()] == [{"wrong": 5}]
    server.respond = lambda prompt: pytest.fail("a reply was bought again")
    Path("mine.py").write_text("def odd(question, answers, reply):\n    return 0.5\n")
    for flags, outcome in [
        (["--tolerance", "0.1%"], "correct"),
        (["--scorer", "mine.py:odd"], "partial"),
        ([], "wrong"),
    ]:
        assert [*outcomes(measure(server, *flags, lengths="300")).values()] == [{outcome: 5}]


def test_a_function_may_leave_a_reply_to_the_scorer_and_be_async():
    async def only_locker_zero(question, answers, reply):
        return False if question == "What opens locker L0?" and answers == [reply] else None

    write_questions(count=4)
    options = {"lengths": 300, "samples": 4, "scorer": only_locker_zero, "yes": True}
    result = api.measure(read_locker, questions="lockers.jsonl", **options)
    assert counts(result) == {"correct": 3, "wrong": 1}


@pytest.mark.parametrize(
    ("flags", "told"), [("--tolerance=much", "such as 1%"), ("--scorer=os:getcwd", "a function of")]
)
def test_a_bad_setting_is_refused_before_any_call(server, flags, told):
    server.respond = lambda prompt: pytest.fail("a call was made")
    ran = measure(server, flags)
    assert (ran.code, told in ran.err) == (2, True)


def test_a_judge_hears_only_of_unsure_replies():
    heard = []
    run(read_locker, judge=heard.append)
    assert heard == []
    assert counts(run(among_others, judge=lambda prompt: "INCORRECT", out="other")) == {"wrong": 4}


def test_a_judge_keeps_to_its_budget_and_no_verdict_is_bought_twice(server):
    before = run(among_others, samples=8).to_dict()["usage"]["calls"]
    server.respond = lambda prompt: "INCORRECT"
    command = ["rescore", "run", "--judge", "openai:mock", "--judge-base-url", server.openai_url]
    command += ["--out", "judged", "--yes", "--json", "--budget"]
    for _ in range(2):
        stopped = unrot(*command, 700)
        assert stopped.code == 1
        assert "higher --budget" in stopped.err
        assert 0 < sum(seen.tokens for seen in server.requests) <= 700
    done = unrot(*command, "1usd", "--price", "1,2")
    assert [*outcomes(done).values()] == [{"wrong": 8}]
    assert len(server.requests) == done.json["usage"]["calls"] - before == 8


def test_a_reply_that_the_judge_found_wrong_is_not_judged_again():
    run(lambda prompt: "Somewhere upstairs")
    asked = []
    for source, copy in [("run", "once"), ("once", "twice")]:
        api.rescore(source, copy, judge=lambda p: asked.append(p) or "INCORRECT", yes=True)
        assert len(asked) == 4


def test_a_bad_flag_for_the_judge_is_named():
    run(read_locker)
    ran = unrot("rescore", "run", "--out", "new", "--judge", "fake:", "--price", "cheap")
    assert ran.code == 2
    assert "price" in ran.err
