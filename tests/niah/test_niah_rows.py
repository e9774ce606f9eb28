"""What a niah config sends and writes. The expected values are needlehaystack 2.0.0's."""

import re

import pytest

import unrot as api
from tests.support.cli import unrot
from tests.support.niah import PROSE, RESULTS, rows, sweep, write_model, write_run

FIELDS = (
    "schema_version run_name model_id model_request_name task_type context_length "
    "target_depth_percent recipe needle_metadata expected_answer prompt_question response score "
    "usage cost_usd duration_seconds status error timestamp_utc seed"
).split()
CHAIN = [
    "cd613e30-d8f1-4adf-91b7-584a2265b1f5",
    "1e2feb89-414c-443c-9027-c4d1c386bbc4",
    "78e51061-7311-48a3-82ce-6f447ed4d57b",
]


def test_a_sweep_of_264_cells_is_asked_once_and_reconstructs_exactly(server):
    lengths = {"min": 200, "max": 3200, "num": 8, "scale": "linear"}
    depths = {"min": 0, "max": 100, "num": 11, "scale": "sigmoid"}
    write_run(task={"type": "uuid_chain"}, sweep=sweep(lengths, depths, [1, 2, 3]))
    first = unrot("run", "run.yaml")
    assert first.code == 0
    assert first.out.endswith(f"done: 264 new cells written to {RESULTS}\n")
    assert len(rows()) == len(server.requests) == 264
    assert {row["score"]["value"] for row in rows()} == {1}

    before = RESULTS.read_bytes()
    assert "done: 0 new cells" in unrot("run", "run.yaml").out
    assert len(server.requests) == 264
    assert RESULTS.read_bytes() == before

    for number, (row, seen) in enumerate(zip(rows(), server.requests, strict=True)):
        assert f"{api.reconstruct(RESULTS, number)}\n\n{row['prompt_question']}" == seen.prompt


def test_a_row_has_niahs_fields_in_their_order_and_then_ours(server):
    write_model(pricing={"input": 2.5, "output": 10})
    write_run(sweep=sweep(depths=[100]))
    ran = unrot("run", "run.yaml")
    assert re.match(r"\[ok\] ctx=300 depth=100.0% score=1.00 dur=\d+\.\d\ds\n", ran.out)
    (row,), (seen,) = rows(), server.requests
    assert list(row) == [*FIELDS, "base_url", "unrot"]
    needle = f"The secret code is {CHAIN[0]}."
    assert row["recipe"] == {
        "haystack": {"type": "files", "path": "hay"},
        "inserter": "single_depth",
        "needle_placements": [
            {"text": needle, "insertion_token_index": 300, "actual_depth_percent": 100}
        ],
        "final_context_token_count": 329,
    }
    assert row["score"] == {"value": 1, "details": {"matches": 1, "total": 1}}
    assert row["usage"]["input_tokens"] == seen.tokens
    assert row["cost_usd"] == (seen.tokens * 2.5 + row["usage"]["output_tokens"] * 10) / 1e6
    assert row["unrot"]["outcome"] == "correct"
    assert [message["role"] for message in seen.body["messages"]] == ["user"]
    assert seen.prompt.endswith(f"{needle}\n\nWhat is the secret code?")
    assert PROSE.startswith(seen.prompt.partition(needle)[0])


@pytest.mark.parametrize(
    ("axis", "expected"),
    [
        ({"min": 200, "max": 3200, "num": 5, "scale": "sigmoid"}, [200, 647, 1700, 2753, 3200]),
        ({"min": 100, "max": 105, "num": 3}, [100, 102, 105]),
        ({"min": 100, "max": 50, "num": 1}, [100]),
        ([100.9, "1k", 100], [100, 1000, 100]),
    ],
)
def test_lengths(server, axis, expected):
    write_run(sweep=sweep(lengths=axis))
    unrot("run", "run.yaml")
    assert [row["context_length"] for row in rows()] == expected


def test_sigmoid_depths_match_to_the_last_bit(server):
    write_run(sweep=sweep(depths={"min": 0, "max": 100, "num": 5, "scale": "sigmoid"}))
    unrot("run", "run.yaml")
    depths = [row["target_depth_percent"] for row in rows()]
    assert depths == [0, 14.914645207033283, 49.999999999999986, 85.08535479296671, 100]


