"""Run or check a YAML config: niah's, or one with the settings of `measure`."""

from __future__ import annotations

from collections.abc import Callable

from unrot.analysis.result import Result
from unrot.config.loading import LoadedConfig
from unrot.core.errors import InputError
from unrot.core.sync import run_sync
from unrot.core.trial import Trial
from unrot.experiment.forecast import Forecast
from unrot.formats.config.niah_run import ESSAYS
from unrot.models import open_model
from unrot.niah.run import about_missing_essays, open_sweep
from unrot.session.arms import open_groups
from unrot.session.lifecycle import carry_out, dry_run
from unrot.session.measuring import make_plan, open_measurement
from unrot.session.session import model_options, open_inputs, open_spending
from unrot.tasks.niah.haystack import find_folder


def run_config(
    loaded: LoadedConfig, on_cell: Callable[[Trial], None], warn: Callable[[str], None]
) -> tuple[Result, int | None]:
    """With the number of new rows, for a niah config. Only that calls `on_cell` and `warn`."""
    _require_runnable(loaded)
    if loaded.sweep:
        return run_sync(carry_out(open_sweep(loaded.sweep, on_cell, warn)))
    return run_sync(carry_out(open_measurement(loaded.settings))), None


def forecast_config(loaded: LoadedConfig) -> Forecast:
    _require_runnable(loaded)
    if loaded.sweep:
        return run_sync(dry_run(open_sweep(loaded.sweep)))
    return run_sync(dry_run(open_measurement(loaded.settings)))


def check_config(loaded: LoadedConfig) -> list[str]:
    settings = loaded.settings
    open_spending(settings)
    inputs, options = open_inputs(settings), model_options(settings)
    judge = open_model(settings.judge) if settings.judge else None
    groups = open_groups(settings, inputs, open_model(settings.model, options), judge)
    if loaded.sweep is None:
        make_plan(settings, groups)
    elif (haystack := loaded.sweep.config.haystack).type == "files" and not find_folder(
        haystack.path
    ):
        missing = f"haystack.path: {haystack.path} does not exist here."
        inputs.warn(about_missing_essays() if haystack.path == ESSAYS else missing)
    return [*loaded.warnings, *filter(None, [loaded.why_not_runnable]), *inputs.warnings]


def _require_runnable(loaded: LoadedConfig) -> None:
    if loaded.why_not_runnable:
        raise InputError(loaded.why_not_runnable)
