"""Whether a text states a value. This screens the filler, so any change here changes prompts."""

from __future__ import annotations

import re
from functools import lru_cache

from unrot.core.words import MONTHS, SMALL_NUMBERS, TENS, without_accents

# Fewer scripts than `core.words.UNSPACED`. Adding one would change stored runs' filler.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(
    r"(?:(?<![\w)%-])-)?\d+(?:[.:]\d+)+|(?<![\w)%-])-\d+"  # 3.5, 10:30, -4
    rf"|[{_UNSPACED}\u2600-\u27bf\U0001f300-\U0001faff]"
    rf"|[^\W_{_UNSPACED}]+(?:\+\+|#(?!\w))?"
)
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
_DOTTED_INITIALS = re.compile(r"\b(?:[a-z]\.){2,}")
_NUMBER_SUFFIX = re.compile(r"(?<=\d)(?:st|nd|rd|th|\.00?(?!\.\d))\b")
_GLUED_UNIT = re.compile(r"(?<![\w-])(\d+)(ms|s|h|am|pm|kg|g|km|m|cm|mm|[kmgt]b)\b")
_DAY_FIRST = re.compile(rf"\b(\d{{1,2}}) (?:of )?({'|'.join(MONTHS)})\b")
_SHORT_MONTHS = {month[:3]: month for month in MONTHS} | {"sept": "september"}
_SHORT_MONTH = re.compile(
    rf"\b({'|'.join(_SHORT_MONTHS)})\b\.?(?= \d)|(?<=\d )({'|'.join(_SHORT_MONTHS)})\b"
)
_ISO_DATE = re.compile(r"(?<![\w-])([12]\d{3})([-/])(0[1-9]|1[0-2])\2([0-3]\d)(?![\w-])")
_FULL_HOUR = re.compile(r"(?<![\d:])(\d\d?):00(?= ?[ap]m\b)")
_DIGITS = {word: str(n) for n, word in enumerate(SMALL_NUMBERS)} | {
    word: str(20 + 10 * n) for n, word in enumerate(TENS)
}
_COMPOUND_NUMBER = re.compile(rf"\b({'|'.join(TENS)})[- ]({'|'.join(SMALL_NUMBERS[1:10])})\b")
_ARTICLES = {"a", "an", "the"}
# In brackets, at the end of a gold answer.
REMARK = re.compile(r"\s+\([^()]*\)\.?$")
_LEAD_IN = re.compile(
    r"^(?:(?:in|on|at) (?=[\dA-Z]|the |my |our |your )|(?:about|around|roughly|my|our|your) )+"
)
_LAST_NOUN = re.compile(r"\b(?:[a-z]{3,}[a-rt-z]|[A-Z][a-z]+day)s?$")
_VERDICTS = {"true": "yes", "false": "no"}


def fold(text: str) -> str:
    """Without letter case, accents or thousands separators."""
    if not text.isascii():
        text = without_accents(text).replace("−", "-").replace("’", "'")
    text = text.casefold()
    return _THOUSANDS.sub("", text) if "," in text else text


def fold_for_screening(text: str) -> str:
    """Holds every key word that `fold(text)` does. Most prose turns to ASCII, which is quicker."""
    for mark in "“”‘’—":
        text = text.replace(mark, "'")
    return fold(text)


def words(text: str) -> list[str]:
    """Comparable words: no punctuation or articles, numbers as digits, dates month first."""
    text = _DOTTED_INITIALS.sub(lambda initials: initials[0].replace(".", ""), fold(text))
    text = _COMPOUND_NUMBER.sub(lambda n: str(int(_DIGITS[n[1]]) + int(_DIGITS[n[2]])), text)
    text = _GLUED_UNIT.sub(r"\1 \2", _FULL_HOUR.sub(r"\1", _NUMBER_SUFFIX.sub("", text)))
    text = _SHORT_MONTH.sub(lambda month: _SHORT_MONTHS[month[1] or month[2]], text)
    text = _DAY_FIRST.sub(lambda date: f"{date[2]} {int(date[1])}", text)
    text = _ISO_DATE.sub(lambda d: f", {MONTHS[int(d[3]) - 1]} {int(d[4])} {d[1]}", text)
    found = [_DIGITS.get(word, word) for word in _WORD.findall(text)]
    return [word for word in found if word not in _ARTICLES] or found


def occurrences(text: list[str], value: list[str]) -> list[int]:
    size = len(value)
    return [
        i
        for i, word in enumerate(text)
        if size and word == value[0] and text[i : i + size] == value
    ]


def mentions(text: str, value: str) -> bool:
    """Whole words only: "145" and "4.5" do not mention "45"."""
    wanted = words(value)
    if not wanted:
        return bool(value.strip()) and value.strip() in text
    return bool(occurrences(words(text), wanted))


@lru_cache(maxsize=1024)
def key_words(value: str) -> tuple[str, ...]:
    """Folded text that holds none of these cannot mention `value`: a quick first test."""
    parts = words(value)
    # A date may be written without its month's name.
    parts = [part for part in parts if part not in MONTHS] or [part[:3] for part in parts]
    word = max(parts, key=len, default="")
    if word.isdecimal() and len(word) <= 2:
        spelled = [name for name, digits in _DIGITS.items() if digits in (word, f"{word[0]}0")]
        return (word, *spelled)
    return (word, ".".join(word)) if word.isalpha() and len(word) <= 4 else (word,)


def forms_of(answer: str) -> list[str]:
    """An answer as a person typed it, then without the words that a right reply may lack."""
    bare = _LEAD_IN.sub("", REMARK.sub("", answer)).rstrip(".")
    forms = [answer, bare, bare.replace(" my ", " your "), bare.replace(" our ", " your ")]
    if bare.casefold() in _VERDICTS:
        forms.append(_VERDICTS[bare.casefold()])
    elif _LAST_NOUN.search(bare):
        forms.append(bare[:-1] if bare.endswith("s") else f"{bare}s")
    return list(dict.fromkeys(form for form in forms if form))
