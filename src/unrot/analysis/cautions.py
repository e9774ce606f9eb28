"""Warnings about one curve, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from statistics import quantiles

from unrot.analysis.collect import Point
from unrot.analysis.doubts import UNSURE, clearly_rises, reply_growth
from unrot.analysis.findings import Findings
from unrot.analysis.tallies import grouped, total_outcomes
from unrot.core.task import FAILED_CALLS
from unrot.core.wording import UNSCORED, Housekeeping, about, failures, listed, percent

_WEAK_WITH_EVIDENCE = 0.7
_SOUND = 0.9  # a control whose interval reaches this may only have been unlucky
_NOTABLY_OVER_CHANCE = 0.1
_NOTABLE_REFUSALS = 0.05
_WIDE_SPREAD = 1.3  # the ratio of a length's ninth decile of sizes to its first


def cautions(found: Findings) -> list[str]:
    outcomes = total_outcomes(found.rows)
    points = list(found.series.trials.values())
    told = [
        drift_warning(found),
        _unscored(points, outcomes),
        *_controls(found),
        *_change_of_style(points),
    ]
    if found.fit.irregular:
        told.append(
            "Scores rise with length somewhere, so they do not fit a falling curve. "
            "Read the scores by length rather than the one figure."
        )
    if outcomes["refused"] >= _NOTABLE_REFUSALS * outcomes.total():
        told.append(
            f"The model refused {outcomes['refused']:,} of {outcomes.total():,} trials, "
            "and these count as failures."
        )
    if len(names := found.series.served_by) > 1:
        served = listed([f"{name} ({count:,})" for name, count in names.most_common(5)])
        told.append(f"More than one model answered, so the curve mixes them: {served}.")
    return [warning for warning in (*told, _spread(found, points)) if warning]


def drift_warning(found: Findings) -> str:
    if not (drift := found.drift):
        return ""
    handled = {
        "all": "Every length has a like share of both periods, so this is not taken for rot.",
        "earlier": "So that this is not taken for rot, only the earlier trials are fitted.",
        "later": "So that this is not taken for rot, only the later trials are fitted.",
    }
    return (
        f"Scores drifted during the run: after about {about(drift.after)} trials they "
        f"{'rose' if drift.change > 0 else 'fell'} by {abs(drift.change) * 100:.0f} points at "
        f"equal lengths. {handled[drift.fitted]} The provider may have changed: measure again "
        "into a new `--out`."
    )


def _change_of_style(points: Sequence[Point]) -> list[str]:
    told = []
    if clearly_rises(points, [UNSURE]):
        told.append(
            "The scorer is unsure more often on longer prompts, so the curve may show a change in "
            "how the model words its replies. `unrot rescore` can have them judged or marked."
        )
    if growth := reply_growth(points):
        told.append(
            f"Replies grow longer with the prompt, from {growth[0]:,} to {growth[1]:,} characters. "
            "Read some in the report, to see that the new style is scored fairly."
        )
    return told


def _spread(found: Findings, points: Sequence[Point]) -> str:
    at = grouped(points, lambda point: point.length)
    for row in () if found.series.setup.strategy else reversed(found.kept):
        sizes = [point.size.counted for point in at[row.length] if point.size.counted]
        deciles = quantiles(sizes, n=10, method="inclusive") if len(sizes) > 1 else [1]
        if deciles[-1] >= _WIDE_SPREAD * deciles[0]:
            return Housekeeping(
                f"Each length is the median of the server's counts, which vary: at {row.length:,} "
                f"tokens, from {min(sizes):,} to {max(sizes):,}."
            )
    return ""


def _unscored(points: Sequence[Point], outcomes: Counter[str]) -> str:
    unscored = [p for p in points if p.score is None and p.detail]
    # A call that was made has the server's own words; one that was skipped only has ours.
    sent = [p for p in unscored if not p.skipped]
    reasons = Counter(p.detail for p in sent or unscored)
    missing = sum(point.score is None for point in points)
    if not missing:
        return ""
    told = (
        f"{missing:,} of {outcomes.total():,} trials have no score: {failures(outcomes, UNSCORED)}."
    )
    if clearly_rises(points, FAILED_CALLS):
        told += " Calls fail more often on longer prompts, which can hide rot."
    if reasons:
        told += f" For example: {' '.join(reasons.most_common(1)[0][0].split())}"
    return told


def _controls(found: Findings) -> list[str]:
    told, chance = [], found.series.setup.chance
    absent, alone = found.controls.get("evidence_absent"), found.controls.get("evidence_only")
    if (
        absent
        and (absent.score or 0) >= chance + _NOTABLY_OVER_CHANCE
        and (absent.low or 0) > chance
    ):
        guessing = f", where guessing scores {percent(chance)}" if chance else ""
        told.append(
            f"The model scores {percent(absent.score)} without the evidence{guessing}. "
            "Guessing or memory flatters the curve; use questions that it cannot know."
        )
    if (
        alone
        and alone.score is not None
        and alone.score < _WEAK_WITH_EVIDENCE
        and (alone.high or 0) < _SOUND
    ):
        told.append(
            f"The model scores only {percent(alone.score)} on {alone.scored:,} prompts that hold "
            "just the evidence, so some failures come from the task or the scorer, not from length."
        )
    is_a_curve = not found.series.setup.as_is
    if is_a_curve and found.fell_before_baseline and found.fit.status != "below_tested":
        told.append(
            f"At {found.kept[0].length:,} tokens the score is already well under that with the "
            "evidence alone, so the baseline is low and the effective length too long."
        )
    return told
