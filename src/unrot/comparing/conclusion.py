"""From the candidates' trials to the choice, its policy and the report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from unrot.analysis import labels
from unrot.analysis.collect import Series, collect
from unrot.analysis.standings import standing
from unrot.analysis.summary import summarize
from unrot.comparing import verdict
from unrot.comparing.page import opening
from unrot.comparing.plan import ComparePlan, PricedArm, price_order
from unrot.comparing.result import CandidateResult, CandidateStatus, ComparisonResult
from unrot.core.reply import Reply
from unrot.core.request import Message
from unrot.core.trial import Trial
from unrot.experiment.cells import Cell
from unrot.policy import Gain, Policy
from unrot.policy.parts import MeasuredInput
from unrot.report.html import write_html
from unrot.session.lifecycle import Run, save_manifest, trials_of
from unrot.strategies.budget import size_of
from unrot.tasks.scoring.agreement import score_agreement
from unrot.tasks.traffic.base import shown
from unrot.tuning.policy_file import policy_for

_PROMPTS_TO_READ = 10


def conclude(
    runs: Sequence[Run],
    plan: ComparePlan,
    rulings: Mapping[str, CandidateStatus],
    policy_path: Path,
) -> ComparisonResult:
    store, trials = runs[0].session.store, list(trials_of(runs))
    measured = {series.setup.key(): series for series in collect(trials)[0]}
    names = labels.label_all([each.arm.setup for each in plan.candidates])
    rows = [
        _row(each, name, rulings.get(each.arm.key, "not_tried"), measured.get(each.arm.key), plan)
        for each, name in zip(plan.candidates, names, strict=True)
    ]
    passed = [row for row in rows if row.status == "passed"]
    choice = min(passed, key=lambda row: price_order(row.cost_usd, row.input_tokens), default=None)
    chosen = plan.candidates[rows.index(choice) if choice else 0]
    policy = like_logs = None
    if choice:
        run = runs[chosen.session]
        cells = plan.cells(chosen, run)
        policy = _policy(choice, cells, run, chosen.length)
        policy.save(policy_path)
        like_logs = _like_logs(cells, trials)
    length, setup = plan.candidates[0].length, chosen.arm.setup
    told = verdict.paragraphs(choice, rows, plan.rules.bar, length, setup, like_logs)
    if any(each.arm.setup.simulated for each in plan.candidates):
        told.append("These figures are simulated.")
    next_step = verdict.next_step(choice, rows, policy_path, like_logs)
    warnings = [warning for run in runs for warning in run.warnings()] + verdict.warnings(rows)
    if not choice and policy_path.exists():
        warnings.append(f"{policy_path} is from an earlier command. It is not this run's choice.")
    save_manifest(runs, warnings, [f"Comparison: {' '.join(told)}"], next_step)
    measurement = replace(
        summarize(trials, warnings=warnings),
        verdict=" ".join(told),
        next_step=next_step,
        path=store.path,
        _paragraphs=tuple(told),
    )
    found = ComparisonResult(
        choice=choice,
        candidates=tuple(rows),
        min_score=plan.rules.bar,
        working_length=length,
        measurement=measurement,
        policy=policy,
        policy_path=policy_path if policy else None,
    )
    if store.report_file:
        write_html(measurement, store.report_file, opening=opening(found))
    return found


def _row(
    candidate: PricedArm,
    label: str,
    status: CandidateStatus,
    series: Series | None,
    plan: ComparePlan,
) -> CandidateResult:
    scores = [point.score or 0.0 for point in series.trials.values()] if series else []
    cost, tokens = candidate.cost_usd, candidate.input_tokens
    if series and (found := standing(series, label, candidate.length)).input_tokens:
        cost, tokens = found.cost_usd, found.input_tokens
    score, low, high = plan.rules.interval(scores) if scores else (None, None, None)
    return CandidateResult(
        model=candidate.arm.setup.model,
        strategy=candidate.arm.setup.strategy,
        score=score,
        low=low,
        high=high,
        cost_usd=None if cost is None or not tokens else round(1000 * cost, 6),
        status=status,
        trials=len(scores),
        input_tokens=round(tokens),
        label=label,
    )


def _like_logs(cells: Sequence[Cell], trials: Sequence[Trial]) -> float | None:
    """A model that gives one useless reply to everything agrees with itself perfectly."""
    if cells[0].arm.setup.traits.measures != "agreement":
        return None
    by_id = {cell.id: cell for cell in cells}
    scores = []
    for trial in {t.id: t for t in trials if t.id in by_id}.values():
        logged = Reply(by_id[trial.id].build().answers[0])
        given = Reply(shown(Message("assistant", trial.reply or "", trial.tool_calls)))
        scores.append(score_agreement(logged, given, trial.question).value or 0.0)
    return sum(scores) / len(scores)


def _policy(row: CandidateResult, cells: Sequence[Cell], run: Run, length: int) -> Policy:
    arm, setup = cells[0].arm, cells[0].arm.setup
    requests = [cell.build().request for cell in cells[:_PROMPTS_TO_READ]]
    sizes = [size_of(request) for request in requests]
    counted = sum(map(run.session.meter.backend.tokenizer.count_request, requests))
    return policy_for(
        setup,
        requests,
        strategy=arm.strategy.spec if arm.strategy else None,
        window=setup.window,
        working_length=length,
        token_ratio=round(setup.scale.slope * counted / sum(sizes), 3),
        measured=Gain(items=row.trials, score_after=row.score, tokens_after=row.input_tokens),
        measured_input=MeasuredInput(as_is=setup.as_is, shortest=min(sizes), longest=max(sizes)),
    )
