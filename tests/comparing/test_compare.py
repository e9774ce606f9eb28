import json
from pathlib import Path

import pytest

import unrot as api
from tests.support.cli import unrot
from tests.support.lockers import read_locker, write_questions
from tests.support.server import MockServer

RETRIEVE = "retrieve:budget=200"


def short_sighted(prompt):
    return read_locker(prompt) if len(prompt) < 3_000 else "0000"


@pytest.fixture
def servers(monkeypatch):
    """A cheap model that needs a short prompt, a good one, and a very expensive good one."""
    for name in ("CHEAP", "GOOD", "BEST"):
        monkeypatch.setenv(name, f"key-{name}")
    with (
        MockServer(short_sighted, key="key-CHEAP") as cheap,
        MockServer(read_locker, key="key-GOOD") as good,
        MockServer(read_locker, key="key-BEST") as best,
    ):
        yield {"BEST": (best, "500,500"), "GOOD": (good, "5,5"), "CHEAP": (cheap, "0.1,0.1")}


def flags(servers, *names):
    found = ["--questions", write_questions(), "--out", "run", "--yes"]
    for name in names or servers:
        server, price = servers[name]
        found += ["--model", f"openai:{name.lower()}", "--base-url", server.openai_url]
        found += ["--api-key-env", name, "--price", price]
    return found


def compare(servers, *more, names=()):
    return unrot("compare", *flags(servers, *names), "--length", 1500, "--min-score", 0.7, *more)


def test_the_cheapest_that_passes_is_chosen_and_the_most_expensive_is_never_asked(servers):
    found = compare(servers, "--json").json
    cheap, good, best = found["candidates"]
    assert [c["status"] for c in found["candidates"]] == ["failed", "passed", "not_tried"]
    assert found["choice"] == good
    assert (good["model"], good["strategy"], good["score"]) == ("openai:good", None, 1)
    assert 0.7 <= good["low"] <= good["high"]
    assert good["cost_usd"] == pytest.approx(1000 * 1500 * 5 / 1e6, rel=0.1)
    assert cheap["trials"] < good["trials"] < 25
    assert (best["score"], servers["BEST"][0].requests) == (None, [])
    assert api.Policy.load(found["policy_path"]).model == "openai:good"

    sent = sum(len(server.requests) for server, _ in servers.values())
    again = compare(servers)
    assert again.out.startswith("Choose openai:good with no strategy: it costs $7.")
    assert sum(len(server.requests) for server, _ in servers.values()) == sent


def test_a_strategy_can_make_the_cheap_model_good_enough_and_its_policy_ships(servers):
    choice = compare(servers, "--strategy", RETRIEVE, "--policy", "p.json", "--json").json["choice"]
    assert choice["model"] == "openai:cheap"
    assert choice["strategy"].startswith(RETRIEVE)
    assert servers["GOOD"][0].requests == []
    assert api.Policy.load("p.json").strategy == choice["strategy"]


def test_with_no_pass_there_is_no_choice_and_no_policy(servers):
    ran = compare(servers, "--json", names=["CHEAP"])
    assert (ran.code, ran.json["choice"]) == (0, None)
    assert ran.json["verdict"] == "No candidate reaches 70% at 1,500 tokens."
    assert not Path("run/policy.json").exists()
    Path("run/policy.json").write_text(api.Policy().model_dump_json())
    again = compare(servers, "--json", names=["CHEAP"]).json
    assert any("policy.json is from an earlier command" in each for each in again["warnings"])


def test_one_budget_covers_all_the_models(servers):
    found = compare(servers, "--budget", "20k", "--json").json
    assert found["choice"] is None
    assert "budget" in found["verdict"]
    assert sum(seen.tokens for server, _ in servers.values() for seen in server.requests) <= 20_000


def test_a_model_whose_window_is_too_small_is_not_asked(servers):
    found = compare(servers, "--window", "", "--window", "1k", "--json", names=["GOOD", "CHEAP"])
    assert [c["status"] for c in found.json["candidates"]] == ["too_long", "passed"]
    assert servers["CHEAP"][0].requests == []


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (["--samples", 5], "Raise --samples, or ask for --min-score 0.15"),
        (["--window", "1k", "--window", "2k"], "2 times for 3 models"),
        (["--task", "standard"], "one task"),
        (["--as-is", "corpus"], "Leave out --length"),
    ],
)
def test_what_cannot_be_decided_is_refused_before_any_call(servers, more, words):
    ran = compare(servers, *more)
    assert (ran.code, words in ran.err) == (2, True), ran.err
    assert not any(server.requests for server, _ in servers.values())


