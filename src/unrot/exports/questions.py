"""Draft a questions file from the user's documents, or from their logged queries."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from unrot.core.backend import Backend
from unrot.core.errors import CallFailed, InputError, UnrotError
from unrot.core.reply import Model, Usage
from unrot.experiment.call_log import CallLog
from unrot.experiment.forecast import Forecast
from unrot.experiment.meter import Meter
from unrot.formats.drafts import DraftFile
from unrot.models import open_model
from unrot.session.lifecycle import confirm
from unrot.session.session import load_env, model_options, open_inputs, open_spending
from unrot.session.settings import Settings
from unrot.tasks.corpus import user_documents
from unrot.tasks.questions.drafting import (
    DraftRejected,
    Material,
    choose_passages,
    draft_question,
    drafting_request,
)
from unrot.tasks.questions.logged import choose_queries

_DRAFTS_PER_QUESTION = 3
_CALLS_PER_DRAFT = 3
_TYPICAL_OUTPUT = 30
_ADVICE = "Try a stronger model, or more documents."


@dataclass
class Drafts:
    """What was written, and what it cost."""

    path: Path
    written: int = 0
    rejected: dict[str, int] = field(default_factory=dict)  # how many drafts, by reason
    stopped: str | None = None  # why it ended early, such as the budget
    usage: dict[str, float | None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}


async def write_drafts(
    settings: Settings, count: int, out: Path, on_progress: Callable[[int], None]
) -> Drafts:
    if count < 1:
        raise InputError("--count must be at least 1.")
    load_env()
    backend = open_model(settings.model, model_options(settings))
    if backend.simulated:
        raise InputError(f"{backend.spec} is simulated and cannot write. Choose a real model.")
    file = DraftFile(out, backend.spec, questions_are_logged=bool(settings.traffic))
    inputs, most = open_inputs(settings), count * _DRAFTS_PER_QUESTION
    if inputs.traffic:
        materials = choose_queries(inputs, most, settings.seed)
    elif inputs.docs:
        materials = choose_passages(user_documents(inputs), most, settings.seed)
    else:
        raise InputError("Give --docs PATH to draft from, or --traffic PATH for logged queries.")
    if not materials:
        raise InputError(f"{settings.docs}: no passage is long enough to ask about. Add documents.")
    drafts, log = Drafts(file.path, warnings=inputs.warnings), CallLog()
    try:
        await backend.describe()
        meter = Meter(backend, open_spending(settings))
        if backend.paid and not settings.yes:
            confirm(_forecast(backend, materials, count, drafts.warnings))
        await backend.start()
        file.create()
        try:
            await _Drafter(meter.model(log), file, drafts, on_progress).run(
                materials, count, meter.concurrency
            )
        finally:
            file.remove_if_empty()
    finally:
        await backend.close()
    if not drafts.written:
        reasons = [f"{number} drafts: {reason}" for reason, number in drafts.rejected.items()]
        raise UnrotError(
            "\n".join(["No question was written.", drafts.stopped or _ADVICE, *reasons])
        )
    if drafts.written < count and not drafts.stopped:
        drafts.warnings.append(f"Only {drafts.written} of {count} questions passed. {_ADVICE}")
    drafts.warnings += backend.warnings
    drafts.usage = _usage(log)
    return drafts


@dataclass
class _Drafter:
    model: Model
    file: DraftFile
    drafts: Drafts
    on_progress: Callable[[int], None]

    async def run(self, materials: Sequence[Material], count: int, concurrency: int) -> None:
        waiting, asked, rejected = list(reversed(materials)), set[str](), Counter[str]()
        claimed = 0  # written or under way, so that no more than `count` are paid for

        async def work() -> None:
            nonlocal claimed
            while waiting and claimed < count and not self.drafts.stopped:
                claimed += 1
                try:
                    self.file.append(await draft_question(waiting.pop(), self.model, asked))
                except (DraftRejected, CallFailed) as reason:
                    claimed -= 1
                    rejected[str(reason)] += 1
                except UnrotError as reason:  # the budget, the provider or a full disk
                    self.drafts.stopped = str(reason)
                else:
                    self.drafts.written += 1
                    self.on_progress(self.drafts.written)

        await asyncio.gather(*[work() for _ in range(concurrency)])
        self.drafts.rejected = dict(rejected.most_common())


def _forecast(
    backend: Backend, materials: Sequence[Material], count: int, warnings: list[str]
) -> Forecast:
    """As if a third of the drafts were rejected. The two checks together weigh about one draft."""
    tried = materials[: count * 3 // 2]
    tokens = 2 * sum(backend.tokenizer.count_request(drafting_request(p)) for p in tried)
    calls = _CALLS_PER_DRAFT * len(tried)
    usage = Usage(tokens, calls * _TYPICAL_OUTPUT)
    return Forecast(
        calls=calls,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cost_usd=backend.cost(usage),
        warnings=(*warnings, "It can take twice that if many drafts are rejected."),
    )


def _usage(log: CallLog) -> dict[str, float | None]:
    total = sum((call.billed for call in log.calls), Usage())
    costs = [call.cost_usd for call in log.calls]
    return {
        "calls": len(log.calls),
        "input_tokens": total.input_tokens,
        "cached_input_tokens": total.cached_input_tokens,
        "output_tokens": total.output_tokens,
        "cost_usd": None if None in costs else sum(filter(None, costs)),
    }
