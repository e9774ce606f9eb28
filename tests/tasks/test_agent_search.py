import asyncio
import itertools
import json
import re
from pathlib import Path

import pytest

from tests.support.cli import unrot
from tests.support.server import Answer, MockServer
from unrot.core.errors import ContextOverflow, InputError
from unrot.core.reply import Reply
from unrot.core.request import ToolCall
from unrot.core.task import Inputs, Recipe
from unrot.core.tokens import OFFLINE
from unrot.strategies import parse_strategy
from unrot.tasks.registry import open_task

INPUTS = Inputs()
TASK = open_task("agent-search", INPUTS)
CASE = TASK.build(Recipe(0, 4_000))
PARCEL = re.search(r"parcel (\w+)", CASE.request.messages[0].content)[1]


def next_move(prompt):
    """From the prompt alone: the name to look up next, or else the bay."""
    name = parcel = re.search(r"is the parcel (\w+) stored", prompt)[1]
    while moved := re.search(rf"The \w+ {name} (?:was|went) [^.]* (\w+)\.", prompt):
        name = moved[1]
    if not (shelves := re.search(rf"The depot {name} stores [^.]*", prompt)):
        return name
    tag = re.search(rf"{parcel} was tagged (\w+)", prompt)[1]
    return re.search(rf"{tag} in bay (\d+)", shelves[0])[1]


def search(query, id="1"):
    return Reply(tool_calls=(ToolCall(id, "search", json.dumps({"query": query})),))


async def solver(request):
    move = next_move(request.text())
    return Reply(f"Sure: {move}") if move.isdigit() else search(move)


def saying(*replies):
    """The last reply repeats."""
    script = itertools.chain(replies, itertools.repeat(replies[-1]))

    async def model(request):
        model.requests.append(request)
        return next(script)

    model.requests = []
    return model


def run(model, task=TASK, case=CASE):
    reply = asyncio.run(task.ask(case, model))
    return reply.details, asyncio.run(task.score(case, reply))


@pytest.mark.parametrize("options", ["", "hops=2,distractors=0", "hops=9,instruction_place=both"])
def test_a_solver_follows_the_trail_and_ends_at_the_length_asked_for(options):
    task = open_task(f"agent-search:{options}", INPUTS)
    for item in range(6):
        case = task.build(Recipe(item, length := task.min_length + 700 * item, depth=20 * item))
        details, score = run(solver, task, case)
        sizes = [step["context_tokens"] for step in details["steps"]]
        assert (details["ending"], score.value) == ("correct", 1)
        assert score.metrics["searches"] == task.hops == len(sizes) - 1
        assert sizes == sorted(sizes) and sizes[-1] == pytest.approx(length, rel=0.03)
        assert OFFLINE.count_request(case.request) == pytest.approx(length, rel=0.03)
        assert task.build(Recipe(item, 0)).answers == case.answers


def test_a_run_starts_with_the_goal_alone():
    model = saying(Reply("Give up"))
    run(model)
    [request] = model.requests
    assert [tool.name for tool in request.tools] == ["search"]
    assert not any(placed.text in request.text() for placed in CASE.evidence)


@pytest.mark.parametrize(
    ("text", "ending", "outcome"),
    [
        ("Sure: {right}", "correct", "correct"),
        ("**Unsure:** {right}", "correct", "correct"),
        ("Not {other}, which is for another tag.\nSure: {right}", "correct", "correct"),
        ("It is in bay {right}.", "correct", "correct"),
        ("Sure: {other}", "confidently_wrong", "distractor"),
        ("Sure: 12345", "confidently_wrong", "wrong"),
        ("Unsure: {other}", "unsure", "distractor"),
        ("It is probably in bay {other}.", "unsure", "distractor"),
        ("Sure: {right} or {other}", "unsure", "wrong"),
        ("It could be {right} or {other}.\nGive up", "gave_up", "abstained"),
        ("I could not find it.", "gave_up", "abstained"),
    ],
)
def test_endings(text, ending, outcome):
    [right] = CASE.answers
    other = next(bay for bay in re.findall(r"\d{5}", CASE.evidence[1].text) if bay != right)
    details, score = run(saying(Reply(text.format(right=right, other=other))))
    assert (details["ending"], score.outcome) == (ending, outcome)
    assert score.metrics["stopped_early"] == (ending in ("unsure", "gave_up"))


