"""The main job, from the command line and from Python."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest

import unrot as api
from tests.support.cli import unrot
from tests.support.lockers import measure, outcomes, read_locker, stored, write_questions
from unrot.core.tokens import OFFLINE
from unrot.strategies import Retrieve
from unrot.tasks.registry import task_class


def write_docs(count=30):
    Path("docs/older").mkdir(parents=True)
    for n in range(count):
        lines = (f"Note {n} has a line, number {k}, about the weather." for k in range(20))
        Path("docs", "older" if n % 2 else "", f"{n}.md").write_text(" ".join(lines))


def test_a_task_may_be_given_as_its_class_and_a_strategy_may_not():
    settings = {"model": "fake:", "lengths": [500], "samples": 2, "out": "run"}
    api.measure(task=task_class("needle"), **settings)
    rows = Path("run/trials.jsonl").read_text()
    api.measure(task="needle", **settings)
    assert Path("run/trials.jsonl").read_text() == rows
    with pytest.raises(api.InputError, match=r"Retrieve\(...\)"):
        api.measure(strategies=[Retrieve], **settings)


def test_the_simulated_demo_follows_the_contract_and_is_labelled():
    ran = unrot("demo", "--provider", "fake:effective=3k", "--out", "run", "--json")
    curve = ran.json["curves"][0]
    found = curve["effective_length"]
    assert found["status"] == "estimated"
    assert found["low"] < 3000 < found["high"]
    assert curve["strategy"] is None
    assert set(curve["by_length"][0]) >= {"length", "attempted", "scored", "score", "low", "high"}
    assert "simulated" in Path("run/report.html").read_text().lower()
    assert "simulated" in unrot("demo", "--fake").out


def test_only_length_changes_along_a_curve(server):
    measure(server, "--depths", "0,50,100", lengths="1k,300,2k", samples=6)
    by_length = {}
    for row in stored():
        seen = row["question"], row["recipe"]["depth"]
        by_length.setdefault(row["recipe"]["length"], set()).add(seen)
        assert row["reported_tokens"] == pytest.approx(row["recipe"]["length"], rel=0.03)
        assert row["evidence_depths"][0] == pytest.approx(row["recipe"]["depth"], abs=10)
    assert by_length[300] == by_length[1000] == by_length[2000]
    assert sorted(depth for _, depth in by_length[300]) == [0, 0, 50, 50, 100, 100]


def test_a_few_questions_meet_every_depth_and_the_limit_is_stated(server):
    write_questions(count=2)
    ran = measure(server, "--depths", "0,100", lengths="300", samples=4)
    assert len({(row["question"], row["recipe"]["depth"]) for row in stored()}) == 4
    assert any("only 2" in warning for warning in ran.json["warnings"])


def test_controls_stand_beside_the_curve_and_expose_memorised_answers(server):
    server.respond = lambda prompt: str(70_000 + 37 * int(prompt.split("locker L")[-1][:-1]))
    ran = measure(server, "--controls")
    assert outcomes(ran) == {300: {"correct": 5}, 1000: {"correct": 5}}
    assert ran.json["curves"][0]["controls"]["evidence_absent"]["score"] == 1
    assert any("without the evidence" in warning for warning in ran.json["warnings"])


def test_the_users_system_prompt_and_template_reach_the_model(server):
    Path("template.txt").write_text("<docs>{context}</docs> {not a slot}\nQ: {question}\n")
    measure(server, "--system", "Be kind.", "--template", "template.txt")
    system, user = server.requests[-1].body["messages"]
    assert system["content"] == "Be kind."
    assert user["content"].startswith("<docs>")
    assert "</docs> {not a slot}\nQ: What opens locker" in user["content"]


def test_keys_come_from_a_dotenv_in_the_working_directory(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    server.key = "key-from-dotenv"
    Path(".env").write_text("OPENAI_API_KEY=key-from-dotenv\n")
    assert measure(server).code == 0


def test_reconstruct_gives_the_exact_prompt_until_the_documents_change(server):
    write_docs()
    server.count = lambda text: len(text) // 3
    measure(server, "--docs", "docs", "--controls", "--concurrency", 1, samples=2)
    for row, seen in enumerate(server.requests[2:]):
        assert unrot("reconstruct", "run", "--row", row).out == seen.prompt
    assert unrot("reconstruct", "run", "--row", 99).code == 2

    Path("docs").rename("moved")
    assert "--docs" in unrot("reconstruct", "run").err
    assert unrot("reconstruct", "run", "--docs", "moved", "--out", "prompt.txt").code == 0
    assert Path("prompt.txt").read_text() == server.requests[2].prompt

    Path("moved/0.md").write_text("Rewritten.")
    ran = unrot("reconstruct", "run", "--docs", "moved")
    assert (ran.code, ran.out) == (2, "")
    assert "changed" in ran.err


def test_stored_replies_are_scored_again_for_free(server):
    server.respond = lambda prompt: "It is purple."
    measure(server)
    rows = [row | {"answer": "purple"} for row in stored("lockers.jsonl")]
    Path("fixed.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    server.requests = []
    ran = unrot("rescore", "run", "--questions", "fixed.jsonl", "--out", "again", "--json")
    assert outcomes(ran) == {300: {"correct": 5}, 1000: {"correct": 5}}
    assert server.requests == []
    assert {row["outcome"] for row in stored()} == {"wrong"}


def test_short_documents_repeat_only_with_a_warning(server):
    write_docs(count=4)
    assert not any(
        "repeats" in w for w in measure(server, "--docs", "docs", lengths="300").json["warnings"]
    )
    assert any(
        "repeats" in w for w in measure(server, "--docs", "docs", lengths="4k").json["warnings"]
    )


def test_a_function_is_measured_inside_a_running_event_loop():
    def short_sighted(prompt: str):
        return read_locker(prompt) if OFFLINE.count(prompt) < 1500 else "No idea."

    async def notebook_cell():
        return api.measure(short_sighted, questions=write_questions(), lengths="300,1k,2k,4k")

    found = asyncio.run(notebook_cell()).curves[0].effective_length
    assert found.status == "estimated"
    assert found.low <= 1500 <= found.high


def test_options_are_swept_and_compared_in_pairs():
    flags = "--sweep", "instruction_place=before,after", "--lengths", "500,1k", "--samples", 4
    ran = unrot("measure", "--model", "fake:perfect", *flags, "--json")
    assert len(ran.json["curves"]) == 2
    assert [(each["kind"], each["pairs"]) for each in ran.json["comparisons"]] == [("option", 8)]


@pytest.mark.parametrize(("suite", "curves"), [("standard", 5), ("ruler", 13)])
def test_a_suite_is_one_command(suite, curves):
    ran = unrot(
        "measure",
        "--model",
        "fake:perfect",
        "--task",
        suite,
        "--lengths",
        "4k",
        "--samples",
        2,
        "--json",
    )
    assert [curve["baseline"] for curve in ran.json["curves"]] == [1] * curves


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--lengths", "1q"], "8k"),
        (["--lengths", "10"], "at least"),
        (["--lengths", "1k", "--max-length", "4k"], "Choose one"),
        (["--lengths", "1k", "--samples", 0], "samples"),
        (["--lengths", "1k", "--samples", 10**8], "limit"),
        (["--lengths", "900M"], "limit"),
        (["--samples", 5], "--lengths"),
        (["--depths", "120"], "depths"),
        (["--task", "nedle"], "needle"),
        (["--task", "needle:distracters=1"], "distractors"),
        (["--task", "missing.py:Mine"], "missing.py"),
        (["--docs", "nowhere"], "nowhere"),
        (["--template", "Only {question}"], "{context}"),
        (["--system", "prompt.txt"], "prompt.txt"),
        (["--strategy", "shrink"], "retrieve"),
        (["--model", "gpt-4o"], "provider:name"),
        (["--model", "fake:baseline=2"], "baseline"),
        (["--param", "temperature"], "KEY=VALUE"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(flags, named):
    ran = unrot("measure", "--model", "fake:", *flags)
    assert (ran.code, ran.out) == (2, "")
    assert named in ran.err
    assert list(Path().iterdir()) == []


def test_help_and_the_bare_import_load_nothing_heavy():
    code = "import sys, unrot.cli.app; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"numpy", "pydantic", "openai", "rich", "asyncio"}


def test_every_exported_name_loads():
    assert all(getattr(api, name) for name in api.__all__)


@pytest.mark.parametrize("after", [0, 100])
def test_a_long_passage_is_shown_where_it_holds_the_answer(after):
    evidence = "The hall is cold. " * 60 + "Locker L1 opens with 70037." + " It is grey." * after
    row = {"question": "What opens locker L1?", "answer": "70037", "evidence": evidence}
    Path("one.jsonl").write_text(json.dumps(row))
    flags = ("--questions", "one.jsonl", "--lengths", "1k", "--samples", 1, "--no-controls")
    assert unrot("measure", "--model", "fake:", *flags, "--out", "one.out.jsonl").code == 0
    shown = stored("one.out.jsonl")[-1]["evidence"]
    assert "Locker L1 opens with 70037." in shown and len(shown) <= 600


def test_a_sweep_names_the_default_value_too():
    flags = ("--sweep", "distractors=0,4", "--lengths", 500, "--samples", 2, "--out", "run.jsonl")
    assert unrot("measure", "--model", "fake:", *flags).code == 0
    curves = unrot("report", "run.jsonl", "--json").json["curves"]
    assert [curve["label"] for curve in curves] == ["distractors=0", "distractors=4"]


@pytest.mark.parametrize(("task", "ignored"), [("needle", True), ("questions", False)])
def test_questions_that_no_task_reads_are_not_dropped_silently(task, ignored):
    flags = ("--questions", write_questions(), "--task", task, "--lengths", 500, "--dry-run")
    assert (
        "--questions is not used" in unrot("measure", "--model", "fake:", *flags).out
    ) == ignored


def test_the_cure_for_a_chat_is_sized_by_the_limit_and_recalls():
    flags = ("--task", "chat-memory", "--lengths", "1k,4k", "--samples", 12, "--out", "run.jsonl")
    ran = unrot("measure", "--model", "fake:effective=1500,baseline=1,slope=4", *flags, "--json")
    assert "--strategy manage:budget=1000,recall=250" in ran.json["next_step"]


def test_a_search_that_ran_out_of_questions_asks_for_more():
    flags = ("--questions", write_questions(count=6), "--max-length", 600, "--out", "run.jsonl")
    ran = unrot("measure", "--model", "fake:baseline=1", *flags, "--json")
    assert ran.json["next_step"].startswith("Add questions. Each was asked")


def test_tasks_are_listed_by_part_of_their_name():
    listing = unrot("tasks", "uuid").out
    assert "hops=3" in listing
    assert "needle-semantic" not in listing
    assert listing.count("instruction_place") == 1
    assert unrot("tasks", "no-such-task").code == 2
