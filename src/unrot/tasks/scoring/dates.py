"""Compare a reply's dates with a gold answer that is a date."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from unrot.core.words import MONTHS
from unrot.tasks.scoring.mentions import Mention, ParsedCase
from unrot.tasks.scoring.parsing import Text

_LINKS = ("of", "de", "del", "the", "年", "년")
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)  # they differ in every field
_MONTH_MARKS, _DAY_MARKS = ("月", "월"), ("日", "号", "일")

Fields = tuple[int | None, int | None, int | None]  # year, month and day, where given


class Date(NamedTuple):
    place: range
    readings: set[Fields]  # 03/04/2024 has two


def read_dates(text: Text) -> list[Date]:
    """Dates that give at least a month and one more field."""
    dates: list[Date] = []
    for start in range(len(text.tokens)):
        if dates and start in dates[-1].place:
            continue
        parts = list(itertools.islice(_parts(text, start), 3))
        for size in range(len(parts), 0, -1):
            written = "".join(part for part, _ in parts[:size])
            has_month = any(character.isalpha() for character in written)
            is_numeric = any(written.count(mark) == 2 for mark in "-/.") and len(written) >= 8
            if ((has_month and size > 1) or is_numeric) and (readings := _parse(written)):
                dates.append(Date(range(start, parts[size - 1][1]), readings))
                break
    return dates


def _parts(text: Text, start: int) -> Iterator[tuple[str, int]]:
    """The fields that follow, with months in English, and where each ends."""
    tokens, at = text.tokens, start
    while at < len(tokens) and tokens[at].gap.strip(" .,/-") * (at > start) == "":
        token, following = tokens[at], tokens[at + 1].word if at + 1 < len(tokens) else ""
        gap = token.gap if at > start and token.gap in ("-", "/") else " " * (at > start)
        if token.kind in ("number", "ordinal") and len(token.word) <= 10:
            at += 1 + (following in (*_MONTH_MARKS, *_DAY_MARKS))
            is_month = following in _MONTH_MARKS and token.word.isdecimal()
            yield gap + (MONTHS[(int(token.word) - 1) % 12] if is_month else token.word), at
        elif len(token.word) > 2 and token.word in text.language.months and token.text != "may":
            at += 1
            yield gap + MONTHS[text.language.months[token.word] - 1], at
        elif at > start and token.word in _LINKS:
            at += 1
        else:
            return


@lru_cache(maxsize=4096)
def _parse(written: str) -> set[Fields]:
    from dateutil.parser import parse

    readings: set[Fields] = set()
    for day_first in (False,) if written[:4].isdecimal() else (False, True):
        try:  # a field that follows the default was not given
            one, two = (parse(written, default=d, dayfirst=day_first) for d in _DEFAULTS)
        except (ValueError, OverflowError):
            continue
        year, month, day = (
            a if a == b else None
            for a, b in zip(one.timetuple()[:3], two.timetuple(), strict=False)
        )
        if month and one.time() == _DEFAULTS[0].time():
            readings.add((year, month, day))
    return readings


def gold_date(gold: Text) -> Date | None:
    dates = read_dates(gold)
    others = set(gold.content_in(gold.whole)) - {at for d in dates for at in d.place}
    only_letters = all(len(gold.stems[at]) == 1 and gold.stems[at].isalpha() for at in others)
    return dates[0] if len(dates) == 1 and only_letters else None


def date_mentions(wanted: Date, parsed: ParsedCase) -> Iterator[Mention]:
    reply = parsed.reply
    dates = read_dates(reply)
    taken = {at for date in dates for at in date.place}
    years = [n for n in reply.numbers if n.is_year and n.place.start not in taken]
    for date in dates:
        verdicts = [_compare(gold, said) for gold in wanted.readings for said in date.readings]
        is_gold, doubt = max(verdicts)
        if is_gold and len(wanted.readings) > 1 and date.readings != wanted.readings:
            doubt = "the gold answer's day and month could be either way round"
        if is_gold and reply.cue_before(date.place.start, "above", "below"):
            is_gold = bool(parsed.evidence.cues("above", "below"))
            doubt = "the reply gives it as a bound"
        yield Mention(date.place, is_gold, doubt, "date")
    for year in years:
        is_part = any(gold[0] == year.value for gold in wanted.readings)
        yield Mention(year.place, False, "the reply gives only the year" * is_part, "year")


def _compare(gold: Fields, said: Fields) -> tuple[bool, str]:
    if any(a and b and a != b for a, b in zip(gold, said, strict=True)):
        return False, ""
    if gold[2] and not said[2]:
        return False, "the reply leaves out the day"
    return True, "the reply leaves out the year" if gold[0] and not said[0] else ""
