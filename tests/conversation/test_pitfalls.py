"""Faults that users of other context managers have met, one scenario each."""

import json
import re
from itertools import pairwise

import pytest

from tests.support import histories as h
from tests.support.conversations import Loop
from tests.support.validity import check_strictly
from unrot.conversation import Manager, Stalled, compact
from unrot.core.tokens import OFFLINE

each_shape = pytest.mark.parametrize("shape", h.SHAPES)
RULE = "Do not edit anything in vendor/,  not even  whitespace."


@each_shape
def test_parallel_calls_stay_with_their_results_wherever_the_budget_ends(shape):
    calls = [("a", "read", {"path": "a"}), ("b", "read", {"path": "b"})]
    history = [h.user("Compare a and b."), *h.assistant(shape, "", calls)]
    history += h.results(shape, {"a": h.prose(15, 1), "b": h.prose(15, 2)})
    history += [*h.assistant(shape, h.prose(10)), h.user("Which is newer?")]
    kept = set()
    for budget in range(200, 620, 15):
        messages = compact(history, budget=budget, remedies="summarize,restart").messages
        check_strictly(messages, shape)
        kept.add(tuple(h.prose(15, seed) in h.text_of(messages) for seed in (1, 2)))
    assert kept == {(True, True), (False, False)}


@each_shape
def test_under_the_budget_nothing_changes(shape):
    history = [{"role": "system", "content": "Be brief."}, h.user("Hi"), *h.step(1, "ok", shape)]
    tools = [h.tool("read", shape)]
    prepared = compact(history, tools=tools, budget="1M")
    assert (prepared.messages, prepared.tools, prepared.log) == (history, tools, ())


def test_the_system_prompt_the_tool_schemas_and_the_reply_all_count():
    system, tools = h.prose(90), [h.tool(f"t{n}", description=h.prose(85, n)) for n in range(3)]
    chat = [h.user("Hello")]
    while h.tokens_in(chat) < 5000:
        chat += [*h.assistant("openai", h.prose(20, len(chat))), h.user(h.prose(5, len(chat)))]
    assert not compact(chat, budget=6000).log

    whole = compact(chat, system=system, tools=tools, budget=6000, window=8000)
    assert whole.log
    assert h.tokens_in(whole.messages, whole.tools, system) <= 6000
    roomy = compact(
        chat, system=system, tools=tools, budget=6000, window=8000, max_output_tokens=3000
    )
    assert h.tokens_in(roomy.messages, roomy.tools, system) <= 5000


@each_shape
def test_edits_are_remembered_after_a_reload_so_small_turns_change_nothing(shape):
    loop = Loop(Manager(budget=2000), shape=shape)
    loop.until(1, loop.read)
    before = loop.sent
    assert before.health.tokens < 1300

    loop.manager, loop.history = Manager(budget=2000), json.loads(json.dumps(loop.history))
    for _ in range(5):
        now = loop.say("Go on.", "Yes.")
        assert json.dumps(now.messages).startswith(json.dumps(before.messages)[:-1])
        assert (now.tools, now.batches) == (before.tools, 1)
        before = now


@pytest.mark.parametrize(
    ("sentence", "units"),
    [
        ("Replace the brake fluid with part AB-2207 for 1,450.75 euros. ", r"\S+"),
        ("请更换刹车油，零件号是AB-2207。", r"[^。\s]+。?"),
    ],
)
def test_shortening_never_breaks_a_word_or_an_identifier(sentence, units):
    note, whole = sentence * 40, set(re.findall(units, sentence))
    for cap in range(120, 320, 7):
        shown = compact([h.user("Read it."), *h.step(1, note)], budget="10k", cap=cap).messages[-1]
        start, end = re.split(r"\[Cut here.*?\]", shown["content"])
        assert "AB-2207" in start
        assert note.startswith(start.strip())
        assert set(re.findall(units, f"{start} {end}")) <= whole


def cached_cost(requests):
    """Input only, with reads at a tenth and writes at a quarter more."""
    cost, last = 0, []
    for request in requests:
        pairs = enumerate(zip(last, request, strict=False))
        shared = next((n for n, (old, new) in pairs if old != new), len(last))
        cost += 0.1 * sum(map(OFFLINE.count, request[:shared]))
        cost += 1.25 * sum(map(OFFLINE.count, request[shared:]))
        last = request
    return cost


def test_fewer_tokens_do_not_mean_a_higher_bill():
    loop = Loop(Manager(budget=6000))
    for number in range(20):
        loop.read(h.prose(100, number))
    tools = json.dumps(loop.call["tools"])
    bare = [[tools, *map(json.dumps, loop.history[:n])] for n in range(1, 42, 2)]
    ours = [[json.dumps(p.tools), *map(json.dumps, p.messages)] for p in loop.requests]
    sliding = [request[:2] + request[2:][-8:] for request in bare]
    assert loop.sent.batches >= 3
    assert cached_cost(ours) < cached_cost(bare) < cached_cost(sliding)


def test_the_reusable_prefix_is_reported_so_that_net_cost_can_be_worked_out():
    loop = Loop(Manager(budget=2000))
    loop.until(3, loop.read)
    for last, now in pairwise(loop.requests):
        assert (now.reused_tokens == last.health.tokens) == (not now.events)
    assert loop.sent.unmanaged_tokens >= h.tokens_in(loop.history, loop.call["tools"])


