"""What `unrot tune` and the demo print about a fix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rich.console import Console

from unrot.analysis.result import Result, Spending
from unrot.core.wording import (
    interval,
    listed,
    percent,
    points,
    whole,
)
from unrot.report import tables
from unrot.report.terminal import (
    print_closing,
    print_line,
    print_opening,
    print_table,
    print_verdict,
)
from unrot.tuning.result import Tuning
from unrot.tuning.rules import Tryout

_FATES = {
    "chosen": "best",
    "finalist": "finalist",
    "dropped": "dropped early",
    "failed": "calls failed",
}


def print_tuning(found: Tuning, console: Console) -> None:
    measured, tryouts = found.measurement, found.tryouts
    title = measured.curves[0]._exhibits.title if measured.curves else ""
    print_opening(console, title, found._paragraphs)
    if (tried := tryouts_table(tryouts)).rows:
        print_table(tried, console)
        if spared := [each.label for each in tryouts if each.fate == "not_tried"]:
            asked = {_name(each.label) for each in tryouts if each.items}
            names = dict.fromkeys(each if _name(each) in asked else _name(each) for each in spared)
            print_line(console, f"Not tried: {listed(list(names))}.", "dim")
    if measured.curves:
        print_line(console, f"The bare model: {measured.verdict}")
    print_closing(console, measured, found.usage)


def tryouts_table(tryouts: Sequence[Tryout]) -> tables.Table:
    head = ["Tryouts", "Items", "Score", "Tokens", "Result"]
    return tables.Table(head, [_row(each) for each in tryouts if each.items], (0, 4))


def print_demo(result: Result, console: Console) -> None:
    """The rot, then what the strategy wins back at the longest length."""
    if len(result.curves) < 2 or not any(c.pairs for c in result.comparisons):
        print_verdict(result, console)
        return
    bare, fix = result.curves[0], result.comparisons[0]
    own = bare._exhibits
    alone = replace(result, curves=(bare,), comparisons=(), usage=Spending(), next_step="")
    print_verdict(replace(alone, _subject=own.title, _paragraphs=own.sentences), console)

    longest = [row for row in fix.by_length if row.pairs][-1]
    clear = (longest.low or 0) > 0 or (longest.high or 0) < 0
    print_line(console, f"\nNow the same items through {_name(fix.candidate)}.", "bold")
    print_line(
        console,
        f"At {longest.length:,} tokens the score goes from {percent(longest.reference_score)} to "
        f"{percent(longest.candidate_score)}: {points(longest.gain)} points "
        f"({interval(longest.low, longest.high, points)})"
        + ("." if clear else f", which {longest.pairs} items cannot tell from luck.")
        + (" These figures are simulated." if bare.simulated else ""),
        "green" if (longest.low or 0) > 0 else "",
    )
    rows = [tables.gain_row(f"{row.length:,}", row) for row in fix.by_length]
    head = ["Tokens", "Bare", f"With {_name(fix.candidate)}", "Gain", "95% interval"]
    print_table(tables.Table(head, rows, ()), console)
    if (old := fix.reference_cost) and (new := fix.candidate_cost):
        sent = (
            f"{new.input_tokens:,.0f} input tokens a question in place of {old.input_tokens:,.0f}"
        )
        print_line(console, f"{fix.candidate} sent {sent}, on average over these lengths.")
    print_line(console, tables.usage_line(result.usage), "dim")
    print_line(console, _AFTER_DEMO, "cyan", "Next: ")


_AFTER_DEMO = "Measure your own model, on your documents or your logs: see `unrot measure --help`."


def _row(tryout: Tryout) -> list[str]:
    tokens = whole(tryout.input_tokens)
    return [tryout.label, f"{tryout.items:,}", percent(tryout.score), tokens, _FATES[tryout.fate]]


def _name(spec: str) -> str:
    name = spec.partition(":")[0]
    return f"{name} with embeddings" if "method=both" in spec else name
