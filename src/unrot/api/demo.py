"""A first measurement, and a first fix, that need no data of the user's."""

from __future__ import annotations

from pathlib import Path

from unrot.analysis.result import Result
from unrot.api.measure import measure
from unrot.tuning.demo import demo_settings


def demo(provider: str = "local", *, out: str | Path | None = None, yes: bool = False) -> Result:
    """Measure a model bare and with one strategy, on the same items.

    `provider` may also be a whole model spec, such as `fake:effective=2k`.
    """
    return measure(**demo_settings(provider), out=out, yes=yes)
