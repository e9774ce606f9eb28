"""A server's limits are never reported as the model's rot, nor the model's rot as a limit."""

import zlib

import pytest

import unrot
from tests.support.lockers import (
    measure,
    outcomes,
    read_locker,
    read_locker_and_markers,
    stored,
    write_questions,
)
from tests.support.server import Fault
from unrot.core.tokens import OFFLINE

GRID = {"lengths": "300,1k,4k,8k", "samples": 20}
COUNTERS = {
    "ours": OFFLINE.count,
    "denser": lambda text: round(OFFLINE.count(text) * 1.35),
    "characters": lambda text: len(text) // 4,
    "words": lambda text: len(text.split()),
}


def status(ran):
    return ran.json["curves"][0]["effective_length"]["status"]


def assert_truncated_not_rotting(ran, from_length):
    assert ran.code == 0
    assert status(ran) != "estimated"
    assert (ran.json["curves"][0]["reliable_to"] or 0) < from_length
    for length, counts in outcomes(ran).items():
        assert set(counts) <= {"correct", "truncated"}
        assert ("truncated" in counts) == (length >= from_length)


def rotting(read):
    """Right at 1,000 tokens, and a third of the time from 3,000 on."""

    def respond(prompt):
        slips = len(prompt) > 9_000 and zlib.crc32(prompt.encode()) % 3
        return "No idea." if slips else read(prompt)

    return respond


@pytest.mark.parametrize(
    ("counter", "cut"),
    [*zip(COUNTERS, ["keep_tail", "keep_head", "keep_ends", "keep_tail"], strict=True)],
)
def test_silent_truncation_is_found_from_usage(server, cut, counter):
    server.window, server.overflow, server.count = 2048, cut, COUNTERS[counter]
    assert_truncated_not_rotting(measure(server, **GRID), 4000)
    assert sum(seen.tokens > 2048 for seen in server.requests) <= 8  # the rest are not paid for


@pytest.mark.parametrize("counter", COUNTERS)
def test_a_cut_of_a_few_percent_is_found(server, counter):
    server.window, server.overflow, server.count = 3800, "keep_tail", COUNTERS[counter]
    ran = measure(server, "--depths", "0,50,100", lengths="300,1k,4k", samples=21)
    assert status(ran) != "estimated"
    assert outcomes(ran)[4000].get("truncated", 0) > 10


def test_a_call_that_waited_while_the_cut_was_found_is_not_an_overflow(server):
    server.window, server.overflow = 2048, "keep_tail"
    ran = measure(server, "--rpm", 1200, lengths="300,4k", samples=12)
    assert outcomes(ran)[4000] == {"truncated": 12}


@pytest.mark.parametrize("cut", ["keep_tail", "keep_head", "keep_ends"])
def test_silent_truncation_is_found_by_canaries_where_usage_is_absent(server, cut):
    server.window, server.overflow, server.usage = 2048, cut, False
    server.respond = read_locker_and_markers
    assert_truncated_not_rotting(measure(server, **GRID), 4000)


def test_a_window_shorter_than_the_calibration_probe(server):
    server.window, server.overflow = 512, "keep_tail"
    assert_truncated_not_rotting(measure(server, **GRID), 1000)


@pytest.mark.parametrize("reply", ["", None, "  \n"])
def test_a_server_that_returns_nothing_is_not_rot(server, reply):
    server.respond = lambda prompt: reply if len(prompt) > 9_000 else read_locker(prompt)
    ran = measure(server, **GRID)
    assert status(ran) != "estimated"
    assert outcomes(ran)[8000] == {"empty": 20}
    assert (ran.json["curves"][0]["reliable_to"] or 0) < 4000


@pytest.mark.parametrize("overflow", ["error", "keep_tail"])
def test_a_search_stays_under_a_limit_that_it_meets(server, overflow):
    server.window, server.overflow = 3000, overflow
    ran = measure(server, "--max-length", "64k", lengths=None)
    assert ran.code == 0
    assert status(ran) == "beyond_tested"
    assert sum(seen.tokens > 3000 for seen in server.requests) <= 8


