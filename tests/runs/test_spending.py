"""Nothing is spent without consent, and never more than the budget."""

from pathlib import Path

import pytest

from tests.support.cli import unrot
from tests.support.lockers import arguments, measure, outcomes
from tests.support.server import Fault
from unrot.core.tokens import OFFLINE

GRID = {"lengths": "300,1k,4k", "samples": 10}


def billed(server):
    return sum(seen.tokens for seen in server.requests if seen.status == 200)


@pytest.mark.parametrize(
    ("ratio", "flags"),
    [(0.8, ["--controls"]), (1.35, ["--controls"]), (1, ["--strategy", "retrieve:budget=500"])],
)
def test_a_dry_run_sends_nothing_and_comes_within_5_percent(server, ratio, flags):
    server.count = lambda text: round(OFFLINE.count(text) * ratio)
    forecast = measure(server, *flags, "--price", "2,8", "--dry-run", **GRID).json["usage"]
    assert server.requests == []
    assert not Path("run").exists()

    usage = measure(server, *flags, "--price", "2,8", **GRID).json["usage"]
    assert usage["input_tokens"] == billed(server)
    assert usage["calls"] == forecast["calls"] == len(server.requests)
    assert forecast["input_tokens"] == pytest.approx(usage["input_tokens"], rel=0.05)
    assert usage["cost_usd"] == pytest.approx(
        (2 * billed(server) + 8 * usage["output_tokens"]) / 1e6
    )
    assert measure(server, *flags, "--dry-run", **GRID).json["usage"]["calls"] == 0


@pytest.mark.parametrize(("answer", "code"), [("", 2), ("n\n", 1), ("\n", 1), ("y\n", 0)])
def test_a_paid_run_asks_first(server, answer, code):
    flags = [flag for flag in arguments(server, "--price", "2,8") if flag != "--yes"]
    ran = unrot(*flags, stdin=answer)
    assert ran.code == code
    assert "12 calls" in ran.err
    assert bool(server.requests) == (code == 0)


@pytest.mark.parametrize("concurrency", [1, 32])
@pytest.mark.parametrize("grid", [GRID, {"lengths": None}], ids=["grid", "search"])
def test_a_token_budget_holds_across_resumes(server, concurrency, grid):
    server.count, server.delay = lambda text: len(text) // 3, 0.005
    for _ in range(2):
        ran = measure(server, "--budget", "30k", "--concurrency", concurrency, **grid)
        assert ran.code == 0
        assert 15_000 < billed(server) <= 30_000
        assert "budget" in " ".join(ran.json["warnings"] + ran.json["notes"])


def test_a_money_budget_allows_for_the_longest_reply(server):
    server.respond, server.delay = lambda prompt: "word " * 250, 0.005
    ran = measure(server, "--price", "1,100", "--budget", "0.3usd", "--concurrency", 32, **GRID)
    assert 0.2 < (billed(server) + 100 * 251 * len(server.requests)) / 1e6 <= 0.3
    assert ran.json["usage"]["cost_usd"] <= 0.3


def test_inner_calls_and_the_judge_count_against_the_budget(server):
    server.respond = lambda prompt: "INCORRECT"
    flags = "--strategy", "summarize:budget=300,piece=500", "--judge", "openai:judge"
    ran = measure(server, *flags, "--budget", "20k", lengths="2k", samples=10)
    assert ran.json["usage"]["input_tokens"] == billed(server) <= 20_000
    assert ran.json["usage"]["calls"] == len(server.requests)


def test_calls_that_time_out_count_against_the_budget(server):
    server.intercept = lambda seen: Fault(hang=5) if seen.tokens > 3000 else None
    measure(server, "--budget", "15k", "--timeout", 1, lengths="4k")
    assert 4_000 < sum(seen.tokens for seen in server.requests) <= 15_000


def test_a_higher_budget_goes_on_from_where_the_run_stopped(server):
    measure(server, "--budget", "20k", **GRID)
    assert outcomes(measure(server, "--budget", "1M", **GRID))[4000] == {"correct": 10}
    assert len(server.requests) == 2 + 30


@pytest.mark.parametrize(("budget", "fix"), [("5usd", "--price"), ("5", "5usd"), ("lots", "5usd")])
def test_a_budget_that_cannot_be_kept_is_refused(server, budget, fix):
    ran = measure(server, "--budget", budget)
    assert (ran.code, server.requests) == (2, [])
    assert fix in ran.err


def test_concurrency_is_used_and_bounded(server):
    server.delay = 0.3
    measure(server, "--concurrency", 3, lengths="300", samples=6)
    assert server.peak_concurrency == 3


def test_a_prompt_that_the_server_adds_does_not_strand_the_budget(server):
    server.overhead = 1500
    ran = measure(server, "--budget", "45k", lengths="8k", samples=3)
    assert outcomes(ran)[8000] == {"correct": 3}


def test_depths_written_as_shares_are_refused(server):
    ran = measure(server, "--depths", "0,0.5,1")
    assert (ran.code, server.requests) == (2, [])
    assert "0,50,100" in ran.err


def test_a_suite_that_used_its_budget_spends_no_more_when_it_is_run_again():
    command = "measure", "--model", "fake:", "--task", "needle", "--task", "key-value", "--json"
    command += "--max-length", "32k", "--budget", "500k", "--precision", "0.2"
    first = unrot(*command).json
    assert unrot(*command).json["usage"] == first["usage"]


def test_a_finished_search_has_nothing_left_to_pay(server):
    def calls(longest, *flags):
        return measure(server, "--max-length", longest, *flags, lengths=None).json["usage"]["calls"]

    assert calls("2k") > 0
    assert calls("2k", "--dry-run") == 0
    assert calls("8k", "--dry-run") > 0
    assert calls("2k", "--strategy", "retrieve", "--dry-run") > 0
