"""A PDF's text layer. PDFium gives the characters with their places; there is no OCR."""

from __future__ import annotations

import ctypes
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from unrot.core.errors import InputError
from unrot.formats.documents import markdown
from unrot.formats.documents.markdown import Extracted
from unrot.formats.documents.page_layout import PlacedPhrase, page_text
from unrot.formats.limits import MAX_PDF_PAGES, too_large
from unrot.formats.text import Decoder

# Distances are in heights of the text beside them.
_CELL_GAP = 0.85  # wider than a space between words
_SAME_LINE = 0.6
_RAISED = 0.15
_SMALLER = 0.9  # than the text before it
_STRIKE_HEIGHTS = 0.12, 0.45  # above the baseline
_THIN = 2.5  # points

_LIGATURE = re.compile("[\ufb00-\ufb06]")
_BROKEN_WORD = re.compile(r"\b([^\W\d_]+)[-\u2010\xad]\n([^\W\d_]+)(\S*) *")
_ALWAYS_HYPHENATED = ("well", "self", "non")
_pdfium = Lock()  # the library is not thread-safe


class _Character(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    height: float
    spaced: bool  # white space comes before it
    opens_line: bool  # by PDFium's guess


def read_pdf(data: bytes, path: Path, decoder: Decoder) -> Extracted:
    with _pdfium:
        try:
            pdf = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_PASSWORD:
                raise InputError(
                    f"{path}: protected by a password. Save a copy without one."
                ) from None
            raise
        with pdf:
            if len(pdf) > MAX_PDF_PAGES:
                raise too_large(path, f"{MAX_PDF_PAGES:,} pages")
            pages = [_page(page) for page in pdf]
    left_out = ""
    if not any(pages):
        left_out = "has no text, so it is probably scanned. Run OCR on it first"
    elif blank := pages.count(""):
        left_out = f"{blank} of its {len(pages)} pages have no text; the rest were read"
    return markdown.paged(_with_whole_words(pages), left_out)


def _page(page: Any) -> str:
    strokes = _strokes(page)
    text = page_text([_phrase(run, strokes) for run in _runs(_characters(page.get_textpage()))])
    page.close()
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


def _characters(layer: Any) -> Iterator[_Character]:
    box, x, y, handle = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double(), layer.raw
    spaced = opens_line = False
    for index in range(layer.count_chars()):
        code = raw.FPDFText_GetUnicode(handle, index)
        text = "-" if code in (2, 0xFFFE) else chr(min(code, 0x10FFFF))  # a line's last hyphen
        if text.isspace():
            spaced, opens_line = spaced or text not in "\r\n", opens_line or text == "\n"
        elif text >= " ":
            raw.FPDFText_GetLooseCharBox(handle, index, box)
            raw.FPDFText_GetCharOrigin(handle, index, x, y)
            height = max(box.top - box.bottom, 1.0)
            yield _Character(text, box.left, box.right, y.value, height, spaced, opens_line)
            spaced, opens_line = False, code in (2, 0xFFFE)


def _runs(characters: Iterator[_Character]) -> Iterator[list[_Character]]:
    """Characters that follow each other on a line, with no more than a space between them."""
    run: list[_Character] = []
    for new in characters:
        if run:
            last = run[-1]
            height = max(new.height, last.height)
            gap = max(new.left - last.right, last.left - new.right)
            moved = new.opens_line and abs(new.baseline - last.baseline) > _SAME_LINE * height
            if moved or gap > _CELL_GAP * height:
                yield run
                run = []
        run.append(new)
    if run:
        yield run


def _strokes(page: Any) -> dict[int, list[tuple[float, float, float]]]:
    """Thin level lines as (left, right, y), by their whole y."""
    found = defaultdict(list)
    for shape in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1):
        left, bottom, right, top = shape.get_bounds()
        if top - bottom < _THIN:
            found[int((top + bottom) / 2)].append((left, right, (top + bottom) / 2))
    return found


def _phrase(
    run: list[_Character], strokes: dict[int, list[tuple[float, float, float]]]
) -> PlacedPhrase:
    body = max(run, key=lambda character: character.height)
    low, high = (body.baseline + share * body.height for share in _STRIKE_HEIGHTS)
    near = (s for y in range(int(low), int(high) + 1) for s in strokes.get(y, ()))
    crossing = [(left, right) for left, right, y in near if low < y < high]
    is_level = abs(run[-1].baseline - run[0].baseline) < body.height

    def look(c: _Character) -> str:
        is_small = c.height < _SMALLER * body.height
        if is_level and is_small and c.baseline > body.baseline + _RAISED * body.height:
            return "raised"
        middle = (c.left + c.right) / 2
        return "struck" if any(left < middle < right for left, right in crossing) else ""

    text = ""
    for kind, group in groupby(run, look):
        piece = "".join(f" {c.text}" if c.spaced else c.text for c in group)
        if kind:
            mark = markdown.superscript if kind == "raised" else markdown.struck
            piece = " " * piece.startswith(" ") + mark(piece.lstrip())
        text += piece.lstrip() if text.endswith(" ") else piece
    left, right = min(c.left for c in run), max(c.right for c in run)
    return PlacedPhrase(text.strip(), left, right, body.baseline, body.height)


def _with_whole_words(pages: Sequence[str]) -> list[str]:
    """Join words that a line's end broke. The rest of the file tells `well-known` from those."""
    whole = _BROKEN_WORD.sub("", "\n".join(pages)).casefold()
    known = set(re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)?", whole))

    def joined(found: re.Match[str]) -> str:
        first, second, rest = found.groups()
        head, tail = first.casefold(), second.casefold()
        are_words = min(len(head), len(tail)) > 2 and head in known and tail in known
        are_words |= head in _ALWAYS_HYPHENATED and len(tail) > 4
        is_compound = f"{head}-{tail}" in known or are_words or (second.istitle() and len(tail) > 1)
        keeps_hyphen = is_compound and head + tail not in known
        ends_line = found.string.startswith("\n", found.end())
        return first + "-" * keeps_hyphen + second + rest + "\n" * (not ends_line)

    return [_BROKEN_WORD.sub(joined, page) for page in pages]
