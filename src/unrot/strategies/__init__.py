"""Ways of managing context. A strategy wraps a model, in an experiment and in production alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unrot.strategies.base import BaseStrategy, Chain, Rewrite
from unrot.strategies.registry import BUILT_IN, parse_strategy, strategy_class, strategy_names

if TYPE_CHECKING:
    from unrot.strategies.retrieve import Retrieve
    from unrot.strategies.truncate import Truncate

__all__ = [
    "BaseStrategy",
    "Chain",
    "Retrieve",
    "Rewrite",
    "Truncate",
    "parse_strategy",
    "strategy_names",
]


def __getattr__(name: str) -> object:
    if name in __all__ and name.lower() in BUILT_IN:
        return strategy_class(name.lower())
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
