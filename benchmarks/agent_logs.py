"""Simulated agent runs with known fault rates, written in each format that `unrot audit` reads."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from unrot.core.tokens import OFFLINE

SYSTEM_TOKENS = 12_000
MODEL = "simulated-agent"
TASK = "Find out why the nightly export fails, and fix it."
GIVING_UP = "I am unable to complete this part, so I will leave it."
_LINE = "export.py: batch written, rows checked against the ledger\n"
_START = datetime(2026, 3, 2, 9, tzinfo=UTC)
_LINE_TOKENS = OFFLINE.count(_LINE)


@dataclass(frozen=True)
class Step:
    failed: bool = False
    lines: int = 60  # of the tool's output
    tool: str = "Bash"
    repeats: bool = False
    gives_up: bool = False


Run = Iterable[Step]
Scenario = Callable[[random.Random], Run]


def by_rate(rate: Callable[[float], float], steps: tuple[int, int] = (80, 120)) -> Scenario:
    """Errors at a rate that depends on the share of the run that is done."""

    def run(rng: random.Random) -> Run:
        length = rng.randint(*steps)
        return [
            Step(rng.random() < rate(n / (length - 1)), rng.randint(20, 140)) for n in range(length)
        ]

    return run


def past_a_length(rng: random.Random) -> Run:
    """Only runs that go past their 70th call, at about 80,000 tokens, meet the rot."""
    length = rng.randint(40, 160)
    return by_rate(lambda done: 0.2 if done * length > 70 else 0.05, (length, length))(rng)


def hard_tasks_run_longer(rng: random.Random) -> Run:
    hardness = rng.random()
    steps = round(20 + 160 * hardness)
    return by_rate(lambda _: 0.02 + 0.3 * hardness, (steps, steps))(rng)


def bursty(rng: random.Random, onset: Callable[[float], float] = lambda _: 0.025) -> Run:
    """An error is followed by another three times in four, and brings a long output."""
    run, failed, length = [], rng.random() < 4 * onset(0), rng.randint(80, 120)
    for n in range(length):
        run.append(Step(failed, 300 if failed else rng.randint(20, 100)))
        failed = rng.random() < (0.75 if failed else onset(n / length))
    return run


def stops_at_a_burst(rng: random.Random) -> Run:
    run = [Step()]
    while len(run) < 400 and not (len(run) > 5 and all(step.failed for step in run[-5:])):
        run.append(Step(rng.random() < (0.6 if run[-1].failed else 0.08)))
    return [*run[:-1], replace(run[-1], gives_up=True)]


def ends_in_a_struggle(rng: random.Random) -> Run:
    struggle = by_rate(lambda _: 0.7, (3, 15))(rng)
    struggle = [replace(step, repeats=rng.random() < 0.5) for step in struggle]
    return [*by_rate(lambda _: 0.06)(rng), *struggle, Step(True, gives_up=True)]


def reads_then_tests(rng: random.Random) -> Run:
    """Tests fail more often than reads, and come later."""
    tools = ["Bash" if rng.random() < n / 100 else "Read" for n in range(100)]
    return [Step(rng.random() < (0.25 if t == "Bash" else 0.02), tool=t) for t in tools]


def own_drift(rng: random.Random) -> Run:
    """Each run gets easier or harder, with no direction overall."""
    start, end = rng.uniform(0, 0.3), rng.uniform(0, 0.3)
    return by_rate(lambda done: start + (end - start) * done)(rng)


def all_signals_flat(rng: random.Random) -> Run:
    run = by_rate(lambda _: 0.1)(rng)
    return [replace(s, repeats=rng.random() < 0.1, gives_up=rng.random() < 0.03) for s in run]


def rising(fault: str) -> Scenario:
    def run(rng: random.Random) -> Run:
        return [
            replace(Step(), **{fault: s.failed}) for s in by_rate(lambda d: 0.05 + 0.15 * d)(rng)
        ]

    return run


ROT: dict[str, Scenario] = {
    "errors climb from 5% to 20%": by_rate(lambda done: 0.05 + 0.15 * done),
    "errors jump from 5% to 20% halfway": by_rate(lambda done: 0.2 if done > 0.5 else 0.05),
    "errors jump from 5% to 20% in the last 30%": by_rate(lambda done: 0.2 if done > 0.7 else 0.05),
    "errors jump from 5% to 20% in the last 10%": by_rate(lambda done: 0.2 if done > 0.9 else 0.05),
    "errors jump from 5% to 20% past 80k tokens": past_a_length,
    "bursty errors climb from 5% to 20%": lambda rng: bursty(rng, lambda d: 0.013 + 0.05 * d),
    "repeats climb from 5% to 20%": rising("repeats"),
    "giving up climbs from 5% to 20%": rising("gives_up"),
}
NO_ROT: dict[str, Scenario] = {
    "flat": all_signals_flat,
    "hard tasks run longer": hard_tasks_run_longer,
    "bursty errors": bursty,
    "runs stop at five errors in a row": stops_at_a_burst,
    "runs end in a struggle": ends_in_a_struggle,
    "riskier tools come later": reads_then_tests,
    "each run drifts its own way": own_drift,
}


class Call(NamedTuple):
    id: str
    step: Step
    number: int
    text: str
    arguments: dict[str, str]
    context: int
    cached: int

    @property
    def time(self) -> str:
        return (_START + timedelta(seconds=20 * self.number)).isoformat()

    @property
    def output(self) -> str:
        return ("Error: the check failed\n" if self.step.failed else "") + _LINE * self.step.lines


def calls(run: Run, name: str) -> Iterator[Call]:
    context, cached, part = SYSTEM_TOKENS, 0, 0
    for n, step in enumerate(run):
        part += not step.repeats
        text = GIVING_UP if step.gives_up else "Checking the next part."
        arguments = {"command": f"check part {part}"}
        yield Call(f"{name}_{n}", step, n, text, arguments, context, cached)
        context, cached = context + _LINE_TOKENS * step.lines + 25, context


def claude_code(run: Run, name: str) -> Iterator[dict]:
    parent = None

    def row(kind: str, uuid: str, content: object, message: dict, **more: object) -> dict:
        nonlocal parent
        place, parent = {"uuid": uuid, "parentUuid": parent, "sessionId": name}, uuid
        return {
            "type": kind,
            **place,
            **more,
            "message": {"role": kind, "content": content} | message,
        }

    yield row("user", name, TASK, {})
    for call in calls(run, name):
        use = {"type": "tool_use", "id": call.id, "name": call.step.tool, "input": call.arguments}
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": call.context - call.cached - 3,
            "cache_read_input_tokens": call.cached,
        }
        more = {"requestId": f"req_{call.id}", "timestamp": call.time}
        for block, output in (({"type": "text", "text": call.text}, 1), (use, 40)):
            billed = {"model": MODEL, "usage": usage | {"output_tokens": output}}
            message = {"id": f"msg_{call.id}"} | billed
            yield row("assistant", f"{call.id}_{output}", [block], message, **more)
        result = {"type": "tool_result", "tool_use_id": call.id, "content": call.output}
        yield row("user", f"{call.id}_r", [result | {"is_error": call.step.failed}], {})


def codex(run: Run, name: str) -> Iterator[dict]:
    def row(kind: str, time: str = "2026-03-02T09:00:00+00:00", **payload: object) -> dict:
        return {"timestamp": time, "type": kind, "payload": payload}

    def message(role: str, kind: str, text: str) -> dict:
        return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}

    yield row("session_meta", id=name)
    yield row("turn_context", model=MODEL)
    yield row("response_item", **message("user", "input_text", TASK))
    yield row("event_msg", type="token_count", info=None)
    total = 0
    for call in calls(run, name):
        total += call.context
        last = {"input_tokens": call.context, "cached_input_tokens": call.cached}
        info = {
            "last_token_usage": last | {"output_tokens": 40},
            "total_token_usage": {"input_tokens": total},
            "model_context_window": 272_000,
        }
        use = {"name": call.step.tool, "arguments": json.dumps(call.arguments), "call_id": call.id}
        result = {"call_id": call.id, "output": f"Exit code: {call.step.failed:d}\nOutput:\n"}
        result["output"] += call.output
        yield row("response_item", call.time, **message("assistant", "output_text", call.text))
        yield row("response_item", call.time, type="function_call", **use)
        yield row("event_msg", call.time, type="token_count", info=info)
        yield row("response_item", call.time, type="function_call_output", **result)
        yield row("event_msg", call.time, type="token_count", info=info)


def openai(run: Run, name: str) -> Iterator[dict]:
    yield {"role": "user", "content": TASK}
    for call in calls(run, name):
        function = {"name": call.step.tool, "arguments": json.dumps(call.arguments)}
        use = {"id": call.id, "type": "function", "function": function}
        yield {"role": "assistant", "model": MODEL, "content": call.text, "tool_calls": [use]}
        yield {"role": "tool", "tool_call_id": call.id, "content": call.output}


def anthropic(run: Run, name: str) -> Iterator[dict]:
    yield {"role": "user", "content": TASK}
    for call in calls(run, name):
        use = {"type": "tool_use", "id": call.id, "name": call.step.tool, "input": call.arguments}
        said = [{"type": "text", "text": call.text}, use]
        yield {"role": "assistant", "model": MODEL, "content": said}
        result = {"type": "tool_result", "tool_use_id": call.id, "content": call.output}
        yield {"role": "user", "content": [result | {"is_error": call.step.failed}]}


FORMATS = {"claude-code": claude_code, "codex": codex, "openai": openai, "anthropic": anthropic}


def write_runs(folder: Path, runs: list[Run], form: str = "claude-code") -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for n, run in enumerate(runs, 1):
        with (folder / f"run-{n}.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in FORMATS[form](run, f"run{n}"))
    return folder
