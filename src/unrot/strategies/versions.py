"""A run that was begun with version 1 of its strategy goes on with that version."""

from __future__ import annotations

from unrot.core.reply import Strategy
from unrot.strategies.base import chain
from unrot.strategies.cutting import CutDocuments, DropDocuments
from unrot.strategies.manage import Manage

_VERSIONED = (CutDocuments, DropDocuments, Manage)


def latest_version(strategy: Strategy) -> int:
    """The highest version among the steps that have one, or 1."""
    return max((s.version for s in chain(strategy).steps if isinstance(s, _VERSIONED)), default=1)


def as_version_1(strategy: Strategy) -> Strategy:
    """The strategy that the same options made before there were versions."""

    def older(step: Strategy) -> Strategy:
        if not isinstance(step, _VERSIONED) or "version" in step.model_fields_set:
            return step
        return type(step)(
            **{name: getattr(step, name) for name in step.model_fields_set}, version=1
        )

    steps = [older(step) for step in chain(strategy).steps]
    return steps[0] if len(steps) == 1 else chain(*steps)
