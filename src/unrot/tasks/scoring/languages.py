"""What the scorer knows of a language: cues, stems, and the names of numbers, units and months."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any, Generic, NamedTuple, TypeVar

import Stemmer

from unrot.tasks.scoring.tokens import Token, tokenize

T = TypeVar("T")


class Unit(NamedTuple):
    measures: str
    size: Decimal


PERCENT = Unit("percent", Decimal(1))
# By their names in the Unicode CLDR, which has their spellings in every language.
_UNITS = {
    "duration": "millisecond 0.001 second 1 minute 60 hour 3600 day 86400 week 604800",
    "duration in months": "month 1 quarter 3 year 12 decade 120 century 1200",
    "length": "millimeter 0.001 centimeter 0.01 meter 1 kilometer 1000 inch 0.0254 foot 0.3048 "
    "mile 1609.344",
    "mass": "milligram 0.001 gram 1 kilogram 1000 tonne 1000000 ounce 28.3495 pound 453.59237",
    "volume": "milliliter 0.001 liter 1 gallon 3.78541",
    "digital": "kilobyte 1 megabyte 1e3 gigabyte 1e6 terabyte 1e9",
    "digital in bits": "kilobit 1 megabit 1e3 gigabit 1e6",
    "power": "watt 1 kilowatt 1e3 megawatt 1e6",
    "temperature in Celsius": "celsius 1",
    "temperature in Fahrenheit": "fahrenheit 1",
}
_CURRENCIES = {
    "USD": "$, US$, dollar, dollars",
    "EUR": "€",
    "GBP": "£",
    "JPY": "yen",
    "CNY": "yuan, RMB, 元",
    "INR": "₹, rupee, rupees, Rs",
    "RUB": "₽",
    "KRW": "₩",
    "CHF": "franc, francs",
    "PLN": "zł",
}
_ENGLISH_SCALES = {"hundred": 2, "thousands": 3, "lakh": 5, "millions": 6, "mn": 6, "crore": 7}
_ENGLISH_SCALES |= {"billions": 9, "bn": 9}
_ENGLISH_UNITS = {"per cent": "percent", "percentage point*": "percent", "metre*": "meter"}
_ENGLISH_UNITS |= {"kilometre*": "kilometer", "litre*": "liter", "h": "hour", "lbs": "pound"}
_SETTINGS = ("stemmer", "script", "inflects_names")
_PLURAL_FORMS = (1, 2, 5, 1.5)  # between them, these take every form of a noun after a number


class PhraseTable(Generic[T]):
    """Finds the longest known phrase at a place in a text."""

    def __init__(self, meanings: Iterable[tuple[str, T]]) -> None:
        self._by_start: dict[str, list[tuple[list[str], bool, T]]] = defaultdict(list)
        for phrase, meaning in meanings:
            words = phrase.rstrip("*").split()
            if not re.fullmatch(r"[a-z ]+\*?", phrase):  # tokenizing them all would slow the start
                words = [token.word for token in tokenize(unicodedata.normalize("NFKC", phrase))]
            if words:
                self._by_start[words[0][:2]].append((words, phrase.endswith("*"), meaning))

    def at(self, tokens: Sequence[Token], start: int) -> tuple[int, list[T]]:
        """The phrase's length in tokens, and its meanings."""
        size = 0
        meanings: list[T] = []
        candidates = self._by_start.get(tokens[start].word[:2], ()) if start < len(tokens) else ()
        for words, is_prefix, meaning in candidates:
            if len(words) < size or not tokens[start].word.startswith(words[0]):
                continue
            here = tokens[start : start + len(words)]
            said = [token.word for token in here if token.clause == here[0].clause]
            if is_prefix:
                said[-1] = said[-1][: len(words[-1])]
            if said == words:
                meanings = [*meanings, meaning] if len(words) == size else [meaning]
                size = len(words)
        return size, meanings


