import pytest

from tests.support.server import Fault, MockServer
from tests.support.server_calls import QUESTION, described, model_at
from unrot.core.reply import Usage


def listed(**fields):
    return {"data": [{"id": "other", "max_model_len": 1}, {"id": "mock", **fields}]}


LLAMA_CPP = {"/props": {"default_generation_settings": {"n_ctx": 4096}, "total_slots": 4}}
STUDIO = listed(state="loaded", max_context_length=131072, loaded_context_length=4096)


@pytest.mark.parametrize(
    ("provider", "routes", "engine"),
    [
        ("openai", {"/v1/models": listed(owned_by="vllm", max_model_len=4096)}, "vLLM"),
        ("openai", LLAMA_CPP, "llama.cpp"),
        ("anthropic", LLAMA_CPP, "llama.cpp"),
        ("openai", {"/api/v0/models": STUDIO}, "LM Studio"),
        ("anthropic", {"/v1/models/mock": {"max_input_tokens": 4096}}, ""),
        ("gemini", {"/v1beta/models/mock": {"inputTokenLimit": 4096}}, ""),
        ("cohere", {"/v1/models/mock": {"context_length": 4096.0}}, ""),
    ],
)
def test_the_server_gives_its_window(provider, routes, engine):
    with MockServer(routes=routes) as server:
        model = described(model_at(server, f"{provider}:mock"))
    assert (model.window, model.window_is_certain, model.engine) == (4096, True, engine)
    assert model.paid == (not engine)
    assert not server.requests


def test_a_routers_or_a_price_lists_window_is_only_advertised():
    with MockServer(routes={"/v1/models": listed(context_length=9000)}) as server:
        models = [described(model_at(server, spec)) for spec in ("openai:mock", "openai:gpt-4o")]
    assert [(m.window, m.window_is_certain) for m in models] == [(9000, False), (128_000, False)]


def test_a_self_hosted_model_has_no_list_price_and_decodes_greedily():
    with MockServer(routes=LLAMA_CPP) as server:
        model = described(model_at(server, "anthropic:claude-haiku-4-5"))
    assert model.cost(Usage(1000, 10)) is None
    assert model.payload(QUESTION)["temperature"] == 0


def test_other_weights_behind_the_same_name_are_other_settings():
    with MockServer() as server:
        for file in ("q8.gguf", "q4.gguf"):
            server.routes["/props"] = LLAMA_CPP["/props"] | {"model_path": f"/models/{file}"}
            assert described(model_at(server)).settings["weights"] == file


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("window", [None, 4096])
def test_ollama_behind_a_compatible_route_is_named_with_the_fix(provider, window):
    loaded = [{"name": "mock:latest", "context_length": window}] if window else []
    with MockServer(routes={"/api/ps": {"models": loaded}}) as server:
        model = described(model_at(server, f"{provider}:mock"))
    assert model.window == window
    assert "ollama:mock" in model.warnings[0]


@pytest.mark.parametrize(
    "answer", [Fault(500, "no"), Fault(200, "<html>"), Fault(hang=30), [1], {"data": [3]}]
)
def test_discovery_never_fails_a_run(answer, monkeypatch):
    monkeypatch.setattr("unrot.models.hosted._DISCOVERY_SECONDS", 0.1)
    paths = ("/v1/models", "/props", "/api/v0/models", "/api/ps")
    with MockServer(routes=dict.fromkeys(paths, answer)) as server:
        model = described(model_at(server))
    assert (model.window, model.engine, model.warnings) == (None, "", [])
