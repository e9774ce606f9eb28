"""`measure --traffic`, from logs to a verdict."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

import unrot
from benchmarks.example_logs import SYSTEM
from tests.support.agent_logs import save
from tests.support.cli import unrot as cli
from tests.support.server import MockServer
from tests.support.traffic import agent_log, rag_log, rag_prompt, read_notes, tool_loop
from unrot.core.reply import Reply
from unrot.core.request import ToolCall
from unrot.core.tokens import OFFLINE
from unrot.experiment.store import read_trials


def trials_of(result):
    return [trial for trial in read_trials(result.path) if trial.kind == "trial"]


def on_server(server, logs, **options):
    return unrot.measure(
        "openai:mock", base_url=server.openai_url, traffic=logs, yes=True, **options
    )


def forgetful(prompt):
    return read_notes(prompt) if OFFLINE.count(prompt) < 1_000 else "17"


def test_a_search_finds_where_a_rag_application_changes_its_answers():
    with MockServer(forgetful) as server:
        result = on_server(server, rag_log(), max_length="4k")
    [curve] = result.curves
    assert curve.effective_length.low <= 1_000 <= curve.effective_length.high
    assert "agreement" in result.verdict and "agrees with itself 100%" in result.verdict
    changed = next(trial for trial in trials_of(result) if not trial.score)
    assert changed.reply == "17" and changed.expected[0].startswith("1")


def test_the_reference_is_the_logged_request_bought_once_and_a_resume_buys_nothing():
    with MockServer(forgetful) as server:
        options = {"lengths": "300,900,2k", "samples": 6, "strategies": "retrieve:budget=300"}
        result = on_server(server, rag_log(), **options)
        sent = Counter(seen.body["messages"][-1]["content"] for seen in server.requests)
        on_server(server, rag_log(), **options)
        assert len(server.requests) == sent.total()
    assert [sent[rag_prompt(n)] for n in range(60) if rag_prompt(n) in sent] == [1] * 6
    assert [row.score for row in result.curves[1].by_length] == [1, 1, 1]


def test_the_budget_covers_the_reference_calls_and_so_does_the_forecast():
    with MockServer(forgetful) as server:
        options = {"base_url": server.openai_url, "traffic": rag_log(), "lengths": "300,600"}
        forecast = unrot.forecast("openai:mock", **options)
        unrot.measure("openai:mock", budget="6k", yes=True, **options)
        assert sum(seen.tokens for seen in server.requests) <= 6_000
        unrot.measure("openai:mock", yes=True, **options)
    assert forecast.calls == len(server.requests)


@pytest.mark.parametrize("task", ["traffic", "traffic-recall", "traffic-replay"])
def test_prompts_are_valid_tool_loops_of_the_length_asked_and_can_be_rebuilt(task):
    requests = []

    def model(request):
        requests.append(request)
        return "Fine."

    result = unrot.measure(model, traffic=agent_log(), task=task, lengths="1500,6k", samples=8)
    for request in requests:
        messages = request.render()
        calls = [call.id for message in messages for call in message.tool_calls]
        assert calls == [m.tool_call_id for m in messages if m.role == "tool"]
        assert len(set(calls)) == len(calls) and messages[-1].role != "assistant"
        assert not re.search(
            "user user|assistant assistant|tool user", " ".join(m.role for m in messages)
        )
        assert (request.system, [t.name for t in request.tools]) == (SYSTEM, ["cancel", "look_up"])
    for trial in trials_of(result):
        assert trial.prompt_tokens == pytest.approx(trial.recipe.length, rel=0.04)
    rows = [json.loads(line) for line in (result.path / "trials.jsonl").read_text().splitlines()]
    row = next(n for n, each in enumerate(rows) if each.get("kind", "trial") == "trial")
    assert unrot.reconstruct(result.path, row) in [request.text() for request in requests]
    assert "inferred" in " ".join(result.warnings)


def test_a_changed_argument_is_a_disagreement_and_the_run_can_be_scored_again():
    def model(request):
        order = "A1" if OFFLINE.count_request(request) < 3_000 else "B2"
        return Reply(tool_calls=(ToolCall("1", "look_up", json.dumps({"order": order})),))

    log = Path(agent_log())
    result = unrot.measure(model, traffic=log, lengths="1500,6k", samples=8)
    moved = log.rename("moved.jsonl")
    for each in (result, unrot.rescore(result.path, "again", traffic=moved)):
        assert [row.score for row in each.curves[0].by_length] == [1, 0]
        assert {trial.expected for trial in trials_of(each)} == {('look_up({"order": "A1"})',)}


def test_calls_of_one_conversation_are_related_trials():
    result = unrot.measure("fake:", traffic=agent_log(4), lengths="1500", samples=12)
    assert sorted(Counter(trial.cluster for trial in trials_of(result)).values()) == [3] * 4
    assert "come from 4 conversations" in " ".join(result.warnings)


def test_a_reader_of_the_prompt_gets_every_recall_question_right():
    def model(request):
        messages = request.messages
        if order := re.search(r'with \{"order": "(\w+)"', request.query):
            at = next(n for n, m in enumerate(messages) if order[1] in str(m.tool_calls))
            return json.loads(messages[at + 1].content)["ticket"]
        looked_up = [c for m in messages for c in m.tool_calls if c.name == "look_up"]
        return json.loads(looked_up[-1].arguments)["order"]

    options = {"task": "traffic-recall", "lengths": "600,1200,5k", "samples": 30}
    result = unrot.measure(model, traffic=agent_log(), **options)
    assert [row.score for row in result.curves[0].by_length] == [1, 1, 1]
    assert {t.factors["question"] for t in trials_of(result)} == {"tool result", "latest value"}
    assert "agreement" not in result.verdict


def test_redacted_text_reaches_neither_the_server_nor_the_disk_and_the_user_is_told_first():
    Path("clean.py").write_text(
        "import re\ndef emails(text):\n    return re.sub(r'\\S+@example.com', 'someone', text)\n"
    )
    with MockServer() as server:
        run = ["measure", "--model", "openai:mock", "--base-url", server.openai_url, "--out", "run"]
        run += ["--traffic", agent_log(), "--lengths", "1500", "--redact", "clean.py:emails"]
        declined = cli(*run, stdin="n\n")
        assert not server.requests and server.url in declined.err and "logs" in declined.err
        assert server.url in cli(*run, "--dry-run").out
        assert server.url in cli(*run, "--yes").err
    stored = "".join(path.read_text() for path in Path("run").iterdir())
    assert "someone" in server.requests[0].prompt
    assert "@example.com" not in stored + str([seen.body for seen in server.requests])


def test_given_tool_schemas_replace_inferred_ones():
    schema = {"name": "look_up", "description": "Finds it.", "input_schema": {"type": "object"}}
    Path("tools.json").write_text(json.dumps([schema]))
    with MockServer() as server:
        result = on_server(server, agent_log(), tools="tools.json", lengths="1500", samples=2)
    assert server.requests[-1].body["tools"][0]["function"]["description"] == "Finds it."
    assert "inferred" not in " ".join(result.warnings)


def test_text_to_summarize_is_not_mixed_with_other_text():
    texts = [f"Summarize this.\n\nReport {n} is long.\n\nIt ends on page {n}." for n in range(20)]
    asked = []

    def model(request):
        asked.append(request.prompt())
        return "Short."

    logs = save("log.jsonl", [{"prompt": text, "reply": "Short."} for text in texts])
    unrot.measure(model, traffic=logs, lengths="400", samples=5)
    assert set(asked) <= set(texts)


@pytest.mark.parametrize(
    ("logs", "more", "said"),
    [
        (lambda: save("one.jsonl", [tool_loop(1)]), [], "one conversation"),
        (lambda: Path(__file__).parents[1] / "audit/samples/otlp_no_text.json", [], "SPAN_ONLY"),
        (lambda: "absent", [], "does not exist"),
        (rag_log, ["--task", "traffic-recall"], "use --task traffic"),
        (agent_log, ["--redact", "builtins:len"], "must return the text"),
        (agent_log, ["--tools", "logs/agent.jsonl"], "tool schemas"),
    ],
)
def test_what_cannot_be_replayed_is_refused_with_the_reason(logs, more, said):
    ran = cli("measure", "--model", "fake:", "--traffic", logs(), *more)
    assert ran.code == 2 and said in " ".join(ran.err.split())


def test_a_search_of_too_few_logs_asks_for_more_and_says_that_documents_are_not_used():
    Path("notes.md").write_text("The depot opens at nine.")
    flags = ("--model", "fake:effective=1M", "--max-length", "2k", "--docs", "notes.md", "--json")
    found = cli("measure", "--traffic", agent_log(2), *flags).json
    assert found["next_step"].startswith("Add logs of more conversations")
    assert any(warning.startswith("--docs is not used") for warning in found["warnings"])
