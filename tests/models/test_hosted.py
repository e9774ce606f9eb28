"""Parameters, prices, keys and each provider's own ways."""

import asyncio
import json
import subprocess
import sys

import pytest

from tests.support.server import Answer, Fault, MockServer
from tests.support.server_calls import QUESTION, ask, described, model_at
from unrot.core.backend import ModelOptions, Price
from unrot.core.errors import (
    CallFailed,
    ContextOverflow,
    InputError,
    ProviderUnusable,
    TransientError,
)
from unrot.core.reply import Usage
from unrot.core.request import Message, Request, ToolCall
from unrot.models import open_model


@pytest.fixture
def server():
    with MockServer() as server:
        yield server


def refusing(*names):
    def intercept(seen):
        for name in filter(seen.body.__contains__, names):
            return Fault(400, {"error": {"message": f"Unsupported parameter: '{name}'."}})
        return None

    return intercept


def test_our_refused_parameters_give_way_once(server):
    server.intercept = refusing("temperature", "store", "max_tokens")
    model = model_at(server)

    async def at_once():
        return await asyncio.gather(*(model(QUESTION) for _ in range(5)))

    assert [reply.text for reply in asyncio.run(at_once())] == ["ok"] * 5
    server.requests.clear()
    ask(model)
    [seen] = server.requests
    assert seen.body.keys() == {"model", "messages", "max_completion_tokens"}
    assert seen.body["max_completion_tokens"] == 32
    assert "temperature" in model.warnings[0]


def test_the_output_cap_is_never_dropped(server):
    server.intercept = refusing("max_tokens", "max_completion_tokens")
    with pytest.raises(CallFailed, match="Unsupported"):
        ask(model_at(server))
    assert len(server.requests) == 2


def test_a_cap_above_the_models_own_is_lowered(server):
    message = "max_tokens is too large: 32. This model supports at most 20 completion tokens"
    server.script(Fault(400, {"error": {"message": message}}))
    ask(model_at(server))
    assert [seen.body["max_tokens"] for seen in server.requests] == [32, 20]


def test_the_users_refused_parameter_stops_the_run(server):
    server.intercept = refusing("temperature")
    with pytest.raises(ProviderUnusable, match="remove the parameter 'temperature'"):
        ask(model_at(server, params={"temperature": 0.5}))
    assert len(server.requests) == 1


def test_the_users_cap_wins_and_is_reserved_and_null_removes(server):
    params = {"max_completion_tokens": 500, "temperature": None, "extra_body": {"top_k": 1}}
    model = described(model_at(server, "openai:gpt-5", params=params))
    body = model.payload(QUESTION)
    assert body.keys() == {"model", "messages", "store", "max_completion_tokens", "top_k"}
    assert body["max_completion_tokens"] == model.reasoning_room == 500


@pytest.mark.parametrize(
    ("spec", "params", "reasons"),
    [
        ("openai:gpt-4.1-mini", {}, False),
        ("azure:gpt-35-turbo", {}, False),
        ("openai:o4-mini", {}, True),
        ("openai:gpt-5.4", {"reasoning_effort": "none"}, False),
        ("openai-responses:gpt-6-luna", {}, True),
        ("anthropic:claude-haiku-4-5", {}, False),
        ("anthropic:claude-opus-4-7", {"thinking": {"type": "adaptive"}}, True),
        ("gemini:gemini-3.5-flash", {}, True),
        ("gemini:gemini-2.5-flash", {"thinking_config": {"thinking_budget": 0}}, False),
    ],
)
def test_reasoning_models_get_room(server, spec, params, reasons):
    model = described(model_at(server, spec, params=params))
    assert (model.reasoning_room > 0) == reasons
    if spec.startswith(("openai", "azure")):
        assert model.payload(QUESTION).get("temperature") == (None if reasons else 0)
        assert model.payload(QUESTION)["store"] is False


@pytest.mark.parametrize(
    ("said", "visible"),
    [("<think>41? 43?</think>\n\n42", "42"), ("41?</think>42", "42"), ("\n<think>it is 42", "")],
)
def test_inline_reasoning_is_not_the_answer(server, said, visible):
    server.respond = lambda prompt: said
    model = model_at(server, window=4000)
    assert ask(model).text == visible
    assert model.reasoning_room == 1000


