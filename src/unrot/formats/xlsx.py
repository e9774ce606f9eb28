"""A workbook's cells as the spreadsheet shows them: `007` and `1.10`, not 7 and 1.1."""

from __future__ import annotations

import calendar
import datetime as dt
import io
import re
import warnings
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from unrot.core.errors import InputError
from unrot.formats.columns import Line
from unrot.formats.limits import MAX_CELLS
from unrot.formats.text import check_office_file, read_bytes

_LITERAL = r'"[^"]*"|\\.|\[[^\]]*\]|[_*].'
_NUMBER_PART = re.compile(rf"{_LITERAL}|(?P<digits>[#0?.][#0?,.]*(?:E[+-]0+)?)|.", re.IGNORECASE)
_DATE_PART = re.compile(rf"{_LITERAL}|AM/PM|y+|m+|d+|h+|s+|.", re.IGNORECASE)
_SECTION = re.compile(rf"(?:{_LITERAL}|[^;])+")
# These stand for "the reader's own short date", so what was typed is not in the file.
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm", "yyyy-mm-dd h:mm:ss", "yyyy-mm-dd hh:mm:ss")


def read_sheets(path: Path, hidden: list[str] | None = None) -> dict[str, list[Line]]:
    """The numbered rows that hold anything, for each visible sheet. `hidden` gets the others."""
    check_office_file(path)
    import openpyxl

    sheets: dict[str, list[Line]] = {}
    cells = 0
    data = io.BytesIO(read_bytes(path))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions that it drops
            for sheet in openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state != "visible":
                    if hidden is not None:
                        hidden.append(sheet.title)
                    continue
                sheet.reset_dimensions()  # many programs store a wrong sheet size
                rows = sheets[sheet.title] = []
                for number, row in enumerate(sheet.iter_rows(), 1):
                    cells += len(row) + 1
                    if cells > MAX_CELLS:
                        raise InputError(f"{path}: over the limit of {MAX_CELLS:,} cells.")
                    if any(cell.value is not None for cell in row):
                        rows.append((number, [shown(c.value, c.number_format) for c in row]))
    except InputError:
        raise
    except Exception as error:  # a damaged file can fail anywhere in the parser
        raise InputError(
            f"{path}: not a readable workbook ({error}). Open it and save a copy as .xlsx."
        ) from None
    return sheets


def shown(value: Any, code: str | None) -> str:
    """A cell's value under its number format."""
    code = code or "General"
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), code)
    if isinstance(value, dt.date | dt.time):
        return _moment(value, code)
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in code else "")
    return str(value).replace("_x000D_", "").replace("\r\n", "\n")


def _literal(part: str) -> str:
    if part[0] == "[":  # a colour, a condition, a locale, or a currency as in [$€-407]
        return part[2:-1].split("-")[0] if part[1] == "$" else ""
    if len(part) == 1:
        return part
    return "" if part[0] in "_*" else part[1:].removesuffix('"')


def _number(value: Decimal, code: str) -> str:
    sections = _SECTION.findall(code) or [code]
    has_own_sign = value < 0 and len(sections) > 1 and "@" not in sections[1]
    code = sections[has_own_sign]
    if fraction := re.search(r"\?+/(\?+|\d+)", code):
        largest = int(fraction[1].replace("?", "9"))
        whole, rest = divmod(abs(Fraction(value)).limit_denominator(largest), 1)
        return "-" * (value < 0) + (" ".join(str(part) for part in (whole, rest) if part) or "0")
    parts = list(_NUMBER_PART.finditer(code))
    masks = [part["digits"] for part in parts if part["digits"]]
    if not masks:
        return f"{value:f}"
    size = abs(value) * (100 if any(part[0] == "%" for part in parts) else 1)
    digits = _digits(size, "".join(masks))
    pieces = []
    # Right to left, since a mask such as 000-0000 gives its first group whatever is left over.
    for part in reversed(parts):
        if part["digits"]:
            cut = max(len(digits) - len(masks.pop()), 0) if len(masks) > 1 else 0
            pieces.append(digits[cut:])
            digits = digits[:cut]
        else:
            pieces.append(_literal(part[0]))
    return "-" * (value < 0 and not has_own_sign) + "".join(reversed(pieces)).strip()


def _digits(size: Decimal, mask: str) -> str:
    mask, scientific, _ = mask.upper().partition("E")
    size /= 1000 ** (len(mask) - len(mask.rstrip(",")))
    whole_mask, _, decimals_mask = mask.rstrip(",").partition(".")
    if scientific:
        return f"{float(size):.{len(decimals_mask)}E}"
    size = size.quantize(Decimal(10) ** -len(decimals_mask), ROUND_HALF_UP, Context(prec=400))
    whole, _, decimals = f"{size:{',' * (',' in whole_mask)}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(decimals_mask.count("0"), "0")
    return whole.zfill(whole_mask.count("0")) + (f".{decimals}" if decimals else "")


def _moment(value: dt.date | dt.time, code: str) -> str:
    if code.lower().replace("\\", "") in _LOCAL_DATES or code == "General":
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value)
    elif not isinstance(value, dt.datetime):
        value = dt.datetime.combine(value, dt.time())
    parts = _DATE_PART.findall(_SECTION.findall(code)[0])
    hour = (value.hour % 12 or 12) if "AM/PM" in code.upper() else value.hour
    month, day = calendar.month_name[value.month], calendar.day_name[value.weekday()]
    names = {"mmm": month[:3], "mmmm": month, "ddd": day[:3], "dddd": day}
    names |= {"am/pm": "AM" if value.hour < 12 else "PM", "yy": f"{value.year % 100:02}"}
    numbers = {"y": value.year, "m": value.month, "d": value.day, "h": hour, "s": value.second}
    text, previous = "", ""
    for at, part in enumerate(parts):
        unit = part[0].lower()
        if part.lower() in names:
            text += names[part.lower()]
        elif unit in numbers:
            is_minutes = unit == "m" and (previous == "h" or parts[at + 1 : at + 2] == [":"])
            text += f"{value.minute if is_minutes else numbers[unit]:0{len(part)}}"
        else:
            text += _literal(part)
        previous = unit if unit in numbers else previous
    return text.strip()
