"""What a store already holds: the trials that are done, and what every call has cost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from unrot.core.task import DID_NOT_FIT, Outcome
from unrot.core.trial import Trial, TrialKind
from unrot.experiment.cells import scale_key
from unrot.experiment.meter import Meter
from unrot.experiment.store import Store


class Done(NamedTuple):
    """The little that is kept in memory of a stored trial."""

    kind: TrialKind
    prompt_hash: str
    outcome: Outcome
    score: float | None
    prompt_tokens: int | None
    reported_tokens: int | None
    unsure: bool = False


class Ledger:
    """Of some curves. Reading it charges their calls to the meter's account."""

    def __init__(self, store: Store, curves: Collection[str], meter: Meter) -> None:
        self.done: dict[str, Done] = {}
        self.unjudged: dict[str, Trial] = {}
        self.samples: Counter[tuple[str, int]] = Counter()  # by curve and length
        self.spent: dict[str, float] = dict.fromkeys(curves, 0.0)  # on trials, in the budget's unit
        self.scales = dict(store.manifest().scales)
        seen: set[str] = set()
        counted: set[str] = set()
        for trial in store.trials():
            curve = trial.setup.key()
            if curve not in curves:
                continue
            counted.update(call.id for call in trial.calls)
            left = meter.spending.left or 0.0
            meter.spending.charge(trial.calls)
            if trial.kind == "trial":
                self.spent[curve] += left - (meter.spending.left or 0.0)
            meter.has_answered |= trial.reply is not None
            if trial.kind != "probe":
                self.scales.setdefault(scale_key(trial.setup), trial.setup.scale)
            if trial.kind == "trial" and trial.id not in seen:
                seen.add(trial.id)
                self.samples[curve, trial.recipe.length] += 1
            if trial.outcome in DID_NOT_FIT and trial.setup.window != meter.backend.window:
                continue  # the server has changed, so the limit may be gone
            meter.learn_from(trial)
            self._note(trial)
        # Calls of a run that was killed before their trials' rows were written.
        self.unrecorded = store.load_journal(
            lambda sent: sent.origin.curve in curves and sent.call.id not in counted
        )
        meter.spending.charge(sent.call for sent in self.unrecorded)

    def _note(self, trial: Trial) -> None:
        self.done.pop(trial.id, None)
        self.unjudged.pop(trial.id, None)
        if trial.outcome == "judge_error":
            self.unjudged[trial.id] = trial
        elif trial.outcome != "error":
            self.done[trial.id] = done_of(trial)


def done_of(trial: Trial) -> Done:
    return Done(
        trial.kind,
        trial.prompt_hash,
        trial.outcome,
        trial.score,
        trial.prompt_tokens,
        trial.reported_tokens,
        trial.unsure,
    )