def test_measure_takes_several_models_side_by_side(servers):
    servers["CHEAP"][0].delay = 0.05  # the model that is named first answers last
    grid = ["--lengths", "300,1500", "--samples", 8, "--no-controls", "--json"]
    found = unrot("measure", *flags(servers, "CHEAP", "GOOD"), *grid).json
    assert [curve["by_length"][-1]["score"] for curve in found["curves"]] == [0, 1]
    assert unrot("report", "run", "--json").json["curves"] == found["curves"]
    assert "openai:good scores best" in found["verdict"]
    assert found["usage"]["calls"] == sum(len(server.requests) for server, _ in servers.values())


def test_logs_are_compared_at_their_own_length(shared_data):
    logs = shared_data / "agent-logs" / "tau-bench"
    found = api.compare("fake:effective=1M", traffic=logs, min_score=0.5, samples=12, out="run")
    assert found.working_length > 2_000
    assert found.choice.model == "fake:effective=1M"
    assert found.policy.prompt.system == ""


def test_a_comparison_in_which_every_call_fails_has_failed():
    def broken(prompt):
        raise ValueError("no such index")

    with pytest.raises(api.UnrotError, match=r"Every trial failed.*no such index"):
        api.compare(broken, length=300, min_score=0.5, samples=8, yes=True)


@pytest.fixture
def server(monkeypatch):
    with MockServer(read_locker) as server:
        server.set_env(monkeypatch)
        yield server


def listed_models(server):
    """The first is cheaper by the token, and may reason at length."""
    return ["--model", "openai:gpt-5.4-mini", "--base-url", server.openai_url,
            "--model", "anthropic:claude-haiku-4-5", "--base-url", server.url,
            "--questions", write_questions(), "--out", "run", "--yes", "--json"]  # fmt: skip


def test_room_for_reasoning_does_not_hide_the_cheapest_model(server):
    ran = unrot("compare", *listed_models(server), "--length", 1500, "--min-score", 0.6)
    assert ran.json["choice"]["model"] == "openai:gpt-5.4-mini"


def test_a_model_that_the_budget_has_no_room_for_is_named(server):
    grid = ["--lengths", 300, "--samples", 4, "--no-controls", "--budget", "0.02usd"]
    warnings = unrot("measure", *listed_models(server), *grid).json["warnings"]
    assert sum("was not measured" in warning for warning in warnings) == 1
    assert any(each.startswith("openai:gpt-5.4-mini was not measured") for each in warnings)


@pytest.mark.parametrize(
    ("model", "share", "step"),
    [(lambda p: f"7{p.rstrip()[-4:-1]}", "100%", "Ship"), (lambda p: "OK", "0%", "Do not switch")],
)
def test_a_model_that_only_agrees_with_itself_is_not_recommended(server, model, share, step):
    def chat(n):
        asked = {"role": "user", "content": f"Put a 7 in front of the number {n}."}
        return json.dumps({"messages": [asked, {"role": "assistant", "content": f"7{n}"}]})

    Path("log.jsonl").write_text("\n".join(map(chat, range(100, 120))))
    server.respond = model
    asked = ["--traffic", "log.jsonl", "--length", 300, "--min-score", 0.5, "--yes", "--json"]
    found = unrot("compare", "--model", "openai:mock", *asked).json
    assert f"logged reply on {share} of items" in found["verdict"]
    assert found["next_step"].startswith(step)


def test_one_model_at_two_addresses_is_chosen_by_its_address_and_keeps_its_strategy(servers):
    named = [flag.replace("openai:best", "openai:cheap") for flag in map(str, flags(servers))]
    more = "--length", 1500, "--strategy", RETRIEVE, "--min-score", 0.625
    ran = unrot("compare", *named, *more)
    headline = ran.out.splitlines()[0]
    assert headline.startswith(f"Choose openai:cheap · {RETRIEVE}")
    assert servers["CHEAP"][0].openai_url in headline
    assert "shown to reach 62.5%" in ran.out


def test_a_dry_run_gives_each_warning_once(servers):
    ran = compare(servers, "--task", "needle", "--dry-run")
    assert ran.out.count("--questions is not used") == 1
