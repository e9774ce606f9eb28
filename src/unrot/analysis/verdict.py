"""One curve's findings in plain sentences. The word "reliable" never goes past `reliable_to`."""

from __future__ import annotations

from collections.abc import Sequence

from unrot.analysis.doubts import UNSURE
from unrot.analysis.effective_length import Estimate
from unrot.analysis.findings import Findings, holds_to
from unrot.analysis.result import WEAK_BASELINE
from unrot.analysis.scores import LengthScore
from unrot.analysis.tallies import total_outcomes
from unrot.core.wording import (
    SCORED,
    UNSCORED,
    about,
    at_least,
    count,
    exact_percent,
    listed,
    percent,
    span,
)

_CAUSES = {
    "truncated": "the server truncated the prompt",
    "overflow": "the prompt was over the server's limit",
    "output_cap": "the reply ran out of output tokens",
    "empty": "the reply was empty",
    "error": "the call failed",
    "judge_error": "the judge gave no verdict",
}
_DOUBTFUL = {
    "empty": "empty replies",
    "output_cap": "capped replies",
    "error": "failed calls",
    "judge_error": "unjudged replies",
    UNSURE: "unsure scores",
}


def sentences(found: Findings) -> list[str]:
    """The headline comes first."""
    window = found.series.window
    headline, *rest = _main(found)
    headline += f"; the window is {window:,}." if window and found.reliable_to else "."
    told = [
        headline,
        *rest,
        _agreement(found),
        _gaps(found),
        _second_fit(found),
        _unsure(found),
        _baseline(found),
    ]
    if found.series.setup.simulated and not any("simulated" in each for each in told):
        told.append("The model is simulated.")
    return [sentence for sentence in told if sentence]


def brief(found: Findings) -> str:
    """The effective length in a few words."""
    fit, reliable = found.fit, found.reliable_to
    if not found.kept:
        return "not scored"
    if fit.status == "baseline_too_weak":
        return "baseline too weak"
    if fit.status == "below_tested":
        return f"under {fit.baseline_length:,}"
    if reliable and fit.tokens and found.limit_is_found:
        return f"at least {rounded_down(found, reliable)}, estimated {about(fit.tokens)}"
    if reliable:
        cause = f", then {UNSCORED[main_cause(found.gaps)]}" if found.gaps else ""
        doubt = "unclear, " if fit.status == "insufficient_data" else ""
        return f"{doubt}at least {rounded_down(found, reliable)}{cause}"
    if found.gaps or found.strict:
        return f"unknown ({UNSCORED[main_cause(found.gaps)]})" if found.gaps else "unknown"
    return "one length only" if len(found.rows) == 1 else "too few trials"


def why(found: Findings) -> str:
    """What kind of failure takes over past the limit."""
    past = [row for row in found.kept if found.fit.tokens and row.length > found.fit.tokens]
    outcomes = total_outcomes(past)
    kinds = [
        (name, n) for name, n in outcomes.most_common() if name in SCORED and name != "correct"
    ]
    if not kinds:
        return ""
    failed = listed([f"{n:,} {SCORED[name]}" for name, n in kinds])
    return f"Past the limit, of {sum(row.scored for row in past):,} replies: {failed}."


def rounded_down(found: Findings, length: int) -> str:
    return at_least(length, [row.length for row in found.rows])


def doubtful_trials(found: Findings) -> str:
    return listed([name for cause, name in _DOUBTFUL.items() if cause in found.doubts])


def main_cause(rows: Sequence[LengthScore]) -> str:
    """The commonest reason for a missing score at the shortest of these lengths."""
    return max(UNSCORED, key=lambda outcome: rows[0].outcomes.get(outcome, 0))


def _main(found: Findings) -> list[str]:
    fit, reliable, kept, subject = found.fit, found.reliable_to, found.kept, _subject(found)
    if not kept:
        return ["No verdict: too few trials could be scored at any length"]
    first, longest = kept[0], kept[-1].length
    scores = f"{subject} scores {percent(first.score)} at {first.length:,} tokens"
    if fit.status == "below_tested":
        alone = percent(found.controls["evidence_only"].score)
        return [
            f"The limit is below {first.length:,} tokens, the shortest length scored",
            f"{scores}, against {alone} with the evidence alone.",
        ]
    if fit.status == "baseline_too_weak":
        chance = found.series.setup.chance
        guessing = f", and guessing scores {percent(chance)}" if chance else ""
        return [
            "No verdict: the baseline is too weak to measure a fall from",
            f"{scores}, the shortest length scored{guessing}.",
        ]
    if len(kept) == 1:
        return [scores, "An effective length needs scores at two lengths or more."]
    holds = f"is reliable to at least {rounded_down(found, reliable or 0)} tokens"
    if reliable and found.limit_is_found:
        estimate = f"estimated limit {about(fit.tokens or 0)}, {limit_interval(fit)}"
        return [f"{subject} {holds} ({estimate})"]
    if found.fall_is_doubtful:
        return [
            f"No verdict yet: scores fall, but not if the {doubtful_trials(found)} were right",
            f"Either way, it {holds}." if reliable else "",
        ]
    is_cut = found.unbroken_to < (fit.tokens or holds_to(fit) or 1)
    if is_cut or (found.strict and (reliable or 0) < holds_to(fit)):
        return _cut_short(found, holds)
    which = "scored" if found.gaps else "tested"
    if found.drift and fit.curve[-1][0] < longest:
        longest, which = fit.curve[-1][0], "fitted"
    reach = f"{longest:,} tokens, the longest length {which}"
    if reliable == longest:
        return [f"{subject} is reliable to at least {reach}"]
    vouched = (
        f"The trials so far show that it {holds}."
        if reliable
        else "There are too few trials to rule a fall out."
    )
    if fit.status == "beyond_tested":
        return [f"{subject} shows no limit up to {reach}", vouched]
    return [
        f"No verdict yet: scores seem to fall by {longest:,} tokens, but it may be noise",
        vouched,
    ]