@each_shape
@pytest.mark.parametrize(
    ("options", "opening"),
    [
        ({"pins": [RULE]}, "Hello."),
        ({}, f"Hello. <pin>{RULE}</pin>"),
        ({"pin": "vendor/"}, RULE),
        ({}, f"{h.prose(30)} {RULE} {h.prose(30)}"),  # not pinned, but it reads like a rule
    ],
    ids=["argument", "tag", "pattern", "unpinned"],
)
def test_a_standing_rule_survives_three_compactions(shape, options, opening):
    forgetful = Manager(budget=1500, summarizer=lambda prompt: "They chatted.", **options)
    loop = Loop(forgetful, opening, shape)
    loop.until(3, loop.say)
    loop.say("Now fix the typo in the vendored parser.")
    assert loop.remedies.count("summarize") >= 3
    assert all(RULE in h.text_of(request.messages) for request in loop.requests)


def test_finished_steps_are_still_known_after_a_compaction():
    task = "Migrate the tables t1 to t6, in order."
    loop = Loop(Manager(budget=1500, remedies="restart"), task)
    for _ in range(6):
        # An agent that does the first step of which it sees no trace.
        table = next(f"table-{n}" for n in range(1, 7) if f"table-{n}" not in loop.text)
        loop.read(f"Migrated. {h.prose(30, loop.steps)}", path=table)
    assert table == "table-6"
    assert task in loop.text
    restarts = [event for event in loop.sent.log if event.remedy == "restart"]
    assert restarts
    assert all(event.tokens_after < 0.65 * event.tokens_before for event in restarts)


def test_an_agent_that_repeats_its_work_is_stopped_until_a_user_speaks():
    loop = Loop(Manager(budget=1500))
    with pytest.raises(Stalled, match="already been made"):
        loop.until(10, lambda: loop.read(h.prose(40), path="same.txt"))
    assert loop.say("Stop reading that file.").messages[-1]["content"] == "Stop reading that file."


def long_chat():
    history = [h.user("We are planning the audit.")]
    for number in range(60):
        history += [*h.assistant("openai", h.prose(25, number)), h.user(h.prose(5, number))]
    return history


def test_a_history_too_long_for_the_summariser_is_summarised_in_pieces():
    sizes = []

    def summarizer(prompt):
        sizes.append(OFFLINE.count(prompt))
        return f"Summary {len(sizes)}."

    prepared = compact(long_chat(), budget="20k", summarizer=summarizer, summary_window="8k")
    assert sum(sizes) > 8000 > max(sizes)
    assert f"Summary {len(sizes)}." in prepared.messages[0]["content"]


def test_a_summariser_that_fails_does_not_block_the_session(caplog):
    def summarizer(prompt):
        raise RuntimeError("key sk-secret was refused")

    prepared = compact(long_chat(), budget="20k", summarizer=summarizer)
    assert prepared.health.tokens < 20_000
    assert "We are planning the audit." in prepared.messages[0]["content"]
    assert "summariser failed" in prepared.log[0].note
    assert "RuntimeError" in caplog.text
    assert "sk-secret" not in caplog.text


def thinking_loop(model, **options):
    loop = Loop(Manager(budget=1500, **options), shape="anthropic", model=model)
    while loop.sent.batches < 3:
        loop.steps += 1
        step = h.step(loop.steps, h.prose(15, loop.steps), "anthropic", thinking="Private  thought")
        step[0]["content"][0]["signature"] = h.signature(loop.sent.tools, loop.sent.messages)
        loop.add(step)
        yield loop


@pytest.mark.parametrize("model", ["claude-opus-4-5", "claude-3-7-sonnet-20250219", None])
def test_the_latest_signed_block_is_untouched_and_no_summariser_sees_it(model):
    prompts = []
    options = {
        "remedies": "summarize",
        "summarizer": lambda prompt: prompts.append(prompt) or "Hm.",
    }
    for loop in thinking_loop(model, **options):
        assert json.dumps(loop.sent.messages[-2]) == json.dumps(loop.history[-2])
    assert prompts
    assert not any("Private" in prompt or "signature" in prompt for prompt in prompts)


@pytest.mark.parametrize("model", ["claude-fable-5-1", "us.anthropic.claude-opus-5-5-v1:0"])
def test_blocks_that_are_bound_to_their_prefix_go_when_it_changes_and_only_then(model):
    for loop in thinking_loop(model):
        h.check_signatures(loop.sent.messages, loop.sent.tools)
        assert ("Private" in loop.text) == (not loop.sent.events)


@pytest.mark.parametrize("exempt", [(), ("notes",)])
def test_a_cleared_result_is_exempt_or_else_leaves_a_stub_an_event_and_a_way_back(exempt):
    preferences = f"Preferences of the user. {h.prose(8)} Reports are set in Garamond."
    loop = Loop(Manager(budget=2000, keep_tools=exempt))
    loop.read(preferences, name="notes")
    for _ in range(10):
        loop.read()
    loop.say("Which typeface do I like?")
    assert "clear" in loop.remedies
    assert ("Garamond" in loop.text) == bool(exempt)
    if not exempt:
        gone = loop.sent.log[0].removed[0]
        assert gone.label.startswith("notes(")
        assert f"archive ref {gone.ref}. It began: Preferences of the user." in loop.text
        assert loop.use("archive_read", ref=gone.ref) == preferences
