"""A message's content, which is a string or a list of blocks in all three APIs."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from unrot.core.request import Media
from unrot.core.tokens import OFFLINE
from unrot.dialects.media import FILE_BLOCKS, IMAGE_BLOCKS, file_tokens, read_media
from unrot.dialects.wire import Json, as_json, dig, text_at

TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")


@dataclass
class Content:
    """Reading is cheap. Tokens are counted on first use."""

    texts: list[str] = field(default_factory=list)  # text documents and search results included
    # The blocks of images and files, each with the number of texts before it.
    attached: list[tuple[int, Json]] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # other blocks, as JSON

    @cached_property
    def text(self) -> str:
        return "\n".join(self.texts)

    @cached_property
    def media(self) -> tuple[Media, ...]:
        return tuple([read_media(b, len("\n".join(self.texts[:n]))) for n, b in self.attached])

    @property
    def media_tokens(self) -> int:
        return sum([media.tokens for media in self.media]) if self.attached else 0

    @property
    def has_unknown_size(self) -> bool:
        """Whether a file had to be counted as one page."""
        files = [block for _, block in self.attached if block.get("type") in FILE_BLOCKS]
        return any(file_tokens(block) is None for block in files)

    @cached_property
    def tokens(self) -> int:
        return sum(OFFLINE.count_each([self.text, *self.unknown])) + self.media_tokens

    def attach(self, block: Json) -> None:
        self.attached.append((len(self.texts), block))

    def add(self, content: Any) -> Content:
        for block in blocks_of(content):
            kind = block.get("type", "text" if "text" in block else None)
            if kind == "document" and (context := text_at(block, "context")):
                self.unknown.append(context)
            if kind in TEXT_BLOCKS:
                self.texts.append(as_json(block.get("text") or ""))
            elif kind == "refusal":
                self.texts.append(text_at(block, "refusal"))
            elif kind == "search_result":
                self.add(block.get("content"))
            elif kind == "document" and dig(block, "source", "type") in ("text", "content"):
                self.add(dig(block, "source", "data") or dig(block, "source", "content"))
            elif kind in IMAGE_BLOCKS or kind in FILE_BLOCKS:
                self.attach(block)
            elif dig(block, "content", "content", "source", "type") == "base64":  # a fetched PDF
                self.attach(block["content"]["content"])
            elif kind is None:  # a tool's result, given as the object that it returned
                self.texts.append(as_json(block))
            else:
                self.unknown.append(as_json(block))
        return self


def read_content(content: Any) -> Content:
    return Content([content]) if isinstance(content, str) else Content().add(content)


def blocks_of(content: Any) -> list[Json]:
    """A string counts as one text block."""
    listed = content if isinstance(content, list | tuple) else [content]
    return [
        block if isinstance(block, dict) else {"type": "text", "text": as_json(block)}
        for block in listed
        if block is not None
    ]


def answer_text(content: Any) -> str:
    """A reply's text, without the parts that are reasoning."""
    blocks = blocks_of(content)
    return "".join([text_at(b, "text") for b in blocks if b.get("type", "text") in TEXT_BLOCKS])


def with_text(content: Any, text: str, text_type: str) -> Any:
    """`text` in place of all that `read_content` reads as text. Images and the like stay."""
    kept = [block for block in blocks_of(content) if not read_content([block]).texts]
    return [*kept, *[{"type": text_type, "text": text}] * bool(text.strip())] if kept else text
