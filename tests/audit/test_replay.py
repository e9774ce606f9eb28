"""Logs replayed under a policy."""

import json
import os

import pytest

from benchmarks.agent_logs import FORMATS, MODEL, Step, calls, claude_code, openai
from tests.support.agent_logs import audit_rows
from unrot import InputError, Policy
from unrot.conversation import Manager
from unrot.core.tokens import OFFLINE

RUN = [Step(lines=100)] * 40
PRICE = "3,15,0.3,3.75"


def replayed(strategy, form="claude-code", run=RUN, **options):
    return audit_rows(FORMATS[form](run, "a"), strategy=strategy, price=PRICE, **options).replay


def test_the_logged_bill_is_the_usage_at_its_prices():
    made = list(calls(RUN, "a"))
    dollars = sum(
        3 * 3 + 40 * 15 + c.cached * 0.3 + (c.context - c.cached - 3) * 3.75 for c in made
    )
    replay = replayed("manage:budget=500k")
    assert replay.logged.cost_usd == pytest.approx(dollars / 1e6)
    assert replay.managed == replay.logged
    assert "nothing would have changed" in replay.summary


@pytest.mark.parametrize("form", FORMATS)
def test_the_limit_holds_with_what_the_log_leaves_out(form):
    replay = replayed("manage", form, effective_length="25k")
    assert 20_000 < replay.managed.peak_tokens < 25_000 * 1.02 < replay.logged.peak_tokens
    assert replay.tokens_saved == replay.logged.input_tokens - replay.managed.input_tokens > 0


def test_the_managed_bill_matches_a_real_manager_behind_a_prefix_cache():
    history, manager = list(openai(RUN, "a")), Manager(budget=20_000)
    tools = [{"type": "function", "function": {"name": "Bash", "parameters": {}}}]
    sent = cached = 0
    before = ""
    for n in range(1, len(history), 2):
        prepared = manager.prepare(history[:n], tools=tools)
        prompt = json.dumps([prepared.tools, prepared.messages])
        prefix = os.path.commonprefix([before, prompt])  # noqa: RUF071
        shared = OFFLINE.count(prefix) / OFFLINE.count(prompt)
        sent += prepared.health.tokens
        cached += prepared.health.tokens * shared
        before = prompt
    managed = replayed("manage:budget=20k", "openai").managed
    assert managed.input_tokens == pytest.approx(sent, rel=0.03)
    assert managed.input_tokens - managed.cached_input_tokens == pytest.approx(
        sent - cached, rel=0.1
    )


def test_fewer_tokens_can_cost_more_once_the_cache_breaks():
    replay = replayed("manage:budget=56k,target=0.9")
    assert replay.tokens_saved > 0 > replay.cost_saved_usd
    assert replay.summary.endswith("more, net of caching.")


def test_a_log_that_never_hit_the_cache_gets_no_hits_when_managed():
    rows = list(claude_code(RUN, "a"))
    for usage in (row["message"]["usage"] for row in rows if row["type"] == "assistant"):
        cache = usage.pop("cache_read_input_tokens") + usage.pop("cache_creation_input_tokens")
        usage["input_tokens"] += cache
    replay = audit_rows(rows, strategy="manage:budget=25k", price=PRICE).replay
    assert replay.managed.cached_input_tokens == replay.managed.cache_write_tokens == 0
    assert replay.cost_saved_usd == pytest.approx(replay.tokens_saved * 3 / 1e6)


def test_prices_come_from_the_models_name_and_are_never_guessed():
    rows = list(claude_code(RUN[:3], "a"))
    unknown = audit_rows(rows, strategy="manage:budget=30k")
    assert unknown.replay.cost_saved_usd is None and MODEL in unknown.warnings[0]
    named = audit_rows(rows, strategy="manage:budget=30k", model="claude-sonnet-4-5").replay
    assert named.logged.cost_usd == pytest.approx(
        replayed("manage:budget=30k", run=RUN[:3]).logged.cost_usd
    )


def test_a_price_without_cache_prices_is_doubted():
    result = audit_rows(claude_code(RUN[:3], "a"), strategy="manage:budget=30k", price="3,15")
    assert "overstates the saving" in result.warnings[0]


def test_a_policy_gives_the_limit_and_is_doubted_for_another_model():
    length = {"status": "estimated", "tokens": 30_000}
    Policy(model="openai:gpt-4.1", strategy="manage", effective_length=length).save("policy.json")
    result = audit_rows(claude_code(RUN, "a"), policy="policy.json", price=PRICE)
    assert [(limit.tokens, limit.source) for limit in result.limits] == [(30_000, "policy")]
    assert result.replay == replayed("manage", effective_length=30_000)
    assert "measured on openai:gpt-4.1" in result.warnings[0]


def test_a_policy_for_documents_says_what_was_replayed_instead():
    policy = Policy(strategy="retrieve:budget=2000", window=50_000)
    result = audit_rows(claude_code(RUN, "a"), policy=policy, price=PRICE)
    assert "no `manage` step" in result.warnings[0]


def test_a_limit_below_the_system_prompt_is_reported():
    result = audit_rows(claude_code(RUN[:5], "a"), strategy="manage:budget=5k", price=PRICE)
    assert "5 calls stayed over the limit" in result.warnings[0]


@pytest.mark.parametrize(
    ("strategy", "said"), [("manage", "needs a limit"), ("retrieve", "cannot be replayed")]
)
def test_what_cannot_be_replayed_is_refused(strategy, said):
    with pytest.raises(InputError, match=said):
        replayed(strategy)
