"""A file or a folder of documents. What is not read is listed, with the reason."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from unrot.core.errors import InputError
from unrot.core.request import Document
from unrot.core.task import READER_VERSION
from unrot.formats.documents.keys import KEY_FILE, holds_a_key
from unrot.formats.documents.reading import read_file
from unrot.formats.documents.version_1 import read_as_version_1
from unrot.formats.limits import MAX_FILES, MAX_FOLDER_CHARACTERS, too_large
from unrot.formats.text import DEFAULT_DECODER, Decoder, not_unicode, suffix_of

_UNREAD_FORMATS = {
    "not a format that unrot reads. Save it as PDF, DOCX or text": (".pages .numbers .msg .ps"),
    "an archive. Unpack it first": ".zip .tar .tgz .7z .rar .bz2 .xz .zst",
    "not a document": (
        ".png .jpg .jpeg .gif .webp .bmp .tif .tiff .ico .svg .eps .mp3 .mp4 .mov .wav "
        ".lock .map .pyc .so .dll .exe .bin .db .sqlite .parquet"
    ),
}
_MOST_NAMED = 20  # files in one message
_TOOL_FOLDERS = ("node_modules", "__pycache__", "__MACOSX", "site-packages")


@dataclass(frozen=True, slots=True)
class DocumentSet:
    documents: tuple[Document, ...]  # metadata["source"] is the file's relative path
    skipped: tuple[tuple[str, str], ...] = ()  # (relative path, reason)


def read_documents(
    path: str | Path,
    exclude: Iterable[str | Path | None] = (),
    decoder: Decoder = DEFAULT_DECODER,
    version: int = READER_VERSION,
) -> DocumentSet:
    """One document per file, or per row of a file of passages, in the order of their paths.

    Files in `exclude`, such as the questions, are passed over. It is an error if nothing is left.
    """
    root = Path(path)
    if not root.exists():
        raise InputError(f"{root}: no such file or folder. Check the path.")
    excluded = {Path(file).resolve() for file in exclude if file}
    documents: list[Document] = []
    skipped: list[tuple[str, str]] = []
    not_in_unicode: list[str] = []
    characters = 0
    for file, reason in _listing(root):
        if not reason and file.resolve() in excluded:
            continue
        name = file.name if file == root else file.relative_to(root).as_posix()
        source = name.encode(errors="replace").decode()
        found: list[Document] = []
        if not reason:
            warnings: list[str] = []
            found, reason = _try_reading(
                file, source, replace(decoder, warn=warnings.append), version
            )
            not_in_unicode += [source] if warnings and found else []
        if reason:
            skipped.append((source, reason))
        documents += found
        characters += sum(len(document.text) for document in found)
        if characters > MAX_FOLDER_CHARACTERS:
            raise too_large(root, f"{MAX_FOLDER_CHARACTERS:,} characters of text")
    if not documents:
        listed = "".join(f"\n  {source}: {reason}" for source, reason in skipped[:_MOST_NAMED])
        raise InputError(f"{root}: there is no document that can be read.{listed}")
    if not_in_unicode:
        more = len(not_in_unicode) - _MOST_NAMED
        names = ", ".join(not_in_unicode[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)
        decoder.warn(not_unicode(names))
    return DocumentSet(tuple(documents), tuple(skipped))


def _listing(root: Path) -> list[tuple[Path, str]]:
    """Each path with the reason not to open it, if any. Complete before any file is parsed."""
    if not root.is_dir():
        return [(root, _reason_to_skip(root))]
    listing = []
    for entry in _walk(root, {root.resolve()}):
        listing.append(entry)
        if len(listing) > MAX_FILES:
            raise too_large(root, f"{MAX_FILES:,} files")
    return listing


def _walk(root: Path, seen: set[Path]) -> Iterator[tuple[Path, str]]:
    pending = [root]
    while pending:
        path = pending.pop()
        try:
            reason = "" if path == root else _reason_to_skip(path)
            if not reason and path != root and path.resolve() in seen:
                reason = "the same as another path, through a link"
            if not reason:
                seen.add(path.resolve())
            if not reason and path.is_dir():
                pending += sorted(path.iterdir(), reverse=True)
                continue
        except OSError as error:
            reason = f"cannot be read ({error.strerror})"
        yield path, reason


def _reason_to_skip(path: Path) -> str:
    target = Path(os.path.realpath(path))
    # A link is judged by what it leads to as well.
    names = {path.name, *Path(os.path.relpath(target, os.path.realpath(path.parent))).parts}
    if any(name.startswith((".", "~$")) for name in names - {".."}):
        return "hidden"
    if path.is_dir():
        if (path / "trials.jsonl").exists():
            return "a run of unrot"
        is_tool_folder = path.name in _TOOL_FOLDERS or (path / "pyvenv.cfg").exists()
        return "installed or generated files" if is_tool_folder else ""
    if not path.is_file():
        return "not a regular file"
    if any(KEY_FILE.fullmatch(name) for name in (path.name, target.name)):
        return "named like a file of keys"
    suffix = suffix_of(path)
    return next((why for why, listed in _UNREAD_FORMATS.items() if suffix in listed.split()), "")


def _try_reading(
    path: Path, source: str, decoder: Decoder, version: int
) -> tuple[list[Document], str]:
    """The documents, and the reason if the file or a part of it is left out."""
    try:
        read = read_as_version_1 if version == 1 else read_file
        documents, reason = read(path, source, decoder)
    except InputError as error:
        return [], str(error).removeprefix(str(path)).lstrip(":, ").removesuffix(".")
    except Exception as error:  # a damaged file can fail anywhere in its parser
        return [], f"cannot be read as {suffix_of(path)} ({str(error)[:100]})"
    documents = [document for document in documents if document.text]
    if any(holds_a_key(document.render()) for document in documents):
        return [], "holds what looks like a private key or an API key"
    return documents, reason or ("" if documents else "empty")
