"""What a comparison found, in words."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from unrot.analysis.labels import strategy_name
from unrot.comparing.result import CandidateResult
from unrot.core.trial import Setup
from unrot.core.wording import count, dollars, exact_percent, listed, percent
from unrot.tuning.next_steps import wrap_call

Rows = Sequence[CandidateResult]

_MOSTLY = 0.5


def paragraphs(
    choice: CandidateResult | None,
    rows: Rows,
    bar: float,
    length: int,
    setup: Setup,
    like_logs: float | None,
) -> list[str]:
    """`setup` is the choice's, and `like_logs` the share of its replies that match the logs."""
    where = "on your own prompts" if setup.as_is else f"at {length:,} tokens"
    goal = f"{exact_percent(bar)} {where}"
    if choice:
        told = _chosen(choice, _name(choice, rows, setup), goal)
    elif _with(rows, "out_of_budget"):
        told = ["No choice yet: the run stopped at its budget."]
    elif _with(rows, "undecided"):
        told = [f"No candidate was shown to reach {goal}."]
    else:
        told = [f"No candidate reaches {goal}."]
    cheaper = rows[: rows.index(choice)] if choice else rows
    if close := [row.label for row in _with(cheaper, "undecided")]:
        lead = "Cheaper, and neither passed nor ruled out" if choice else "Not ruled out"
        told.append(f"{lead}: {listed(close)}.")
    if setup.traits.measures == "agreement":
        told.append(
            "The score is each model's agreement with its own reply to the request as logged, "
            "which is not correctness."
        )
        if like_logs is not None:
            told.append(
                f"The choice agrees with the logged reply on {percent(like_logs)} of items."
            )
    elif setup.traffic:
        told.append("The score is agreement with your logs, which is not correctness.")
    return told


def _name(choice: CandidateResult, rows: Rows, setup: Setup) -> str:
    """Only the label tells apart one model at two addresses, or with two sets of parameters."""
    if sum((row.model, row.strategy) == (choice.model, choice.strategy) for row in rows) > 1:
        return choice.label
    return f"{choice.model} with {strategy_name(setup) if choice.strategy else 'no strategy'}"


def _chosen(choice: CandidateResult, name: str, goal: str) -> list[str]:
    price = f"sends {choice.input_tokens:,} input tokens a call"
    if choice.cost_usd:
        price = f"costs {dollars(choice.cost_usd)} for 1,000 calls"
    return [
        f"Choose {name}: it {price}.",
        f"It is the cheapest candidate that was shown to reach {goal}. It scored "
        f"{percent(choice.score)} on {count(choice.trials, 'item')}, and is at least "
        f"{percent(choice.low)} with 95% confidence.",
    ]


def next_step(
    choice: CandidateResult | None, rows: Rows, policy: Path, like_logs: float | None
) -> str:
    if choice and like_logs is not None and like_logs < _MOSTLY:
        return (
            f"Do not switch yet: {choice.model} is steady, but seldom says what your logs do. "
            "Read its replies, or compare on `--questions` with known answers."
        )
    if choice:
        return f"Ship the policy with {choice.model}: {wrap_call(policy)} applies it."
    if _with(rows, "out_of_budget"):
        return "The same command with a higher --budget goes on from here."
    if _with(rows, "undecided"):
        return "Lower --min-score, or give more items; the trials so far are reused."
    return "Add a stronger --model or another --strategy; the trials so far are reused."


def warnings(rows: Rows) -> list[str]:
    unknown = dict.fromkeys(row.model for row in rows if row.cost_usd is None and row.input_tokens)
    if not unknown:
        return []
    return [
        f"No price is known for {listed(list(unknown))}, so it counts as the most expensive, and "
        "tokens decide the order. Give each --model its --price."
    ]


def _with(rows: Rows, status: str) -> list[CandidateResult]:
    return [row for row in rows if row.status == status]
