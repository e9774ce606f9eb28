"""Bytes and text from a file, whichever way it was saved."""

from __future__ import annotations

import codecs
import gzip
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from unrot.core.errors import InputError
from unrot.formats.limits import MAX_FILE_BYTES, MAX_UNPACKED_XML_BYTES, MB, too_large

# No detector tells one legacy code page from another in a small file, so cp1252 stands for all.
_RECOGNISED = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le",
    "utf-32-be", "cp1252",
)  # fmt: skip
# UTF-16 or UTF-32 with no byte-order mark is only a guess, so the user's choice overrides it.
_SURELY_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# Browsers and mail programs read each of these names as the larger encoding that followed it.
_SUCCESSORS = {
    "ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254", "tis-620": "cp874",
    "gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "euc_kr": "cp949",
}  # fmt: skip
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")


def detect_encoding(data: bytes) -> str | None:
    """A form of Unicode, `ascii` or `cp1252`; None where the bytes do not look like text."""
    import chardet

    found = chardet.detect(
        data, include_encodings=_RECOGNISED, max_bytes=len(data) + 1, compat_names=False
    )
    return found["encoding"]


def _python_warning(message: str) -> None:
    warnings.warn(message, stacklevel=2)


@dataclass(frozen=True, slots=True)
class Decoder:
    """Turns bytes into text. `encoding` is the user's choice for files that are not Unicode."""

    encoding: str | None = None
    warn: Callable[[str], None] = _python_warning

    def __post_init__(self) -> None:
        try:
            b"    ".decode(self.encoding or "utf-8", errors="replace")
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"{self.encoding!r} is not an encoding. Use a name such as cp1250, "
                "cp1251, shift_jis or gb18030."
            ) from None

    def as_declared(self, name: str | None) -> Decoder:
        """For a page or a message that names its own encoding. Unicode is recognised anyway."""
        try:
            codec = codecs.lookup(name or "").name
        except (LookupError, ValueError):
            return self
        if codec.startswith("utf"):
            return self
        return replace(self, encoding=_SUCCESSORS.get(codec, codec))

    def encoding_of(self, data: bytes, path: Path) -> str:
        """`data` is the file's contents or, for a file that is streamed, a part of them."""
        found = detect_encoding(data)
        if found in _SURELY_UNICODE:
            return found
        if self.encoding and not (found == "ascii" and self.encoding.lower().startswith("utf")):
            return self.encoding
        if found == "cp1252":
            self.warn(not_unicode(str(path)))
        return found if found and found != "ascii" else "utf-8"

    def decode(self, data: bytes, path: Path) -> str:
        """Without a byte-order mark, and with `\\n` line ends."""
        encoding = self.encoding_of(data, path)
        if _is_binary(data[:32_000].decode(encoding, errors="replace")):
            raise InputError(f"{path}: not a text file, since it holds NUL or other control bytes.")
        try:
            # cp1252 leaves five bytes undefined, and the warning already says what to do.
            text = data.decode(encoding, errors="replace" if encoding == "cp1252" else "strict")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}, line {line}: not valid {encoding}. Name its encoding with --encoding, "
                "or save it as UTF-8."
            ) from None
        text = text.replace("\0", "")  # fixed-width exports pad a value with them
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        if "\ufeff" in text:  # a mark also opens each part of files that were joined
            text = text.lstrip("\ufeff").replace("\n\ufeff", "\n")
        return text.removesuffix("\x1a")  # DOS tools end a file with Ctrl-Z


DEFAULT_DECODER = Decoder()


def not_unicode(names: str) -> str:
    return (
        f"Not Unicode, so read as cp1252 (Western European): {names}. If letters look wrong, "
        "name the encoding, as in --encoding cp1250."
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


def read_text(
    path: str | Path, max_bytes: int = MAX_FILE_BYTES, decoder: Decoder = DEFAULT_DECODER
) -> str:
    return decoder.decode(read_bytes(path, max_bytes), Path(path))


def read_data_text(
    path: str | Path, max_bytes: int = MAX_FILE_BYTES, decoder: Decoder = DEFAULT_DECODER
) -> str:
    """Without the code fence that a chat assistant puts round data. Lines keep their numbers."""
    text = read_text(path, max_bytes, decoder)
    opening = re.match(r"(\s*)```\w* *(?=\n)", text)
    if opening and text.rstrip().endswith("\n```"):
        return opening[1] + text[opening.end() :].rstrip().removesuffix("```")
    return text


def check_office_file(path: Path) -> None:
    """Refuse a zipped document that is not one, or that is over a size limit when unpacked."""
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


def _is_binary(text: str) -> bool:
    head = text[:8000]
    return len(_CONTROL.findall(head)) > max(1 if "\0" in head else 3, len(head) / 100)
