"""Tool schemas for a replay: from the log, from the user's file, or inferred from the calls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from unrot.core.request import Tool, ToolCall
from unrot.dialects.logged import read_tool
from unrot.dialects.wire import Json, decode, object_at, objects_at
from unrot.traffic.conversations import tool_name

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}
_DEEPEST = 6


def read_schemas(text: str) -> tuple[Tool, ...]:
    """A JSON list in any API's shape. Tools that a provider runs itself are left out."""
    value = decode(text)
    tools: dict[str, Tool] = {}
    for schema in objects_at(value) or objects_at(value, "tools"):
        if tool := read_tool(schema):
            parameters = tool.parameters or object_at(schema, "inputSchema")  # MCP's name
            name = tool_name(tool.name)
            tools[name] = Tool(name, tool.description, parameters or _object_schema([], 0))
    return tuple(tools.values())


def infer_schemas(calls: Iterable[ToolCall]) -> tuple[Tool, ...]:
    """A parameter is required if every call passed it."""
    passed: dict[str, list[Json]] = defaultdict(list)
    for call in calls:
        passed[call.name].append(object_at(decode(call.arguments)))
    return tuple(Tool(name, "", _object_schema(passed[name], 0)) for name in sorted(passed))


def _object_schema(objects: list[Json], depth: int) -> Json:
    names = dict.fromkeys(name for each in objects for name in each)
    properties = {n: _schema([o[n] for o in objects if n in o], depth + 1) for n in names}
    required = [name for name in names if all(name in each for each in objects)]
    return {"type": "object", "properties": properties, "required": required}


def _schema(values: list[Any], depth: int) -> Json:
    kinds = {type(value) for value in values if value is not None}
    kind = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str
    alike: list[Any] = [each for each in values if depth < _DEEPEST and type(each) is kind]
    if kind is dict:
        return _object_schema(alike, depth)
    if kind is list:
        return {"type": "array", "items": _schema([v for each in alike for v in each], depth + 1)}
    return {"type": _TYPES[kind]}