@pytest.mark.parametrize(
    ("task", "reply", "theirs", "ours"),
    [
        ({"type": "single"}, "EAT A SANDWICH and sit in dolores park", 1, 1),
        ({"type": "single"}, "Ride a cable car.", 0, 0),
        ({"type": "multi"}, "Figs and goat cheese.", 2 / 3, 2 / 3),
        ({"type": "uuid"}, f"{CHAIN[0]} or {CHAIN[1]}", 1, 0),
        ({"type": "uuid_chain", "chain_length": 3}, CHAIN[0], 1 / 3, 0),
        ({"type": "uuid_chain", "chain_length": 3}, CHAIN[1], 2 / 3, 1 / 2),
        ({"type": "uuid_chain", "chain_length": 3}, " -> ".join(CHAIN), 1, 1),
        ({"type": "single", "needle_text": "Take gate 45.", "expected_answer": "45"}, "145", 1, 0),
    ],
)
def test_niahs_score_stands_beside_the_strict_one(server, task, reply, theirs, ours):
    server.respond = lambda prompt: reply
    write_run(task=task, sweep=sweep())
    unrot("run", "run.yaml")
    (row,) = rows()
    assert (row["score"]["value"], row["unrot"]["score"]) == pytest.approx((theirs, ours))


@pytest.mark.parametrize(
    ("task", "needles", "question"),
    [
        (
            {"type": "single", "needle_text": "A {b}.", "question_template": "Is it {b}?"},
            ["A {b}."],
            "Is it {b}?",
        ),
        (
            {"type": "multi", "needle_texts": ["A.", "B."], "question_template": "Which?"},
            ["A.", "B."],
            "Which?",
        ),
        (
            {"type": "uuid", "needle_template": "Key: {uuid}", "question_template": None},
            [f"Key: {CHAIN[0]}"],
            "What is the secret code?",
        ),
        (
            {
                "type": "uuid_chain",
                "chain_length": 2,
                "link_template": "{next} follows {prev}.",
                "question_template": "After {start}?",
            },
            [f"{CHAIN[1]} follows {CHAIN[0]}."],
            f"After {CHAIN[0]}?",
        ),
    ],
)
def test_task_options(server, task, needles, question):
    write_run(task=task | {"inserter_name": "mine"}, sweep=sweep())
    unrot("run", "run.yaml")
    (row,), (seen,) = rows(), server.requests
    assert [each["text"] for each in row["recipe"]["needle_placements"]] == needles
    assert row["recipe"]["inserter"] == "mine"
    assert all(needle in seen.prompt for needle in needles)
    assert seen.prompt.endswith(f"\n\n{question}")


@pytest.mark.parametrize("task", ["single", "multi", "uuid", "uuid_chain"])
def test_each_seed_gives_another_prompt_that_can_be_solved_and_rebuilt(server, task):
    write_run(task={"type": task}, sweep=sweep(seeds=[None, 0, 1, -1 - 2**40]))
    assert "Some seeds" not in unrot("run", "run.yaml").err
    assert len({seen.prompt for seen in server.requests}) == 4
    assert [row["unrot"]["outcome"] for row in rows()] == ["correct"] * 4
    for number, seen in enumerate(server.requests):
        assert api.reconstruct(RESULTS, number) == seen.prompt.rpartition("\n\n")[0]


def test_seeds_that_cannot_change_the_prompt_are_named(server):
    haystack = {"type": "text", "text": "Rain falls.", "separator": "\n"}
    write_run(task={"type": "single"}, haystack=haystack, sweep=sweep(seeds=[1, 2]))
    assert "Some seeds give the same prompts" in unrot("run", "run.yaml").err


def test_a_strategys_rows_are_a_run_of_their_own(server):
    write_run(strategies=["truncate:budget=200"])
    ran = unrot("run", "run.yaml", "--json")
    assert [curve["strategy"] is None for curve in ran.json["curves"]] == [True, False]
    assert sum(row["run_name"] == "trial" for row in rows()) == 4
    assert sum(row["run_name"].startswith("trial+truncate") for row in rows()) == 4


def test_probes_for_truncation_add_no_rows(server):
    server.window, server.overflow = 500, "keep_tail"
    curve = unrot("run", "run.yaml", "--json").json["curves"][0]
    assert curve["by_length"][1]["outcomes"] == {"truncated": 2}
    assert [row["context_length"] for row in rows()] == [300, 300, 900, 900]


def test_a_dry_run_has_niahs_keys_and_forecasts_the_tokens(server):
    plan = unrot("run", "run.yaml", "--dry-run").json
    assert not server.requests
    assert not RESULTS.parent.exists()
    expected = {
        "run_name": "trial",
        "model_id": "mock",
        "runtime": "openai-python/chat_completions",
        "task": "uuid",
        "haystack": "files",
        "sweep_cells": 4,
        "store_path": "results/rows.jsonl",
        "concurrency": 1,
    }
    assert plan.items() >= expected.items()
    used = api.run("run.yaml").to_dict()["usage"]
    assert plan["usage"]["input_tokens"] == pytest.approx(used["input_tokens"], rel=0.01)
