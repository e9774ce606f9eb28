"""The short verdict that a command prints."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from unrot.analysis.costs import Spending
from unrot.analysis.result import Curve, Result
from unrot.core.wording import Housekeeping
from unrot.report import tables
from unrot.report.text import printable

_MAX_LINES = 8  # of comparisons or of warnings; the HTML report and the JSON have them all
_LABEL_WIDTH = 26
_STYLES = {"better": "green", "worse": "red"}


def print_verdict(result: Result, console: Console) -> None:
    say, curves = partial(print_line, console), result.curves
    print_opening(console, result._subject, result._paragraphs)
    for score in result.benchmarks:
        if score.benchmark == "ruler":
            say("" if score.verdict in result.verdict else score.verdict)
            print_table(tables.benchmark_table(score), console)
    if len(curves) == 1:
        print_table(tables.length_table(curves[0], all_metrics=False), console)
        for line in _findings(curves[0]):
            say(line)
    elif table := tables.decision_table(result):
        print_table(table, console)
    for score in result.benchmarks:
        if score.benchmark != "ruler":
            say(score.verdict)
    # The table already ranks many curves, and a sentence for each pair would bury it.
    is_ranked = result._standings and (result._standings.sentences or len(curves) > 3)
    if not (is_ranked or result._question):
        unsaid = [each for each in result.comparisons if each.verdict not in result.verdict]
        lines = [(each.verdict, _STYLES.get(each.finding, "")) for each in unsaid]
        _print_some(console, lines, "comparisons")
    print_closing(console, result, result.usage)


def print_opening(console: Console, subject: str, paragraphs: Sequence[str]) -> None:
    print_line(console, subject, "dim")
    for number, paragraph in enumerate(paragraphs):
        print_line(console, paragraph, "" if number else "bold")


def print_closing(console: Console, result: Result, usage: Spending) -> None:
    """The warnings, the notes, the bill and the next step."""
    minor = [warning for warning in result.warnings if isinstance(warning, Housekeeping)]
    serious = [warning for warning in result.warnings if warning not in minor]
    _print_some(console, [(warning, "yellow") for warning in serious], "warnings", "Warning: ")
    _print_some(console, [(note, "dim") for note in (*result.notes, *minor)], "notes")
    if usage.input_tokens:
        print_line(console, tables.usage_line(usage), "dim")
    print_line(console, result.next_step, "cyan", "Next: ")


def _print_some(console: Console, lines: list[tuple[str, str]], what: str, lead: str = "") -> None:
    for text, style in lines[:_MAX_LINES]:
        print_line(console, text, style, lead)
    if len(lines) > _MAX_LINES:
        print_line(console, f"{len(lines) - _MAX_LINES} more {what} are in the HTML report.", "dim")


def _findings(curve: Curve) -> list[str]:
    return [tables.depth_line(curve), *tables.remarks(curve), tables.controls_line(curve)]


def print_line(console: Console, text: str, style: str = "", lead: str = "") -> None:
    """With a `lead`, such as "Next: ", only the lead takes the style. Empty text is skipped."""
    if not (text := printable(text)):
        return
    line = Text.assemble((lead, f"bold {style}"), text) if lead else Text(text, style)
    console.print(line, soft_wrap=True)


def print_table(table: tables.Table, console: Console) -> None:
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for number, name in enumerate(table.head):
        is_text = number in table.text_columns
        drawn.add_column(
            Text(printable(name)),
            justify="left" if is_text else "right",
            no_wrap=not is_text,
            overflow="fold",
        )
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell)) for cell in [_wrap_spec(row[0]), *row[1:]]))
    console.print(drawn)


def _wrap_spec(label: str) -> str:
    """A spec has no spaces, so it would otherwise be broken inside a word."""
    lines = [""]
    for part in re.split(r"(?<=[:+/])|(?<=,)(?=\D)|(?<= · )", label):
        if lines[-1] and len(lines[-1]) + len(part) > _LABEL_WIDTH:
            lines.append("  ")
        lines[-1] += part
    return "\n".join(lines)
