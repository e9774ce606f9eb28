"""Measure how long a context a model can be trusted with."""

from unrot.analysis.result import Result
from unrot.core.sync import run_sync
from unrot.experiment.forecast import Forecast
from unrot.session.lifecycle import carry_out, dry_run
from unrot.session.measuring import open_measurement
from unrot.session.settings import Settings, takes


@takes(Settings)
def measure(settings: Settings) -> Result:
    """Run the trials, store them, write the report and return the verdict.

    The arguments are those of `unrot measure`. The same call again resumes the run.
    """
    return run_sync(carry_out(open_measurement(settings)))


@takes(Settings)
def forecast(settings: Settings) -> Forecast:
    """What `measure` would send and cost with these arguments. Nothing is sent or written."""
    return run_sync(dry_run(open_measurement(settings)))
