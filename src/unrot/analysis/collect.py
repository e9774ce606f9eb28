"""Reduce a stream of trials to the few numbers and examples that the analysis needs."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from unrot.analysis.exhibits import Example, clip, example_of
from unrot.analysis.lengths import Size, actual_lengths, size_of
from unrot.analysis.result import Spending
from unrot.core.request import JUDGE
from unrot.core.trial import Setup, Trial

_EXAMPLES_PER_KIND = 3  # for each outcome and doubling of length


class Bill(NamedTuple):
    """What a trial would cost in production: every call but the judge's."""

    calls: int
    input_tokens: int
    cached_input_tokens: int
    output_tokens: int
    cost_usd: float | None
    cache_saved_usd: float
    seconds: float

    def beside(self, bare: Bill | None) -> Bill:
        """A strategy's bill without the cache hits that it may owe to the bare model's call.

        That call has just warmed the provider's cache, and in production it is never made. The
        strategy keeps the bare call's own cached share, or all that the call cannot have written.
        """
        if not (bare and bare.input_tokens and self.cached_input_tokens):
            return self
        same_share = round(self.input_tokens * bare.cached_input_tokens / bare.input_tokens)
        own = self.cached_input_tokens - (bare.input_tokens - bare.cached_input_tokens)
        cached = min(self.cached_input_tokens, max(same_share, own))
        borrowed = self.cache_saved_usd * (1 - cached / self.cached_input_tokens)
        return self._replace(
            cached_input_tokens=cached,
            cost_usd=None if self.cost_usd is None else self.cost_usd + borrowed,
            cache_saved_usd=self.cache_saved_usd - borrowed,
        )


class Point(NamedTuple):
    item: int
    length: int  # the median size of the prompts of its requested length
    requested: int
    size: Size
    time: str
    depth: float
    depth_missed_by: float  # how far the nearest evidence landed from `depth`
    filler: int | None
    cluster: int
    control: str | None
    outcome: str
    score: float | None
    unsure: bool
    metrics: Mapping[str, float]
    factors: Mapping[str, str | float]
    detail: str  # kept only for a distractor or an unscored trial
    skipped: bool
    reply_characters: int  # 0 where the task itself calls for a long reply
    holds_answer: bool  # the built-in scorer gave it 0, though an expected answer is in the reply
    unanswerable: bool
    evidence_survived: bool | None
    unchanged: str | None  # why its strategy left the prompt as it was, if it did
    ending: str | None
    limit: int | None
    bill: Bill | None


@dataclass
class UsageTotal:
    calls: int = 0
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0

    def add(self, trial: Trial) -> None:
        usage = trial.usage
        self.calls += len(trial.calls)
        self.input_tokens += usage.input_tokens
        self.cached_input_tokens += usage.cached_input_tokens
        self.output_tokens += usage.output_tokens
        if trial.cost_usd is not None and self.cost_usd is not None:
            self.cost_usd += trial.cost_usd
        elif trial.calls or usage.input_tokens:
            self.cost_usd = None

    def total(self) -> Spending:
        cost = None if self.cost_usd is None else round(self.cost_usd, 10)
        return replace(Spending(**asdict(self)), cost_usd=cost)


@dataclass(eq=False)
class Series:
    """All rows of one setup. Rows are held by id, so that a later one replaces an earlier."""

    setup: Setup
    trials: dict[str, Point] = field(default_factory=dict)
    controls: dict[str, Point] = field(default_factory=dict)
    examples: dict[str, Example] = field(default_factory=dict)
    served_by: Counter[str] = field(default_factory=Counter)
    usage_total: UsageTotal = field(default_factory=UsageTotal)
    overflow_limit: int | None = None
    _kept: Counter[tuple[str, str | None, int]] = field(default_factory=Counter)

    def add(self, trial: Trial) -> None:
        self.usage_total.add(trial)
        if trial.outcome == "overflow" and trial.limit:
            self.overflow_limit = trial.limit
        if trial.kind == "probe":
            return
        self.setup = trial.setup
        rows = self.trials if trial.kind == "trial" else self.controls
        point = _point(trial, rows.get(trial.id))
        if trial.id in rows and rows[trial.id].time != point.time:
            del rows[trial.id]  # so that the rows stay in the order of their calls
        rows[trial.id] = point
        if trial.kind == "trial":
            if trial.served_by:
                self.served_by[trial.served_by] += 1
            self._keep_example(trial, point)

    @property
    def window(self) -> int | None:
        """A limit that the server enforced outranks one that was advertised."""
        return self.overflow_limit or self.setup.window

    def relabel(self, lengths: Mapping[int, int]) -> None:
        """From requested lengths to actual ones."""
        for name, point in self.trials.items():
            if (length := lengths[point.requested]) != point.length:
                self.trials[name] = point._replace(length=length)
                if name in self.examples:
                    self.examples[name] = replace(self.examples[name], length=length)

    def _keep_example(self, trial: Trial, point: Point) -> None:
        if replaced := self.examples.pop(trial.id, None):
            self._kept[_kind(replaced)] -= 1
        if trial.skipped or (trial.outcome == "correct" and "steps" not in trial.details):
            return
        if self._kept[_kind(point)] < _EXAMPLES_PER_KIND:
            self._kept[_kind(point)] += 1
            self.examples[trial.id] = example_of(trial, point.ending)


