"""Each format gives the same run, and each model call is counted once."""

import json
from pathlib import Path

import pytest

from benchmarks.agent_logs import FORMATS, MODEL, Step, anthropic, claude_code, codex, openai
from tests.support.agent_logs import audit_rows, save
from unrot import audit
from unrot.dialects import parse
from unrot.traffic.seen import Seen

RUN = [Step(failed=n in (3, 7), lines=20 + n, tool="Read" if n % 2 else "Bash") for n in range(12)]


def sizes(result):
    return result.steps, result.input_tokens


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_calls_and_errors(form):
    result = audit_rows(FORMATS[form](RUN, "a"))
    [run] = result.runs
    assert (run.steps, run.tool_calls, run.tool_errors) == (12, 12, 2)
    assert set(result.tool_results) == {"Read", "Bash"}
    assert sum(result.context.values()) == pytest.approx(result.input_tokens, rel=0.001)


def test_context_includes_the_cache_in_claude_code_and_not_twice_in_codex():
    claude, rollout = audit_rows(claude_code(RUN[:2], "a")), audit_rows(codex(RUN[:2], "a"))
    usage = list(claude_code(RUN[:2], "a"))[-2]["message"]["usage"]
    assert usage["cache_read_input_tokens"] == 12_000
    second = 3 + usage["cache_creation_input_tokens"] + 12_000
    assert sizes(claude) == sizes(rollout) == (2, 12_000 + second)


def test_what_the_log_leaves_out_is_named():
    result = audit_rows(claude_code(RUN, "a"))
    assert result.context["not_logged"] / result.steps == pytest.approx(12_000, rel=0.01)


def test_a_resumed_session_adds_only_its_new_calls():
    save("logs/first.jsonl", claude_code(RUN[:8], "a"))
    save("logs/again.jsonl", claude_code(RUN, "a"))
    result = audit("logs", "logs/first.jsonl")
    assert sizes(result) == sizes(audit_rows(claude_code(RUN, "a")))
    assert (result.files, result.tool_calls) == (2, 12)


def test_calls_are_remembered_however_many_there_are():
    seen, keys = Seen(), [hash((n, "call")) for n in range(50_010)]
    assert all(map(seen.is_new, keys))
    assert not any(map(seen.is_new, keys[::100] + keys[-10:]))


def test_bookkeeping_and_synthetic_rows_are_no_calls():
    rows = list(claude_code(RUN, "a"))
    said = {"id": "x", "model": "<synthetic>", "content": "API Error", "usage": {"input_tokens": 9}}
    rows[4:4] = [{"type": "assistant", "message": said}, {"type": "file-history-snapshot"}]
    assert sizes(audit_rows(rows)) == sizes(audit_rows(claude_code(RUN, "a")))


@pytest.mark.parametrize("named", [{"agentId": "helper"}, {}])
def test_a_sidechain_is_a_run_of_its_own(named):
    side = [r | {"isSidechain": True, "sessionId": "a"} | named for r in claude_code(RUN[:3], "b")]
    rows = list(claude_code(RUN, "a"))
    result = audit_rows([*rows[:8], *side, *rows[8:]])
    assert [(run.steps, "sub-agent" in run.name) for run in result.runs] == [(12, False), (3, True)]


@pytest.mark.parametrize(
    ("form", "mark"),
    [
        (claude_code, {"type": "system", "subtype": "compact_boundary", "sessionId": "a"}),
        (codex, {"type": "compacted", "payload": {"message": "So far, nothing."}}),
    ],
)
def test_a_compaction_takes_earlier_results_out_of_the_context(form, mark):
    before, after = [Step(tool="Read")] * 5, [Step(tool="Bash")] * 7
    later = [row | {"sessionId": "a"} for row in form(after, "b")]
    result = audit_rows([*form(before, "a"), mark, *later])
    assert [(run.steps, run.compactions) for run in result.runs] == [(12, 1)]
    assert result.tool_results["Read"] == audit_rows(form(before, "a")).tool_results["Read"]


def test_a_rewind_takes_the_abandoned_branch_out_of_the_context():
    first = list(claude_code([Step(tool="Read")] * 4, "a"))
    again = [row | {"sessionId": "a"} for row in claude_code(RUN[:1] * 6, "b")]
    again[0]["parentUuid"] = first[0]["uuid"]
    result = audit_rows(first + again)
    assert result.steps == 10
    assert result.tool_results["Read"] == audit_rows(first).tool_results["Read"]


def test_codex_usage_in_two_kinds_of_row_counts_once():
    rows = []
    for row in codex(RUN, "a"):
        if (info := row["payload"].get("info")) and rows[-1]["payload"]["type"] == "function_call":
            record = {"response_id": len(rows), "usage": info["last_token_usage"]}
            rows.append({"type": "token_usage_record", "payload": record})
        rows.append(row)
    assert sizes(audit_rows(rows)) == sizes(audit_rows(codex(RUN, "a")))


@pytest.mark.parametrize(
    "link",
    [
        {"forked_from_id": "a"},
        {"source": {"subagent": {"thread_spawn": {"parent_thread_id": "a"}}}},
    ],
)
def test_a_codex_fork_adds_only_its_new_calls(link):
    meta = {"type": "session_meta", "payload": {"id": "fork"} | link}
    save("logs/parent.jsonl", codex(RUN[:8], "a"))
    save("logs/fork.jsonl", [meta, *(r | {"timestamp": "2020-01-01"} for r in codex(RUN, "a"))])
    assert {run.name: run.steps for run in audit("logs").runs} == {
        "parent.jsonl": 8,
        "fork.jsonl": 4,
    }


