"""From a contest that has ended to the decision, the policy file and the report."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from unrot.analysis.collect import collect
from unrot.analysis.findings import find
from unrot.analysis.gate import Check, check_curve, worst
from unrot.analysis.result import Result
from unrot.analysis.summary import summarize
from unrot.core.errors import InputError
from unrot.core.wording import listed
from unrot.experiment.store import Store
from unrot.policy import Policy
from unrot.report.html import write_html
from unrot.report.opening import opening_of
from unrot.session.lifecycle import Run, save_manifest
from unrot.tuning import next_steps, verdict
from unrot.tuning import result as outcome
from unrot.tuning.contest import Contest
from unrot.tuning.policy_file import POLICY_FILE, is_format_1, tuned_policy
from unrot.tuning.pricing import TunePlan
from unrot.tuning.result import Decision, Tuning
from unrot.tuning.rules import Confirmation
from unrot.tuning.settings import TuneSettings
from unrot.tuning.store import TuningStore
from unrot.tuning.terminal import tryouts_table
from unrot.tuning.unpadded import AsIsScore


@dataclass(frozen=True)
class Conclusion:
    settings: TuneSettings
    plan: TunePlan
    store: TuningStore
    policy_path: Path
    run: Run
    contest: Contest
    out_of_budget: bool = False
    as_is: AsIsScore | None = None

    def write(self) -> Tuning:
        contest, store = self.contest, self.store
        everything, usage = collect(store.trials())
        bills = {name: point.bill for each in everything for name, point in each.trials.items()}
        found = outcome.priced(contest, bills)
        checks = self._checks() if found and found.holds else []
        decision, told, next_step = self._decide(found, checks)
        if contest.schedule.bare.setup.simulated:
            told.append("These figures are simulated.")
        self._warn_of_gaps()

        warnings, said = self.run.warnings(), " ".join(told)
        save_manifest([self.run], warnings, [f"Tuning: {said}"], next_step)
        measured = self._measurement(warnings, said, next_step)
        policy = None
        if contest.finished:
            tokenizer = self.run.session.meter.backend.tokenizer
            policy = tuned_policy(
                contest.schedule, measured.curves[0], found, self.as_is, self.plan, tokenizer
            )
            for path in {store.beside(POLICY_FILE), self.policy_path}:
                if not (self.plan.begun_by_release and _is_format_1_of(policy, path)):
                    policy.save(path)
        tryouts = outcome.tryouts(contest, self.plan.full, bills)
        if store.report_file:
            opening = replace(
                opening_of(measured),
                question="Which strategy should the application use?",
                paragraphs=[*told, f"The bare model: {measured.verdict}"],
            )
            write_html(measured, store.report_file, tryouts_table(tryouts), opening)
        return Tuning(
            decision=decision,
            strategy=policy.strategy if policy else None,
            working_length=contest.schedule.length,
            verdict=said,
            next_step=next_step,
            confirmation=found,
            as_is=self.as_is,
            check=worst(each.status for each in checks) if checks else None,
            tryouts=tryouts,
            usage=usage,
            measurement=measured,
            policy=policy,
            policy_path=self.policy_path if policy else None,
            _paragraphs=tuple(told),
        )

    def _decide(
        self, found: Confirmation | None, checks: Sequence[Check]
    ) -> tuple[Decision, list[str], str]:
        """The decision, the verdict's paragraphs and the next step."""
        contest, as_is = self.contest, self.as_is
        if not contest.finished:
            return "unfinished", *self._unfinished()
        schedule, winner = contest.schedule, contest.winner
        padding = verdict.padding(as_is, found) if self.plan.is_padded else []
        if found and winner and found.holds:
            told = [*verdict.adopted(found, winner.label, schedule), *padding]
            if verdict.falls_short(as_is, found):
                told[0] = f"{winner.label} works on padded prompts, but less well on the real ones."
            paths = self.store.path, self.policy_path
            bar = self.settings.min_score
            step = next_steps.after_adopting(found, schedule, checks, as_is, bar, *paths)
            return "use_strategy", told, step
        told = verdict.unconfirmed(contest, found) if found else verdict.unbeaten(contest)
        step = next_steps.after_no_change(contest, found, self.plan.wanted_margin)
        return "change_nothing", [*told, *padding], step

    def _unfinished(self) -> tuple[list[str], str]:
        if self.out_of_budget:
            budget = self.run.session.meter.spending.budget
            told = [f"No decision: the run stopped at its budget of {budget}."]
            return told, "The same command with a higher `--budget` goes on from here."
        if self.contest.capped:
            told = ["No decision: it turns on replies that ran out of output tokens."]
            return told, "Give replies more room with `--max-output-tokens`, and tune again."
        error = self.run.runner.last_error
        told = ["No decision: too many calls failed.", f"The last error: {error}"]
        return told, "Run the same command again: it retries the failed calls and keeps the rest."

    def _checks(self) -> list[Check]:
        """What `unrot check` will rule, on the very trials that it will read."""
        schedule, winner = self.contest.schedule, self.contest.winner
        assert winner
        trials = (t for t in Store(self.store.path).trials() if t.setup.key() == winner.arm.key)
        [series], _ = collect(trials)
        return check_curve(
            find(series, series.setup.retain),
            min_length=None if schedule.is_as_is else schedule.length,
            min_score=self.settings.min_score,
        )

    def _warn_of_gaps(self) -> None:
        contest, full, warn = self.contest, self.plan.full, self.run.session.inputs.warn
        for verb, used, usual in (
            ("made", contest.schedule.choosing, full.choosing),
            ("confirmed", contest.confirming or full.confirming, full.confirming),
        ):
            if used != usual:
                sizes = f"{len(used)} items, not {len(usual)}"
                warn(f"To fit the budget, the choice was {verb} on {sizes}.")
        planned = {each.label for each in contest.schedule.candidates}
        left_out = [each.label for each in full.candidates if each.label not in planned]
        if left_out and contest.needed_reserves:
            warn(f"The budget could not pay for trying {listed(left_out)}.")
        if failed := [label for label, fate in contest.fates.items() if fate == "failed"]:
            warn(f"Too many calls failed for {listed(failed)}. The same command tries them again.")

    def _measurement(self, warnings: Sequence[str], said: str, next_step: str) -> Result:
        """Every stored trial of the bare model, and the winner's on fresh items alone."""
        contest = self.contest
        schedule, winner = contest.schedule, contest.winner
        fresh = {c.id for c in schedule.final(winner.arm, contest.confirmed)} if winner else set()
        trials = [
            trial
            for trial in self.store.everything()
            if trial.id in fresh or trial.setup.key() == schedule.bare.key
        ]
        result = summarize(trials, retain=self.settings.retain, warnings=warnings)
        # The short prompts would dilute the gain, and the page would then contradict the decision.
        working = summarize(trial for trial in trials if trial.recipe.length == schedule.length)
        own = result.curves[0]._display.sentences if result.curves else result._paragraphs
        return replace(
            result,
            verdict=" ".join(own),
            next_step=next_step,
            comparisons=working.comparisons,
            path=self.store.path,
            _paragraphs=(*own, f"Tuning: {said}"),
        )


def _is_format_1_of(policy: Policy, path: Path) -> bool:
    """Such a file stays as it is: an application on unrot 0.1 can read it, and it marks the run."""
    with suppress(InputError):
        return is_format_1(path) and Policy.load(path, trust=True).strategy == policy.strategy
    return False
