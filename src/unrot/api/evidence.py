"""A free check for continuous integration: does the evidence still reach the model?"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from unrot.core.errors import InputError
from unrot.core.sync import run_sync
from unrot.policy import Policy
from unrot.session.session import open_inputs
from unrot.session.settings import Settings, checked
from unrot.tuning.survival import EvidenceCheck, check_survival


def check_evidence(
    policy: str | Path | Policy | None = None,
    *,
    questions: str | Path,
    docs: str | Path | None = None,
    strategy: str | None = None,
    as_is: Literal["source", "corpus"] = "corpus",
    min_kept: float | None = None,
    coverage: float = 1.0,
    columns: Mapping[str, str] | str | None = None,
    encoding: str | None = None,
    trust: bool = False,
) -> EvidenceCheck:
    """Apply a policy, or a strategy's spec, to every question, and see whose evidence is kept.

    A question counts if `coverage` of each piece of its evidence is in the prompt. The check
    passes if at least `min_kept` of the questions count.
    """
    if (policy is None) == (strategy is None):
        raise InputError("Say what to check: either --policy FILE or --strategy SPEC.")
    policy = Policy(strategy=strategy) if policy is None else Policy.load(policy, trust=trust)
    given = {"docs": docs, "questions": questions, "columns": columns, "encoding": encoding}
    settings = checked(Settings, "no model", as_is=as_is, **given)  # type: ignore[arg-type]
    inputs = open_inputs(settings)
    return run_sync(
        check_survival(policy, inputs, as_is, settings.columns or {}, min_kept, coverage)
    )