def test_unrelated_codex_sessions_of_equal_sizes_both_count():
    save("logs/a.jsonl", codex(RUN, "a"))
    save("logs/b.jsonl", codex(RUN, "b"))
    assert audit("logs").steps == 24


@pytest.mark.parametrize("form", [openai, anthropic])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrap", [list, lambda rows: {"messages": rows}, lambda rows: [rows]])
def test_a_message_list_can_be_one_json_document(form, indent, wrap):
    Path("chat.json").write_text(json.dumps(wrap(list(form(RUN, "a"))), indent=indent))
    assert sizes(audit("chat.json")) == sizes(audit_rows(form(RUN, "a")))


def test_a_log_of_every_request_is_one_run_for_each_conversation():
    chats = [list(openai(RUN, name)) for name in "ab"]
    rows = [
        {
            "request": {"model": "m", "messages": chat[:n]},
            "response": {"choices": [{"message": chat[n]}], "usage": {"prompt_tokens": 500 * n}},
        }
        for n in range(1, 24, 2)
        for chat in chats
    ]
    result = audit_rows(rows)
    assert [(run.steps, run.peak_tokens, run.tool_errors) for run in result.runs] == [
        (12, 11_500, 2)
    ] * 2
    assert not result.warnings


def test_items_of_the_responses_api_make_one_call():
    rows = [{"role": "user", "content": "Go."}]
    for n in range(3):
        ids = [f"{n}a", f"{n}b"]
        rows.append({"type": "reasoning", "summary": []})
        rows += [{"type": "function_call", "call_id": i, "name": "ls", "arguments": i} for i in ids]
        rows += [{"type": "function_call_output", "call_id": i, "output": "ok"} for i in ids]
    result = audit_rows([rows])
    assert (result.steps, result.tool_calls) == (3, 6)


@pytest.mark.parametrize(("role", "steps"), [("Assistant ", 12), ("ai", 12), ("planner", 11)])
def test_an_odd_role_is_understood_or_named(role, steps):
    rows = list(openai(RUN, "a"))
    rows[3]["role"] = role
    result = audit_rows(rows)
    assert result.steps == steps
    assert ("role 'planner'" in result.warnings[-1]) == (steps == 11)


def test_sizes_without_usage_are_called_estimates():
    assert "no usage for 12 calls" in audit_rows(openai(RUN, "a")).warnings[0]


IMAGE = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
MIXED = [
    {"role": "user", "content": [IMAGE, {"type": "text", "text": "What is this?"}]},
    {
        "role": "assistant",
        "reasoning": "Look it up twice. " * 50,
        "content": [{"type": "tool_use", "id": n, "name": "look", "input": {}} for n in "ab"],
    },
    {
        "role": "user",
        "content": [
            *({"type": "tool_result", "tool_use_id": n, "content": [IMAGE]} for n in "ab"),
            {"type": "document", "source": {"type": "text", "data": "A long page. " * 3_000}},
            {"type": "never_seen_before", "size": 3},
        ],
    },
]


def test_messages_count_as_they_do_for_the_manager():
    result = audit_rows([[*MIXED, {"role": "assistant", "content": "A cat."}]])
    assert result.runs[0].peak_tokens == sum(parse(message).tokens for message in MIXED)


def test_the_providers_compaction_replaces_what_came_before():
    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "A cat."}]}
    after = [{"role": "user", "content": "Sure?"}, {"role": "assistant", "content": "Yes."}]
    [run] = audit_rows([[*MIXED, summary, *after]]).runs
    assert run.compactions == 1 and run._sizes[-1] < 30


def with_usage(**usage):
    rows = list(claude_code(RUN[:1], "a"))
    for row in rows:
        if row["type"] == "assistant":
            row["message"]["usage"] = usage
    return rows


def test_the_context_is_the_last_main_iteration():
    runs = [{"type": "message", "input_tokens": size} for size in (20_000, 21_000)]
    assert sizes(audit_rows(with_usage(input_tokens=41_000, iterations=runs))) == (1, 21_000)


def test_cache_writes_that_live_an_hour_cost_twice_the_input():
    rows = with_usage(
        cache_creation_input_tokens=10_000, cache_creation={"ephemeral_1h_input_tokens": 10_000}
    )
    replay = audit_rows(rows, strategy="manage:budget=50k", model="claude-sonnet-4-5").replay
    assert replay.logged.cost_usd == pytest.approx(10_000 * 6 / 1e6)


def test_a_log_that_compacts_early_shows_its_own_window():
    rows = json.loads(json.dumps(list(claude_code(RUN, "a"))).replace(MODEL, "gpt-4.1"))
    assert audit_rows(rows).limits[0].tokens == 600_000
    mark = {"trigger": "auto", "preTokens": 170_000}
    rows.append({"type": "system", "subtype": "compact_boundary", "compactMetadata": mark})
    assert [limit.tokens for limit in audit_rows(rows).limits] == [102_000]


def test_results_that_were_not_recognised_are_no_evidence():
    chats = [[row for row in openai(RUN * 5, f"r{n}") if row["role"] != "tool"] for n in range(20)]
    assert audit_rows(chats).verdict == "insufficient_data"
