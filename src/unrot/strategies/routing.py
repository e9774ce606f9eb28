"""Which documents a question names, by file name, title, first heading or other metadata."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable

from unrot.core.bm25 import new_stemmer, terms
from unrot.core.request import Document

# The passages of the best-named document count this many times. It is a factor and not a filter,
# so that a passage which matches far better still wins when a name matches by chance.
_BEST_FACTOR = 2.5
_SHARPNESS = 4  # a document that matches half as well as the best gets almost nothing
_ABBREVIATION_WEIGHT = 0.7
_LONGEST_NAME = 200
_POSITIONS = frozenset(["row", "page", "page_starts", "page_label", "start_index"])

_SUFFIXES = re.compile(r"(?:\.[A-Za-z][A-Za-z0-9]{0,4}){1,2}$")
_JOINT = re.compile(r"(?<=[^\W\d_]{2})(?=\d)|(?<=\d{4})(?=[^\W\d_])")
_CAMEL_JOINT = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W_]+")
_SHORT_YEAR = re.compile(r"(?:\b[A-Z]{2}|['’])(\d\d)\b")


def name_of(document: Document) -> str:
    """The document's short metadata values, less those that only give a position."""
    values = (str(value) for key, value in document.metadata.items() if key not in _POSITIONS)
    return " ".join([_SUFFIXES.sub("", v) for v in values if len(v) <= _LONGEST_NAME])


def with_parts(text: str) -> str:
    """The text, then the parts of words such as FY2018 and 2024Q2."""
    return " ".join([text, *(_JOINT.sub(" ", w) for w in _WORD.findall(text) if _JOINT.search(w))])


class DocumentNames:
    def __init__(self, names: Iterable[str]) -> None:
        """Documents with equal names, such as the pages of one file, count as one."""
        self._documents: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            self._documents[name].append(index)
        self._names_with: dict[str, list[str]] = defaultdict(list)
        stemmer = new_stemmer()
        for name in self._documents:
            for term in set(terms(_JOINT.sub(" ", _CAMEL_JOINT.sub(" ", name)), stemmer)):
                self._names_with[term].append(name)

    def factors(self, question: str) -> dict[int, float]:
        """What to multiply scores by, for each document whose name the question matches."""
        matches: dict[str, float] = defaultdict(float)
        for term, weight in self._asked(question).items():
            for name in (names := self._names_with.get(term, [])):
                matches[name] += weight * math.log(len(self._documents) / len(names))
        best = max(matches.values(), default=0)
        return {
            index: 1 + (_BEST_FACTOR - 1) * (match / best) ** _SHARPNESS
            for name, match in matches.items()
            if match
            for index in self._documents[name]
        }

    def _asked(self, question: str) -> dict[str, float]:
        """The question's terms in the forms that names take, with their weights."""
        stemmer = new_stemmer()
        words = _WORD.findall(_JOINT.sub(" ", question))
        # File names run words together, as in BESTBUY and 10K.
        joined = ["".join(words[i : i + n]) for n in (2, 3) for i in range(len(words) - n + 1)]
        years = [f"20{year}" for year in _SHORT_YEAR.findall(question)]
        exact = terms(" ".join([_JOINT.sub(" ", question), *joined, *years]), stemmer)
        capitalised = terms(" ".join(w for w in words if w.istitle() or w.isupper()), stemmer)
        openings = tuple(t for t in capitalised if len(t) >= 3 and t not in self._names_with)
        longer = [term for term in self._names_with if term.startswith(openings)]
        return dict.fromkeys(longer, _ABBREVIATION_WEIGHT) | dict.fromkeys(exact, 1.0)
