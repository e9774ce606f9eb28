from typing import TYPE_CHECKING

from unrot.cli import options as o
from unrot.cli.output import print_forecast, print_json, print_result, say, warn

if TYPE_CHECKING:
    from unrot.core.trial import Trial


def run(
    config: o.Config,
    model_dirs: o.ModelDirs = None,
    encoding: o.Encoding = None,
    dry_run: o.DryRun = False,
    yes: o.Yes = False,
    as_json: o.Json = False,
) -> None:
    """Run a YAML config, niah's included. The same command again resumes."""
    from unrot.config.loading import read_config
    from unrot.config.running import forecast_config, run_config
    from unrot.session.measuring import RunFailed

    loaded = read_config(config, model_dirs or (), encoding=encoding, yes=yes)
    for warning in loaded.warnings:
        warn(warning)
    if dry_run and loaded.sweep:
        print_json(loaded.sweep.summary() | forecast_config(loaded).to_dict())
        return
    if dry_run:
        print_forecast(forecast_config(loaded), as_json)
        return
    try:
        result, written = run_config(loaded, lambda trial: say(_line(trial), stderr=as_json), warn)
    except RunFailed as failure:
        print_result(failure.result, as_json)
        raise
    print_result(result, as_json)
    if written is not None:
        say(f"done: {written} new cells written to {result.path}", stderr=as_json)


def _line(trial: "Trial") -> str:
    """niah's line for a cell, with its score, and then what it would not have told."""
    status = "error" if trial.reply is None else "ok"
    score = f"{trial.metrics['niah_score']:.2f}" if "niah_score" in trial.metrics else "-"
    line = (
        f"[{status}] ctx={trial.recipe.length} depth={trial.recipe.depth:.1f}% score={score} "
        f"dur={trial.seconds:.2f}s"
    )
    unscored = trial.outcome if trial.score is None and trial.outcome != "error" else None
    return " ".join(filter(None, [line, trial.setup.strategy, unscored]))
