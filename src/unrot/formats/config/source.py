"""A config's keys, and messages that name the line of a faulty one."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from unrot.core.errors import InputError
from unrot.formats.limits import MAX_CONFIG_BYTES
from unrot.formats.text import Decoder, read_data_text
from unrot.formats.yaml_file import Loader, parse_yaml

# These keys' values go to the provider, so they keep YAML's types. All others are read as text.
_FORWARDED = ("request", "params")
OWN_KEYS = "x-"  # a place for anchors and remarks
_MOST_FAULTS = 10
_WORDING = {
    "missing": "this key is required. Add it",
    "model_type": "expected keys and values, indented under it",
    "dict_type": "expected keys and values, indented under it",
}

Keys = Sequence[str | int]


class ConfigBlock(BaseModel):
    model_config = ConfigDict(
        extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_not_given(cls, given: Any) -> Any:
        return without_nulls(given) if isinstance(given, Mapping) else given


def without_nulls(given: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if value is not None}


@dataclass(frozen=True)
class Source:
    data: dict[str, Any]
    name: str = "The config"
    text: str = ""  # of the file, where there is one

    @classmethod
    def read(cls, path: Path, encoding: str | None) -> Source:
        text = read_data_text(path, MAX_CONFIG_BYTES, Decoder(encoding))
        data = parse_yaml(text, path, as_typed=True)
        if not isinstance(data, dict):
            found = "is empty" if data is None else "holds no keys"
            raise InputError(f"{path} {found}. A config has lines such as `model: fake:simulated`.")
        read = {key: value for key, value in data.items() if not str(key).startswith(OWN_KEYS)}
        source = cls(read, str(path), text)
        for key in filter(data.get, _FORWARDED):
            source.data[key] = parse_yaml(text, path)[key]
            try:
                json.dumps(source.data[key], allow_nan=False)
            except (TypeError, ValueError):
                raise source.fault([key], "a value has no form in JSON. Put it in quotes") from None
        if isinstance(data.get("request"), dict) and "model" in data["request"]:
            source.data["request"]["model"] = data["request"]["model"]
        return source

    def about(self, keys: Keys, problem: str) -> str:
        line, found = self._locate(keys)
        where = f"{self.name}, line {line}" if line else self.name
        named = ".".join(str(key) for key in found)
        return ": ".join(filter(None, [where, named, problem.rstrip(".")])) + "."

    def fault(self, keys: Keys, problem: str) -> InputError:
        return InputError(self.about(keys, problem))

    @contextmanager
    def checking(self, known: Mapping[str, Sequence[str]], *under: str) -> Iterator[None]:
        """`known` has each block's keys by the block's name; the top's name is the empty one."""
        try:
            yield
        except ValidationError as error:
            # A misspelt key is the cause of the missing one, so it comes first.
            faults = sorted(error.errors(), key=lambda fault: fault["type"] == "missing")
            lines = []
            for fault in faults[:_MOST_FAULTS]:
                keys = (*under, *fault["loc"])
                problem = _WORDING.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
                if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                    block = str(keys[-2]) if len(keys) > 1 else ""
                    problem = unknown("key", keys[-1], known.get(block, ()))
                lines.append(self.about(keys, problem))
            raise InputError("\n".join(dict.fromkeys(lines))) from None

    def _locate(self, keys: Keys) -> tuple[int | None, Keys]:
        """The line of the deepest key that is there. Pydantic's labels of unions are left out."""
        keys = [key for key in keys if not str(key).startswith("(")]
        node = yaml.compose(self.text, Loader)
        line = None
        for key in keys:
            if isinstance(node, yaml.MappingNode):
                named, node = next((p for p in node.value if p[0].value == key), (None, None))
                line = named.start_mark.line + 1 if named else line
            elif isinstance(node, yaml.SequenceNode) and key in range(len(node.value)):
                node = node.value[int(key)]
                line = node.start_mark.line + 1
        return line, keys


def unknown(noun: str, given: object, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(str(given).lower().replace("-", "_"), known, n=1)
    if close:
        return f"unknown {noun}; the nearest is {close[0]}"
    return f"unknown {noun}; choose from {', '.join(known)}" if known else f"unknown {noun}"
