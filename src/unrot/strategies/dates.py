"""The periods that an English question names, such as "last March" or "since Q2 2025"."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date, timedelta

from unrot.core.words import MONTHS, SMALL_NUMBERS

_DAY = timedelta(days=1)
_MONTH = rf"(?:{'|'.join(MONTHS)}|(?:{'|'.join(m[:3] for m in MONTHS)}|sept)\b\.?)"
_COUNTS = SMALL_NUMBERS[1:13]
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_TIME = r"(?:(?:t|,? )\d.*)?"
_ISO = re.compile(rf"(\d{{4}})(?:[-/.](\d\d?)(?:[-/.](\d\d?){_TIME})?)?")
_SPELLED = re.compile(
    rf"(?:\w+day,? |\w{{3}}, )?(?:(\d\d?)[a-z.]{{0,2}}[ -])?({_MONTH})"
    rf"(?: (\d\d?)[a-z]{{0,2}})?,?[ -](\d{{4}}){_TIME}"
)
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}){_TIME}")
_LEADING = re.compile(
    r"\b(before|prior to|earlier than|after|later than|since|until|till|by|through|up to|as of"
    r"|between|from)\s+(?:the\s+(?:end|start|beginning)\s+of\s+)?$"
)
_RANGE = re.compile(r"\s*(?:to|through|until|till|[-–])\s*")


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    any_year: bool = False  # "in March"; only the month counts

    def overlaps(self, other: Period) -> bool:
        if self.any_year:
            return other.first.month <= self.last.month and self.first.month <= other.last.month
        return other.first <= self.last and self.first <= other.last

    def __str__(self) -> str:
        if self.any_year:
            return f"any {MONTHS[self.first.month - 1].title()}"
        first = "" if self.first == date.min else f"from {self.first}"
        return f"{first} {'' if self.last == date.max else f'to {self.last}'}".strip()


def read_date(value: str, *, day_first: bool = True) -> Period | None:
    """A value that is a year, month, day or time, such as 2026-03, 14 Mar 2026 or 14/03/2026."""
    text = " ".join(value.lower().split())
    try:
        if found := _ISO.fullmatch(text):
            return _period(*found.groups())
        if found := _SPELLED.fullmatch(text):
            return _period(found[4], _month_number(found[2]), found[1] or found[3])
        if found := _YEAR_LAST.fullmatch(text):
            day, month = found.group(1, 2) if day_first else found.group(2, 1)
            return _period(found[3], month, day)
    except ValueError:
        pass
    return None


def read_dates(values: Collection[str]) -> dict[str, set[Period]]:
    """What each value may mean. 01/02/2026 means both days, unless another value settles it."""
    orders = [{v: read_date(v, day_first=first) for v in values} for first in (True, False)]
    readable = [{value for value, period in order.items() if period} for order in orders]
    either = readable[0] | readable[1]
    fitting = [order for order, read in zip(orders, readable, strict=True) if read == either]
    return {v: {period for order in fitting or orders if (period := order[v])} for v in values}


def periods_in(question: str, today: date) -> list[Period]:
    """Empty where the question names no period, or one that cannot be read with confidence."""
    text = question.lower()
    mentions: list[tuple[int, int, Period]] = []
    for pattern, read in _FORMS:
        for found in pattern.finditer(text):
            if any(start < found.end() and found.start() < end for start, end, _ in mentions):
                continue
            try:
                mentions.append((*found.span(), read(found, today)))
            except (ValueError, OverflowError):
                return []
    periods: list[Period] = []
    done, lead = 0, ""
    for start, end, period in sorted(mentions, key=lambda mention: mention[0]):
        gap, done = text[done:start], end
        closes_range = _RANGE.fullmatch(gap) or (lead == "between" and gap.strip() == "and")
        lead = leading[1] if (leading := _LEADING.search(gap)) else ""
        if periods and closes_range:
            opening = periods.pop()
            if period.any_year:
                return []
            first = opening.first
            if opening.any_year:
                first = first.replace(year=period.last.year - (first.month > period.last.month))
            period = Period(min(first, period.first), max(period.last, first))
        elif lead not in ("", "between", "from") or text[end:].startswith((" onward", " or later")):
            if period.any_year:
                return []
            period = _open_ended(lead, period)
        periods.append(period)
    return periods


def _open_ended(lead: str, period: Period) -> Period:
    # The named period stays in, since "after the March outage" needs March's report too.
    if lead in ("after", "later than", "since", "from", ""):
        return Period(period.first, date.max)
    return Period(date.min, period.last)


def _period(year: str | int, month: str | int | None = None, day: str | None = None) -> Period:
    if month is None:
        return _months(int(year), 1, 12)
    first = date(int(year), int(month), int(day or 1))
    return Period(first, first) if day else _months(first.year, first.month, 1)


def _months(year: int, month: int, count: int) -> Period:
    """`month` may lie outside 1 to 12."""
    first, end = (divmod(year * 12 + month - 1 + offset, 12) for offset in (0, count))
    return Period(date(first[0], first[1] + 1, 1), date(end[0], end[1] + 1, 1) - _DAY)


def _month_number(name: str) -> int:
    return [month[:3] for month in MONTHS].index(name[:3]) + 1


def _unit_ago(unit: str, count: int, today: date) -> Period:
    """The calendar day, week, month, quarter or year that lies `count` before today's."""
    if unit == "day":
        return Period(today - count * _DAY, today - count * _DAY)
    if unit == "week":
        monday = today - (today.weekday() + 7 * count) * _DAY
        return Period(monday, monday + 6 * _DAY)
    size = _MONTHS_IN[unit]
    return _months(today.year, (today.month - 1) // size * size + 1 - count * size, size)


def _count(text: str | None) -> int:
    return int(text) if text and text.isdigit() else _COUNTS.index(text or "one") + 1


def _year(text: str, today: date) -> int:
    return int(text) if text.isdigit() else today.year - text.startswith("last")


def _relative_month(found: re.Match[str], today: date) -> Period:
    month = _month_number(found[2])
    return _period(today.year - (found[1] != "this" and month >= today.month), month)


def _any_year(found: re.Match[str], today: date) -> Period:
    month = _period(2001, _month_number(found[1]))
    return Period(month.first, month.last, any_year=True)


_UNIT = "day|week|month|quarter|year"
_YEAR = r"(?:19|20)\d\d|(?:last|this) year"
_NTH = r"(\d{1,2})(?:st|nd|rd|th)?"
_Reader = Callable[[re.Match[str], date], Period]
_READERS: dict[str, _Reader] = {
    r"((?:19|20)\d\d)-(0[1-9]|1[0-2])(?:-(\d\d))?": lambda m, _: _period(m[1], m[2], m[3]),
    # A day widens to its month: reports are often dated some days after what they describe.
    rf"(?:{_NTH} (?:of )?)?({_MONTH})(?: {_NTH})?,? (?:of )?({_YEAR})": lambda m, today: _period(
        _year(m[4], today), _month_number(m[2])
    ),
    rf"q([1-4]),? (?:of )?({_YEAR})": lambda m, today: _months(
        _year(m[2], today), int(m[1]) * 3 - 2, 3
    ),
    rf"(last|this past|this) ({_MONTH})": _relative_month,
    rf"(?:(?:last|past)(?= (?:{_COUNT}) )|past|(?<=in the )last)(?: ({_COUNT}))? ({_UNIT})s?"
    r"(?! of)": lambda m, today: Period(_unit_ago(m[2], _count(m[1]), today).first, today),
    rf"(?<!the )(last|this) ({_UNIT})(?! of)": lambda m, today: _unit_ago(
        m[2], m[1] == "last", today
    ),
    rf"({_COUNT}) ({_UNIT})s? ago": lambda m, today: _unit_ago(m[2], _count(m[1]), today),
    "yesterday": lambda _, today: _unit_ago("day", 1, today),
    # Alone, "may" and "march" are verbs, "April" is a name, and 2048 is a number.
    r"(?:(?<=\bin )|(?<=\bduring )|(?<=\bbetween )|(?<=\bfrom )|(?<=\band )|(?<=\bor )|(?<=\bto ))"
    rf"({_MONTH})(?!['’]s)": _any_year,
    r"(?:(?<=\bin )|(?<=\bduring )|(?<=\bbetween )|(?<=\bfrom )|(?<=\band )|(?<=\bor )|(?<=\bto )"
    r"|(?<=\bsince )|(?<=\bbefore )|(?<=\bafter )|(?<=\buntil )|(?<=\bof ))((?:19|20)\d\d)": (
        lambda m, _: _period(m[1])
    ),
}
_FORMS = [(re.compile(rf"(?<!\w)(?:{form})(?!\w)"), read) for form, read in _READERS.items()]
