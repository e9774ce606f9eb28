"""A client call's arguments as a `Request`, and back.

Whatever the strategy leaves alone goes out as the caller's own object, so images, signed thinking
blocks and cache marks are never rebuilt.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from unrot.core.errors import InputError
from unrot.core.request import Document, Message, Request
from unrot.policy.dialects import TEXT_PARTS, Arguments, Dialect, text_of
from unrot.policy.documents import field
from unrot.policy.inline import split_message
from unrot.policy.notices import warn


class Reading:
    def __init__(
        self,
        dialect: Dialect,
        arguments: Arguments,
        frame: Request,
        documents: tuple[Document, ...] | None,
    ) -> None:
        self._dialect, self._arguments = dialect, arguments
        items = dialect.items(arguments)
        read = [dialect.read(item) for item in items]
        opening = next((i for i, m in enumerate(read) if m[0].role != "system"), len(items))
        systems = [text_of(arguments.get(dialect.system or ""))]
        systems += [messages[0].content for messages in read[:opening]]
        self._head = items[:opening]
        self._system = "\n\n".join(filter(None, systems))

        asked = next((i for i in reversed(range(len(items))) if _asks(items[i], read[i])), None)
        self._asked = None if asked is None else items[asked]
        request = self._frame(frame, documents)
        if asked is not None:
            read[asked] = _beside_question(self._asked)
        # By identity: two turns may be equal as text and differ in their images.
        self._natives: dict[int, list[Any]] = {}
        self._following = (
            {id(m) for ms in read[asked + 1 :] for m in ms} if asked is not None else set()
        )
        for index in range(opening, len(items)):
            for place, message in enumerate(read[index]):
                self._natives[id(message)] = [] if place or index == asked else [items[index]]
        self.request = replace(request, messages=tuple(m for ms in read[opening:] for m in ms))
        self._as_given = documents is None

    def _frame(self, frame: Request, documents: tuple[Document, ...] | None) -> Request:
        """The last user message as a question with documents, if it is one."""
        question = _question_in(self._asked)
        if documents is None:
            found = split_message(question, frame) or Request(query=question)
            return replace(found, system=self._system)
        if self._asked is None:
            raise InputError("documents= needs a user message with text, which is the question.")
        if self._system and frame.system and self._system != frame.system:
            warn("This call's system prompt is sent in place of the one that was measured.")
        return replace(
            frame, system=self._system or frame.system, query=question, documents=documents
        )

    def arguments(self, request: Request) -> Arguments:
        """The call that sends `request`, which a strategy made from `self.request`."""
        if self._as_given and request.render() == self.request.render():
            return self._arguments
        arguments, items = self._arguments, list(self._head)
        if request.system != self._system:
            arguments = {k: v for k, v in arguments.items() if k != self._dialect.system}
            items = [Message("system", request.system)] if request.system else []
        prompt = request.prompt()
        waiting = [_with_question(self._asked, prompt)] if prompt else []
        for message in request.messages:
            if id(message) in self._following:  # a tool loop, or a prefilled reply
                items, waiting = items + waiting, []
            items += self._natives.get(id(message), [message])
        return self._dialect.write(arguments, items + waiting)


def _asks(item: Any, messages: list[Message]) -> bool:
    """Text beside a tool's result is a remark within a turn, and not its question."""
    return messages[0].role == "user" and bool(_question_in(item))


def _question_places(content: list[Any] | tuple[Any, ...]) -> list[int]:
    """All the parts if all are text. Otherwise the last text: earlier ones label their images."""
    places = [i for i, part in enumerate(content) if field(part, "type") in TEXT_PARTS]
    return places if len(places) == len(content) else places[-1:]


def _question_in(item: Any) -> str:
    content = field(item, "content")
    if isinstance(content, list | tuple):
        content = [content[place] for place in _question_places(content)]
    return text_of(content)


def _beside_question(item: Any) -> list[Message]:
    content = field(item, "content")
    if isinstance(content, str):
        return []
    places = _question_places(content)
    text = text_of([part for place, part in enumerate(content) if place not in places])
    return [Message("user", text)] if text else []


def _with_question(item: Any, text: str) -> Any:
    if item is None:
        return Message("user", text)
    content = field(item, "content")
    if isinstance(content, str):
        return {**_fields(item), "content": text}
    places = _question_places(content)
    part = {**_fields(content[places[-1]]), "text": text}
    return {**_fields(item), "content": [*content[: places[0]], part, *content[places[-1] + 1 :]]}


def _fields(item: Any) -> dict[str, Any]:
    return item.to_dict() if hasattr(item, "to_dict") else dict(item)
