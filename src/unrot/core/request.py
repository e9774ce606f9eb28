"""What goes to a model. A request keeps its structure until the provider call."""

from __future__ import annotations

import codecs
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Role = Literal["system", "user", "assistant", "tool"]
# "other" is all that only its own API can read, such as audio or an uploaded file's id.
MediaKind = Literal["image", "image_url", "pdf", "pdf_url", "other"]
InstructionPlace = Literal["before", "after", "both"]

ANSWER = "answer"
JUDGE = "judge"
PROBE = "probe"
REFERENCE = "reference"  # a reply that another is compared with

DEFAULT_TEMPLATE = "{context}\n\n{question}"
_END = "\0end of prefix\0"
_MANY_DOCUMENTS = 100
_last_prompt: list[tuple[tuple[Document, ...], tuple[str, ...], str]] = []
_SLOT = re.compile(r"\{(context|question)\}")


@dataclass(frozen=True, slots=True)
class Original:
    """A message or tool as its provider wrote it, with images, reasoning and unknown fields.

    The same API gets it back unchanged. After an edit, it gets back all but the edited text.
    """

    dialect: str
    items: tuple[Mapping[str, Any], ...]
    # What counts toward its length besides the text and the tool calls:
    other_text: tuple[str, ...] = ()  # reasoning, and blocks that we do not know
    other_tokens: int = 0  # images, files and encrypted reasoning
    # It holds the provider's own summary, so the provider reads no turn before it.
    is_compaction: bool = field(default=False, repr=False)


@dataclass(frozen=True, slots=True)
class Media:
    """An image or a file in a message, in a form from which any API's block can be written."""

    kind: MediaKind
    source: str = field(repr=False)  # base64, a data URL or an address
    tokens: int
    name: str = ""
    at: int = 0  # how many characters of the message's text come before it


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str = "{}"  # JSON text, as the model wrote it


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON Schema
    original: Original | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    original: Original | None = field(default=None, compare=False, repr=False)
    media: tuple[Media, ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Document:
    """A passage of context. The model sees the title and the text, never the metadata."""

    text: str
    title: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)

    def render(self) -> str:
        return f"{self.title}\n{self.text}" if self.title else self.text


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """A system prompt, earlier messages, then one user message of documents and query.

    The last message is left out when there is no query, document or instruction, as in a tool loop.
    """

    query: str = ""
    documents: tuple[Document, ...] = ()
    media: tuple[Media, ...] = ()  # shown with the query
    instruction: str = ""
    instruction_place: InstructionPlace = "before"
    system: str = ""
    messages: tuple[Message, ...] = ()
    template: str = DEFAULT_TEMPLATE
    separator: str = "\n\n"
    tools: tuple[Tool, ...] = ()
    tool_choice: str | None = None  # "auto", "none", "required", or the name of the tool to call
    max_output_tokens: int | None = None
    # How the reply opens. Only models that run in this process use it; replies leave it out.
    answer_prefix: str = ""
    # Strategies name their inner calls ("summarize", "rerank"), so that cost can be told apart.
    purpose: str = ANSWER
    # Other requests begin as this one does, up to the end of this many documents. Ascending.
    shared_documents: tuple[int, ...] = ()
    # The journal and the stored row both need it, and a long prompt is slow to hash.
    _digest: list[str] = field(default_factory=list, init=False, repr=False, compare=False)

    def context(self) -> str:
        return self.separator.join([document.render() for document in self.documents])

    def prompt(self) -> str:
        """The last user message."""
        if len(self.documents) < _MANY_DOCUMENTS or not isinstance(self.documents, tuple):
            return self._write_prompt()
        # A long prompt is wanted twice in a row: to send it, and to hash it.
        frame = self.query, self.instruction, self.instruction_place, self.template, self.separator
        for documents, known_frame, prompt in _last_prompt:
            if documents is self.documents and known_frame == frame:
                return prompt
        _last_prompt.clear()
        prompt = self._write_prompt()
        _last_prompt[:] = [(self.documents, frame, prompt)]
        return prompt

    def _write_prompt(self) -> str:
        before = self.instruction if self.instruction_place != "after" else ""
        after = self.instruction if self.instruction_place != "before" else ""
        parts = [document.render() for document in self.documents]
        if self.separator != "\n\n" or not all(parts):
            parts = [self.separator.join(parts)]  # otherwise one join is enough
        if self.template == DEFAULT_TEMPLATE:
            return _paragraphs(before, *parts, after, self.query)
        slots = {"context": _paragraphs(before, *parts, after), "question": self.query}
        # One pass, so that braces in the user's text are never read as slots.
        return _SLOT.sub(lambda slot: slots[slot[1]], self.template)

    def prefix(self, documents: int) -> str:
        """The last user message, up to the end of that many documents."""
        head = replace(self, documents=(*self.documents[:documents], Document(_END)))
        return head.prompt().partition(_END)[0]

    def render(self) -> tuple[Message, ...]:
        """The messages as a provider gets them."""
        head = (Message("system", self.system),) if self.system else ()
        has_prompt = self.query or self.documents or self.instruction
        tail = (Message("user", self.prompt(), media=self.media),) if has_prompt else ()
        return head + self.messages + tail

    def text(self) -> str:
        """Everything that the model reads, as one string."""
        parts: list[str] = []
        for message in self.render():
            parts.append(message.content)
            parts.extend(f"{call.name}({call.arguments})" for call in message.tool_calls)
        return _paragraphs(*parts)

    def digest(self) -> str:
        """Identifies the prompt. Stored trials hold it, so its definition must not change."""
        if not self._digest:
            self._digest.append(self._hash())
        return self._digest[0]

    def _hash(self) -> str:
        sha = hashlib.sha256()
        for message in self.render():
            calls = [(call.id, call.name, call.arguments) for call in message.tool_calls]
            header = [message.role, len(message.content), calls, message.tool_call_id]
            sha.update(json.dumps(header).encode())
            sha.update(_utf8(message.content))
            if (given := message.original) and (given.other_text or given.other_tokens):
                sha.update(json.dumps(given.items, sort_keys=True, default=str).encode())
            elif message.media:
                sha.update(json.dumps([[m.source, m.at] for m in message.media]).encode())
        tools = [(tool.name, tool.description, dict(tool.parameters)) for tool in self.tools]
        sha.update(json.dumps([tools, self.answer_prefix], sort_keys=True).encode())
        sha.update((self.tool_choice or "").encode())
        return sha.hexdigest()[:32]


def _utf8(text: str) -> bytes:
    """Unlike `str.encode`, this leaves the bytes cached in the string, for when it is sent."""
    try:
        return codecs.readbuffer_encode(text)[0]
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
