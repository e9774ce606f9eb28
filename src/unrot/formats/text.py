"""Bytes and text from a file, whichever way it was saved."""

from __future__ import annotations

import codecs
import gzip
import re
import zipfile
import zlib
from pathlib import Path

from unrot.core.errors import InputError
from unrot.formats.limits import MAX_FILE_BYTES, MAX_UNPACKED_XML_BYTES, MB, too_large

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
# What other encodings look like when read as cp1252: runs of accents, symbols inside words,
# or a UTF-8 sequence.
_GARBLED = re.compile(
    r"[\x80-\x9f\ufffd]|[À-ÿ]{4}|[^\x00-\x7f\xa0—–…“”‘’•·]{5}|[ÂÃâ][\xa1-\xbf€]"
    r"|[a-z][‚ƒ„†‡ˆ‰‹ŠŒŽŸ¡¢£¤¥¦§¨¬¯¸¹³¾¿˜÷][a-z]|[a-z][ŠŒŽŸÕ]|ƒ[^\s(]|‚[À-ÿ]"
)


def suffix_of(path: Path) -> str:
    """The extension that says what a file holds: `.jsonl` for `Rows.JSONL.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: str | Path, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """The contents, unpacked if the name ends in `.gz`."""
    path = Path(path)
    limit = f"{max_bytes // MB} MB"
    try:
        if path.stat().st_size > max_bytes:
            raise too_large(path, limit)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            chunks = []
            while chunk := file.read(MB):
                chunks.append(chunk)
                if len(chunks) * MB > max_bytes:
                    raise too_large(path, limit)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder. Give the path of a file.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({reason}).") from None
    return b"".join(chunks)


def read_text(path: str | Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """UTF-8, UTF-16, UTF-32 or cp1252, without a byte-order mark and with `\\n` line ends."""
    return decode(read_bytes(path, max_bytes), Path(path))


def read_data_text(path: str | Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Without the code fence that a chat assistant puts round data. Lines keep their numbers."""
    text = read_text(path, max_bytes)
    opening = re.match(r"(\s*)```\w* *(?=\n)", text)
    if opening and text.rstrip().endswith("\n```"):
        return opening[1] + text[opening.end() :].rstrip().removesuffix("```")
    return text


def decode(data: bytes, path: Path) -> str:
    encoding = wide_encoding(data) or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            raise InputError(f"{path}: broken {encoding.upper()}. Save it as UTF-8.") from None
        text = data.decode("cp1252", errors="replace")
        garbled = _GARBLED.search(text)
        if (garbled or data.startswith(codecs.BOM_UTF8)) and not _is_binary(text):
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}, line {line}: not UTF-8, UTF-16 or Western European (cp1252) text. "
                "Save it as UTF-8."
            ) from None
    if _is_binary(text):
        raise InputError(f"{path}: not a text file, since it holds NUL or other control bytes.")
    text = text.replace("\0", "")  # fixed-width exports pad a value with them
    # A mark also opens each part of files that were joined; DOS tools end a file with Ctrl-Z.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")


def check_office_file(path: Path) -> None:
    """Refuse a DOCX or XLSX that is not one, or that unpacks to far more than it weighs."""
    try:
        with zipfile.ZipFile(path) as archive:
            parts = archive.infolist()
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        raise InputError(
            f"{path}: empty, damaged, protected by a password, or not a {path.suffix} file. "
            "Open it and save a plain copy."
        ) from None
    # zipfile never returns more than the declared size, so the declaration can be trusted.
    if sum(part.file_size for part in parts) > MAX_FILE_BYTES:
        raise too_large(path, f"{MAX_FILE_BYTES // MB} MB when unpacked")
    if sum(p.file_size for p in parts if "/media/" not in p.filename) > MAX_UNPACKED_XML_BYTES:
        raise too_large(path, f"{MAX_UNPACKED_XML_BYTES // MB} MB of text when unpacked")


def wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:2000]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) <= max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_binary(text: str) -> bool:
    head = text[:8000]
    return len(_CONTROL.findall(head)) > max(0 if "\0" in head else 3, len(head) / 100)
