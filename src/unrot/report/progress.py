"""A run's progress on standard error: a bar in a terminal, and a line now and then in a log."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from rich.console import Console

from unrot.report.text import printable

_SECONDS_BETWEEN_LINES = 15


class RunProgress:
    """The bar and the time left go by tokens, since long prompts take most of the time."""

    def __init__(self, update_bar: Callable[..., None] | None = None) -> None:
        self._update_bar = update_bar
        self._trials = self._trials_done = 0
        self._tokens = self._tokens_done = self._tokens_run = 0
        self._spent = ""
        self._started = time.monotonic()

    def expect(self, lengths: Iterable[int]) -> None:
        for length in lengths:
            self._trials += 1
            self._tokens += length

    def advance(self, length: int, was_stored: bool, input_tokens: int, cost_usd: float) -> None:
        self._trials_done += 1
        self._tokens_done += length
        self._tokens_run += 0 if was_stored else length
        self._spent = f", {input_tokens:,} tokens" + (f", ${cost_usd:,.2f}" if cost_usd else "")
        if self._update_bar:
            self._update_bar(total=self._tokens, completed=self._tokens_done, status=self.status())

    def log_until(self, finished: threading.Event, console: Console) -> None:
        """By the clock, since a download or a slow strategy can hold every trial up for minutes."""
        while not finished.wait(_SECONDS_BETWEEN_LINES):
            elapsed = timedelta(seconds=round(time.monotonic() - self._started))
            console.print(f"{elapsed} so far: {self.status()}")

    def status(self) -> str:
        status = f"{self._trials_done:,}/{self._trials:,} trials{self._spent}"
        if self._tokens_run and self._tokens_done < self._tokens:
            pace = (time.monotonic() - self._started) / self._tokens_run
            status += (
                f", {timedelta(seconds=round(pace * (self._tokens - self._tokens_done)))} left"
            )
        return status


@contextmanager
def show_progress(label: str) -> Iterator[RunProgress]:
    console = Console(stderr=True, markup=False, highlight=False)
    live = console.is_terminal or console.is_jupyter
    with _as_bar(console, label) if live else _as_lines(console) as progress:
        yield progress
    console.print(progress.status(), style="dim")


@contextmanager
def _as_bar(console: Console, label: str) -> Iterator[RunProgress]:
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
    )
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(printable(label.rpartition("/")[2][:28]), total=None, status="")
        yield RunProgress(partial(bar.update, task))


@contextmanager
def _as_lines(console: Console) -> Iterator[RunProgress]:
    progress, finished = RunProgress(), threading.Event()
    threading.Thread(target=progress.log_until, args=(finished, console), daemon=True).start()
    try:
        yield progress
    finally:
        finished.set()
