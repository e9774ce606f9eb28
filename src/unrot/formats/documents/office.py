"""Word processors' files and slides. The anydoc library parses them, on this machine."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

import anydoc
from lxml import etree

from unrot.core.errors import InputError
from unrot.formats.documents import markdown
from unrot.formats.documents.markdown import Extracted
from unrot.formats.text import Decoder, check_office_file, suffix_of

_ZIPPED = (".docx", ".pptx", ".odt", ".odp", ".ods")
_WITH_TEXT = re.compile(r"word/(document\d*|footnotes|endnotes)\.xml|ppt/slides/[^/]+\.xml")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_SLIDE_MARK = "\uf8f0slide\uf8f0"
# A title comes first among a slide's shapes, so this one marks where each slide begins.
_SLIDE_OPENER = (
    '<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><nvSpPr><nvPr>'
    f'<ph type="title"/></nvPr></nvSpPr><txBody><a:p><a:r><a:t>{_SLIDE_MARK}</a:t></a:r></a:p>'
    "</txBody></sp>"
)
_NUMBERING = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def read_office(data: bytes, path: Path, decoder: Decoder) -> Extracted:
    """With tracked changes accepted. Notes follow the text, and comments are not read."""
    suffix = suffix_of(path)
    if suffix in _ZIPPED:
        check_office_file(path)
        data = _with_formatting_as_text(data)
    try:
        kind = anydoc.format_from_bytes(data) or anydoc.format_from_extension(suffix)
        document = anydoc.to_document(data, kind)
    except anydoc.ConvertError as error:
        raise InputError(
            f"{path}: damaged, protected by a password, or not a {suffix} file ({error}). "
            "Open it and save a plain copy."
        ) from None
    writer = _Writer([note.id for note in document.notes])
    notes = [f"[^{writer.numbers[n.id]}]: {writer.blocks(n.blocks)}" for n in document.notes]
    text = "\n\n".join([writer.blocks(document.blocks), *notes])
    if suffix == ".pptx":
        return markdown.paged(re.split(f"#* *{_SLIDE_MARK}", text)[1:])
    return Extracted(markdown.tidy(text))


def _with_formatting_as_text(data: bytes) -> bytes:
    """anydoc takes raised and hidden text for plain text, so they are rewritten before it reads."""
    parser, rewritten = etree.XMLParser(resolve_entities=False), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(rewritten, "w") as target:
        for name in dict.fromkeys(source.namelist()):
            part = source.read(name)
            if _WITH_TEXT.fullmatch(name):
                root = etree.fromstring(part, parser)
                _rewrite_runs(root)
                for shapes in root.iter("{*}spTree"):
                    shapes.insert(0, etree.fromstring(_SLIDE_OPENER))
                part = etree.tostring(root)
            target.writestr(name, part)
    return rewritten.getvalue()


def _rewrite_runs(root: Any) -> None:
    for paragraph in root.iter("{*}p"):
        before = ""
        all_runs = paragraph.xpath("*[local-name()='r']|*/*[local-name()='r']")
        # An editor splits text into runs anywhere, also inside one exponent.
        for place, runs in groupby(all_runs, _place):
            nodes = [node for run in runs for node in run.iterfind("{*}t")]
            text = "".join(node.text or "" for node in nodes)
            if place and nodes:
                for node in nodes:
                    node.text = ""
                if place == "superscript":
                    nodes[0].text = markdown.superscript(text)
                elif place != "hidden":
                    nodes[0].text = markdown.subscript(text, before)
            before = text


def _place(run: Any) -> str:
    """`hidden`, `superscript`, `subscript`, or nothing for ordinary text."""
    if (style := run.find("{*}rPr")) is None:
        return ""
    vanish = style.find(f"{_WORD}vanish")
    if vanish is not None and vanish.get(f"{_WORD}val") not in ("0", "false"):
        return "hidden"
    if (aligned := style.find(f"{_WORD}vertAlign")) is not None:
        return str(aligned.get(f"{_WORD}val", "")).replace("baseline", "")
    shift = float(style.get("baseline", "0").removesuffix("%"))  # as slides say it
    return "superscript" if shift > 0 else "subscript" if shift < 0 else ""


class _Writer:
    """anydoc's own Markdown escapes `$` and `[`, and leaves merged cells empty."""

    def __init__(self, notes: Iterable[str]) -> None:
        self.numbers = {note: number for number, note in enumerate(notes, 1)}

    def blocks(self, blocks: Iterable[anydoc.Block]) -> str:
        return "\n\n".join(filter(None, map(self._block, blocks)))

    def _block(self, block: anydoc.Block) -> str:
        if block.table:
            return self._table(block.table)
        if block.list:
            return self._list(block.list)
        if block.kind == "heading":
            return markdown.heading(block.level or 1, self._inlines(block.content or ()))
        if block.kind == "code_block":
            return f"```\n{block.text}\n```"
        return (
            self._inlines(block.content or ())
            + self.blocks(block.blocks or ())
            + (block.text or "")
        )

    def _inlines(self, inlines: Iterable[anydoc.Inline]) -> str:
        text = ""
        for is_struck, run in groupby(inlines, lambda each: bool(each.style and each.style.strike)):
            piece = "".join(map(self._inline, run))
            piece = piece.removeprefix(" ") if text.endswith("~~ ") else piece
            text += " " * piece.startswith(" ") + markdown.struck(piece) if is_struck else piece
        return text

    def _inline(self, inline: anydoc.Inline) -> str:
        if inline.kind == "note_ref":
            return f"[^{self.numbers.get(inline.note_id or '', '')}]"
        if inline.kind == "checkbox":
            return "[x] " if inline.checked else "[ ] "
        if inline.kind == "line_break":
            return "\n"
        return inline.text or self._inlines(inline.content or ())

    def _list(self, found: anydoc.List) -> str:
        items = []
        for number, item in enumerate(found.items, found.start):
            counted = f"{markdown.ordinal(number, _NUMBERING.get(found.marker, '1'))}."
            marker = item.marker_label or ("-" if found.marker == "bullet" else counted)
            text = self.blocks(item.blocks)
            # A list that resumes at a deeper level comes inside an item with no text of its own.
            is_wrapper = all(block.list for block in item.blocks)
            items.append(text if is_wrapper else markdown.list_item(marker, text))
        return "\n".join(filter(None, items))

    def _table(self, table: anydoc.Table) -> str:
        texts = [[self.blocks(s.cell.blocks) if s.cell else "" for s in row] for row in table.grid]
        if table.kind == "layout" or all(len(row) < 2 for row in texts):
            return "\n\n".join(text for row in texts for text in row)
        for row, slots in zip(texts, table.grid, strict=True):
            for column, slot in enumerate(slots):
                if slot.origin_row is not None and slot.origin_col is not None:
                    origin = table.grid[slot.origin_row][slot.origin_col].cell
                    spans_the_row = bool(origin and origin.col_span == len(slots))
                    text = texts[slot.origin_row][slot.origin_col]
                    row[column] = markdown.merged(text, spans_the_row)
        return markdown.table(texts)
