from pathlib import Path

import pytest

from tests.support.batch_service import Batches
from tests.support.cli import unrot
from tests.support.niah import RESULTS, rows, save, solve, sweep, write_model, write_run
from tests.support.server import Fault, MockServer

FAKE = {"sdk": "fake", "api": "fake"}


def parameters(seen):
    return {key: value for key, value in seen.body.items() if key != "messages"}


@pytest.mark.parametrize(
    ("sdk", "api", "request_block"),
    [
        ("openai-python", "chat_completions", {}),
        ("openai-python", "chat_completions", {"max_completion_tokens": 9, "stop": ["007"]}),
        ("openai-python", "chat_completions", {"max_tokens": 9, "temperature": 0.5, "top_k": 4}),
        ("anthropic-python", "messages", {"max_tokens": 9, "output_config": {"effort": "low"}}),
    ],
)
def test_the_request_is_sent_as_written_with_nothing_added(server, sdk, api, request_block):
    sent = {"model": "1.10", **request_block}
    write_model(runtime={"sdk": sdk, "api": api}, request=sent | {"seed": None})
    assert unrot("run", "run.yaml").code == 0
    assert parameters(server.requests[0]) == sent


def test_the_runs_own_keys_win_over_the_model_files(server):
    write_model(request={"model": "mock-model", "max_tokens": 5, "top_p": 0.5, "seed": 1})
    write_run(max_output_tokens=99, params={"seed": 2})
    unrot("run", "run.yaml")
    sent = parameters(server.requests[0])
    assert (sent.pop("model"), sent.pop("top_p"), sent.pop("seed")) == ("mock-model", 0.5, 2)
    assert list(sent.values()) == [99]


def test_a_batch_is_recorded_at_half_the_price(server, monkeypatch):
    monkeypatch.setattr("unrot.models.batch._QUIET_SECONDS", 0.05)
    server.service = Batches(server)
    write_model(pricing={"input": 2, "output": 0})
    write_run(batch=True)
    unrot("run", "run.yaml")
    assert (len(server.service.bodies), server.requests) == (4, [])
    costs = [row["cost_usd"] * 1e6 / row["usage"]["input_tokens"] for row in rows()]
    assert costs == pytest.approx([1] * 4)


def test_cohere(server):
    pytest.importorskip("cohere")
    client = {"api_key_env": "OPENAI_API_KEY", "base_url": server.url}
    write_model(runtime={"sdk": "cohere-python", "api": "chat"}, client=client)
    unrot("run", "run.yaml")
    assert [seen.api for seen in server.requests] == ["cohere"] * 4
    assert [row["score"]["value"] for row in rows()] == [1] * 4


@pytest.mark.parametrize("key", ["base_url", "base_url_env"])
def test_the_model_files_address_and_key_are_used(server, key):
    with MockServer(solve, key="my-dummy-key") as mine:
        save(".env", f"MY_URL={mine.openai_url}\nMY_KEY=my-dummy-key\n")
        address = mine.openai_url if key == "base_url" else "MY_URL"
        write_model(client={"api_key_env": "MY_KEY", key: address})
        assert unrot("run", "run.yaml").code == 0
    assert (len(mine.requests), server.requests) == (4, [])
    assert "my-dummy-key" not in RESULTS.read_text()


@pytest.mark.parametrize("client", [{"base_url_env": "UNSET_URL"}, {"baseurl": "http://127.0.0.1"}])
def test_an_address_that_cannot_be_used_sends_nothing_to_another(server, client):
    write_model(client=client)
    ran = unrot("run", "run.yaml")
    assert (ran.code, server.requests) == (2, [])
    assert "mock.yaml, line 6: client.base" in ran.err


def test_keys_without_effect_are_named():
    request = {"model": "x", "stream": True, "respons_text": "hi"}
    write_model(runtime=FAKE, client={"max_retries": 3}, agent={"tools": []}, request=request)
    ran = unrot("validate", "run.yaml")
    assert ran.out == "ok: run.yaml (model: mock)\n"
    for key in ("client.max_retries", "agent", "request.stream", "request.respons_text"):
        assert f": {key}: " in ran.err


def test_models_are_looked_up_in_niahs_order():
    places = ["mock", "configs/models/mock.yaml", "one/mock.yaml", "two/mock.yaml", "one/mock.yml"]
    for place in places:
        write_model(place, id=place)
    command = ("validate", "run.yaml", "--model-dir", "one", "--model-dir", "two")
    for place in places:
        assert unrot(*command).out == f"ok: run.yaml (model: {place})\n"
        Path(place).unlink()
    missing = unrot(*command)
    assert missing.code == 2
    assert "no mock.yaml in configs/models, one, two" in missing.err


def test_a_spec_can_stand_for_a_model_file(server):
    write_run(model="openai:mock-model")
    unrot("run", "run.yaml")
    assert (rows()[0]["model_id"], rows()[0]["score"]["value"]) == ("openai:mock-model", 1)


@pytest.mark.parametrize(
    ("script", "replies", "code"),
    [
        ({}, ["ok", "ok"], 0),
        ({"response_text": 42}, ["42", "42"], 0),
        ({"mode": "echo_answer"}, ["hello", "hello"], 0),
        ({"mode": "fail_n_times_then_canned", "fail_until": 1}, [None, "ok"], 0),
        ({"mode": "always_fail"}, [None, None], 1),
    ],
)
def test_niahs_fake_provider(script, replies, code):
    write_model(runtime=FAKE, request={"model": "fake", **script})
    task = {"type": "single", "needle_text": "<<ECHO:hello:ECHO>>"}
    write_run(task=task, sweep=sweep([100, 200]), runner={"retries": 0})
    ran = unrot("run", "run.yaml")
    assert ran.code == code
    assert "simulated" in ran.out
    assert [row["response"] for row in rows()] == replies
    assert {(row["usage"], row["cost_usd"]) for row in rows()} == {(None, None)}


@pytest.mark.parametrize(("retries", "status"), [(0, "error"), (1, "ok")])
def test_retries(server, retries, status):
    server.script(Fault(503))
    write_run(runner={"retries": retries})
    unrot("run", "run.yaml")
    assert rows()[0]["status"] == status
    assert len(server.requests) == 4 + retries


def test_concurrency(server):
    server.delay = 0.3
    write_run(runner={"concurrency": 2})
    unrot("run", "run.yaml")
    assert server.peak_concurrency == 2
