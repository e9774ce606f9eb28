"""Trials from the rows that needle-in-a-haystack 2 wrote. The store reads those that we wrote."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

from pydantic import ValidationError

from unrot.core.overflow import OVERFLOW, overflow_error
from unrot.core.reply import Usage
from unrot.core.task import Score
from unrot.core.trial import Setup, Trial
from unrot.formats.results.imported import ONE_NEEDLE, digest, imported_trial, int_hash
from unrot.formats.results.niah_rows import FILLER, NiahRow, cell_recipe, read_niah_rows

_LEAST_KEPT = 0.75  # of what the run's own ratio of counts predicts

Scorer = Callable[[NiahRow], Score]


def read_niah_v2(
    path: Path,
    score: Scorer,
    warnings: list[str],
    wanted: Callable[[NiahRow], bool] = lambda row: True,
) -> list[Trial]:
    """A later row for the same cell replaces an error row. Any other repeat is a new trial.

    Where unrot resumed niah's run, all rows share a curve, so `score` grades niah's replies too.
    """
    torn: list[int] = []
    found = filter(wanted, read_niah_rows(path, torn))
    rows = list({digest(row.model_dump()): row for row in found}.values())
    last = {row.cell: place for place, row in enumerate(rows)}
    runs: dict[object, list[NiahRow]] = defaultdict(list)
    for place, row in enumerate(rows):
        if row.status == "ok" or last[row.cell] == place:
            runs[row.run].append(row)
    if torn:
        more = f" and {len(torn) - 1} more" if len(torn) > 1 else ""
        warnings.append(f"{path}, line {torn[0]}{more}: a torn or unreadable row is left out.")
    if any(row.has_fixed_needles for row in rows):
        warnings.append(ONE_NEEDLE)
    for run in runs.values():
        if stood_in := [row for row in run if row.haystack.get("type") == FILLER]:
            warnings.append(
                f"In {len(stood_in):,} of the {len(run):,} rows of {run[0].run_name}, unrot's "
                f"filler stands in for {stood_in[0].haystack.get('instead_of')}."
            )
    return [trial for run in runs.values() for trial in _trials(run, score)]


def _trials(run: list[NiahRow], score: Scorer) -> Iterator[Trial]:
    theirs = [row for row in run if not row.unrot]
    if not theirs:
        return
    continued = _continued_as(run)
    shortest = min(row.context_length for row in theirs)
    ratios = [_counted(row) for row in theirs if row.context_length == shortest]
    # A constant ratio between the two counts means another tokenizer, not truncation.
    usual = min(median(filter(None, ratios)), 1.0) if any(ratios) else 0.0
    # An error row may lack its recipe, and belongs to the curve all the same.
    sample = next((row for row in theirs if row.haystack), theirs[0])
    asked: Counter[object] = Counter()
    for row in theirs:
        like = row if row.status == "ok" else sample
        ours = continued.get(like.config_digest) if continued else None
        setup = ours or _setup(like)
        cell = (setup.key(), row.cell)
        recipe = cell_recipe(row.context_length, row.target_depth_percent, row.seed, asked[cell])
        asked[cell] += 1
        used = row.usage
        yield imported_trial(
            setup,
            recipe,
            row.model_dump(),
            cluster=int_hash(recipe.length, recipe.depth, row.expected_answer),
            question=row.prompt_question or "",
            expected=(row.expected_answer,) if row.expected_answer else (),
            evidence=" ".join(row.needles),
            reply=row.response,
            reported_tokens=used.input_tokens if used else None,
            usage=Usage(used.input_tokens or 0, used.output_tokens or 0) if used else None,
            cost_usd=row.cost_usd,
            seconds=row.duration_seconds,
            time=row.timestamp_utc,
            **_outcome(row, usual, score if ours else None),
        )


def _counted(row: NiahRow) -> float | None:
    """The server's count of the prompt, over niah's count of its context."""
    sent = row.recipe.final_context_token_count if row.recipe else 0
    seen = row.usage.input_tokens if row.usage else None
    return seen / sent if seen and sent else None


def _setup(row: NiahRow) -> Setup:
    needles = sorted(row.needles) if row.has_fixed_needles else len(row.needles)
    return Setup(
        model=row.model_id,
        model_settings={"run": row.run_name},
        task=row.task_type,
        inputs_digest=digest(row.haystack, needles),
        tokenizer="cl100k_base",
        source="niah 2",
    )


def _continued_as(run: list[NiahRow]) -> dict[str, Setup]:
    """For each config, the curve of the first row that unrot wrote for it."""
    setups: dict[str, Setup] = {}
    for row in run:
        if row.unrot and row.config_digest not in setups:
            with suppress(ValidationError):  # the store names the faulty line
                setups[row.config_digest] = Setup.model_validate(row.unrot.get("setup"))
    return setups


def _outcome(row: NiahRow, usual_ratio: float, score: Scorer | None) -> dict[str, Any]:
    if row.status == "error" or row.score is None:
        error = row.error or ""
        if OVERFLOW.search(error):
            return {
                "outcome": "overflow",
                "limit": overflow_error("", error).limit,
                "detail": error,
            }
        return {"outcome": "error", "detail": error}
    value, counted = row.score.value, _counted(row)
    beside = {"metrics": {"niah_score": value}}
    if row.usage and counted and counted < _LEAST_KEPT * usual_ratio:
        detail = "The server counted far fewer tokens than were sent, so niah's score is set aside."
        return {"outcome": "truncated", "detail": detail, "limit": row.usage.input_tokens, **beside}
    if row.response is not None and not row.response.strip():
        return {"outcome": "empty"}
    if score:
        strict = score(row)
        return {"outcome": strict.outcome, "score": strict.value, "detail": strict.detail, **beside}
    return {"outcome": {0.0: "wrong", 1.0: "correct"}.get(value, "partial"), "score": value}
