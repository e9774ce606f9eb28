"""A text in cl100k_base, tokenized once, from which any run of tokens can be cut."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from unrot.core.tokens import Tokenizer

BLOCK = 2_048  # tokens. Whole blocks are decoded and counted once, and only a cut one again.


def _encoding() -> Any:
    import toktok

    return toktok._encoding("cl100k_base")  # its public functions count, and give no ids


def count(text: str) -> int:
    return int(_encoding().count(text))


def encode(text: str) -> Sequence[int]:
    return memoryview(_encoding().encode_to_buffer(text, disallowed_special=())).cast("I")


def token_bytes(token: int) -> bytes:
    return bytes(_encoding().decode_single_token_bytes(token))


def opens_character(token: int) -> bool:
    """A character can take several tokens."""
    return token_bytes(token)[0] & 0xC0 != 0x80


class TokenizedText:
    def __init__(self, ids: Sequence[int]) -> None:
        self.ids = ids
        self._edges: list[int] = []
        for first in range(0, len(ids), BLOCK):
            near = range(first, min(first + BLOCK, len(ids)))
            self._edges += [at for at in near[:4] if opens_character(ids[at])][:1]
        self._blocks = [self._decode(*span) for span in pairwise(self._edges)]
        self._counted: tuple[Tokenizer, list[int]] | None = None

    def pieces(self, start: int, end: int) -> list[str]:
        """Joined, they are the text of those tokens. A character that is cut becomes U+FFFD."""
        head, whole, tail = self._split(start, end)
        return [head, *self._blocks[whole], tail]

    def count_in(self, tokenizer: Tokenizer, start: int, end: int) -> int:
        """That text in another tokenizer's tokens, to within one for each block."""
        if self._counted is None or self._counted[0] is not tokenizer:
            self._counted = tokenizer, tokenizer.count_each(self._blocks)
        head, whole, tail = self._split(start, end)
        return sum(self._counted[1][whole]) + sum(tokenizer.count_each([head, tail]))

    def _split(self, start: int, end: int) -> tuple[str, slice, str]:
        first, last = bisect_left(self._edges, start), bisect_right(self._edges, end) - 1
        if first >= last:
            return self._decode(start, end), slice(0), ""
        head, tail = self._decode(start, self._edges[first]), self._decode(self._edges[last], end)
        return head, slice(first, last), tail

    def _decode(self, start: int, end: int) -> str:
        return str(_encoding().decode(list(self.ids[start:end])))