def test_a_run_that_never_answers_is_unfinished_and_its_call_ids_stay_unique():
    model = saying(search(PARCEL, id=""))
    details, score = run(model)
    assert (details["ending"], score.value) == ("unfinished", 0)
    assert (score.metrics["searches"], score.metrics["repeated_searches"]) == (12, 11)
    ids = [
        message.tool_call_id for message in model.requests[-1].messages if message.role == "tool"
    ]
    assert len(set(ids)) == 12 and all(ids)


def test_each_slip_is_noted_at_its_step():
    page = CASE.request.messages[2].content
    stranger = next(n for n in re.findall(r"parcel (\w+) was tagged", page) if n != PARCEL)
    malformed = Reply(tool_calls=(ToolCall("1", "search", "{oops"),))
    moves = [search(PARCEL), search(PARCEL), search("parcels"), search(stranger), malformed]
    details, _ = run(saying(*moves, Reply("Give up")))
    wanted = ["^$", "again", "Found nothing", "another parcel", "malformed", "found 1 of 4"]
    for step, pattern in zip(details["steps"], wanted, strict=True):
        assert re.search(pattern, step["note"])


def test_a_full_window_is_the_agents_failure_only_if_a_direct_run_fits():
    def wanderer(window):
        async def model(request):
            if (size := OFFLINE.count_request(request)) > window:
                raise ContextOverflow("too long", limit=window, sent=size)
            return search(PARCEL)

        return model

    assert run(wanderer(6_000))[0]["ending"] == "unfinished"
    with pytest.raises(ContextOverflow):
        run(wanderer(3_000))


def test_a_run_that_the_strategy_stops_is_unfinished_and_shows_each_removal():
    details, score = run(parse_strategy("manage:budget=1500")(saying(search(PARCEL))))
    steps = details["steps"]
    assert (details["ending"], score.metrics["stopped_early"]) == ("unfinished", 0)
    assert "Stopped by the strategy" in steps[-1]["note"]
    assert all(step["removed"] for step in steps[2:-1]) and len(steps) > 3
    assert max(step["context_tokens"] for step in steps) <= 1_500


def test_too_few_searches_are_refused():
    with pytest.raises(InputError, match="at least 6"):
        open_task("agent-search:hops=6,max_searches=5")


def tiring(prompt):
    if OFFLINE.count(prompt) > 3_500:
        return "Give up"
    if "is the parcel" not in prompt:  # a probe
        return "ok"
    move = next_move(prompt)
    return f"Sure: {move}" if move.isdigit() else Answer("", [("search", {"query": move})])


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_report_gives_endings_by_context_and_strategy_and_the_steps(provider):
    with MockServer(tiring, overhead=100) as server:
        ran = unrot(
            *("measure", "--model", f"{provider}:mock", "--task", "agent-search", "--out", "run"),
            *("--base-url", server.openai_url if provider == "openai" else server.url),
            *("--lengths", "1k,6k", "--samples", 3, "--strategy", "manage:budget=2500"),
            *("--no-controls", "--yes", "--json"),
        )
    endings = [[row["endings"] for row in curve["by_length"]] for curve in ran.json["curves"]]
    assert endings == [[{"correct": 3}, {"gave_up": 3}], [{"correct": 3}, {"unfinished": 3}]]
    assert ran.json["usage"]["calls"] == len(server.requests)
    page = Path("run/report.html").read_text()
    for shown in ("runs ended", "step by step", "No answer, having found 3 of 4", "Searched again"):
        assert shown in page

    assert unrot("rescore", "run", "--out", "again").code == 0
    again = unrot("report", "again", "--json").json["curves"]
    assert [c["by_length"] for c in again] == [c["by_length"] for c in ran.json["curves"]]