def collect(trials: Iterable[Trial]) -> tuple[list[Series], Spending]:
    found: dict[str, Series] = {}
    usage_total = UsageTotal()
    for trial in trials:
        key = trial.setup.key()
        if key not in found:
            found[key] = Series(trial.setup)
        found[key].add(trial)
        usage_total.add(trial)
    everything = [series for series in found.values() if series.trials]
    # The arms of a comparison have the same prompts, and only the bare model sends them whole.
    shared: dict[str, dict[int, int]] = {}
    for series in sorted(everything, key=lambda series: series.setup.strategy is not None):
        own = actual_lengths((point.requested, point.size) for point in series.trials.values())
        key = series.setup.key("strategy")
        shared[key] = own | shared.get(key, {})
        series.relabel(shared[key])
    return everything, usage_total.total()


def _kind(row: Point | Example) -> tuple[str, str | None, int]:
    return row.outcome, row.ending, row.length.bit_length()


def _point(trial: Trial, earlier: Point | None) -> Point:
    recipe, ending = trial.recipe, trial.details.get("ending")
    has_detail = trial.outcome == "distractor" or trial.score is None
    bill = _bill(trial)
    is_copying = trial.setup.traits.kind == "copying"
    return Point(
        item=recipe.item,
        length=recipe.length,
        requested=recipe.length,
        size=size_of(trial),
        time=sys.intern(earlier.time if earlier and not bill else trial.time),
        depth=recipe.depth,
        depth_missed_by=min([abs(at - recipe.depth) for at in trial.evidence_depths] or [0]),
        filler=recipe.filler,
        cluster=trial.cluster,
        control=recipe.control,
        outcome=sys.intern(trial.outcome),
        score=trial.score,
        unsure=trial.unsure and trial.score is not None,
        metrics=_shared(*[pair for pair in trial.metrics.items() if math.isfinite(pair[1])]),
        factors=_shared(*_factors(trial).items()),
        detail=sys.intern(clip(trial.detail, 200)) if has_detail else "",
        skipped=trial.skipped,
        reply_characters=0 if is_copying else len(trial.reply or ""),
        holds_answer=holds_answer(trial),
        unanswerable=trial.unanswerable,
        evidence_survived=trial.evidence_survived,
        unchanged=_why_unchanged(trial),
        ending=ending if isinstance(ending, str) and trial.score is not None else None,
        limit=trial.limit,
        # A reply that is only scored again keeps the bill of the call that produced it.
        bill=bill or (earlier.bill if earlier else None),
    )


def holds_answer(trial: Trial) -> bool:
    if trial.score != 0 or trial.marked or trial.scoring.function:
        return False
    if any(call.purpose == JUDGE for call in trial.all_calls):
        return False
    return any(answer and answer in (trial.reply or "") for answer in trial.expected)


def _why_unchanged(trial: Trial) -> str | None:
    if not trial.edits or not all(edit.reason.startswith("unchanged") for edit in trial.edits):
        return None
    return sys.intern(clip(trial.edits[0].reason.partition(": ")[2], 200))


def _factors(trial: Trial) -> Mapping[str, str | float]:
    """How often a history was compacted is known only once the trial has run."""
    if "compactions" in trial.metrics:
        return {**trial.factors, "compactions": trial.metrics["compactions"]}
    return trial.factors


@lru_cache(maxsize=4_096)
def _shared(*items: tuple[str, Any]) -> Mapping[str, Any]:
    """Most trials have the same few values, and a dict for each would double the memory."""
    return dict(items)


def _bill(trial: Trial) -> Bill | None:
    calls = sent = cached = written = 0
    cost: float | None = 0.0
    seconds, slowest, saved = trial.seconds, 0.0, 0.0
    for call in trial.all_calls:
        if call.purpose == JUDGE:
            seconds -= call.seconds
            continue
        billed = call.billed
        calls += 1
        sent += billed.input_tokens
        cached += billed.cached_input_tokens
        written += billed.output_tokens
        cost = None if cost is None or call.cost_usd is None else cost + call.cost_usd
        saved += call.cache_saved_usd
        slowest = max(slowest, call.seconds)
    return Bill(calls, sent, cached, written, cost, saved, max(seconds, slowest)) if calls else None
