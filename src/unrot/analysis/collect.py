"""Reduce a stream of trials to the few numbers and examples that the analysis needs."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from unrot.analysis.costs import Spending, TrialBill, UsageTotal, bill_of
from unrot.analysis.display import Example
from unrot.analysis.lengths import PromptSize, actual_lengths, prompt_size
from unrot.core.request import JUDGE
from unrot.core.trial import Setup, Trial
from unrot.core.wording import clip

_EXAMPLES_PER_KIND = 3  # for each outcome and doubling of length


class Point(NamedTuple):
    item: int
    length: int  # the median size of the prompts of its requested length
    requested: int
    size: PromptSize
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
    bill: TrialBill | None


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
                    self.examples[name] = self.examples[name]._replace(length=length)

    def _keep_example(self, trial: Trial, point: Point) -> None:
        if replaced := self.examples.pop(trial.id, None):
            self._kept[replaced.kind] -= 1
        if trial.skipped or (trial.outcome == "correct" and "steps" not in trial.details):
            return
        example = Example(trial, point.length, point.ending)
        if self._kept[example.kind] < _EXAMPLES_PER_KIND:
            self._kept[example.kind] += 1
            self.examples[trial.id] = example


def collect(trials: Iterable[Trial]) -> tuple[list[Series], Spending]:
    found: dict[str, Series] = {}
    by_object: dict[int, Series] = {}  # stored rows share their setup, so its key is rarely needed
    usage_total = UsageTotal()
    for trial in trials:
        setup = trial.setup
        series = by_object.get(id(setup))
        if series is None or series.setup is not setup:
            key = setup.key()
            series = by_object[id(setup)] = found[key] = found.get(key) or Series(setup)
        series.add(trial)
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


def _point(trial: Trial, earlier: Point | None) -> Point:
    recipe, ending = trial.recipe, trial.details.get("ending")
    has_detail = trial.outcome == "distractor" or trial.score is None
    bill = bill_of(trial)
    is_copying = trial.setup.traits.kind == "copying"
    return Point(
        item=recipe.item,
        length=recipe.length,
        requested=recipe.length,
        size=prompt_size(trial),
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
