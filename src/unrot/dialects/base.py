"""What a dialect does, and the part of it that the three APIs share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

from unrot.core.media import MediaSupport
from unrot.core.reply import Reply, StopReason, Usage
from unrot.core.request import Message, Original, Request, Tool
from unrot.core.tokens import FRAMING
from unrot.dialects.content import read_content
from unrot.dialects.edits import beside_question
from unrot.dialects.messages import Parsed, parse
from unrot.dialects.usage import read_usage
from unrot.dialects.wire import Json, count_at, object_at, objects_at, plain, text_at

Shape = Literal["openai", "anthropic", "responses"]
TOOL_MODES = ("auto", "none", "required")


class Dialect(ABC):
    """`body` is a request's or a reply's JSON. An item is one entry of a request's history."""

    name: ClassVar[Shape]
    route: ClassVar[str]  # how the request's path ends
    turns: ClassVar[str] = "messages"  # the field that holds the history
    system: ClassVar[str] = ""  # the field for the system prompt, if there is one
    caps: ClassVar[tuple[str, ...]]  # the fields that limit the reply, the newest name first
    stored_history: ClassVar[tuple[str, ...]] = ()  # fields that name turns kept on the server
    media: ClassVar[MediaSupport]

    # Requests

    def items(self, body: Mapping[str, Any]) -> list[Any]:
        turns = body.get(self.turns) or ()
        return [{"role": "user", "content": turns}] if isinstance(turns, str) else list(turns)

    def cap(self, body: Mapping[str, Any]) -> int | None:
        return next(filter(None, (count_at(body, name) for name in self.caps)), None)

    def gives_one_reply(self, body: Json) -> bool:
        """Whether the response to this request holds the model's reply, and only one."""
        return count_at(body, "n") <= 1 and not body.get("background")

    def read_request(self, body: Json) -> Request:
        """All turns go in `messages`. `write_request` gives them and the tools back unchanged."""
        return Request(
            system=read_content(body.get(self.system)).text,
            messages=self.read_messages(self.items(body)),
            tools=tuple(map(self.read_tool, objects_at(body, "tools"))),
            tool_choice=_read_tool_choice(body.get("tool_choice")),
            max_output_tokens=self.cap(body),
        )

    def write_request(self, request: Request) -> Json:
        """The prompt and the tools. The caller adds the model, the cap and its other settings."""
        body = self.write_messages(request.render())
        if request.tools:
            body["tools"] = [self.write_tool(tool) for tool in request.tools]
            if request.tool_choice:
                body["tool_choice"] = self._tool_choice(request.tool_choice)
        return body

    def read_messages(self, items: Sequence[Json]) -> tuple[Message, ...]:
        return tuple([self._as_message(parse(item)) for item in items])

    def read_with_items(self, items: Sequence[Json]) -> Iterator[tuple[Message, list[Json]]]:
        """Each message with its items. Of several messages from one item, the first has it."""
        rest = iter(items)
        for message in self.read_messages(items):
            own = message.original.items if message.original else ()
            yield message, [next(rest) for item in own if item.keys() != {"content"}]

    def read_beside_question(self, item: Json) -> Message | None:
        """What a user's message holds besides its question, such as a document or an image."""
        blocks = beside_question(item)
        return self._as_message(parse(item | {"content": blocks}), framed=False) if blocks else None

    def with_items(self, body: Json, items: Sequence[Json | Message]) -> Json:
        """`body` with this history, which mixes the caller's own items with new messages."""
        written = (self.write_message(i) if isinstance(i, Message) else [i] for i in items)
        return body | {self.turns: [item for group in written for item in group]}

    def write_messages(self, messages: Sequence[Message]) -> Json:
        """The fields of a request that hold them."""
        return self.with_items({}, messages)

    def write_message(self, message: Message) -> list[Json]:
        original = message.original
        if original is None or original.dialect != self.name:
            return self._new_items(self.media.fit(message))
        items = [dict(item) for item in original.items]
        if self.read_messages(items) == (message,):
            return items
        return self._edited_items(replace(message, media=()), items)  # the items hold those

    def read_tool(self, schema: Json) -> Tool:
        body = tool_body(schema)
        parameters = object_at(body, "parameters") or object_at(body, "input_schema")
        name = text_at(body, "name") or text_at(schema, "type")
        return Tool(name, text_at(body, "description"), parameters, Original(self.name, (schema,)))

    def write_tool(self, tool: Tool) -> Json:
        if tool.original and tool.original.dialect == self.name:
            schema = dict(tool.original.items[0])
            if self.read_tool(schema) == tool:
                return schema
        return self._new_tool(tool)

    def results(self, answers: Mapping[str, str]) -> list[Json]:
        """The items that answer tool calls, by their ids."""
        messages = [Message("tool", text, tool_call_id=id) for id, text in answers.items()]
        return self.items(self.write_messages(messages))

    # Replies

    @abstractmethod
    def reply(self, body: Json) -> Reply:
        """Raises TransientError if the body holds no message, or only part of one."""

    @abstractmethod
    def said(self, body: Json) -> list[Json]:
        """The items that a reply adds to the history."""

    @abstractmethod
    def assemble(self, events: list[Json]) -> Json:
        """A streamed reply's body. Raises TransientError if the stream ended early."""

    def usage(self, body: Json) -> Usage | None:
        return read_usage(object_at(body, "usage"), text_at(body, "service_tier"))

    # What each dialect fills in

    @abstractmethod
    def _new_items(self, message: Message) -> list[Json]: ...

    @abstractmethod
    def _edited_items(self, message: Message, items: list[Json]) -> list[Json]:
        """The message's text and calls, with all else that its original `items` hold."""

    @abstractmethod
    def _new_tool(self, tool: Tool) -> Json: ...

    @abstractmethod
    def _tool_choice(self, choice: str) -> Any: ...

    def _as_message(self, *parts: Parsed, framed: bool = True) -> Message:
        """`framed` is False for a piece of an item whose framing another piece has counted."""
        results = [result for part in parts for result in part.results]
        contents = [part.content for part in parts] + [result.content for result in results]
        texts = [text for part in parts for text in part.reasoning]
        texts += [block for content in contents for block in content.unknown]
        tokens = sum([content.media_tokens for content in contents])
        tokens += sum([part.encrypted_tokens for part in parts])
        tokens += FRAMING * (len(parts) - 1 if framed else -1)
        items = tuple([part.original for part in parts])
        return Message(
            parts[0].role,
            "\n".join([content.text for content in contents if content.text]),
            tuple([call for part in parts for call in part.calls]),
            results[0].call_id if results else None,
            Original(self.name, items, tuple(texts), tokens, parts[0].is_compaction),
            tuple([media for content in contents if content.attached for media in content.media]),
        )

    def _finished(self, reply: Reply, body: Json, stop: StopReason | None) -> Reply:
        said = self._as_message(*map(parse, items)) if (items := self._resent(body)) else None
        return replace(
            reply,
            usage=self.usage(body),
            stop_reason=stop or ("tool_calls" if reply.tool_calls else "stop"),
            served_by=text_at(body, "model") or None,
            original=said.original if said else None,
        )

    def _resent(self, body: Json) -> list[Json]:
        """The reply's items, for a later request to a server that has stored nothing."""
        return self.said(body)


