from __future__ import annotations

import asyncio
import re
from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from unrot.core.reply import Edit, Model
from unrot.core.request import Document, Request
from unrot.core.words import FUNCTION_WORDS, split_words
from unrot.strategies.base import Rewrite
from unrot.strategies.budget import NO_DOCUMENTS, size_of
from unrot.strategies.cutting import marked_template, selection_edit
from unrot.strategies.dates import periods_in, read_date, read_dates
from unrot.strategies.duplicates import find_duplicates
from unrot.strategies.passages import question_of
from unrot.strategies.spans import assemble, whole_spans

_TODAY = re.compile(r"\btoday(?: is|['’]s date(?: is|:)|:) (\d{4}-\d\d-\d\d)\b", re.IGNORECASE)
_EXCLUDES = re.compile(
    r"\b(?:other than|except|excluding|besides|apart from|outside|unlike|(?:which|what|any) other"
    r"|else|(?:not|n['’]t) (?:in|from|during|about|on|for))\b",
    re.IGNORECASE,
)


def _listed(value: object) -> object:
    return [n.strip() for n in value.split(",") if n.strip()] if isinstance(value, str) else value


class Filter(Rewrite):
    """Drop documents whose metadata the question rules out, and near-duplicates."""

    name = "filter"
    has_versions = True

    version: Annotated[int, Field(ge=1, le=2)] = 2
    """1 is for older runs and policies: nothing tells the model that documents were dropped."""
    by: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ("date", "service")
    """The metadata fields to compare with the question. Letter case does not matter."""
    today: date | None = None
    """What "last March" counts from. By default the request's "Today is ...", or else the clock."""
    missing: Literal["keep", "drop"] = "keep"
    """What becomes of a document that lacks a field which the question names."""
    duplicates: Literal["keep", "copies", "reworded"] = "copies"
    """Which near-duplicates to drop. `reworded` ones may also swap a few lower-case words."""
    similarity: Annotated[float, Field(gt=0, le=1)] = 0.9
    """The share of words that near-duplicates have in common."""

    async def rewrite(self, request: Request, model: Model) -> tuple[Request, Edit]:
        return await asyncio.to_thread(self._filter, request)

    def _filter(self, request: Request) -> tuple[Request, Edit]:
        before = size_of(request)
        if not request.documents:
            return self._unchanged(request, before, NO_DOCUMENTS)
        question = _TODAY.sub("", question_of(request))
        kept, notes = self._by_metadata(request, question)
        if self.duplicates != "keep":
            values = {value for d in request.documents for value in _values(d, *self.by)}
            names = set(_parts(" ".join([question, *values]))) - FUNCTION_WORDS
            reworded = self.duplicates == "reworded"
            repeats = find_duplicates(kept, names, self.similarity, reworded=reworded)
            kept = {index: document for index, document in kept.items() if index not in repeats}
            notes.append(f"dropped {len(repeats):,} near-duplicates")
        if len(kept) == len(request.documents):
            return self._unchanged(request, before, "; ".join(notes))
        whole = whole_spans(request.documents, kept)
        template = marked_template(request, len(kept)) if self.version > 1 else request.template
        shorter = replace(request, documents=assemble(request, whole), template=template)
        return shorter, selection_edit(self.name, "; ".join(notes), request, before, shorter, whole)

    def _by_metadata(
        self, request: Request, question: str
    ) -> tuple[dict[int, Document], list[str]]:
        kept = everything = dict(enumerate(request.documents))
        if _EXCLUDES.search(question):
            return kept, ["the question may name what it does not want, so metadata was not used"]
        notes, matched = [], set(kept)
        for field in self.by:
            held = {index: _values(document, field) for index, document in everything.items()}
            values = {value for own in held.values() for value in own}
            wanted, named = self._wanted(values, question, request)
            if not named:
                notes.append(_why_unused(field, values))
                continue
            fits = {index for index, own in held.items() if wanted.intersection(own)}
            lacking = {index for index, own in held.items() if not own}
            matched &= fits | lacking
            if not matched & fits:
                # The question may have been misread, and the answer may be in any document.
                return everything, [f"no document fits the question with {field} {named}"]
            allowed = fits | lacking if self.missing == "keep" else fits
            notes.append(f"dropped {len(kept.keys() - allowed):,} without {field} {named}")
            kept = {index: document for index, document in kept.items() if index in allowed}
        return (kept, notes) if kept else (everything, ["no document has all the fields"])

    def _wanted(self, values: set[str], question: str, request: Request) -> tuple[set[str], str]:
        """The values that the question allows, and what it named."""
        dates = read_dates(values)
        if sum(map(bool, dates.values())) * 2 > len(values):
            periods = periods_in(question, self._today(request))
            wanted = {
                value
                for value, dated in dates.items()
                if not dated or any(period.overlaps(day) for period in periods for day in dated)
            }
            return wanted, " or ".join(map(str, periods))
        asked = f" {' '.join(_parts(question))} "
        wanted = {value for value in values if _is_named(value, asked, question)}
        return wanted, " or ".join(sorted(wanted))

    def _today(self, request: Request) -> date:
        if self.today:
            return self.today
        stated = _TODAY.search(f"{request.query}\n{request.instruction}\n{request.system}")
        day = read_date(stated[1]) if stated else None
        return day.first if day else date.today()


def _why_unused(field: str, values: set[str]) -> str:
    if not values:
        return f"no document has a {field}"
    if field.casefold() == "date" and not any(read_dates(values).values()):
        return f"a date such as {min(values)[:30]!r} cannot be read: write it like 2026-03-14"
    return f"the question names no {field}"


def _values(document: Document, *fields: str) -> list[str]:
    wanted = {field.casefold() for field in fields}
    return [str(v) for k, v in document.metadata.items() if v and str(k).casefold() in wanted]


def _parts(text: str) -> list[str]:
    return split_words(text.casefold())


def _is_named(value: str, asked: str, question: str) -> bool:
    words = " ".join(_parts(value))
    if words in FUNCTION_WORDS:  # the team "IT" is not named by "it"
        return value.isupper() and value in split_words(question)
    return bool(words) and f" {words} " in asked
