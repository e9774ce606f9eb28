"""Look for rot in agent logs."""

from __future__ import annotations

import os
from collections.abc import Sequence

from unrot.auditing.known import KnownModel
from unrot.auditing.result import Audit
from unrot.auditing.running import audit_logs, budgets_given, tokens_given
from unrot.models.logged import parse_price
from unrot.policy import Policy

__all__ = ["audit"]


def audit(
    *paths: str | os.PathLike[str],
    effective_length: int | str | None = None,
    window: int | str | None = None,
    policy: Policy | str | os.PathLike[str] | None = None,
    strategy: str | None = None,
    model: str | None = None,
    price: Sequence[float] | str | None = None,
    html: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    sweep: bool = False,
    budgets: Sequence[int | str] | str | None = None,
) -> Audit:
    """Read the logs under `paths`, and no others. Calls no model and uses no network.

    With `policy` or `strategy`, the logs are also replayed under it. `model`, `window` and `price`
    (dollars per million tokens: input, output, cache read, cache write) override what the logs
    and the price list say. `encoding` is that of logs that are not Unicode. `sweep` replays the
    logs under several budgets, or under `budgets`, and weighs each saving against its harm.
    """
    known = KnownModel(
        effective_length=tokens_given("--effective-length", effective_length),
        window=tokens_given("--window", window),
        policy=None if policy is None else Policy.load(policy),
        model=model,
        price=parse_price(price),
    )
    swept = budgets_given(budgets, sweep=sweep)
    return audit_logs(paths, known, strategy=strategy, budgets=swept, html=html, encoding=encoding)
