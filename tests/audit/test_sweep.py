"""Budgets swept with no model call: what each saves, and what it removes."""

import json
import re
import shlex
from pathlib import Path

from benchmarks.example_logs import call, tool_loop
from tests.support.agent_logs import audit_rows, save
from tests.support.cli import unrot

PRICE = "3,15,3,3"


def runs(count=24, ticket=None):
    """Each ends by cancelling with the ticket from its first lookup, or with another one."""
    made = [tool_loop(number, lookups=12) for number in range(count)]
    for run in made if ticket else ():
        run["messages"][-3] = call("cancel", "call_last", ticket=ticket(run["messages"]))
    return made


def test_harm_is_a_value_that_was_in_the_history_and_is_not_in_the_prompt():
    def latest(messages):
        return json.loads(messages[-4]["content"])["ticket"]

    def harm(rows):
        # With only this remedy and so little room, nothing of the old results can stay.
        strategy = "manage:budget=420,remedies=restart,offer_tools=false"
        for row in rows:
            many = " ".join(f"ZX{n:05d}" for n in range(400))
            row["messages"][3]["content"] = f"{many} {row['messages'][3]['content']} {many}"
        return audit_rows(rows, strategy=strategy).replay.harm

    assert harm(runs(3)).lacking == 3
    assert (harm(runs(3, latest)).lacking, harm(runs(3, lambda _: "NEW12345")).lacking) == (0, 0)


def test_a_budget_that_is_never_reached_saves_nothing_and_does_no_harm():
    sweep = audit_rows(runs(3), budgets="1500,50k", price=PRICE).sweep
    tight, loose = (each.replay for each in sweep.budgets)
    assert tight.cost_saved_usd > loose.cost_saved_usd == loose.harm.calls == 0
    assert sweep.choice is None and "too few" in sweep.summary


def test_the_printed_next_steps_run_and_the_page_opens_with_the_choice():
    recent = runs(ticket=lambda messages: json.loads(messages[-4]["content"])["ticket"])
    save("my logs/desk.jsonl", [run | {"model": "gpt-4o", "reward": 1} for run in recent])

    def printed(ran):
        return shlex.split(re.search("`unrot (.*?)`", ran.json["next_step"])[1])

    first = unrot("audit", "my logs", "--price", PRICE, "--json")
    swept = unrot(*printed(first), "--html", "audit.html", "--json")
    sweep = swept.json["sweep"]
    assert sweep["choice"] == sweep["budgets"][0]["budget"]
    assert sweep["budgets"][0]["replay"]["harm"]["successful_runs"] == 24
    page = Path("audit.html").read_text()
    assert re.search("<h1>(.*?)</h1>", page)[1].startswith("Try a budget of")
    assert "Dollars saved against harm" in page and "TK" not in page
    assert unrot(*printed(swept)).code == 0


def test_the_next_step_runs_for_logs_in_two_places_that_name_no_model():
    rows = [{"prompt": f"What is {n} squared?", "response": str(n * n)} for n in range(8)]
    paths = save("a.jsonl", rows[:4]), save("b.jsonl", rows[4:])
    step = unrot("audit", *paths, "--json").json["next_step"]
    assert "your own model" in step and "one folder" in step
    assert unrot(*shlex.split(re.search("`unrot (.*?)`", step)[1])).code == 0


def test_the_next_step_runs_for_a_single_conversation():
    step = unrot("audit", save("one.jsonl", runs(1)), "--budgets", "50k", "--json").json[
        "next_step"
    ]
    assert unrot(*shlex.split(re.search("`unrot (measure .*?)`", step)[1])).code == 0


def test_no_command_is_printed_that_would_refuse_so_few_logs(shared_data):
    swept = unrot("audit", shared_data / "agent-logs/swe-agent", "--sweep", "--json").json
    assert swept["sweep"]["choice"]  # but tune would find only 3 items
    assert unrot(*shlex.split(re.search("`unrot (measure .*?)`", swept["next_step"])[1])).code == 0


def test_one_call_is_too_little_for_any_experiment():
    step = audit_rows([{"prompt": "Hello?", "response": "Hi."}]).next_step
    assert step.startswith("Log more conversations")


def test_the_next_step_keeps_the_encoding():
    step = unrot("audit", save("a.jsonl", runs(2)), "--encoding", "cp1250", "--json").json
    assert "--encoding cp1250" in step["next_step"]


def test_short_and_long_single_calls_are_compared_as_an_observation():
    rows = [
        {"prompt": f"{n} " + "word " * 20 * n, "reply": "I don't know." if n > 45 else "Lyon."}
        for n in range(1, 61)
    ]
    [contrast] = audit_rows(rows).contrasts
    assert (contrast.short_rate, contrast.long_rate) == (0, 0.75) and contrast.low > 0
    assert contrast.summary.startswith("Observational")


def test_outcomes_are_compared_by_the_size_of_the_run():
    rows = [tool_loop(n, lookups=1 + n // 10) | {"reward": n < 20} for n in range(30)]
    [contrast] = audit_rows(rows).contrasts
    assert (contrast.event, contrast.short_rate, contrast.long_rate) == ("succeeded", 1, 0)
