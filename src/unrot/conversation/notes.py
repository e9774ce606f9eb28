"""The notes file: all of a conversation so far, as one message that it can restart from."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from unrot.conversation.callbacks import run_steps
from unrot.conversation.folding import briefing_room, fold, rewrite_briefing
from unrot.conversation.view import View
from unrot.core.errors import InputError
from unrot.core.files import write_file
from unrot.core.tokens import OFFLINE


def save_notes(path: Path, view: View, notes: str = "") -> None:
    """`notes` are the assistant's own, which the view does not hold yet."""
    view = view.copy()
    view.info = replace(view.info, summarizer=None)
    room, order = briefing_room(view), view.entries[-1].order if view.entries else 0
    run_steps(fold(view, len(view.entries), "restart"))
    if notes:
        view.briefing.replace("notes", notes, order)
        rewrite_briefing(view, room + 2 * OFFLINE.count(notes))
    try:
        write_file(path, view.briefing_text, errors="surrogatepass", private=True)  # as the archive
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Name another.") from None


def read_notes(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="surrogatepass")
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as notes: {error}.") from None
