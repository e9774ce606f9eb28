"""Token counting. Special-token strings in text, such as <|endoftext|>, count as plain text."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from unrot.core.request import Document, Message, Request

FRAMING = 4  # tokens around each message
TOKENS_TO_OPEN_REPLY = 3
# toktok's `batch_count` takes longer to start than a short text takes to count. Its `truncate`
# starts at once, and gives the same count.
_SHORT_CHARS = 20_000


class Tokenizer(ABC):
    name: str  # enough to load it again: "o200k_base", or "hf:" and a repository

    @abstractmethod
    def count_each(self, texts: Sequence[str]) -> list[int]: ...

    def count(self, text: str) -> int:
        return self.count_each([text])[0]

    def count_request(self, request: Request) -> int:
        """The whole prompt. A tokenizer that knows its chat template overrides this."""
        known = request.documents
        if isinstance(known, CountedDocuments) and known.holds_for(request, self):
            around = self.count_request(replace(request, documents=(Document("x"),))) - 1
            return around + known.tokens
        messages = _in_force(request.render())
        texts = [message.content for message in messages]
        texts += [call.name + call.arguments for m in messages for call in m.tool_calls]
        texts += [t.name + t.description + json.dumps(dict(t.parameters)) for t in request.tools]
        framing = FRAMING * len(messages) + TOKENS_TO_OPEN_REPLY
        originals = [message.original for message in messages if message.original]
        texts += [text for original in originals for text in original.other_text]
        others = sum([original.other_tokens for original in originals])
        # An original's count has its media in it.
        others += sum([media.tokens for m in messages if not m.original for media in m.media])
        return sum(self.count_each(texts)) + framing + others


def _in_force(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """The system prompt, and all from the provider's latest summary on."""
    summaries = [n for n, m in enumerate(messages) if m.original and m.original.is_compaction]
    if not summaries:
        return messages
    system = takewhile(lambda message: message.role == "system", messages[: summaries[0]])
    return (*system, *messages[summaries[-1] :])


class CountedDocuments(tuple[Document, ...]):
    """Documents whose size, with blank lines between them, is known to within a few tokens.

    It spares tokenizing a long prompt again. Any edit gives a plain tuple, so it cannot go stale.
    """

    tokenizer: Tokenizer
    tokens: int

    @classmethod
    def of(
        cls, documents: Iterable[Document], tokenizer: Tokenizer, tokens: int
    ) -> CountedDocuments:
        counted = cls(documents)
        counted.tokenizer, counted.tokens = tokenizer, tokens
        return counted

    def holds_for(self, request: Request, tokenizer: Tokenizer) -> bool:
        appears_once = request.template.count("{context}") == 1
        return tokenizer is self.tokenizer and request.separator == "\n\n" and appears_once


@dataclass
class OfflineTokenizer(Tokenizer):
    """One of OpenAI's encodings. The vocabularies ship with toktok, so nothing is downloaded."""

    name: str = "o200k_base"

    def count_each(self, texts: Sequence[str]) -> list[int]:
        import toktok

        try:
            if sum(map(len, texts)) < _SHORT_CHARS:
                return [toktok.truncate(text, 0, self.name)[1] for text in texts]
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
