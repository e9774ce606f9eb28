"""Images and files in a message: what they are, their size in tokens, and the forms they take."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from unrot.core.request import Media, MediaKind, Message
from unrot.core.tokens import OFFLINE
from unrot.dialects.wire import Json, text_at

IMAGE_BLOCKS = ("image", "image_url", "input_image", "computer_screenshot")
FILE_BLOCKS = (
    "document", "document_url", "file", "input_file", "input_audio", "audio", "video_url",
    "input_video_reference",
)  # fmt: skip
IMAGE_TOKENS = 1_600  # pixels are not read, so every image counts as a full-size one
_CHARS_PER_AUDIO_TOKEN = 40
_SAMPLED_PAGES = 6
# Where the data or the address lies: in the three APIs, in Gemini's, then in frameworks' logs.
_SOURCE_PATHS = (
    ("source", "data"), ("source", "url"), ("image_url", "url"), ("image_url",),
    ("file", "file_data"), ("file_data",), ("file_url",), ("document_url",),
    ("inlineData", "data"), ("inline_data", "data"),
    ("base64",), ("data",), ("url",), ("uri",), ("image",), ("content",),
)  # fmt: skip
_NAME_PATHS = (("filename",), ("file", "filename"), ("title",))
# A declared type is often wrong, and services refuse that, so the first bytes decide.
_FIRST_BYTES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
    "application/pdf": rb"%PDF",
}
_BASE64 = r"[A-Za-z0-9+/_-]{16,}={0,2}"
_EDGE = 128  # characters read at either end. A log that shortens a file marks that at its end
_SHOWN_NEXT = "[Its images or files follow.]"


def read_media(block: Json, at: int) -> Media:
    """`at` is the length of the text before it."""
    source = _source(block)
    name = next(filter(None, (text_at(block, *path) for path in _NAME_PATHS)), "")
    labels = [text_at(block, label) for label in ("type", "kind", "modality")]
    is_image = any(label in (*IMAGE_BLOCKS, "image-url") for label in labels)
    kind: MediaKind = "other"
    if _is_address(source):
        is_pdf = "document" in labels or ".pdf" in source.lower()
        kind = "image_url" if is_image else "pdf_url" if is_pdf else "other"
    elif found := mime_type(source):
        kind = "image" if found.startswith("image/") else "pdf"
    size = None if is_image or kind == "image" else file_tokens(block)
    return Media(kind, source, size or IMAGE_TOKENS, name, at)


def mime_type(source: str) -> str:
    """Of base64 data or a data URL. Empty for a format that not every service takes."""
    head = source[:_EDGE].rpartition("base64,")[2][:16]
    tail = source[-_EDGE:].rpartition(",")[2]
    if not (re.fullmatch(_BASE64, head) and re.fullmatch(_BASE64, tail)):
        return ""
    start = base64.urlsafe_b64decode(head)
    return next((name for name, first in _FIRST_BYTES.items() if re.match(first, start)), "")


def base64_of(media: Media) -> str:
    """In the usual alphabet. Gemini's SDK writes the one for URLs."""
    data = media.source.rpartition("base64,")[2].replace("-", "+").replace("_", "/")
    return data + "=" * (-len(data) % 4)


def url_of(media: Media) -> str:
    if _is_address(media.source):
        return media.source
    return f"data:{mime_type(media.source)};base64,{base64_of(media)}"


def file_name(media: Media) -> str:
    """OpenAI refuses a PDF that is not named as one."""
    return media.name if media.name.endswith(".pdf") else f"{media.name or 'document'}.pdf"


def in_order(message: Message) -> list[str | Media]:
    """Its text, cut where the images and files stood. After an edit, they may come first."""
    text, start = message.content, 0
    parts: list[str | Media] = []
    for media in message.media:
        if media.at > start and text[media.at : media.at + 1] in ("", "\n"):
            parts.append(text[start : media.at])
            start = media.at + 1
        parts.append(media)
    return [part for part in (*parts, text[start:]) if not isinstance(part, str) or part.strip()]


def content_of(
    message: Message, text_type: str, block: Callable[[Media], Json]
) -> str | list[Json]:
    """A string, unless it has media. `block` writes those for one API."""
    if not message.media:
        return message.content
    parts = in_order(message)
    return [{"type": text_type, "text": p} if isinstance(p, str) else block(p) for p in parts]


def with_text_results(messages: Sequence[Message], dialect: str) -> list[Message]:
    """For an API whose tool results are only text: their media follow in a user's message."""
    written: list[Message] = []
    waiting: list[Media] = []
    for place, message in enumerate(messages, 1):
        is_own = message.original and message.original.dialect == dialect
        if message.role == "tool" and message.media and not is_own:
            waiting += [replace(media, at=0) for media in message.media]
            message = replace(
                message, content=f"{message.content}\n{_SHOWN_NEXT}".lstrip(), media=()
            )
        written.append(message)
        if waiting and not (place < len(messages) and messages[place].role == "tool"):
            written.append(Message("user", media=tuple(waiting)))
            waiting = []
    return written


def file_tokens(block: Json) -> int | None:
    """None where the file is given by id or address, or cannot be read."""
    if audio := text_at(block, "input_audio", "data"):
        return max(IMAGE_TOKENS, len(audio) // _CHARS_PER_AUDIO_TOKEN)
    data = _source(block)
    if not data or _is_address(data):
        return None
    known = _known_size(hash(data), len(data))
    if not known:
        known.append(_size(data))
    return known[0]


def _source(block: Json) -> str:
    return next(filter(None, (text_at(block, *path) for path in _SOURCE_PATHS)), "")


def _is_address(source: str) -> bool:
    return source.startswith(("http://", "https://"))


@lru_cache(maxsize=1024)
def _known_size(digest: int, length: int) -> list[int | None]:
    """A cached list for one file's size. It is keyed by hash, so that the file is not kept."""
    return []


def _size(data: str) -> int | None:
    try:
        content = base64.urlsafe_b64decode(data.rpartition("base64,")[2])
        if b"%PDF" in content[:1024]:
            return _pdf_tokens(content)
        return OFFLINE.count(content.decode())
    except Exception:  # a damaged PDF raises errors of many kinds
        return None


def _pdf_tokens(content: bytes) -> int:
    """Providers show the model each page twice: as text, and as an image."""
    from pypdf import PdfReader

    pages = PdfReader(io.BytesIO(content)).pages
    places = range(0, len(pages), -(-len(pages) // _SAMPLED_PAGES))
    sampled = OFFLINE.count_each([pages[place].extract_text() for place in places])
    return len(pages) * IMAGE_TOKENS + len(pages) * sum(sampled) // len(sampled)
