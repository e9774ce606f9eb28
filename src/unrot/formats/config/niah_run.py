"""The blocks of niah's run config."""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from unrot.core.specs import parse_tokens
from unrot.formats.config.source import ConfigBlock
from unrot.formats.limits import LONGEST_LENGTH, MOST_TRIALS

ESSAYS = "PaulGrahamEssays"
_STEEPNESS = 6


def _number(value: Any) -> Any:
    """Also `8k`, which niah does not read."""
    if not isinstance(value, str):
        return value
    try:
        return float(Decimal(value))
    except InvalidOperation:
        return parse_tokens(value)


def _path(path: str) -> str:
    if any(character < " " for character in path):
        raise ValueError("it holds a control character. Put a path with \\ in single quotes")
    try:
        Path(path).expanduser()
    except RuntimeError:
        raise ValueError("no such home folder. Write the path in full") from None
    return path


_Number = Annotated[float, BeforeValidator(_number, json_schema_input_type=float | str)]
_Name = Annotated[str, Field(min_length=1)]
_Path = Annotated[_Name, AfterValidator(_path)]
_Seed = Annotated[int, Field(ge=-(2**63), lt=2**64)]


class Range(ConfigBlock):
    min: _Number
    max: _Number
    num: int = Field(ge=1, le=MOST_TRIALS)
    scale: Literal["linear", "sigmoid"] = "linear"

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if self.max < self.min and self.num > 1:
            raise ValueError("max is below min. Swap them")
        return self

    def __len__(self) -> int:
        return self.num

    def values(self) -> list[float]:
        """The same floats as niah computes, because a resume compares depths exactly."""
        shares = [step / max(self.num - 1, 1) for step in range(self.num)]
        if self.scale == "sigmoid":
            low, high = _logistic(0), _logistic(1)
            shares = [(_logistic(share) - low) / (high - low) for share in shares]
        return [self.min + share * (self.max - self.min) for share in shares]


def _logistic(share: float) -> float:
    return 1 / (1 + math.exp(-_STEEPNESS * (share - 0.5)))


_Axis = Annotated[
    Annotated[list[_Number], Field(min_length=1), Tag("(list)")] | Annotated[Range, Tag("(range)")],
    Discriminator(lambda given: "(range)" if isinstance(given, Mapping | Range) else "(list)"),
]


class SweepBlock(ConfigBlock):
    context_lengths: _Axis
    """Tokens of haystack, in cl100k_base. The needles and the question come on top."""
    depth_percents: _Axis
    """Where the first needle goes, from 0 to 100."""
    seeds: list[_Seed | None] = Field([None], min_length=1)
    """A seed chooses the UUIDs or, for a fixed needle, where the haystack starts."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.size > MOST_TRIALS:
            raise ValueError(
                f"that is {self.size:,} cells, and the limit is {MOST_TRIALS:,}. Take fewer "
                "lengths, depths or seeds"
            )
        for name, low, high in (("context_lengths", 1, LONGEST_LENGTH), ("depth_percents", 0, 100)):
            axis = getattr(self, name)
            for value in (axis.min, axis.max) if isinstance(axis, Range) else axis:
                if not low <= value <= high:
                    raise ValueError(f"{name} has {value:g}. Keep it from {low} to {high:,}")
        return self

    @property
    def size(self) -> int:
        return len(self.context_lengths) * len(self.depth_percents) * len(self.seeds)

    @property
    def lengths(self) -> list[int]:
        axis = self.context_lengths
        return list(map(round, axis.values()) if isinstance(axis, Range) else map(int, axis))

    @property
    def depths(self) -> list[float]:
        axis = self.depth_percents
        return [min(depth, 100.0) for depth in axis.values()] if isinstance(axis, Range) else axis


class HaystackBlock(ConfigBlock):
    type: Literal["files", "text"]
    path: _Path = ESSAYS
    """For files: a folder, whose .txt files are joined in the order of their names."""
    text: str = ""
    """For text: what to repeat."""
    separator: str = "\n\n"
    """For text: what follows each repeat."""

    @model_validator(mode="after")
    def _keys_fit_the_type(self) -> Self:
        if extra := sorted(self.model_fields_set - set(self.recorded)):
            raise ValueError(f"{extra[0]} has no meaning with type {self.type}. Remove it")
        if self.type == "text" and not self.text:
            raise ValueError("type text needs a text to repeat. Add one")
        return self

    @property
    def recorded(self) -> dict[str, Any]:
        """As in a row's recipe."""
        if self.type == "files":
            return {"type": "files", "path": self.path}
        return {"type": "text", "text": self.text, "separator": self.separator}


class RunnerBlock(ConfigBlock):
    concurrency: int = Field(1, ge=1, le=1_000)
    """Calls in flight at once."""
    # niah defaults to no retries, but the providers' SDKs that it calls retry twice.
    retries: int = Field(2, ge=0, le=100)
    """Further attempts after a failure that may pass."""
    sleep_between_seconds: float = Field(0, ge=0, le=900)
    """The least wait before such an attempt."""
    resume: bool = True
    """Leave out the cells that the file has an answer for."""


class StoreBlock(ConfigBlock):
    type: Literal["jsonl"] = "jsonl"
    path: _Path
    """The file that gets one row for each cell."""


class NiahRun(ConfigBlock):
    run_name: _Name
    """Tells this run's rows from others in the same file."""
    model: _Name
    """A model file, its name in configs/models or a --model-dir, or a spec."""
    task: dict[str, Any]
    haystack: HaystackBlock
    sweep: SweepBlock
    runner: RunnerBlock = Field(default_factory=RunnerBlock)
    store: StoreBlock


KNOWN_KEYS = {
    "haystack": list(HaystackBlock.model_fields),
    "sweep": list(SweepBlock.model_fields),
    "(range)": list(Range.model_fields),
    "runner": list(RunnerBlock.model_fields),
    "store": list(StoreBlock.model_fields),
}


def is_niah_run(config: Mapping[str, Any]) -> bool:
    sweep = config.get("sweep")
    has_axes = isinstance(sweep, Mapping) and any(axis in sweep for axis in SweepBlock.model_fields)
    return has_axes or any(key in config for key in OWN_BLOCKS)


OWN_BLOCKS = ("run_name", "haystack", "runner", "store")
