"""Whether a policy keeps each question's evidence in the prompt. No model is called."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from unrot.core.errors import InputError
from unrot.core.overlap import share_found
from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.core.task import Inputs, Recipe
from unrot.core.wording import count, exact_percent, percent
from unrot.policy import Policy
from unrot.policy.applying import prepare, steps_of
from unrot.tasks.registry import open_task

SURVIVAL_FORMAT = 1


@dataclass(frozen=True, slots=True)
class LostEvidence:
    question: str
    found: float  # the share that reached the prompt, of the piece that fared worst


@dataclass(frozen=True, slots=True, kw_only=True)
class EvidenceCheck:
    questions: int  # those that have evidence
    lost: tuple[LostEvidence, ...]
    coverage: float
    min_kept: float | None
    warnings: tuple[str, ...]

    @property
    def kept(self) -> float:
        return (self.questions - len(self.lost)) / self.questions

    @property
    def passed(self) -> bool:
        return self.kept >= (self.min_kept or 0)

    def __str__(self) -> str:
        part = "All" if self.coverage == 1 else f"At least {self.coverage:.0%}"
        told = (
            f"{part} of each piece of evidence reaches the model for "
            f"{self.questions - len(self.lost):,} of {count(self.questions, 'question')} "
            f"({percent(self.kept)})."
        )
        if self.min_kept is None:
            return told
        ruling = "Passed" if self.passed else "Failed"
        return f"{ruling}, against {exact_percent(self.min_kept)}. {told}"

    def to_dict(self) -> dict[str, Any]:
        status = "passed" if self.passed else "failed"
        return {"format_version": SURVIVAL_FORMAT, "status": status, "kept": self.kept} | asdict(
            self
        )


async def check_survival(
    policy: Policy,
    inputs: Inputs,
    as_is: Literal["source", "corpus"],
    columns: Mapping[str, str],
    min_kept: float | None,
    coverage: float,
) -> EvidenceCheck:
    for flag, share in (("--min-kept", min_kept), ("--coverage", coverage)):
        if share is not None and not 0 < share <= 1:
            raise InputError(f"{flag} is a share above 0 and up to 1, such as 0.9, not {share:g}.")
    task = open_task("questions", inputs, {"as_is": as_is, "columns": dict(columns)})
    steps, found, total = steps_of(policy.strategy), [], task.item_count or 0
    for item in range(total):
        case = task.build(Recipe(item, task.as_is_length or 0))
        if not case.evidence:
            continue
        asked = case.request
        request = replace(policy.prompt.request(), query=asked.query, documents=asked.documents)
        sent = (await prepare(steps, request, _no_model)).request.context()
        found.append(
            LostEvidence(asked.query, min(share_found(e.text, sent) for e in case.evidence))
        )
    if not found:
        raise InputError(f"{inputs.questions}: no question has evidence. Add an evidence column.")
    if len(found) < total:
        inputs.warn(
            f"Left out, since no evidence is known: {count(total - len(found), 'question')}."
        )
    return EvidenceCheck(
        questions=len(found),
        lost=tuple(sorted((e for e in found if e.found < coverage), key=lambda e: e.found)),
        coverage=coverage,
        min_kept=min_kept,
        warnings=tuple(inputs.warnings),
    )


async def _no_model(request: Request) -> Reply:
    raise InputError(
        f"The strategy's {request.purpose} step calls a model, so its evidence cannot be checked "
        "for free. `unrot measure --policy` reports what it keeps."
    )
