"""The dialects on real services' requests and replies."""

import json
import random
from dataclasses import replace

import pytest
from anthropic.lib.streaming._beta_messages import accumulate_event

from tests.support.recorded import accepted_calls
from unrot.conversation import health
from unrot.core.reply import Usage
from unrot.core.request import Request
from unrot.core.tokens import OFFLINE
from unrot.dialects import ANTHROPIC, DIALECTS, EventReader, parse, read_usage, stream_events
from unrot.dialects.usage import add_usage


@pytest.fixture
def calls(shared_data):
    return [(DIALECTS[call["shape"]], call) for call in accepted_calls(shared_data)]


@pytest.fixture
def streams(calls):
    return [(d, call["response"]) for d, call in calls if "stream" in call["content_type"]]


def test_each_dialect_gives_back_what_it_read(calls):
    for dialect, call in calls:
        body = call["request"]
        written = dialect.write_request(replace(dialect.read_request(body), system=""))
        assert written[dialect.turns] == dialect.items(body), call["cassette"]
        assert written.get("tools", []) == (body.get("tools") or [])


@pytest.mark.filterwarnings("ignore:The size of a file")
def test_a_request_counts_as_the_manager_counts_its_messages(calls):
    for dialect, call in calls:
        items = dialect.items(call["request"])
        assert not any(parse(item).fault for item in items), call["cassette"]
        counted = OFFLINE.count_request(Request(messages=dialect.read_messages(items)))
        assert counted == health(items, budget="900k").tokens, call["cassette"]


def test_a_stream_cut_at_any_byte_gives_the_same_events(streams):
    chance = random.Random(0)
    for _, text in streams:
        stream = text.replace("\n", chance.choice(["\n", "\r\n", "\r"])).encode()
        cuts = sorted(chance.sample(range(len(stream)), min(len(stream), 600)))
        reader, events = EventReader(), []
        for start, stop in zip([0, *cuts], [*cuts, len(stream)], strict=True):
            events += reader.feed(stream[start:stop])
        events += reader.close()
        assert b"".join(event.raw for event in events) == stream
        assert [event.data for event in events if event.data] == stream_events(text)


def test_an_anthropic_stream_is_assembled_as_its_sdk_does(streams):
    for events in (stream_events(text) for dialect, text in streams if dialect is ANTHROPIC):
        message, partial = None, {}
        for event in (event for event in events if event["type"] != "ping"):
            message = accumulate_event(
                event=event, current_snapshot=message, request_headers={}, json_bufs=partial
            )
        blocks = ANTHROPIC.assemble(events)["content"]
        for ours, theirs in zip(blocks, message.to_dict(warnings=False)["content"], strict=True):
            assert ours == {name: theirs[name] for name in ours}


def test_billed_tokens_add_up_to_the_servers_total(calls):
    for dialect, call in calls:
        if "json" in call["content_type"]:
            body = json.loads(call["response"])
            if total := (body.get("usage") or {}).get("total_tokens"):
                usage = dialect.usage(body)
                assert usage.input_tokens + usage.output_tokens == total


def test_reasoning_that_shows_only_in_the_total_is_billed():
    usage = read_usage({"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 905})
    assert usage == Usage(100, 805, reasoning_tokens=800)


def test_the_context_is_the_last_run_and_compaction_is_billed():
    kinds = [("compaction", 50_000), ("message", 200), ("advisor_message", 900), ("message", 239)]
    runs = [{"type": kind, "input_tokens": tokens} for kind, tokens in kinds]
    usage = read_usage({"input_tokens": 439, "iterations": runs})
    assert (usage.context_tokens, usage.input_tokens) == (239, 50_439)


def test_what_changes_the_price_is_read():
    hour = {"cache_creation_input_tokens": 70, "cache_creation": {"ephemeral_1h_input_tokens": 60}}
    usage = read_usage({"input_tokens": 5, "service_tier": "standard", "speed": "fast", **hour})
    assert usage == Usage(75, cache_write_tokens=70, cache_write_1h_tokens=60, tier="fast")
    own_key = {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}
    assert read_usage({"prompt_tokens": 9, **own_key}, "flex") == Usage(
        9, tier="flex", cost_usd=2.25
    )
    assert add_usage({"a": 1, "b": {"c": 2}}, {"b": {"c": 3}}) == {"a": 1, "b": {"c": 5}}
