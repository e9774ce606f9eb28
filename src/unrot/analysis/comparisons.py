"""Paired comparisons, in words: the gain with its interval, beside the net cost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from unrot.analysis.collect import Point, Series
from unrot.analysis.gains import (
    gain_fields,
    mean_cost,
    new_bill,
    paired_gain,
    side_score,
    usable_pairs,
)
from unrot.analysis.pairing import Kind, Match, Pair, families, pair_trials
from unrot.analysis.result import Comparison, Finding, LengthGain
from unrot.analysis.tallies import grouped
from unrot.core.wording import (
    UNSCORED,
    count,
    interval,
    percent,
    points,
    span,
)

_STRIKING = 0.5  # a difference worth a closer look, even where it may be noise


def compare_all(labels: Mapping[Series, str]) -> list[Comparison]:
    return [
        _compare(kind, match, pairs, labels, len(matches))
        for kind, matches in families(list(labels))
        for match in matches
        if (pairs := pair_trials(*match)) or kind == "strategy"
    ]


def compare_at(kind: Kind, match: Match, labels: Mapping[Series, str], length: int) -> Comparison:
    """At one length, allowing for the candidate being the best of all those in `labels`."""
    pairs = [pair for pair in pair_trials(*match) if pair[0].requested == length]
    return _compare(kind, match, pairs, labels, len(labels) - 1)


def _compare(
    kind: Kind, match: Match, pairs: Sequence[Pair], labels: Mapping[Series, str], arms: int
) -> Comparison:
    """`arms` is how many comparisons share the 5% risk."""
    names = labels[match[0]], labels[match[1]]
    lengths = dict(sorted(grouped(pairs, lambda pair: pair[1].length).items()))
    usable = {length: usable_pairs(group) for length, group in lengths.items()}
    scored = [pair for group in usable.values() for pair in group]
    overall = gain_fields(scored, arms)
    survived = [new.evidence_survived for _, new in pairs if new.evidence_survived is not None]
    finding: Finding
    if not scored:
        finding = "not_comparable"
    elif overall["low"] > 0 or overall["high"] < 0:
        finding = "better" if overall["gain"] > 0 else "worse"
    else:
        finding = "no_clear_difference"
    comparison = Comparison(
        kind=kind,
        reference=names[0],
        candidate=names[1],
        confidence=1 - 0.05 / arms,
        finding=finding,
        verdict="",
        by_length=tuple(
            LengthGain(length=length, **gain_fields(usable[length], arms, lengths[length]))
            for length in lengths
        ),
        evidence_survival=fmean(survived) if survived and kind == "strategy" else None,
        reference_cost=mean_cost([old.bill for old, _ in scored]),
        candidate_cost=mean_cost([new_bill(kind, pair) for pair in scored or pairs]),
        **overall,
    )
    unusable = [pair for length in lengths if not usable[length] for pair in lengths[length]]
    told = [
        _headline(comparison, scored, arms),
        _changed_nothing([new for _, new in pairs]) if kind == "strategy" else "",
        _at_extremes(usable, arms) or _large_but_uncertain(comparison),
        _left_out(len(pairs) - len(unusable) - len(scored)),
        *(_one_sided(unusable, names, side) for side in (0, 1)),
        _price(comparison),
        "These figures are simulated." if any(series.setup.simulated for series in match) else "",
    ]
    return replace(comparison, verdict=" ".join(sentence for sentence in told if sentence))


def _headline(found: Comparison, scored: Sequence[Pair], arms: int) -> str:
    if found.finding == "not_comparable":
        return f"{found.candidate} has no scored trial in common with {found.reference}."
    if found.kind == "strategy":
        verbs = {"better": "helps", "worse": "hurts"}
        claim = verbs.get(found.finding, "makes no clear difference")
        claim += "" if "bare model" in found.reference else f" against {found.reference}"
    else:
        verbs = {"better": "beats", "worse": "does worse than"}
        claim = f"{verbs.get(found.finding, 'does not clearly differ from')} {found.reference}"
    if len({old.requested for old, _ in scored}) > 1:
        claim += " overall"
    elif len(found.by_length) > 1:
        claim += f" at {scored[0][0].length:,} tokens"
    allowing = f", allowing for {arms} comparisons" if arms > 1 else ""
    if all(point.score in (0, 1) for pair in scored for point in pair):
        old, new = (sum(pair[side].score == 1 for pair in scored) for side in (0, 1))
        scores = f"{new:,} against {old:,} correct of {found.pairs:,}"
    else:
        scores = f"{percent(found.candidate_score)} against {percent(found.reference_score)}"
        scores += f" over {count(found.pairs, 'pair')}"
    return (
        f"{found.candidate} {claim}: {scores}, or {points(found.gain)} points "
        f"({interval(found.low, found.high, points)}{allowing})."
    )


def _changed_nothing(arm: Sequence[Point]) -> str:
    """A strategy that never acted must not be reported as one that made no difference."""
    if not arm or any(point.unchanged is None for point in arm):
        return ""
    why = max(arm, key=lambda point: point.length).unchanged
    return f"It changed no prompt ({why})." if why else "It changed no prompt."


def _left_out(pairs: int) -> str:
    return (
        f"That leaves out {count(pairs, 'pair')} in which one side has no score." if pairs else ""
    )


def _at_extremes(usable: Mapping[int, Sequence[Pair]], arms: int) -> str:
    """The mean over lengths can hide a clear gain at one of them, or a clear loss."""
    if len(usable) < 2:
        return ""
    tests = arms * len(usable)
    at = {length: paired_gain(pairs, tests) for length, pairs in usable.items() if pairs}
    gains = {length: gain.mean for length, gain in at.items() if gain.low > 0}
    losses = {length: -gain.mean for length, gain in at.items() if gain.high < 0}
    return " ".join(
        f"At {length:,} tokens it {verb} {clear[length] * 100:.0f} points."
        for verb, clear in (("gains", gains), ("loses", losses))
        for length in sorted(clear, key=clear.__getitem__)[-1:]
    )


def _large_but_uncertain(found: Comparison) -> str:
    """A search asks few trials past the limit, which is just where a fix shows."""
    rows = [row for row in found.by_length if row.pairs]
    if found.finding != "no_clear_difference" or len(rows) < 2:
        return ""
    longest = rows[-1]
    if abs(longest.gain or 0) < _STRIKING:
        return ""
    return (
        f"At {longest.length:,} tokens it scores {percent(longest.candidate_score)} against "
        f"{percent(longest.reference_score)}, on too few trials ({longest.pairs:,}) to be sure."
    )


def _one_sided(unusable: Sequence[Pair], names: tuple[str, str], side: int) -> str:
    """Where one side has no score, say why, and invent no gain."""
    lengths = grouped(unusable, lambda pair: pair[side].length)
    failed = sorted(n for n, pairs in lengths.items() if side_score(pairs, side) is None)
    if not failed:
        return ""
    pairs = [pair for length in failed for pair in lengths[length]]
    causes = Counter(pair[side].outcome for pair in pairs if pair[side].score is None)
    other = side_score(pairs, 1 - side)
    scores = "" if other is None else f"; {names[1 - side]} scores {percent(other)} there"
    cause = UNSCORED.get(causes.most_common(1)[0][0], "not scored")
    return f"At {span(failed)}, {names[side]} has no score ({cause}) to compare{scores}."


def _price(found: Comparison) -> str:
    old, new, told = found.reference_cost, found.candidate_cost, []
    if old and new and old.cost_usd and new.cost_usd is not None:
        told.append(f"costs {_share(new.cost_usd / old.cost_usd)} as much")
    elif old and new and old.input_tokens and found.kind == "strategy":
        ratio = (new.input_tokens + new.output_tokens) / (old.input_tokens + old.output_tokens)
        told.append(f"uses {_share(ratio)} as many tokens")
    if found.evidence_survival is not None:
        told.append(f"kept the evidence whole in {percent(found.evidence_survival)} of trials")
    return f"It {' and '.join(told)}." if told else ""


def _share(ratio: float) -> str:
    return percent(ratio) if ratio < 0.95 else f"{ratio:.1f} times"
