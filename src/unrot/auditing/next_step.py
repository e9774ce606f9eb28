"""What to do after an audit, as a command that runs as printed."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from unrot.auditing.known import KnownModel
from unrot.auditing.result import Audit
from unrot.core.errors import InputError
from unrot.core.task import Inputs, TrafficSource

_EXAMPLE_MODEL = "openai:gpt-5.4-mini"
_FEWEST_TO_TUNE = 10  # items; tune needs 6, and another tokenizer may leave a few out
_PLENTY_OF_CALLS = 250  # with fewer, the logs are read again to see whether a task accepts them


def next_step(
    audit: Audit,
    paths: Sequence[str | os.PathLike[str]],
    known: KnownModel,
    encoding: str | None,
    calls_with_prompts: int,
) -> str:
    named = [str(Path(path).expanduser()) for path in paths]
    reading = ["--encoding", encoding] if encoding else []
    has_history = audit.steps > 2 * audit.run_count
    if has_history and not (audit.sweep or audit.replay):
        sweep = shlex.join(["unrot", "audit", *named, *reading, *_pricing(known), "--sweep"])
        return f"See what each budget would save, and what it would remove: `{sweep}`."
    inputs = Inputs(traffic=TrafficSource(Path(named[0])), encoding=encoding)
    one_path = " It reads one path, so put the logs in one folder to use them all."
    for aim, command, task, fewest_items in _experiments(audit) if calls_with_prompts else ():
        if calls_with_prompts < _PLENTY_OF_CALLS and _item_count(task, inputs) < fewest_items:
            continue
        spec = known.spec_of(next(iter(audit.models)))
        model = ["--model", spec or _EXAMPLE_MODEL]
        words = ["unrot", command[0], "--traffic", named[0], *reading, *model, *command[1:]]
        step = f"{aim}. `{shlex.join([*words, '--dry-run'])}` gives the price of that."
        if not spec:
            step += " Put your own model in place of this one."
        return step + one_path * (len(named) > 1)
    step = "Log more conversations with their prompts, so that an experiment can replay them."
    return step + one_path * (len(named) > 1)


def _experiments(audit: Audit) -> Iterator[tuple[str, list[str], str, int]]:
    """The best first. Each has its aim, its command, its task and the items that it needs."""
    if audit.sweep and (chosen := audit.sweep.choice):
        tune = ["tune", "--strategy", f"manage:budget={chosen.budget}"]
        yield "Test that budget on the model", tune, "traffic-replay", _FEWEST_TO_TUNE
    aim = "Find the effective length by experiment"
    if audit.run_count > 1:  # the default task pads each conversation with others
        yield aim, ["measure"], "traffic", 1
    yield aim, ["measure", "--task", "traffic-recall"], "traffic-recall", 1


def _item_count(task: str, inputs: Inputs) -> int:
    from unrot.tasks.registry import open_task

    try:
        return open_task(task, inputs).item_count or 0
    except InputError:
        return 0


def _pricing(known: KnownModel) -> list[str]:
    flags = ["--model", known.model] if known.model else []
    if price := known.price:
        parts = (price.input, price.output, price.cached_input, price.cache_write)
        flags += ["--price", ",".join(f"{part:g}" for part in parts if part is not None)]
    return flags
