"""Rot is found where it was planted, and not where something else explains the errors."""

import random
from dataclasses import replace

import pytest

from benchmarks.agent_logs import NO_ROT, ROT, Step, by_rate, openai, write_runs
from benchmarks.audit_errors import verdict_on
from tests.support.agent_logs import audit_rows, save
from unrot import audit


def drawn(scenario, count=50):
    rng = random.Random(0)
    return [scenario(rng) for _ in range(count)]


def audited(tmp_path, runs, form="codex"):
    brief = [[replace(step, lines=8) for step in run] for run in runs]
    return audit(write_runs(tmp_path / "logs", brief, form))


@pytest.mark.parametrize("name", ROT)
def test_planted_rot_is_found_unless_it_is_only_in_the_endings(name):
    expected = "insufficient_data" if "last 10%" in name else "rot"
    assert verdict_on(drawn(ROT[name], 200 if "bursty" in name else 50)) == expected


@pytest.mark.parametrize("name", NO_ROT)
def test_other_causes_are_not_called_rot(name):
    ends_badly = name.startswith(("runs stop", "runs end"))
    assert verdict_on(drawn(NO_ROT[name])) == ("insufficient_data" if ends_badly else "no_rot")


def test_hard_tasks_that_run_longer_would_fool_a_pooled_comparison():
    runs = drawn(NO_ROT["hard tasks run longer"])
    early = [step.failed for run in runs for step in run[:30]]
    late = [step.failed for run in runs for step in run[110:]]
    assert sum(late) / len(late) > sum(early) / len(early) + 0.06


def test_the_interval_holds_the_planted_rise(tmp_path):
    result = audited(tmp_path, drawn(by_rate(lambda done: 0.05 + 0.4 * done), 15))
    errors = result.signals["tool_errors"]
    assert result.verdict == "rot" and "tool errors went from" in result.summary
    assert errors.low < 0.4 * 0.75 < errors.high  # the endings are left out
    assert errors.by_context[0].rate < errors.by_context[-1].rate


def test_falling_errors_are_no_rot():
    assert verdict_on(drawn(by_rate(lambda done: 0.3 - 0.25 * done))) == "no_rot"


def test_one_run_cannot_decide(tmp_path):
    result = audited(tmp_path, drawn(by_rate(lambda done: done * 0.6), 1))
    assert result.verdict == "insufficient_data" and "at least 5 runs" in result.summary


def test_a_few_short_runs_with_rot_are_seldom_cleared():
    runs = drawn(by_rate(lambda done: 0.05 + 0.25 * done, (30, 30)), 300)
    verdicts = [verdict_on(runs[at : at + 6]) for at in range(0, 300, 6)]
    assert verdicts.count("no_rot") <= 3 < verdicts.count("insufficient_data")


def test_giving_up_that_ends_each_run_is_counted_but_not_cleared(tmp_path):
    result = audited(tmp_path, [[Step()] * 40 + [Step(gives_up=True)]] * 8)
    assert result.runs_that_gave_up == 8
    assert result.signals["giving_up"].finding == "unclear"


def test_a_chat_without_tools_is_judged_on_giving_up():
    for run in range(8):
        replies = ["I give up." if n > 15 and n % 2 else "Here it is." for n in range(40)]
        turns = [[("user", f"Part {run}.{n}?"), ("assistant", r)] for n, r in enumerate(replies)]
        save(f"logs/{run}.jsonl", [{"role": r, "content": c} for turn in turns for r, c in turn])
    assert "giving up went from" in audit("logs").summary


@pytest.mark.parametrize(
    ("result", "counts"),
    [
        ("Error: no such file", (1, 1)),
        ("Traceback (most recent call last):\n  File", (1, 1)),
        ("\x1b[31mError\x1b[0m: no such file", (1, 1)),
        ("Exit code: 2\nOutput:\n", (1, 1)),
        ('{"output": "", "metadata": {"exit_code": 1}}', (1, 1)),
        ('{"error": "not found"}', (1, 1)),
        ('{"error": null, "rows": 3}', (0, 1)),
        ("Exit code: 0\nOutput:\nError: quoted from a log", (0, 1)),
        ("Error handling is described in chapter 2", (0, 1)),
        ("def f():\n    raise ValueError('error: no')", (0, 1)),
        ("The user doesn't want to proceed with this tool use.", (0, 0)),
    ],
)
def test_what_counts_as_a_failed_call(result, counts):
    rows = list(openai([Step()], "a"))
    rows[-1]["content"] = result
    errors = audit_rows(rows).signals["tool_errors"]
    assert (errors.events, errors.observed) == counts


@pytest.mark.parametrize(("between", "repeats"), [("Read", 1), ("Edit", 0)])
def test_a_call_made_again_after_an_edit_is_no_repeat(between, repeats):
    run = [Step()] * 12 + [Step(tool=between, repeats=True), Step(repeats=True)]
    assert audit_rows(openai(run, "a")).signals["repeated_calls"].events == repeats