class Language:
    """One language together with English, whose words turn up in replies in any language."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.codes = list(dict.fromkeys([code, "en"]))
        table = _tables()[code]
        self.inflects_names: bool = table.get("inflects_names", False)
        self._stemmer: str = table.get("stemmer", "english")
        listed = [entry for code in self.codes for entry in _entries(code)]
        self.function_words = frozenset(word for word, cue in listed if cue == "function")
        self.copulas = frozenset(word for word, cue in listed if cue == "is")
        self.cues = PhraseTable(entry for entry in listed if entry[1] not in ("function", "is"))

    def stem(self, word: str) -> str:
        return _stem(self._stemmer, word)

    @cached_property
    def decimal_mark(self) -> str:
        from babel.numbers import get_decimal_symbol

        return get_decimal_symbol(self.code)

    @cached_property
    def scales(self) -> PhraseTable[int]:
        """Words such as "million", with their powers of ten."""
        from babel.numbers import format_compact_decimal

        powers: dict[str, int] = {}
        for code in self.codes:
            for power in range(3, 13):
                for count in _PLURAL_FORMS[:3]:
                    for form in ("long", "short"):
                        text = format_compact_decimal(
                            count * 10**power, format_type=form, locale=code
                        )
                        if found := re.fullmatch(rf"{count}\s*(\D+)", text):
                            powers.setdefault(found[1], power)
        return PhraseTable([*powers.items(), *_ENGLISH_SCALES.items()])

    @cached_property
    def units(self) -> PhraseTable[Unit]:
        from babel.numbers import get_currency_name
        from babel.units import format_unit

        known = {"percent": PERCENT}
        names = [("%", PERCENT)]
        for measures, listed in _UNITS.items():
            for name, size in zip(listed.split()[::2], listed.split()[1::2], strict=True):
                known[name] = Unit(measures, Decimal(size))
        for name, unit in known.items():
            family = "concentr" if unit == PERCENT else unit.measures.split()[0]
            spellings = {
                format_unit(count, f"{family}-{name}", length, locale=code)
                for code in self.codes
                for count in _PLURAL_FORMS
                for length in ("long", "short")
            }
            names += [(re.sub(r"\d[.,]?\d?", "", text), unit) for text in spellings]
        names += [(text, known[name]) for text, name in _ENGLISH_UNITS.items()]
        for currency, signs in _CURRENCIES.items():
            spelled = {get_currency_name(currency, n, c) for c in self.codes for n in (1, 2, 5)}
            unit = Unit(currency, Decimal(1))
            names += [(text, unit) for text in (currency, *signs.split(", "), *spelled)]
        return PhraseTable(entry for entry in names if entry[0].strip() not in self.function_words)

    @cached_property
    def months(self) -> dict[str, int]:
        from babel.dates import get_month_names

        return {"sept": 9} | {
            name.casefold().rstrip("."): month
            for code in self.codes
            for width in ("wide", "abbreviated")
            for context in ("format", "stand-alone")
            for month, name in get_month_names(width, context, code).items()
        }

    @cached_property
    def small_numbers(self) -> PhraseTable[int]:
        """The numbers up to a hundred in words, with their inflected forms."""
        from unicode_rbnf import RbnfEngine

        spell = RbnfEngine.for_language(self.code).format_number
        return PhraseTable(
            (text, number)
            for number in range(101)
            for text in set(spell(number).text_by_ruleset.values())
            if text not in self.function_words
        )


def language_of(*texts: Sequence[Token]) -> Language:
    """The language whose words and script best fit the texts. The first text counts double."""
    votes = [_votes(tokens) for tokens in texts]
    for each, tokens in zip(votes, texts, strict=True):  # English wins a tie, but not with accents
        each["en"] -= each["en"] > 0 and not all(token.key == token.word for token in tokens[:20])
    others = [code for code in _tables() if any(each[code] > each["en"] for each in votes)]
    best = max(others, key=lambda c: votes[0][c] + sum(each[c] for each in votes), default="en")
    return _language(best)


_language = cache(Language)


def _votes(tokens: Sequence[Token]) -> dict[str, int]:
    votes: dict[str, int] = defaultdict(int)
    for token in tokens[:200]:
        # "Los" in a name says nothing, and nor does the "e" of "e-mail".
        is_name = token.is_capitalized and token is not tokens[0] and len(token.word) < 7
        if not is_name and (len(token.word) > 1 or len(tokens) > 2 or not token.word.isascii()):
            for code in _clues().get(token.word, ()):
                votes[code] += 1
        if not token.word.isascii() and token.word[0].isalpha():
            for code in _clues().get(unicodedata.name(token.word[0], "?").split()[0], ()):
                votes[code] += 1
    return votes


@cache
def _clues() -> dict[str, set[str]]:
    """The languages that a word, or a script's name, points to."""
    clues = defaultdict(set)
    for code, table in _tables().items():
        words = [word.rstrip("*") for phrase, _ in _entries(code) for word in phrase.split()]
        for clue in [*words, *table.get("script", "").split()]:
            clues[clue].add(code)
    return dict(clues)


def _entries(code: str) -> list[tuple[str, str]]:
    lists = {cue: text for cue, text in _tables()[code].items() if cue not in _SETTINGS}
    return [(phrase.strip(), cue) for cue, text in lists.items() for phrase in text.split(",")]


@cache
def _tables() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("languages.toml").read_text("utf-8"))


@lru_cache(maxsize=50_000)
def _stem(algorithm: str, word: str) -> str:
    return str(Stemmer.Stemmer(algorithm, 0).stemWord(word))  # one each: threads cannot share it
