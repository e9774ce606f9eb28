"""Find the cheapest model and strategy that reach a score at the working length."""

from unrot.comparing.result import ComparisonResult
from unrot.comparing.run import open_comparison
from unrot.comparing.settings import CompareSettings
from unrot.core.sync import run_sync
from unrot.experiment.forecast import Forecast
from unrot.session.lifecycle import carry_out, dry_run
from unrot.session.settings import takes


@takes(CompareSettings)
def compare(settings: CompareSettings) -> ComparisonResult:
    """Try `model` and those in `against`, bare and with each strategy, and write the best's policy.

    The arguments are those of `unrot compare`. The same call again resumes the run.
    """
    return run_sync(carry_out(open_comparison(settings)))


@takes(CompareSettings)
def forecast_comparison(settings: CompareSettings) -> Forecast:
    """What `compare` may send with these arguments. Nothing is sent or written."""
    return run_sync(dry_run(open_comparison(settings)))