def tool_body(schema: Any) -> Json:
    """The part of a tool, or of a choice of one, that has its name."""
    return object_at(schema, "function") or object_at(schema, "custom") or object_at(schema)


def tool_name(schema: Any) -> str:
    return text_at(tool_body(schema), "name")


def shape_of_tools(schemas: Sequence[Json]) -> Shape:
    if any("function" in schema or "custom" in schema for schema in schemas):
        return "openai"
    # Anthropic's tools all have a name, and none has the type "function".
    is_anthropic = all("name" in schema and "parameters" not in schema for schema in schemas)
    return "anthropic" if is_anthropic else "responses"


def chosen_tools(body: Json) -> list[str]:
    """The names in a request's `tool_choice`."""
    choice = body.get("tool_choice")
    listed = objects_at(choice, "allowed_tools", "tools") or objects_at(choice, "tools")
    names = map(tool_name, (choice, *listed))
    return [name for name in names if name]


def declaration(tool: Tool, schema_name: str = "parameters") -> Json:
    return {"name": tool.name, "description": tool.description, schema_name: plain(tool.parameters)}


def _read_tool_choice(choice: Any) -> str | None:
    if name := tool_name(choice):
        return name
    modes = (choice, text_at(choice, "mode"), text_at(choice, "allowed_tools", "mode"))
    mode = next(filter(None, map(text_at, modes)), text_at(choice, "type"))
    return "required" if mode == "any" else mode or None
