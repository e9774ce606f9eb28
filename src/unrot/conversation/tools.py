"""Tool schemas: the manager's own, and the choice among the caller's."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

from unrot.core.bm25 import Bm25
from unrot.core.errors import InputError
from unrot.core.request import Tool, ToolCall
from unrot.core.tokens import OFFLINE
from unrot.dialects import DIALECTS, Shape
from unrot.dialects.base import shape_of_tools, tool_body
from unrot.dialects.wire import Json, as_json, decode, object_at, plain

_MOST_FOUND = 3
_WORD_JOIN = re.compile(r"(?<=[a-z])(?=[A-Z])")


def _tool(name: str, description: str, required: str, **optional: str) -> Tool:
    properties = {key: {"type": kind} for key, kind in {required: "string", **optional}.items()}
    schema = {"type": "object", "properties": properties, "required": [required]}
    return Tool(name, description, schema)


SEARCH = _tool("archive_search", "Search what was removed from this conversation.", "query")
READ = _tool(
    "archive_read", "Read an archived item from a character offset.", "ref", start="integer"
)
FIND = _tool("find_tools", "More tools exist. Say what you need, and they are added.", "query")
NOTES = _tool(
    "write_notes",
    "Replace your notes: what is done, what you found, what comes next. They outlive old turns.",
    "notes",
)
DELEGATE = _tool(
    "delegate_task",
    "Hand a subtask to an assistant who cannot see this conversation, and get its answer.",
    "task",
)
OWN = {tool.name: tool for tool in (SEARCH, READ, FIND, NOTES, DELEGATE)}


def arguments_of(call: ToolCall) -> Json:
    return object_at(decode(call.arguments))


@lru_cache(maxsize=1024)
def count_repeated(text: str) -> int:
    """For tool schemas and system prompts, which come again with every request."""
    return OFFLINE.count(text)


@cache
def own_size(name: str, shape: Shape) -> int:
    return OFFLINE.count(as_json(DIALECTS[shape].write_tool(OWN[name])))


class Toolset:
    """The caller's tools in one request."""

    def __init__(self, given: Sequence[Any], shape: Shape | None) -> None:
        self.schemas: list[Json] = [t if isinstance(t, dict) else plain(t) for t in given]
        for number, schema in enumerate(self.schemas):
            if not isinstance(schema, dict) or not isinstance(schema.get("function", {}), dict):
                raise InputError(f"tools[{number}] is not a tool schema. Give it as a dict.")
        bodies = [tool_body(schema) for schema in self.schemas]
        self.names: list[str] = [body.get("name", "") for body in bodies]
        self.sizes = [count_repeated(as_json(schema)) for schema in self.schemas]
        self.shape = shape or shape_of_tools(self.schemas)
        # Tools that the provider runs have no description to match, so they always stay.
        self.descriptions = {
            name: str(body.get("description") or "")
            for name, body in zip(self.names, bodies, strict=True)
            if body.keys() & {"description", "parameters", "input_schema"}
        }

    def matches(self, query: str) -> list[str]:
        """Names, best first."""
        scores = dict(zip(self.descriptions, self._index.scores(query), strict=True))
        return sorted(filter(scores.__getitem__, scores), key=lambda name: -scores[name])

    def find(self, query: str) -> list[str]:
        return self.matches(query)[:_MOST_FOUND]

    def to_hide(self, wanted: Sequence[str], most: int, always: Collection[str]) -> set[str]:
        ranked = dict.fromkeys([*wanted, *self.descriptions])
        optional = [name for name in ranked if name in self.descriptions and name not in always]
        return set(optional[most:])

    @cached_property
    def _index(self) -> Bm25:
        pairs = self.descriptions.items()
        return Bm25(f"{_WORD_JOIN.sub(' ', name)} {text}" for name, text in pairs)
