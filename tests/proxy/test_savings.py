"""The bill with and without the policy: on the status page, in Prometheus and in an audit."""

import json
import shutil
from pathlib import Path

import pytest
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.serve_interval import POLICIES, rates
from tests.support.cli import unrot
from tests.support.proxy import asking, call, get, rows_in, serving
from tests.support.upstream import PATHS, Say, page, reply_to
from unrot.policy import Policy
from unrot.traffic.served import GroupTotals, ServedCall

CHAT, PRICE = PATHS["openai"], "3,15,0.3,3.75"
POLICY = {"strategy": "manage:budget=1500", "price": PRICE, "record": "calls"}


def chat(url, number, turns=1, **fields):
    roles = ("user", "assistant") * 3
    history = [{"role": role, "content": f"{number}. {page(n)}"} for n, role in enumerate(roles)]
    for turn in range(turns):
        history = [*history, {"role": "user", "content": f"Question {turn}?"}]
        yield call(url, CHAT, asking("openai", history, **fields))
        history = [*history, {"role": "assistant", "content": "Fine."}]


def savings_at(url):
    return get(url, "/unrot/status.json").json["savings"]


def test_every_view_gives_the_same_billed_saving(upstream):
    with serving(upstream, unmanaged=0.5, **POLICY) as url:
        for number in range(40):
            first, second = (got.headers for got in chat(url, number, turns=2))
            assert first["x-unrot-group"] == second["x-unrot-group"]
            assert (first["x-unrot-edited"] == "true") == (first["x-unrot-group"] == "managed")
        savings, html = savings_at(url), get(url, "/unrot/").data.decode()
        families = text_string_to_metric_families(get(url, "/unrot/metrics").data.decode())
    bills = {"managed": [], "unmanaged": []}
    for row, seen in zip(rows_in("calls"), upstream.seen, strict=True):
        bills[row["group"]].append((3 * (len(seen.data) // 4) + 15 * 10) / 1e6)
    with_policy, without = (sum(bill) / len(bill) for bill in bills.values())
    assert savings["verdict"] == "saves" and savings["low"] < savings["saving"] < savings["high"]
    assert savings["saving"] == pytest.approx(1 - with_policy / without)
    assert savings["headline"] in html and "parcel" not in html

    samples = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert samples["unrot_cost_usd_total", "managed"] == pytest.approx(sum(bills["managed"]))
    assert samples["unrot_calls_past_limit_total", "unmanaged"] == len(bills["unmanaged"])
    assert samples["unrot_context_tokens_count", "managed"] == len(bills["managed"])
    assert (samples["unrot_limit_tokens",], samples["unrot_saving_low_ratio",]) == (
        1500,
        pytest.approx(savings["low"]),
    )

    [file] = Path("calls").iterdir()
    shutil.copy(file, "calls/copy.jsonl")
    with file.open("a") as rows:
        rows.write('{"unrot_recording": 1, "group": 5}\n{"unrot_recording": 1, "ti')
    assert unrot("audit", "calls", "--json").json["savings"] == savings
    assert savings["headline"] in unrot("audit", "calls", "--html", "audit.html").out
    assert savings["headline"] in Path("audit.html").read_text(encoding="utf-8")


def test_it_says_so_when_lost_cache_hits_cost_more_than_the_cut_saves(upstream):
    async def bill(request):
        asked, tokens = await request.json(), len(await request.read()) // 4
        reply = reply_to("openai", asked, Say("Fine."), tokens)
        is_whole = len(asked["messages"]) == 7 and page(0) in asked["messages"][0]["content"]
        reply["usage"]["prompt_tokens_details"]["cached_tokens"] = tokens * is_whole
        return web.json_response(reply)

    upstream.handler = bill
    with serving(upstream, unmanaged=0.5, **POLICY) as url:
        for number in range(30):
            next(chat(url, number))
        savings = savings_at(url)
    groups = savings["groups"]
    assert groups["managed"]["largest_context"] < groups["unmanaged"]["largest_context"]
    assert savings["verdict"] == "costs_more" and "costs more than it saves" in savings["headline"]
    assert "Cache hits fell from 100% to 0%" in savings["detail"]


@pytest.mark.parametrize(
    ("options", "fields", "advice"),
    [
        ({}, {}, "--unmanaged 0.1"),
        ({"price": None}, {"model": "<b>unlisted"}, "--price"),
        ({}, {"stream": True, "stream_options": {}}, "include_usage"),
        ({"unmanaged": 1}, {}, "needs 10 conversations"),
        ({"strategy": None}, {}, "--policy"),
        ({"strategy": None, "policy": Policy(), "unmanaged": 0.5}, {}, "that has a strategy"),
    ],
)
def test_no_saving_is_claimed_without_the_evidence(upstream, options, fields, advice):
    with serving(upstream, **POLICY | options) as url:
        next(chat(url, 1, **fields))
        savings, html = savings_at(url), get(url, "/unrot/").data
    assert (savings["verdict"], savings["saving"]) == ("not_compared", None)
    assert advice in savings["detail"] and b"<b>unlisted" not in html


def test_an_audit_compares_only_calls_of_the_latest_setup(upstream):
    for share in (0, 1):
        with serving(upstream, unmanaged=share, **POLICY) as url:
            next(chat(url, 1))
    found = unrot("audit", "calls", "--json").json
    assert [*found["savings"]["groups"]] == ["unmanaged"]
    assert "leave out 1 call" in json.dumps(found["warnings"])


@pytest.mark.parametrize("policy", ["no effect", "saves 40%"])
def test_the_interval_covers_the_truth_when_costs_are_uneven(policy):
    _, covered, wrong, _ = rates(POLICIES[policy], 1.5, 30, 30, runs=200)
    assert covered >= 0.93 and wrong <= 0.05


def test_one_conversation_that_makes_the_whole_bill_decides_nothing():
    tally = GroupTotals(100)
    for number in range(5_000):
        group, cost = "unmanaged" if number < 10 else "managed", 1e6 if number == 10 else 0.01
        names = {"time": "", "api": "chat", "caller": "", "conversation": str(number)}
        tally.add(ServedCall(**names, group=group, cost_usd=cost))
    assert tally.savings().verdict == "unclear"
