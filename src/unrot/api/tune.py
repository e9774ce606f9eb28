"""Find the strategy that helps at a working length, confirm it, and write it as a policy."""

from unrot.core.sync import run_sync
from unrot.experiment.forecast import Forecast
from unrot.session.lifecycle import carry_out, dry_run
from unrot.session.settings import takes
from unrot.tuning.result import Tuning
from unrot.tuning.run import open_tuning
from unrot.tuning.settings import TuneSettings


@takes(TuneSettings)
def tune(settings: TuneSettings) -> Tuning:
    """Try strategies at the working `length`, confirm the best on fresh items, write the policy.

    The arguments are those of `unrot tune`. The same call again resumes the run.
    """
    return run_sync(carry_out(open_tuning(settings)))


@takes(TuneSettings)
def forecast_tuning(settings: TuneSettings) -> Forecast:
    """The most that `tune` is expected to send with these arguments. Nothing is sent or written."""
    return run_sync(dry_run(open_tuning(settings)))
