"""A request's JSON as a `Request` for the strategies, and back.

Whatever a strategy leaves alone goes out as the caller's own object.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import takewhile
from typing import Any

from unrot.core.errors import InputError
from unrot.core.request import Document, Message, Request
from unrot.dialects import Dialect
from unrot.dialects.content import read_content
from unrot.dialects.edits import asks, question_in, with_question
from unrot.dialects.messages import is_system_prompt
from unrot.dialects.wire import Json
from unrot.policy.inline import split_message
from unrot.policy.notices import warn


class EditableRequest:
    """Without `with_history`, the other turns are left out of `request` and put back unread."""

    def __init__(
        self,
        dialect: Dialect,
        body: Json,
        frame: Request,
        documents: tuple[Document, ...] | None,
        *,
        with_history: bool,
    ) -> None:
        self._dialect, self._body, self._as_given = dialect, body, documents is None
        items = dialect.items(body)
        self._head = list(takewhile(is_system_prompt, items))
        systems = [body.get(dialect.system) or None, *(item["content"] for item in self._head)]
        self._system = "\n\n".join(
            filter(None, (t for s in systems for t in read_content(s).texts))
        )
        turns = items[len(self._head) :]
        asked = next((n for n in reversed(range(len(turns))) if asks(turns[n])), len(turns))
        self._asked = turns[asked] if asked < len(turns) else None
        self._unread = ([], []) if with_history else (turns[:asked], turns[asked + 1 :])
        # By identity: two turns may be equal as text and differ in their images.
        self._items_of: dict[int, list[Any]] = {}
        before, after = (turns[:asked], turns[asked + 1 :]) if with_history else ([], [])
        earlier, later = self._read(before), self._read(after)
        if with_history and self._asked and (rest := dialect.read_beside_question(self._asked)):
            earlier.append(rest)  # it counts, and a guard has to see an attached document
            self._items_of[id(earlier[-1])] = []
        self._later = set(map(id, later))
        self.request = replace(self._frame(frame, documents), messages=(*earlier, *later))

    def changes_question(self, request: Request) -> bool:
        return not self._as_given or request.prompt() != self.request.prompt()

    def body(self, request: Request) -> Json:
        """The call that sends `request`, which a strategy made from `self.request`."""
        if self._as_given and request.render() == self.request.render():
            return self._body
        body, items = self._body, list(self._head)
        if request.system != self._system:
            body = {name: value for name, value in body.items() if name != self._dialect.system}
            items = [Message("system", request.system)] if request.system else []
        items += self._unread[0]
        waiting: list[Any] = []
        if prompt := request.prompt():
            waiting = [
                with_question(self._asked, prompt) if self._asked else Message("user", prompt)
            ]
        for message in request.messages:
            if id(message) in self._later:  # a tool loop, or a prefilled reply
                items, waiting = items + waiting, []
            items += self._items_of.get(id(message), [message])
        return self._dialect.with_items(body, items + waiting + self._unread[1])

    def _read(self, items: list[Any]) -> list[Message]:
        read = []
        for message, own in self._dialect.read_with_items(items):
            self._items_of[id(message)] = own
            read.append(message)
        return read

    def _frame(self, frame: Request, documents: tuple[Document, ...] | None) -> Request:
        """The last user message as a question with documents, if it is one."""
        question = question_in(self._asked or {})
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
