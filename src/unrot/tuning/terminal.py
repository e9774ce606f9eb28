"""What `unrot tune` prints."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Console

from unrot.core.wording import (
    listed,
    percent,
    whole,
)
from unrot.report import tables
from unrot.report.terminal import (
    print_closing,
    print_line,
    print_opening,
    print_table,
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
    title = measured.curves[0]._display.title if measured.curves else ""
    print_opening(console, title, found._paragraphs)
    if (tried := tryouts_table(tryouts)).rows:
        print_table(tried, console)
        if spared := [each.label for each in tryouts if each.fate == "not_tried"]:
            asked = {short_name(each.label) for each in tryouts if each.items}
            names = dict.fromkeys(
                each if short_name(each) in asked else short_name(each) for each in spared
            )
            print_line(console, f"Not tried: {listed(list(names))}.", "dim")
    if measured.curves:
        print_line(console, f"The bare model: {measured.verdict}")
    print_closing(console, measured, found.usage)


def tryouts_table(tryouts: Sequence[Tryout]) -> tables.Table:
    head = ["Tryouts", "Items", "Score", "Tokens", "Result"]
    return tables.Table(head, [_row(each) for each in tryouts if each.items], (0, 4))


def _row(tryout: Tryout) -> list[str]:
    tokens = whole(tryout.input_tokens)
    return [tryout.label, f"{tryout.items:,}", percent(tryout.score), tokens, _FATES[tryout.fate]]


def short_name(spec: str) -> str:
    name = spec.partition(":")[0]
    return f"{name} with embeddings" if "method=both" in spec else name
