"""Calls keep to a stated pace, and slow down to one that the server enforces."""

import time

import pytest

from tests.support.lockers import measure, outcomes
from tests.support.server import Fault


@pytest.mark.parametrize(
    ("flags", "seconds_apart"), [(("--rpm", 1200), 0.05), (("--tpm", "1200k"), 0.05)]
)
def test_a_stated_pace_is_kept_at_any_concurrency(server, flags, seconds_apart):
    started = time.monotonic()
    ran = measure(server, *flags, "--concurrency", 32, lengths="1k", samples=30)
    assert outcomes(ran) == {1000: {"correct": 30}}
    assert time.monotonic() - started > 0.95 * 29 * seconds_apart


def test_an_unstated_limit_is_learned_from_429s(server):
    allowed = []

    def ten_in_half_a_second(seen):
        now = time.monotonic()
        if sum(now - at < 0.5 for at in allowed) >= 10:
            return Fault(429, headers={"retry-after-ms": "100"})
        allowed.append(now)
        return None

    server.intercept = ten_in_half_a_second
    ran = measure(server, "--concurrency", 16, lengths="300", samples=40)
    assert outcomes(ran) == {300: {"correct": 40}}
    assert sum(seen.status == 429 for seen in server.requests) < 40
