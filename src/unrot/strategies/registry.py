"""Strategies by name. A strategy's module is imported when it is first named."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, cast
from urllib.parse import unquote

from unrot.core.errors import InputError
from unrot.core.registry import Registry
from unrot.core.reply import Strategy
from unrot.core.specs import parse_options
from unrot.strategies.base import BaseStrategy, chain

BUILT_IN = {
    "retrieve": "unrot.strategies.retrieve:Retrieve",
    "rerank": "unrot.strategies.rerank:Rerank",
    "filter": "unrot.strategies.filter:Filter",
    "reorder": "unrot.strategies.reorder:Reorder",
    "sandwich": "unrot.strategies.sandwich:Sandwich",
    "remind": "unrot.strategies.remind:Remind",
    "summarize": "unrot.strategies.summarize:Summarize",
    "delegate": "unrot.strategies.delegate:Delegate",
    "windows": "unrot.strategies.windows:Windows",
    "prefixes": "unrot.strategies.prefixes:Prefixes",
    "guard": "unrot.strategies.guard:Guard",
    "truncate": "unrot.strategies.truncate:Truncate",
    "top": "unrot.strategies.top:Top",
    "manage": "unrot.strategies.manage:Manage",
}
STRATEGIES = Registry("unrot.strategies", BUILT_IN)

# By name, since a stored spec is rewritten before the code that it names is trusted.
_VERSIONED = ("retrieve", "rerank", "truncate", "filter", "manage")
_Maker = Callable[..., Strategy]
_NEXT_STEP = re.compile(r"\+(?=\s*[A-Za-z_][\w-]*\s*(?:[:+]|$)|[^=+:]+\.py:)")


def strategy_names() -> list[str]:
    """The built-in strategies, then those of installed packages."""
    return STRATEGIES.names()


def strategy_class(name: str) -> _Maker:
    if (found := STRATEGIES.load(name)) is None:
        known = ", ".join(strategy_names())
        raise InputError(f"Unknown strategy {name!r}. Choose from {known}, or file.py:Class.")
    if ":" not in name:
        return cast(_Maker, found)
    if not (isinstance(found, type) and issubclass(found, BaseStrategy)):
        raise InputError(f"{name} is not a subclass of unrot.strategies.BaseStrategy.")
    if found.__abstractmethods__:
        raise InputError(f"{name} must define {', '.join(sorted(found.__abstractmethods__))}.")
    # It takes its place as its name, so that its stored spec loads it again.
    return type(found.__name__, (found,), {"name": name, "__module__": found.__module__})


def parse_strategy(spec: str) -> Strategy:
    """Read `name:key=value,key=value`, or several joined by `+`. The inverse of `Strategy.spec`."""
    steps = [_parse_step(step) for step in _NEXT_STEP.split(spec)]
    return steps[0] if len(steps) == 1 else chain(*steps)


def latest_version(strategy: Strategy) -> int:
    """The highest version among the steps that have one, or 1."""
    steps: tuple[Any, ...] = chain(strategy).steps
    return max((s.version for s in steps if getattr(s, "has_versions", False)), default=1)


def as_version_1(strategy: Strategy) -> Strategy:
    """The strategy that the same options made before there were versions."""

    def older(step: Any) -> Any:
        if not getattr(step, "has_versions", False):
            return step
        given = {name: getattr(step, name) for name in step.model_fields_set}
        return type(step)(**{"version": 1, **given})

    steps: list[Strategy] = [older(step) for step in chain(strategy).steps]
    return steps[0] if len(steps) == 1 else chain(*steps)


def pinned_to_version_1(spec: str) -> str:
    """A spec from before strategies had versions, written so that it means what it did then."""

    def pinned(step: str) -> str:
        name, listed = STRATEGIES.split(step)
        if name.strip() not in _VERSIONED or "version" in parse_options(listed, step):
            return step
        return f"{step.rstrip()},version=1" if listed.strip() else f"{name}:version=1"

    return "+".join(map(pinned, _NEXT_STEP.split(spec)))


def _parse_step(spec: str) -> Strategy:
    name, listed = STRATEGIES.split(spec)
    options = parse_options(listed, spec)
    return strategy_class(name)(**{key: unquote(value) for key, value in options.items()})