@pytest.mark.parametrize("counter", COUNTERS)
def test_another_tokenizer_is_calibrated_and_real_rot_stays_rot(server, counter):
    server.count, server.overhead, server.respond = COUNTERS[counter], 40, rotting(read_locker)
    ran = measure(server, **GRID)
    assert status(ran) == "estimated"
    for row in stored():
        assert row["outcome"] != "truncated"
        assert row["reported_tokens"] == pytest.approx(row["recipe"]["length"], rel=0.1, abs=80)


@pytest.mark.parametrize("read", [read_locker, read_locker_and_markers])
def test_rot_without_usage_is_not_taken_for_truncation(server, read):
    server.usage, server.respond = False, rotting(read)
    ran = measure(server, **GRID)
    assert status(ran) == "estimated"
    unproven = any("cannot be ruled out" in warning for warning in ran.json["warnings"])
    assert unproven == (read is read_locker)


def test_a_count_that_leaves_out_a_cached_prefix_is_not_truncation(server):
    def count_after_cache_hit(text):
        return OFFLINE.count(text) if "pass over it" in text or len(text) < 6_000 else 50

    server.count, server.respond = count_after_cache_hit, rotting(read_locker)
    ran = measure(server, **GRID)
    assert status(ran) == "estimated"
    assert not any("truncated" in counts for counts in outcomes(ran).values())


def test_a_count_that_never_changes_is_not_truncation(server):
    server.count, server.respond = lambda text: 100, read_locker_and_markers
    assert set(map(tuple, outcomes(measure(server, **GRID)).values())) == {("correct",)}


def test_a_strategy_that_shortens_the_prompt_is_not_truncation(server):
    ran = measure(server, "--strategy", "retrieve:budget=500", lengths="300,4k")
    for curve in ran.json["curves"]:
        assert curve["by_length"][-1]["outcomes"] == {"correct": 5}


def test_a_users_pipeline_may_report_fewer_tokens():
    def pipeline(request):
        return unrot.Reply(read_locker(request.text()), usage=unrot.Usage(200, 3))

    result = unrot.measure(pipeline, questions=write_questions(), lengths=[300, 4000], samples=5)
    assert result.curves[0].by_length[-1].outcomes == {"correct": 5}


def test_a_gross_shortfall_stands_when_the_probe_fails(server):
    server.window, server.overflow = 2048, "keep_tail"
    server.intercept = lambda seen: Fault(400) if "pass over it" in seen.prompt else None
    assert_truncated_not_rotting(measure(server, **GRID), 4000)


@pytest.mark.parametrize("cut", ["keep_tail", "keep_ends"])
def test_a_length_that_straddles_a_silent_limit_is_not_rot_where_usage_is_absent(server, cut):
    server.count, server.usage = lambda text: len(text) // 3, False
    server.respond = read_locker_and_markers
    flags = "--depths", "0,50", "--concurrency", 1
    measure(server, *flags, "--out", "sizes", lengths="2k", samples=4)
    server.window, server.overflow = server.requests[2].tokens - 40, cut
    ran = measure(server, *flags, lengths="300,2k", samples=20)
    assert set(outcomes(ran)[2000]) <= {"correct", "truncated"}
    assert any("go by o200k_base" in warning for warning in ran.json["warnings"])


def test_an_overflow_that_is_passed_on_as_the_reply_is_not_rot(server):
    notice = "Error: the input exceeds the maximum context length of this model."
    server.respond = lambda prompt: notice if len(prompt) > 9_000 else read_locker(prompt)
    ran = measure(server, **GRID)
    assert outcomes(ran)[4000] == outcomes(ran)[8000] == {"overflow": 20}
    assert sum(seen.tokens > 3000 for seen in server.requests) <= 4
    assert notice in " ".join(ran.json["warnings"])


def test_a_reply_that_only_speaks_of_context_length_is_scored(server):
    server.respond = lambda prompt: "The maximum context length is not stated."
    assert "overflow" not in outcomes(measure(server))[1000]


def test_a_search_starts_above_a_prompt_that_the_server_adds(server):
    server.overhead = 1500
    measure(server, "--max-length", "4k", lengths=None)
    for row in stored():
        assert row["reported_tokens"] == pytest.approx(row["recipe"]["length"], rel=0.1)
    shortest = measure(server, lengths="300,2k").json["curves"][0]["by_length"][0]
    assert shortest["requested_length"] == 300
    assert shortest["length"] == pytest.approx(1600, rel=0.05)
