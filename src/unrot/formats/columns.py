"""Finding a wanted column under the names that people give it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from unrot.core.errors import InputError


@dataclass(frozen=True, slots=True)
class Column:
    """Names match whatever their case, spaces, punctuation or plural."""

    name: str
    synonyms: tuple[str, ...] = ()  # two of these in one file are ambiguous
    fallbacks: tuple[str, ...] = ()  # vaguer names, in order, used where none of the above is
    required: bool = False
    numbered: bool = False  # `answer`, `answer 2`, `answer 3` are read as one list

    def find(self, header: Sequence[str]) -> list[int]:
        """The positions that hold this column, or that compete for it."""
        keys = [self._key(name) for name in header]
        for names in [(self.name, *self.synonyms), *[(name,) for name in self.fallbacks]]:
            wanted = {_key(name) for name in names}
            if found := [at for at, key in enumerate(keys) if key in wanted]:
                return found
        return []

    def find_unambiguous(self, header: Sequence[str], where: str) -> list[int]:
        found = self.find(header)
        names = [header[at] for at in found]
        is_series = len({self._key(name) for name in names}) == 1
        if len(found) > 1 and not (is_series and len(set(map(_key, names))) == len(names)):
            raise InputError(
                f"{where}: the columns {names[0]!r} and {names[1]!r} could both be the "
                f"{self.name}. Rename or remove the one that is not."
            )
        return found

    def _key(self, name: str) -> str:
        return _key(name).rstrip("0123456789").removesuffix("s") if self.numbered else _key(name)


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    name = unicodedata.normalize("NFKC", name[:100]).casefold()
    return re.sub(r"[\W_]+", "", re.sub(r"\([^\d()]*\)", "", name)).removesuffix("s")
