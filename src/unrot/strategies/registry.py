"""Strategies by name. A strategy's module is imported when it is first named."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable
from typing import cast
from urllib.parse import unquote

from unrot.core.errors import InputError
from unrot.core.reply import Strategy
from unrot.core.specs import parse_spec
from unrot.strategies.base import chain

ENTRY_POINT_GROUP = "unrot.strategies"

# The strategy `name` is the class `Name` in the module `unrot.strategies.name`.
BUILT_IN = (
    "retrieve", "rerank", "filter", "reorder", "sandwich", "remind", "summarize", "delegate",
    "windows", "prefixes", "guard", "truncate", "manage",
)  # fmt: skip

_Maker = Callable[..., Strategy]
_NEXT_STEP = re.compile(r"\+(?=\s*[A-Za-z_][\w-]*\s*(?:[:+]|$))")


def strategy_names() -> list[str]:
    """The built-in strategies, then those of installed packages."""
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINT_GROUP).names
    return [*BUILT_IN, *sorted(installed - set(BUILT_IN))]


def strategy_class(name: str) -> _Maker:
    if name in BUILT_IN:
        module = importlib.import_module(f"unrot.strategies.{name}")
        return cast(_Maker, getattr(module, name.capitalize()))
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            return cast(_Maker, entry.load())
        except Exception as error:
            raise InputError(f"Cannot load the strategy {name} ({entry.value}): {error}") from error
    raise InputError(f"Unknown strategy {name!r}. Choose from {', '.join(strategy_names())}.")


def parse_strategy(spec: str) -> Strategy:
    """Read `name:key=value,key=value`, or several joined by `+`. The inverse of `Strategy.spec`."""
    steps = [_parse_step(step) for step in _NEXT_STEP.split(spec)]
    return steps[0] if len(steps) == 1 else chain(*steps)


def _parse_step(spec: str) -> Strategy:
    name, options = parse_spec(spec)
    return strategy_class(name)(**{key: unquote(value) for key, value in options.items()})
