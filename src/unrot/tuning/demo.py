"""The demo: what it measures for each provider, and what it prints."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from rich.console import Console

from unrot.analysis.costs import Spending
from unrot.analysis.result import Result
from unrot.core.errors import InputError
from unrot.core.wording import interval, percent, points
from unrot.report import tables
from unrot.report.terminal import print_line, print_table, print_verdict
from unrot.tuning.terminal import short_name

_EMBEDDED = {
    "task": "needle-semantic",
    "lengths": "128,400,1500",
    "samples": 25,
    "strategies": "retrieve:budget=200",
}
_SIMULATED = {
    "task": "needle-semantic",
    "lengths": "500,1k,2k,4k,8k,16k,32k",
    "samples": 40,
    "strategies": "retrieve:budget=500",
}
# These needles share no word with their question, so a search for words could not find them.
_HOSTED = {
    "task": "needle-latent",
    "lengths": "500,2k,8k",
    "samples": 10,
    "strategies": "delegate:budget=2100,piece=2k",
}
_DEMOS: dict[str, tuple[str, dict[str, Any]]] = {
    "local": ("local:", _EMBEDDED),
    "fake": ("fake:", _SIMULATED),
    "openai": ("openai:gpt-6-luna", _HOSTED),
    "anthropic": ("anthropic:claude-haiku-4-5", _HOSTED),
    "gemini": ("gemini:gemini-flash-latest", _HOSTED),
    "cohere": ("cohere:command-r-08-2024", _HOSTED),
}
_AFTER_DEMO = "Measure your own model, on your documents or your logs: see `unrot measure --help`."


def demo_settings(provider: str) -> dict[str, Any]:
    name = provider.partition(":")[0].lower()
    if name not in _DEMOS:
        raise InputError(f"The demo has no provider {name!r}. Choose from {', '.join(_DEMOS)}.")
    model, grid = _DEMOS[name]
    return {"model": provider if ":" in provider else model, **grid}


def print_demo(result: Result, console: Console) -> None:
    """The rot, then what the strategy wins back at the longest length."""
    if len(result.curves) < 2 or not any(c.pairs for c in result.comparisons):
        print_verdict(result, console)
        return
    bare, fix = result.curves[0], result.comparisons[0]
    own = bare._display
    alone = replace(result, curves=(bare,), comparisons=(), usage=Spending(), next_step="")
    print_verdict(replace(alone, _subject=own.title, _paragraphs=own.sentences), console)

    longest = [row for row in fix.by_length if row.pairs][-1]
    clear = (longest.low or 0) > 0 or (longest.high or 0) < 0
    print_line(console, f"\nNow the same items through {short_name(fix.candidate)}.", "bold")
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
    head = ["Tokens", "Bare", f"With {short_name(fix.candidate)}", "Gain", "95% interval"]
    print_table(tables.Table(head, rows, ()), console)
    if (old := fix.reference_cost) and (new := fix.candidate_cost):
        sent = (
            f"{new.input_tokens:,.0f} input tokens a question in place of {old.input_tokens:,.0f}"
        )
        print_line(console, f"{fix.candidate} sent {sent}, on average over these lengths.")
    print_line(console, tables.usage_line(result.usage), "dim")
    print_line(console, _AFTER_DEMO, "cyan", "Next: ")
