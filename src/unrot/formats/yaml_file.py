"""YAML that cannot run code, exhaust memory or lose a repeated key."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from unrot.core.errors import InputError
from unrot.formats.limits import MAX_NESTING, MAX_YAML_BYTES, MAX_YAML_NODES

Loader: type[yaml.SafeLoader] = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPED_TAGS = ("bool", "int", "float", "timestamp", "value")


def parse_yaml(text: str, path: str | Path, *, as_typed: bool = False) -> Any:
    """The file's one document; None if it is empty.

    With `as_typed`, every scalar but null is a string: `007`, `NO` and `1.10` stay as they are.
    """
    try:
        _check_size(text)
        loader = Loader(text)
        if as_typed:
            loader.yaml_constructors = loader.yaml_constructors | {  # type: ignore[misc]
                f"tag:yaml.org,2002:{tag}": Loader.construct_yaml_str for tag in _TYPED_TAGS
            }
        root = loader.get_single_node()
        if root is None:
            return None
        _check_keys(root, set())
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise InputError(_explain(error, path, text)) from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
        # A control character, or a scalar that is not what it looks like, such as 2024-13-45.
        problem = str(error).split("\n")[0]
        raise InputError(f"{path}: not valid YAML ({problem}). Put the value in quotes.") from None


def _fault(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _check_size(text: str) -> None:
    """Counts what aliases would expand to, from the parser's events, before anything is built."""
    nodes = characters = 0
    anchors: dict[str | None, tuple[int, int, int]] = {}  # nodes, characters and depth
    opened: list[tuple[str | None, int, int]] = []
    heights = [0]  # of the tallest child so far, for each open collection
    for event in yaml.parse(text, Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes, characters))
            heights.append(0)
            nodes += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before, characters_before = opened.pop()
            height = heights.pop() + 1
            heights[-1] = max(heights[-1], height)
            anchors[anchor] = (nodes - nodes_before, characters - characters_before, height)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = (1, len(event.value), 0)
            nodes += 1
            characters += len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                problem = f"the alias *{event.anchor} names nothing that is complete before it"
                raise _fault(problem, event.start_mark)
            more_nodes, more_characters, height = anchors[event.anchor]
            nodes += more_nodes
            characters += more_characters
            heights[-1] = max(heights[-1], height)
        if len(opened) + heights[-1] > MAX_NESTING:
            raise _fault(f"nested deeper than the limit of {MAX_NESTING} levels", event.start_mark)
        if nodes > MAX_YAML_NODES or characters > 10 * MAX_YAML_BYTES:
            limit = f"{MAX_YAML_NODES:,} values or {10 * MAX_YAML_BYTES:,} characters"
            raise _fault(f"over the limit of {limit}, aliases included", event.start_mark)


def _check_keys(node: yaml.Node, checked: set[int]) -> None:
    if id(node) in checked:
        return
    checked.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        for child in node.value:
            _check_keys(child, checked)
    elif isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, child in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in lines:
                    problem = f"the key {key.value!r} is already on line {lines[key.value]}"
                    raise _fault(f"{problem}. Keep one of the two", key.start_mark)
                lines[key.value] = key.start_mark.line + 1
            _check_keys(child, checked)


def _explain(error: yaml.MarkedYAMLError, path: str | Path, text: str) -> str:
    mark = error.problem_mark or error.context_mark
    number = mark.line if mark else 0
    problem = " ".join(filter(None, [error.context and f"{error.context},", error.problem]))
    line = "".join(text.split("\n")[number : number + 1])
    if "\t" in line[: len(line) - len(line.lstrip())]:
        problem += ". Indent with spaces, not tabs"
    elif "\xa0" in "".join(text.split("\n")[max(number - 1, 0) : number + 1]):
        problem += ". Replace the no-break space on this line or the last with a plain one"
    elif isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError):
        problem += ". Check the indentation, and quote any value that holds a colon or a quote"
    return f"{path}, line {number + 1}: {problem}."