def test_an_aborted_reply_is_not_an_answer(server):
    server.script(
        Fault(200, {"choices": [{"message": {"content": "4"}, "finish_reason": "abort"}]})
    )
    with pytest.raises(TransientError, match="broke off"):
        ask(model_at(server))


@pytest.mark.parametrize("provider", ["openai", "openai-responses"])
def test_openrouter_may_not_compress(provider):
    model = open_model(f"{provider}:x/y", ModelOptions(base_url="https://openrouter.ai/api/v1"))
    assert model.payload(QUESTION)["plugins"] == [{"id": "context-compression", "enabled": False}]


def test_responses_names_the_type_of_an_assistants_turn(server):
    turns = (Message("user", "Hi."), Message("assistant", "Hello."))
    ask(model_at(server, "openai-responses:mock"), Request(query="Why?", messages=turns))
    assert server.requests[0].body["input"][1]["type"] == "message"


def test_anthropic_pairs_tool_results_and_streams_only_huge_replies(server):
    model = model_at(server, "anthropic:claude-haiku-4-5")
    calls = (ToolCall("a", "f"), ToolCall("b", "f"))
    results = (Message("tool", "1", (), "a"), Message("tool", "2", (), "b"))
    history = (Message("user", "Go"), Message("assistant", " ", calls), *results)
    body = model.payload(Request(messages=history, query="And?"))
    kinds = [[block["type"] for block in turn["content"]] for turn in body["messages"][1:]]
    assert kinds == [["tool_use", "tool_use"], ["tool_result", "tool_result", "text"]]
    assert not body.keys() & {"stream", "temperature"}
    assert ask(model, Request(query="Write", max_output_tokens=30_000)).text == "ok"
    assert server.requests[0].body["stream"] is True


def test_gemini_gets_its_signatures_back(server):
    server.respond = lambda prompt: Answer("", tool_calls=(("f", {}), ("g", {})))
    model = model_at(server, "gemini:mock")
    calls = ask(model).tool_calls
    results = [Message("tool", "done", (), call.id) for call in calls]
    ask(model, Request(messages=(Message("user", "Go"), Message("assistant", "", calls), *results)))
    _, called, answered = server.requests[1].body["contents"]
    assert [part.get("thoughtSignature") for part in called["parts"]] == ["c2lnbmVk", None]
    assert [part["functionResponse"]["name"] for part in answered["parts"]] == ["f", "g"]


def test_gemini_is_not_continued_unseen(server):
    candidate = {"finishReason": "CONTINUATION", "continuationToken": "bW9yZQ=="}
    server.script(Fault(200, {"candidates": [candidate]}))
    assert ask(model_at(server, "gemini:mock")).stop_reason == "output_cap"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("/", "/openai/v1/chat/completions"),
        ("/openai/v1/", "/openai/v1/chat/completions"),
        (
            "/openai/deployments/prod/chat/completions?api-version=2025-01-01",
            "/openai/deployments/prod/chat/completions?api-version=2025-01-01",
        ),
    ],
)
def test_azure_takes_any_address_of_the_resource(server, monkeypatch, given, path):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url + given)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "dummy-key")
    ask(open_model("azure:prod"))
    assert (server.requests[0].path, server.requests[0].headers["api-key"]) == (path, "dummy-key")


