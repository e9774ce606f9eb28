"""What to do after an audit, as a command that runs as printed."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from unrot.auditing.known import KnownModel
from unrot.auditing.result import Audit

_EXAMPLE_MODEL = "openai:gpt-5.4-mini"


def next_step(audit: Audit, paths: Sequence[str | os.PathLike[str]], known: KnownModel) -> str:
    named = [str(Path(path).expanduser()) for path in paths]
    flags = ["--model", known.model] if known.model else []
    if price := known.price:
        parts = (price.input, price.output, price.cached_input, price.cache_write)
        flags += ["--price", ",".join(f"{part:g}" for part in parts if part is not None)]
    spec = known.spec_of(next(iter(audit.models)))

    def experiment(aim: str, command: str, *more: str) -> str:
        words = ["unrot", command, "--traffic", named[0], "--model", spec or _EXAMPLE_MODEL, *more]
        step = f"{aim}. `{shlex.join([*words, '--dry-run'])}` gives the price of that."
        if not spec:
            step += " Put your own model in place of this one."
        if len(named) > 1:
            step += " It reads one path, so put the logs in one folder to use them all."
        return step

    if audit.sweep and (chosen := audit.sweep.choice):
        strategy = f"manage:budget={chosen.budget}"
        return experiment("Test that budget on the model", "tune", "--strategy", strategy)
    has_history = audit.steps > 2 * audit.run_count
    if has_history and not (audit.sweep or audit.replay):
        command = shlex.join(["unrot", "audit", *named, *flags, "--sweep"])
        return f"See what each budget would save, and what it would remove: `{command}`."
    # The default task pads each conversation with others.
    task = ["--task", "traffic-recall"] if audit.run_count == 1 else []
    return experiment("Find the effective length by experiment", "measure", *task)
