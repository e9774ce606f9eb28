"""The policy that tune or compare writes: where it goes, and what it holds."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from unrot.analysis.result import Curve
from unrot.core.errors import InputError
from unrot.core.request import Request
from unrot.core.tokens import OFFLINE, Tokenizer
from unrot.core.trial import Setup
from unrot.experiment.store import Store
from unrot.policy import Frame, Gain, MeasuredLength, Policy
from unrot.policy.parts import MeasuredInput
from unrot.strategies.budget import size_of
from unrot.tuning.contest import Schedule
from unrot.tuning.pricing import TunePlan
from unrot.tuning.rules import Confirmation
from unrot.tuning.unpadded import AsIsScore

POLICY_FILE = "policy.json"
_SAMPLED_CHARACTERS = 200_000


def policy_path(store: Store, named: str | Path | None = None) -> Path:
    """The file that the user named, or else the run's own. Checked before any call is paid for."""
    path = Path(named).expanduser() if named else store.beside(POLICY_FILE)
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"The policy cannot be written to {path}. Change --policy or --out.")
    if path.is_file() and path.stat().st_size and b'"working_length"' not in path.read_bytes():
        raise InputError(
            f"{path} exists and is not a policy. Move it, or change --policy or --out."
        )
    return path


def is_format_1(policy: Path) -> bool:
    return policy.is_file() and b'"format_version": 1,' in policy.read_bytes()


def policy_for(setup: Setup, requests: Sequence[Request], **measured: Any) -> Policy:
    """With the wording of `requests`, unless they are logged conversations, which are private."""
    is_logged = setup.traffic and not requests[0].documents
    prompt = Frame() if is_logged else Frame.of(*requests)
    return Policy(
        model=setup.model, task=setup.task, simulated=setup.simulated, prompt=prompt, **measured
    )


def tuned_policy(
    schedule: Schedule,
    curve: Curve,
    found: Confirmation | None,
    as_is: AsIsScore | None,
    plan: TunePlan,
    tokenizer: Tokenizer,
) -> Policy:
    adopted = found if found and found.holds else None
    limit = MeasuredLength(
        **asdict(curve.effective_length),
        reliable_to=curve.reliable_to or (curve.effective_length.low and curve.baseline_length),
    )
    ratio = _token_ratio(plan, tokenizer) * schedule.bare.setup.scale.slope
    if not schedule.is_as_is:
        ratio *= curve.by_length[-1].length / curve.by_length[-1].requested_length
    sizes = [round(length / ratio) for length in schedule.lengths]
    if schedule.is_as_is:
        sizes = [size_of(request) for request in plan.requests]
    return policy_for(
        schedule.bare.setup,
        plan.requests,
        strategy=adopted.strategy if adopted else None,
        effective_length=None if schedule.is_as_is else limit,
        window=curve.window,
        working_length=schedule.length,
        token_ratio=round(ratio, 3),
        measured=_gain(adopted, as_is) if adopted else None,
        measured_input=MeasuredInput(
            as_is=schedule.is_as_is,
            shortest=min(sizes),
            longest=max(*sizes, as_is.corpus_tokens if as_is else 0),
        ),
    )


def _token_ratio(plan: TunePlan, tokenizer: Tokenizer) -> float:
    requests = plan.requests[: 5 if plan.full.is_as_is else None]
    texts = [request.text()[:_SAMPLED_CHARACTERS] for request in requests]
    return sum(tokenizer.count_each(texts)) / sum(OFFLINE.count_each(texts))


def _gain(found: Confirmation, as_is: AsIsScore | None) -> Gain:
    comparable = found.score_before is not None and found.score_after is not None
    names = ["baseline", "score_before", "score_after", *["gain", "low", "high"] * comparable]
    scores = {name: getattr(found, name) for name in names}
    scores["margin"] = found.margin if found.reason == "cheaper" else None
    scores["score_as_is"] = as_is and as_is.score
    return Gain(
        items=found.items,
        tokens_before=round(found.tokens_before) if found.tokens_before else None,
        tokens_after=round(found.tokens_after) if found.tokens_after else None,
        **{name: round(value, 4) for name, value in scores.items() if value is not None},
    )
