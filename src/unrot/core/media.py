"""Images and files, on their way to another API than they came from.

What that API does not take becomes a note in the text, so the model knows that something is gone.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from unrot.core.request import Media, MediaKind, Message, Request

MEDIA_NOTE = "[An image or a file was here.]"
EVERY_KIND: tuple[MediaKind, ...] = ("image", "image_url", "pdf", "pdf_url")


class MediaSupport(NamedTuple):
    """What one API takes."""

    kinds: tuple[MediaKind, ...] = ()
    dialect: str = ""  # its own messages go out as they came, whatever they hold

    def fit(self, message: Message) -> Message:
        original = message.original
        if not (original or message.media) or (original and original.dialect == self.dialect):
            return message
        is_input = message.role in ("user", "tool")
        if is_input and original and original.other_text:  # blocks that only its own API knows
            message = replace(message, content=with_note(message.content), original=None)
        return without_media(message, lambda media: not (is_input and media.kind in self.kinds))


def without_media(message: Message, goes: Callable[[Media], bool] = lambda _: True) -> Message:
    """The message itself if nothing goes."""
    kept = tuple([media for media in message.media if not goes(media)])
    if len(kept) == len(message.media):
        return message
    return replace(message, content=with_note(message.content), media=kept, original=None)


def with_note(text: str) -> str:
    if text.endswith(MEDIA_NOTE):
        return text
    return f"{text}\n{MEDIA_NOTE}" if text else MEDIA_NOTE


def edit_media(request: Request, edit: Callable[[Message], Message]) -> Request:
    """With `edit` applied to each message. The request itself if none changes."""
    asked = Message("user", request.query, media=request.media)
    given = (*request.messages, asked)
    edited = [edit(m) if m.media or m.original else m for m in given]
    if all(new is old for new, old in zip(edited, given, strict=True)):
        return request
    *messages, asked = edited
    return replace(request, messages=tuple(messages), query=asked.content, media=asked.media)


def media_in(request: Request) -> list[Media]:
    return [*(media for message in request.messages for media in message.media), *request.media]


def joined(first: Message, second: Message) -> Message:
    """Two messages of one speaker as one, for servers that refuse two in a row."""
    start = f"{first.content}\n\n"
    moved = [replace(m, at=len(start) + m.at if m.at else len(start) - 1) for m in second.media]
    return replace(second, content=start + second.content, media=(*first.media, *moved))
