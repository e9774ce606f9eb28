"""A gate for continuous integration, on stored results."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unrot.analysis import labels
from unrot.analysis.cautions import drift_warning
from unrot.analysis.collect import collect
from unrot.analysis.findings import Findings, find
from unrot.analysis.gate import Check, check_curve, holds_up, worst
from unrot.analysis.sequential import Status
from unrot.core.errors import InputError
from unrot.core.specs import parse_tokens
from unrot.dialects.wire import plain
from unrot.policy import Policy
from unrot.report.text import printable
from unrot.results.loading import read_results
from unrot.strategies.registry import pinned_to_version_1

CHECK_FORMAT = 1

_WORDS = {"passed": "passed", "failed": "failed", "inconclusive": "not enough data"}
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~@#$]")


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckResult:
    status: Status  # the worst of the checks'
    checks: tuple[Check, ...]
    min_length: int | None
    warnings: tuple[str, ...]
    min_score: float | None = None

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": CHECK_FORMAT, **plain(asdict(self))}

    def to_markdown(self) -> str:
        rules = {
            "min_length": f"Reliable to {self.min_length or 0:,} tokens",
            "min_score": f"Scores at least {(self.min_score or 0) * 100:g}%",
            "baseline": "No worse than before",
        }
        lines = [
            f"## unrot check: {_WORDS[self.status]}",
            "",
            "| Curve | Rule | Result | Why |",
            "|---|---|---|---|",
            *(
                f"| {_escaped(c.curve)} | {rules[c.rule]} | {_WORDS[c.status]} | {c.reason} |"
                for c in self.checks
            ),
        ]
        notes = [f"- {_escaped(warning)}" for warning in self.warnings]
        return "\n".join([*lines, "", *notes] if notes else lines)


def check_run(
    run: str | Path,
    min_length: int | str | None,
    min_score: float | None,
    baseline: str | Path | None,
    strategy: str | None,
    margin: float,
) -> CheckResult:
    if min_length is None and min_score is None and baseline is None:
        raise InputError("Say what to check: --min-length 32k, --min-score 0.9 or --baseline RUN.")
    if min_score is not None and not 0 < min_score < 1:
        raise InputError(
            f"--min-score is a share between 0 and 1, such as 0.9, not {min_score:g}. "
            "No number of trials can show a score of 1."
        )
    if not 0 < margin < 1:
        raise InputError(f"--margin is a share between 0 and 1, such as 0.1, not {margin}.")
    length = None if min_length is None else parse_tokens(min_length)
    warnings: list[str] = []
    everything = _read(run, warnings)
    if not strategy and (strategy := _shipped(run)):
        warnings.append(f"Only the policy's strategy was checked: {strategy}.")
    if not (curves := _using(everything, strategy)):
        known = ", ".join(
            dict.fromkeys(each.series.setup.strategy or "none" for each in everything)
        )
        raise InputError(f"{run} has no strategy {strategy!r}. Choose from: {known}.")
    checks = [
        each
        for found, name in _named(curves)
        for each in check_curve(found, name, min_length=length, min_score=min_score)
    ]
    if baseline is not None:
        earlier = _read(baseline, [])
        # A strategy that is new is held to whatever was shipped before.
        earlier = _using(earlier, strategy) or _using(earlier, _shipped(baseline))
        checks += _against(curves, earlier, margin, warnings)
    warnings += filter(None, map(drift_warning, curves))
    if any(found.series.setup.simulated for found in curves):
        warnings.append("The model is simulated.")
    return CheckResult(
        status=worst(each.status for each in checks),
        checks=tuple(checks),
        min_length=length,
        min_score=min_score,
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _read(run: str | Path, warnings: list[str]) -> list[Findings]:
    # Only scores are checked, so another tool's results need no warning of their encoding.
    everything, _ = collect(read_results([run], warnings, "cp1252"))
    if not everything:
        raise InputError(f"{run} holds no trials. Run the measurement again to finish it.")
    return [find(series, series.setup.retain) for series in everything]


def _shipped(run: str | Path) -> str | None:
    """The strategy that `unrot tune` chose, if it made this run. The strategy is not loaded."""
    path = Path(run).expanduser()
    file = path / "policy.json" if path.is_dir() else path.with_suffix(".policy.json")
    if not file.is_file():
        return None
    try:
        return Policy.model_validate(json.loads(file.read_bytes())).strategy or "none"
    except (OSError, ValueError):
        raise InputError(
            f"{file} cannot be read as a policy. Restore it, or say what to check with --strategy."
        ) from None


def _using(curves: Sequence[Findings], strategy: str | None) -> list[Findings]:
    """A strategy is named in full, as it was written for the run, or without its options."""

    def names(found: Findings) -> tuple[str | None, ...]:
        setup = found.series.setup
        spec = setup.strategy or "none"
        bare_names = "+".join(part.partition(":")[0] for part in spec.split("+"))
        # A policy of unrot 0.1 names its strategy's version once it is loaded.
        pinned = pinned_to_version_1(spec) if setup.strategy_version == 1 else None
        return spec, setup.strategy_label, bare_names, pinned

    return [found for found in curves if not strategy or strategy in names(found)]


def _against(
    curves: Sequence[Findings], earlier: Sequence[Findings], margin: float, warnings: list[str]
) -> list[Check]:
    checks, unmatched = [], {old.series: name for old, name in _named(earlier)}
    for new, name in _named(curves):
        old = _closest(new, earlier)
        if old is None or _closest(old, curves) is not new:
            warnings.append(f"{name} is not in the earlier run, so it was not compared.")
            continue
        del unmatched[old.series]
        ruling = holds_up(new, old, margin=margin, curves=len(curves))
        checks.append(Check(name, "baseline", *ruling))
        if new.series.setup.inputs_digest != old.series.setup.inputs_digest:
            warnings.append("The documents or questions differ between the two runs.")
    if not checks:
        raise InputError(
            "The run and its --baseline have no curve in common. Compare runs of the same task "
            "and options; where they hold several strategies, name one with --strategy."
        )
    missing = "Only the earlier run measured this."
    return checks + [
        Check(name, "baseline", "inconclusive", missing) for name in unmatched.values()
    ]


def _named(curves: Sequence[Findings]) -> Iterator[tuple[Findings, str]]:
    setups = [found.series.setup for found in curves]
    names = labels.label_all(setups) if len(setups) > 1 else [labels.title(setups[0])]
    return zip(curves, names, strict=True)


def _closest(found: Findings, others: Sequence[Findings]) -> Findings | None:
    """The one curve most like this one on the same task: the model may be what changed."""

    def sharing(curves: Sequence[Findings], trait: str) -> list[Findings]:
        wanted = getattr(found.series.setup, trait)
        return [other for other in curves if getattr(other.series.setup, trait) == wanted]

    alike = sharing(sharing(others, "task"), "task_options")
    for trait in ("strategy", "model", "model_settings", "system", "template", "seed"):
        alike = sharing(alike, trait) or alike
    return alike[0] if len(alike) == 1 else None


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(printable(text).split()))