def _cut_short(found: Findings, holds: str) -> list[str]:
    """Unscored trials stop the verdict before the scored ones do."""
    scored = f"Among the trials that were scored, {_phrase(found.fit)}."
    if not found.reliable_to:
        return ["No firm verdict: too many trials could not be scored", scored]
    counting = f" if {doubtful_trials(found)} count as failures"
    is_strict = found.strict and found.reliable_to < found.unbroken_to
    return [f"{_subject(found)} {holds}{counting if is_strict else ''}", scored]


def _agreement(found: Findings) -> str:
    if found.series.setup.traits.measures != "agreement":
        return ""
    told = (
        "This measures agreement with the model's own reply to each logged request, not "
        "correctness: a model can be steadily wrong."
    )
    if found.kept and not found.series.setup.strategy:
        first = found.kept[0]
        told += (
            f" At {first.length:,} tokens it agrees with itself {percent(first.score)} of the "
            "time, and only a fall from that floor counts as rot."
        )
    return told


def _gaps(found: Findings) -> str:
    if not (gaps := found.gaps):
        return ""
    outcomes = total_outcomes(gaps)
    attempted = outcomes.total()
    causes = [f"{why} in {outcomes[name]:,}" for name, why in _CAUSES.items() if outcomes[name]]
    points = found.series.trials.values()
    limits = [point.limit for point in points if point.outcome == "truncated" and point.limit]
    kept = f" (it keeps about {min(limits):,} tokens)" if limits else ""
    those = "that length is" if len(gaps) == 1 else "those lengths are"
    told = (
        f"At {span([row.length for row in gaps])}, {listed(causes)} of {attempted:,} "
        f"trials{kept}, so {those} left out: a missing score is not a wrong answer."
    )
    if found.kept and not found.unbroken_to:
        told += " The shortest length is left out, so the baseline may already have fallen."
    return told


def _second_fit(found: Findings) -> str:
    if not found.strict:
        return ""
    return f"Counting {doubtful_trials(found)} as failures, {_phrase(found.strict)}."


def _unsure(found: Findings) -> str:
    if not (unsure := sum(point.unsure for point in found.series.trials.values())):
        return ""
    could = found.unsure_could_change
    effect = "could change this verdict" if could else "could hardly change this verdict"
    return f"{count(unsure, 'unsure score')} {effect}{'; `unrot rescore` can settle that' * could}."


def _baseline(found: Findings) -> str:
    fit = found.fit
    if len(found.kept) < 2 or fit.status in WEAK_BASELINE:
        return ""
    return (
        f"The limit is where the fitted score falls to {exact_percent(found.retain)} of its "
        f"baseline, which is {fit.baseline:.0%} at {fit.baseline_length:,} tokens."
    )


def _phrase(fit: Estimate) -> str:
    if fit.tokens:
        return f"the limit is about {about(fit.tokens)} tokens, {limit_interval(fit)}"
    if fit.status == "baseline_too_weak":
        return "the baseline is too weak to measure from"
    if holds_to(fit):
        return f"the limit is past {at_least(holds_to(fit), dict(fit.curve))} tokens"
    return "no limit is found" if fit.status == "beyond_tested" else "the limit is unknown"


def limit_interval(fit: Estimate) -> str:
    (shortest, _), (longest, _) = fit.curve[0], fit.curve[-1]
    low = at_least(fit.low or shortest, [shortest])
    if not fit.high:
        return f"95% interval {low} to over {longest:,}"
    return f"95% interval {low} to {f'{longest:,}' if fit.high == longest else about(fit.high)}"


def _subject(found: Findings) -> str:
    setup = found.series.setup
    model = "simulated model" if setup.simulated else "model"
    return f"With this strategy, the {model}" if setup.strategy else f"The {model}"
