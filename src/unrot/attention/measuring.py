"""Measure where a model's attention goes as its context grows."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from unrot.attention.plot import PLOT_SUFFIXES, write_plot
from unrot.attention.shares import Attention, read_attention, summarize_attention
from unrot.core.errors import InputError
from unrot.core.files import explained
from unrot.core.task import Task
from unrot.experiment.cells import DEFAULT_DEPTHS, Arm, sample_cell
from unrot.experiment.limits import LEAST_OUTPUT, SAME_LENGTH
from unrot.experiment.plan import Grid
from unrot.models.hf import HFModel
from unrot.session.session import open_session
from unrot.session.settings import Settings


async def read_attention_grid(settings: Settings, task: str, out: Path | None) -> Attention:
    if not str(settings.model).startswith("hf:"):
        raise InputError(
            f"Attention cannot be read from {settings.model}. Name an open model as hf:REPOSITORY, "
            "or give hf: alone for the embedded model's weights."
        )
    plot = out and out.expanduser()
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"--out: {out} must end in {' or '.join(PLOT_SUFFIXES)}.")
    if plot and (plot.is_dir() or not plot.parent.is_dir()):
        raise InputError(f"--out: {out} must be a file in a folder that exists.")
    result = replace(await _measure(settings, task), plot=plot)
    if plot:
        with explained("write", plot):
            write_plot(result, plot)
    return result


async def _measure(settings: Settings, task: str) -> Attention:
    lengths = sorted(settings.lengths or ())
    grid = Grid(lengths, settings.samples or 1, settings.depths or DEFAULT_DEPTHS)
    async with open_session(settings) as session:
        model, arm = session.meter.backend, session.groups[0][0]
        if not isinstance(model, HFModel) or model.tokenizer.classifies:
            raise InputError(f"{model.spec} has no answer position. Choose a chat model.")
        if len(session.groups) > 1 or type(arm.task).ask is not Task.ask:
            raise InputError(f"{task} takes several calls. Choose one task such as needle.")
        grid.check(arm.task)
        longest = model.window and int(model.window * SAME_LENGTH) - LEAST_OUTPUT
        if longest and lengths[-1] > longest:
            raise InputError(f"--lengths: {model.spec} has room for {longest:,} tokens at most.")
        await model.start()
        result = await _run_grid(model, arm, grid)
        return replace(result, task=task, warnings=tuple(session.warnings()))


async def _run_grid(model: HFModel, arm: Arm, grid: Grid) -> Attention:
    rows = []
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Reading attention", total=sum(grid.lengths) * grid.samples)
        for length in grid.lengths:
            readings, scores, clusters = [], [], []
            for sample in range(grid.samples):
                cell = sample_cell(arm, sample, length, grid.depths)
                case = cell.build()
                reply, weights = await model.attend(case.request)
                prompt = model.tokenizer.encode(case.request)
                readings.append(read_attention(case, prompt.text, prompt.offsets, weights))
                if reply.text and (score := (await arm.task.score(case, reply)).value) is not None:
                    scores.append(score)
                    clusters.append(cell.cluster)
                progress.advance(bar, length)
            rows.append(summarize_attention(length, readings, scores, clusters))
    return Attention(model.spec, arm.task.name, tuple(rows))
