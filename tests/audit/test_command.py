"""What `unrot audit` prints and writes."""

import json
import socket
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from benchmarks.agent_logs import MODEL, TASK, Step, calls, claude_code, codex
from tests.support.agent_logs import audit_rows, lines, save
from tests.support.cli import unrot

EXAMPLES = Path(__file__).parents[2] / "examples" / "logs"
RUN = [Step()] * 20


def test_the_examples_show_simulated_rot_without_the_network(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was made"))
    replay = ["--strategy", "manage", "--effective-length", "50k", "--price", "3,15,0.3,3.75"]
    ran = unrot("audit", EXAMPLES, *replay, "--html", "out/audit.html")
    page = BeautifulSoup(Path("out/audit.html").read_text(encoding="utf-8"), "lxml")
    assert ran.code == 0 and len(page.select("svg")) >= 2
    for shown in (ran.out, page.get_text()):
        for words in ("(simulated)", "Signs of rot", "observational", "net of caching", "50,000"):
            assert words in shown
        assert TASK not in shown


def test_json_is_all_that_is_printed():
    ran = unrot("audit", save("a.jsonl", claude_code(RUN, "a")), "--json", "--html", "a.html")
    assert (ran.json["verdict"], ran.json["steps"]) == ("insufficient_data", 20)
    assert ran.json["simulated"] is True and "observational" in ran.json["evidence"]
    assert TASK not in ran.out


def test_the_call_that_passed_the_effective_length_is_named():
    past = [call for call in calls(RUN, "a") if call.context > 20_000]
    [run] = audit_rows(claude_code(RUN, "a"), effective_length="20k").runs
    assert (run.passed_at_step, run.passed_at_time) == (past[0].number + 1, past[0].time)
    assert run.steps_past == len(past)


def test_without_a_measurement_the_limit_is_called_a_rule_of_thumb():
    shown = unrot("audit", save("a.jsonl", codex(RUN, "a"))).out
    assert "163,200 tokens (60% of the window: a rule of thumb" in shown
    assert "is not known" in unrot("audit", save("b.jsonl", claude_code(RUN, "a"))).out


def test_names_from_a_log_stay_text():
    name = "<script>x</script>[red]\x1b[2J\ud800"
    text = lines(claude_code([Step(tool=name)] * 3, "a")).replace(MODEL, json.dumps(name)[1:-1])
    Path("a.jsonl").write_text(text)
    ran = unrot("audit", "a.jsonl", "--html", "a.html")
    page = BeautifulSoup(Path("a.html").read_text(encoding="utf-8"), "lxml")
    assert "[red]" in ran.out and "\x1b" not in ran.out
    assert not page.select("script") and "<script>x</script>" in page.get_text()


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("--effective-length", "long", "--effective-length"),
        ("--window", "0", "--window"),
        ("--price", "3", "--price"),
        ("--policy", "absent.json", "absent.json"),
        ("--html", "a.jsonl", "is a log"),
        ("--html", "a.jsonl/page.html", "Cannot write"),
    ],
)
def test_a_bad_option_is_named_and_the_log_is_left_alone(option, value, said):
    ran = unrot("audit", save("a.jsonl", claude_code(RUN, "a")), option, value)
    assert ran.code == 2 and said in ran.err
    assert Path("a.jsonl").read_text() == lines(claude_code(RUN, "a"))