def test_ollama_gets_a_context_that_fits_and_may_not_cut(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    info = {"general.architecture": "llama", "llama.context_length": 20_000}
    server.routes["/api/show"] = {"model_info": info}
    model = described(open_model("ollama:llama3"))
    assert (model.window, model.window_is_certain, model.paid) == (20_000, True, False)
    for words in (10, 5000, 10, 19_000):
        ask(model, Request(query="word " * words))
    assert [s.body["options"]["num_ctx"] for s in server.requests] == [4096, 8192, 8192, 20_000]
    assert all(s.body["truncate"] is s.body["shift"] is False for s in server.requests)


def test_ollama_overflows_only_at_the_models_own_limit(server):
    server.routes["/api/show"] = {"model_info": {".context_length": 9000}}
    server.window = 5
    with pytest.raises(ContextOverflow):
        ask(described(model_at(server, "ollama:mock")))
    assert [seen.body["options"]["num_ctx"] for seen in server.requests] == [4096, 9000]


def test_ollama_keeps_the_users_window(server):
    model = described(model_at(server, "ollama:mock", window=32_000))
    assert model.payload(QUESTION)["options"]["num_ctx"] == model.settings["num_ctx"] == 32_000


def test_prices_have_tiers_and_cache_rates():
    cost = open_model("anthropic:claude-sonnet-4-5").cost
    assert cost(Usage(100_000, 1000)) == pytest.approx(0.3 + 0.015)
    assert cost(Usage(300_000, 1000)) == pytest.approx(1.8 + 0.0225)
    assert cost(Usage(100_000, 0, 50_000, 50_000)) == pytest.approx(0.015 + 0.1875)


def test_an_unknown_price_is_not_zero_and_the_users_figures_win(server):
    assert described(model_at(server)).cost(Usage(1000, 10)) is None
    model = described(model_at(server, "openai:gpt-4o", price=Price(1, 2), window=999))
    assert (model.cost(Usage(1_000_000, 1_000_000)), model.window) == (3, 999)


@pytest.mark.parametrize(
    ("spec", "variable"),
    [
        ("openai:gpt-4o", "OPENAI_API_KEY"),
        ("anthropic:claude-haiku-4-5", "ANTHROPIC_API_KEY"),
        ("gemini:gemini-3.5-flash", "GEMINI_API_KEY"),
        ("cohere:command-a", "CO_API_KEY"),
    ],
)
def test_a_dry_run_needs_no_key_and_a_real_one_names_it(spec, variable, monkeypatch):
    model = open_model(spec)
    monkeypatch.setattr(model, "fetch", lambda *_, **__: pytest.fail("asked the provider"))
    assert described(model).cost(Usage(1000, 10)) > 0
    with pytest.raises(ProviderUnusable, match=variable):
        asyncio.run(model.start())


def test_a_dry_run_imports_no_sdk():
    code = (
        "import sys; from unrot.models import open_model\n"
        "for name in 'openai', 'anthropic', 'gemini', 'cohere': open_model(name + ':x')\n"
        "assert not {'openai', 'anthropic', 'google.genai', 'cohere'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_address_comes_from_the_environment_unless_given(server, monkeypatch, provider):
    server.set_env(monkeypatch)
    with MockServer() as other:
        from_environment, given = open_model(f"{provider}:x"), model_at(other, f"{provider}:x")
        ask(from_environment), ask(given)
        assert len(server.requests) == len(other.requests) == 1
    assert from_environment.settings != given.settings


def test_secret_parameters_are_not_stored(server):
    params = {"api_key": "hunter2", "extra_headers": {"X-Auth": "hunter2"}, "max_tokens": 5}
    stored = json.dumps(model_at(server, params=params).settings)
    assert "hunter2" not in stored
    assert '"max_tokens": 5' in stored


@pytest.mark.parametrize(
    ("spec", "options", "advice"),
    [
        ("openai:", {}, "openai:NAME"),
        ("openai:x", {"base_url": "ada:hunter2@localhost:8000"}, "http://localhost"),
        ("openai:x", {"base_url": "http://localhost:port"}, "http://localhost"),
        ("openai:x", {"api_key_env": "sk-hunter2"}, "name of a variable"),
        ("openai:x", {"params": {"messages": []}}, "Remove it"),
        ("openai:x", {"params": {"extra_body": 3}}, "map names"),
        ("ollama:x", {"params": {"options": 3}}, "map names"),
        ("azure:x", {}, "AZURE_OPENAI_ENDPOINT"),
    ],
)
def test_bad_options_name_the_fix(spec, options, advice):
    with pytest.raises(InputError, match=advice) as raised:
        open_model(spec, ModelOptions(**options))
    assert "hunter2" not in str(raised.value)
