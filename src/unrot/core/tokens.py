"""Token counting. Special-token strings in text, such as <|endoftext|>, count as plain text."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from unrot.core.request import Request

_TOKENS_PER_MESSAGE = 4
_TOKENS_TO_OPEN_REPLY = 3


class Tokenizer(ABC):
    name: str  # enough to load it again: "o200k_base", or "hf:" and a repository

    @abstractmethod
    def count_each(self, texts: Sequence[str]) -> list[int]: ...

    def count(self, text: str) -> int:
        return self.count_each([text])[0]

    def count_request(self, request: Request) -> int:
        """The whole prompt. A tokenizer that knows its chat template overrides this."""
        messages = request.render()
        texts = [message.content for message in messages]
        texts += [call.name + call.arguments for m in messages for call in m.tool_calls]
        texts += [t.name + t.description + json.dumps(dict(t.parameters)) for t in request.tools]
        framing = _TOKENS_PER_MESSAGE * len(messages) + _TOKENS_TO_OPEN_REPLY
        return sum(self.count_each(texts)) + framing


@dataclass
class OfflineTokenizer(Tokenizer):
    """One of OpenAI's encodings. The vocabularies ship with toktok, so nothing is downloaded."""

    name: str = "o200k_base"

    def count_each(self, texts: Sequence[str]) -> list[int]:
        import toktok

        try:
            return list(toktok.batch_count(texts, self.name, threads=1))
        except UnicodeEncodeError:  # a lone surrogate, as JSON escapes can produce
            return self.count_each([text.encode(errors="replace").decode() for text in texts])


OFFLINE = OfflineTokenizer()


@dataclass(frozen=True, slots=True)
class Scale:
    """Maps our count of a prompt to the server's."""

    slope: float = 1.0
    overhead: float = 0.0

    def to_model(self, counted: int) -> int:
        return round(counted * self.slope + self.overhead)

    def to_counted(self, length: int) -> int:
        return round((length - self.overhead) / self.slope)
