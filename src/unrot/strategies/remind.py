from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from unrot.core.errors import InputError
from unrot.core.reply import Edit, Model
from unrot.core.request import Document, Message, Request
from unrot.core.specs import Tokens
from unrot.core.tokens import OFFLINE
from unrot.strategies.base import Rewrite
from unrot.strategies.budget import size_of
from unrot.strategies.chunks import batches
from unrot.strategies.spans import assemble


class Remind(Rewrite):
    """Repeat the instruction at intervals, through the documents and the earlier messages."""

    name = "remind"

    every: Tokens = 4000
    """Tokens between reminders."""
    role: Literal["user", "system"] = "user"
    """Who gives the reminder."""
    text: str | None = None
    """What to repeat. By default the instruction, or else the system prompt or the question."""

    async def rewrite(self, request: Request, model: Model) -> tuple[Request, Edit]:
        before = size_of(request)
        text = self.text or request.instruction or request.system or request.query
        if not text:
            return self._unchanged(request, before, "there is no instruction to repeat")
        reminder = f"Reminder: {text}"
        messages = self._among_messages(request.messages, reminder)
        pieces = batches(request, self.every)
        count = len(messages) - len(request.messages) + len(pieces[1:])
        if not count:
            return self._unchanged(request, before, f"no place for one after {self.every:,} tokens")
        if (length := OFFLINE.count(reminder)) > self.every:
            raise InputError(
                f"remind: every={self.every} is shorter than the reminder, which takes {length:,} "
                "tokens. Raise it, or give a shorter reminder with text=."
            )
        reminded = replace(request, messages=messages)
        if pieces[1:]:
            parts = [assemble(request, piece) for piece in pieces]
            reminded = self._among_documents(reminded, parts, reminder)
        reason = f"added {count} {self.role} reminders"
        return reminded, Edit(self.name, reason, before, size_of(reminded))

    def _among_messages(self, messages: tuple[Message, ...], reminder: str) -> tuple[Message, ...]:
        """Places depend only on what came before, so a growing chat keeps its cached prefix."""
        texts = [m.content + "".join(call.arguments for call in m.tool_calls) for m in messages]
        result: list[Message] = []
        since, unanswered = 0, set[str | None]()
        for message, tokens in zip(messages, OFFLINE.count_each(texts), strict=True):
            result.append(message)
            since += tokens
            unanswered |= {call.id for call in message.tool_calls}
            unanswered.discard(message.tool_call_id)
            if since >= self.every and not unanswered:
                result.append(Message(self.role, reminder))
                since = 0
        return tuple(result)

    def _among_documents(
        self, request: Request, parts: Sequence[tuple[Document, ...]], reminder: str
    ) -> Request:
        if self.role == "user":
            note = Document(reminder if request.separator.isspace() else f"\n{reminder}\n")
            return replace(request, documents=tuple(d for p in parts for d in (note, *p))[1:])
        # A system message cannot sit inside a user's, so all parts but the last become messages.
        opening = request.instruction if request.instruction_place != "after" else ""
        messages = list(request.messages)
        for part in parts[:-1]:
            said = Request(instruction=opening, documents=part, separator=request.separator)
            messages += [Message("user", said.prompt()), Message("system", reminder)]
            opening = ""
        last = replace(request, messages=tuple(messages), documents=parts[-1])
        if request.instruction_place == "before":
            return replace(last, instruction="")
        return replace(last, instruction_place="after")
