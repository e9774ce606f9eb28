"""What tuning found, in words."""

from __future__ import annotations

from collections.abc import Mapping

from unrot.core.task import FAILED_CALLS
from unrot.core.wording import (
    UNSCORED,
    count,
    failures,
    interval,
    per_thousand,
    percent,
    points,
)
from unrot.tuning.contest import Contest, Schedule
from unrot.tuning.rules import Confirmation, ShortPrompts
from unrot.tuning.unpadded import AsIsScore

_NOTABLE_DROP = 0.1


def adopted(found: Confirmation, label: str, schedule: Schedule) -> list[str]:
    headline = f"Use {label}."
    if found.reason == "cheaper":
        headline = (
            f"Use {label}: it is no worse, within {found.margin * 100:g} points, and cheaper."
        )
    told = [headline, f"{_scores(found, schedule)} {_price(found)}".strip()]
    if found.baseline and found.score_after is not None:
        share = found.score_after / found.baseline
        short = f"the bare model's {percent(found.baseline)} on short prompts"
        if share < schedule.bare.setup.retain:
            told.append(f"That is a partial cure: only {percent(share)} of {short}.")
        else:
            told.append(f"That is {percent(share)} of {short}.")
    if found.on_short_prompts:
        told.append(_on_short_prompts(found.on_short_prompts))
    elif schedule.is_as_is:
        low, high = percent(found.score_low), percent(found.score_high)
        told.append(f"Expect {low} to {high} in the application (95% interval).")
    return told


def unconfirmed(contest: Contest, found: Confirmation) -> list[str]:
    assert contest.winner
    finding = "it did worse" if found.high < 0 else "it showed no clear gain"
    if found.margin and found.high >= 0 and not found.is_no_worse:
        finding += f", and a loss of {found.margin * 100:g} points was not ruled out"
    return [
        "Change nothing.",
        f"{contest.winner.label} did best in the tryouts, but on fresh items {finding}.",
        _scores(found, contest.schedule),
    ]


def unbeaten(contest: Contest) -> list[str]:
    bare, baseline = contest.bare, contest.baseline
    assert bare
    where = f"{count(len(bare.answers), 'item')} {_where(contest.schedule)}"
    if bare.strict_score == 1:
        tried = ", and no cheaper strategy matched it" if contest.scores else ""
        return ["Change nothing.", f"The bare model got all {where} right{tried}."]
    did = _did(bare.score, bare.unanswered)
    short = f", and {percent(baseline.score)} on short prompts" if baseline else ""
    return [
        "Change nothing.",
        f"No strategy beat the bare model on {where}. It {did} there{short}.",
    ]


def falls_short(as_is: AsIsScore | None, found: Confirmation | None) -> bool:
    return bool(as_is and found and as_is.score < (found.score_after or 0) - _NOTABLE_DROP)


def padding(as_is: AsIsScore | None, found: Confirmation | None) -> list[str]:
    """What a contest on padded prompts can and cannot say."""
    if not as_is:
        return [
            "Only padded prompts were tried, and real ones can be much harder. `--as-is source` "
            "or `--as-is corpus` tunes on what your application sends."
        ]
    expect = " Expect this figure, not the padded one." if falls_short(as_is, found) else ""
    return [
        f"Those prompts were padded. With all the documents as they are ({as_is.corpus_tokens:,} "
        f"tokens), it scores {percent(as_is.score)} on {count(as_is.items, 'fresh question')} "
        f"({interval(as_is.low, as_is.high, percent)}).{expect}"
    ]


def _where(schedule: Schedule) -> str:
    if schedule.is_as_is:
        return f"as they are (typically {schedule.length:,} tokens)"
    return f"at {schedule.length:,} tokens"


def _on_short_prompts(short: ShortPrompts) -> str:
    effect = "costs" if short.high < 0 else "changes the score by"
    amount = f"{-short.gain * 100:.0f}" if short.high < 0 else points(short.gain)
    told = (
        f"On short prompts of {short.length:,} tokens it {effect} {amount} points "
        f"({interval(short.low, short.high, points)})"
    )
    if short.tokens_before and short.tokens_after:
        told += (
            f", and sends {short.tokens_after:,.0f} tokens in place of {short.tokens_before:,.0f}"
        )
    return f"{told}."


def _scores(found: Confirmation, schedule: Schedule) -> str:
    where = f"On {count(found.items, 'fresh item')} {_where(schedule)}"
    after = _did(found.score_after, found.unanswered_after)
    before = _did(found.score_before, found.unanswered_before)
    if found.score_before is None or found.score_after is None:
        return f"{where} it {after}, and the bare model {before}."
    unanswered = any(
        outcome not in FAILED_CALLS
        for outcome in (*found.unanswered_before, *found.unanswered_after)
    )
    counting = ", with unanswered prompts as wrong" if unanswered else ""
    return (
        f"{where} it {after} against the bare model's {percent(found.score_before)}: "
        f"{points(found.gain)} points ({interval(found.low, found.high, points)}"
        f"{counting})."
    )


def _did(score: float | None, unanswered: Mapping[str, int]) -> str:
    if score is None:
        return f"has no score ({failures(unanswered, UNSCORED)})"
    return f"scores {percent(score)}"


def _price(found: Confirmation) -> str:
    before, after = found.tokens_before, found.tokens_after
    if not after:
        return ""
    told = f"It sends {after:,.0f} input tokens a question"
    if before and found.score_before is not None:
        ratio = (
            f"{before / after:.1f}× fewer" if after < before else f"{after / before:.1f}× as many"
        )
        told += f" in place of {before:,.0f} ({ratio})"
    if found.cost_usd_after and found.cost_usd_before:
        old, new = per_thousand(found.cost_usd_before), per_thousand(found.cost_usd_after)
        told += f", and 1,000 questions cost {new} in place of {old}"
    return f"{told}."
