"""An audit of agent logs, for the terminal and as one HTML page."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from rich.console import Console

from unrot.auditing import charts as audit_charts
from unrot.auditing.result import KINDS, OBSERVATIONAL, Audit, Replay, ReplayBill, Sweep, subject
from unrot.auditing.verdict import SIGNALS
from unrot.core.files import write_file
from unrot.core.wording import UNKNOWN, count, dollars, listed, percent, points
from unrot.report.html import template
from unrot.report.svg import shorten
from unrot.report.tables import Table
from unrot.report.terminal import print_line, print_table
from unrot.report.text import printable

_SHOWN_RUNS = 5
_SHOWN_TOOLS = 5
_NAME_WIDTH = 28
_SHOWN_WARNINGS = 8
_FINDINGS = {"rises": "rises", "flat": "no rise", "unclear": "cannot tell"}
_REPLAY_LIMITS = (
    "The replay keeps the agent's steps as logged. It cannot show whether the agent would have "
    "done better, or would have fetched a removed value from the archive."
)


def print_audit(audit: Audit, console: Console) -> None:
    say = partial(print_line, console)
    say(subject(audit), "dim")
    if audit.savings:
        say(audit.savings.headline, "bold")
        say(audit.savings.detail)
        head, *rows = audit.savings.table()
        print_table(Table(head, rows), console)
    if audit.sweep:
        say(audit.sweep.summary, "bold")
        if audit.sweep.budgets:
            print_table(_sweep_table(audit.sweep), console)
            say(_REPLAY_LIMITS, "dim")
    say(audit.summary, "bold")
    say(OBSERVATIONAL)
    print_table(_signal_table(audit), console)
    if audit.runs_that_gave_up:
        say(f"{audit.runs_that_gave_up:,} of {count(audit.run_count, 'run')} ended by giving up.")
    for contrast in audit.contrasts:
        say(contrast.summary)
    print_table(_context_table(audit), console)
    say(_limit_line(audit))
    print_table(_run_table(audit, _SHOWN_RUNS, full=False), console)
    if audit.replay:
        say(audit.replay.summary, "bold")
        say(audit.replay.harm.summary)
        print_table(_replay_table(audit.replay), console)
        say(_REPLAY_LIMITS, "dim")
    for warning in audit.warnings[:_SHOWN_WARNINGS]:
        say(f"Warning: {warning}", "yellow")
    if len(audit.warnings) > _SHOWN_WARNINGS:
        say(f"--html and --json give all {len(audit.warnings):,} warnings.", "dim")
    say(f"Next: {audit.next_step}", "cyan")


def write_audit(audit: Audit, path: Path) -> None:
    page = template("audit.html").render(
        audit=audit,
        subject=subject(audit),
        observational=OBSERVATIONAL,
        sweep=audit.sweep and audit.sweep.budgets and _sweep_table(audit.sweep),
        saving_and_harm=audit_charts.saving_and_harm(audit),
        rates=audit_charts.rates(audit),
        growth=audit_charts.growth(audit),
        signals=_signal_table(audit),
        context=_context_table(audit),
        limit_line=_limit_line(audit),
        runs=_run_table(audit, len(audit.runs), full=True),
        replay=audit.replay and _replay_table(audit.replay),
        replay_limits=_REPLAY_LIMITS,
    )
    write_file(path, printable(page))


def _signal_table(audit: Audit) -> Table:
    rows = []
    for signal, trend in audit.signals.items():
        rise = f"{points(trend.rise)} ({points(trend.low)} to {points(trend.high)})"
        rows.append(
            [
                SIGNALS[signal],
                f"{trend.events:,}/{trend.observed:,}",
                percent(trend.early_rate),
                percent(trend.late_rate),
                UNKNOWN if trend.rise is None else rise,
                _FINDINGS[trend.finding],
            ]
        )
    return Table(["Signal", "Seen", "Early", "Late", "Start to end (95%)", "Finding"], rows, (0, 5))


def _context_table(audit: Audit) -> Table:
    rows = []
    for kind, tokens in audit.context.items():
        tools = list(audit.tool_results.items())[:_SHOWN_TOOLS] if kind == "tool_results" else []
        parts = [(KINDS[kind], tokens), *((f"· {shorten(name, 40)}", n) for name, n in tools)]
        for name, size in parts:
            share = size / max(audit.input_tokens, 1)
            if share >= 0.001:
                rows.append([name, percent(share), f"{size / audit.steps:,.0f}"])
    return Table(["What fills the context", "Share", "Tokens a call"], rows)


def _limit_line(audit: Audit) -> str:
    if not audit.limits:
        return "The effective length is not known. Give --effective-length, or else --window."
    sizes = listed([f"{tokens:,}" for tokens in sorted({lim.tokens for lim in audit.limits})])
    limit = f"the effective length of {sizes} tokens"
    if audit.limits[0].source == "rule_of_thumb":
        limit = f"{sizes} tokens (60% of the window: a rule of thumb, not a measurement)"
    if not audit.runs_past_limit:
        return f"No run passed {limit}."
    return (
        f"{audit.runs_past_limit:,} of {count(audit.run_count, 'run')} passed {limit}, and "
        f"{percent(audit.steps_past_limit / audit.steps)} of all calls were made past it."
    )


def _run_table(audit: Audit, most: int, *, full: bool) -> Table:
    head = ["Largest runs", "Calls", "Peak tokens", "Passed at call", "Calls past"]
    more = ["Passed at time", "Compactions", "Tool errors", "Gave up", "Model"]
    rows = [
        [
            run.name if full else _tail(run.name),
            f"{run.steps:,}",
            f"{run.peak_tokens:,}",
            f"{run.passed_at_step:,}" if run.passed_at_step else UNKNOWN,
            f"{run.steps_past:,}" if run.limit else UNKNOWN,
            (run.passed_at_time or UNKNOWN)[:19].replace("T", " "),
            f"{run.compactions:,}",
            f"{run.tool_errors:,}/{run.tool_calls:,}",
            "yes" if run.gave_up else "",
            run.model or UNKNOWN,
        ]
        for run in audit.runs[:most]
    ]
    return Table(head + more, rows) if full else Table(head, [row[: len(head)] for row in rows])


def _tail(name: str) -> str:
    """Sessions of one project differ only at the end of their paths."""
    return name if len(name) <= _NAME_WIDTH else f"…{name[1 - _NAME_WIDTH :]}"


def _replay_table(replay: Replay) -> Table:
    def row(name: str, bill: ReplayBill) -> list[str]:
        cached = percent(bill.cached_input_tokens / max(bill.input_tokens, 1))
        sizes = f"{bill.input_tokens:,}", cached, f"{bill.peak_tokens:,}"
        return [name, *sizes, dollars(bill.cost_usd)]

    head = ["Replay", "Input tokens", "From cache", "Peak tokens", "Cost"]
    return Table(head, [row("as logged", replay.logged), row("managed", replay.managed)])


def _sweep_table(sweep: Sweep) -> Table:
    head = ["Budget", "Input saved", "Net saving", "Calls harmed"]
    has_outcomes = any(each.replay.harm.successful_runs for each in sweep.budgets)
    rows = []
    for each in sweep.budgets:
        replay, harm = each.replay, each.replay.harm
        lacking = f"{harm.lacking:,}/{harm.calls:,} ({percent(harm.share)})"
        rows.append(
            [
                f"{each.budget:,}",
                f"{replay.tokens_saved / max(replay.logged.input_tokens, 1):.0%}",
                audit_charts.signed_dollars(replay.cost_saved_usd),
                lacking if harm.calls else UNKNOWN,
                *[f"{harm.successful_runs_harmed:,}/{harm.successful_runs:,}"] * has_outcomes,
            ]
        )
    return Table(head + ["Successes harmed"] * has_outcomes, rows)
