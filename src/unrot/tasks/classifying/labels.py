"""Which label each item has, and which label a reply gives."""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Sequence

from unrot.core.errors import InputError
from unrot.core.reply import Reply
from unrot.core.task import Case, Score
from unrot.core.words import IN_WORD
from unrot.tasks.scoring.abstention import failure
from unrot.tasks.scoring.commitment import final_list
from unrot.tasks.scoring.matching import fold

_DEPTH_COUNTS = range(2, 13)
_LOOKAHEAD = 12
_CANDIDATES = 64
_ROUNDS_BEFORE_REPEAT = 600
_NEGATION = (
    r"(?:\b(?:not|no|non|never|neither|nor)|n't)[ -](?:an? )?"
    # Chinese. 非常 (very), 无疑 (surely), 不错 (good), 不过 (however) and the like deny nothing.
    r"|[不非没沒无無未](?![常疑错錯过過仅僅但])\w{0,2}?"
)
_NEGATION_AFTER = (
    r"(?!\w{0,3}違い)\w{0,4}?(?:ない|ません|なく)"  # Japanese. に違いない means "must be"
    r"|\w{0,2} ?(?:아[니닙닌님]|않|없)"  # Korean
)


class LabelOrder:
    """Each run of `count` items has every label once, in the order that best evens out depths.

    An item's depth is its number modulo the number of depths, which a task is not told. Plain
    alternation would put one label at the start and the other at the end. This order is balanced
    for up to 12 depths, and as good as random for more.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._rng = random.Random(count)
        self._labels: list[int] = []
        self._seen: Counter[tuple[int, int, int]] = Counter()

    def __getitem__(self, item: int) -> int:
        item %= self._count * _ROUNDS_BEFORE_REPEAT
        while len(self._labels) <= item:
            best = min((self._draw() for _ in range(_CANDIDATES)), key=self._crowding)
            self._seen.update(self._cells(best))
            self._labels += best
        return self._labels[item]

    def _draw(self) -> list[int]:
        rounds = range(max(1, _LOOKAHEAD // self._count))
        return [
            label for _ in rounds for label in self._rng.sample(range(self._count), self._count)
        ]

    def _cells(self, labels: list[int]) -> Counter[tuple[int, int, int]]:
        numbered = enumerate(labels, len(self._labels))
        return Counter((n, item % n, label) for item, label in numbered for n in _DEPTH_COUNTS)

    def _crowding(self, labels: list[int]) -> int:
        """How much the sum of the cells' squared counts would grow."""
        return sum(new * (2 * self._seen[cell] + new) for cell, new in self._cells(labels).items())


def score_label(case: Case, reply: Reply, labels: Sequence[str], flag: str) -> Score:
    """A reply that gives no single label is wrong, and a miss where `flag` was due."""
    gold = case.answers[0]
    if known := reply.details.get("probabilities"):
        _check_classifier(list(known), labels)
        said = [label for label in labels if _same(reply.text, label)]
    else:
        said = _labels_named(final_list(reply).text, labels)
    flagged = said == [flag]
    metrics = {"miss": float(not flagged)} if gold == flag else {"false_alarm": float(flagged)}
    if said == [gold]:
        return Score(1.0, "correct", metrics)
    if len(said) == 1 or known:
        return Score(0.0, "wrong", metrics, f"said {said[0] if said else reply.text}")
    failed = failure(reply, "named several labels" if said else "named no label")
    return Score(0.0, failed.outcome, metrics, failed.detail)


def _same(own: str, label: str) -> bool:
    return fold(own) in (fold(label), f"label_{fold(label)}")


def _check_classifier(own: Sequence[str], labels: Sequence[str]) -> None:
    if not all(any(_same(name, label) for name in own) for label in labels):
        raise InputError(
            f"The classifier's labels are {', '.join(own)}, but the texts' are "
            f"{', '.join(labels)}. Give texts that carry its labels; where a file numbers them, "
            f"name them in order, as in --task classify:labels={','.join(own)}"
        )


def _labels_named(text: str, labels: Sequence[str]) -> list[str]:
    def plain(text: str) -> str:
        return re.sub(r"[_*`]+", " ", fold(text)).strip(" \t\r\n.!\"'#")

    by_name = {plain(label): label for label in labels}
    lines = [plain(line.rpartition(":")[2]) for line in text.splitlines()]
    # A label on a line of its own is the answer, whatever the reasons around it mention.
    named = [line for line in lines if line in by_name]
    if not named:
        # Longest first, so that "not spam" is not read as "spam".
        names = "|".join(map(re.escape, sorted(by_name, key=len, reverse=True)))
        label = rf"({names})(?!{_NEGATION_AFTER})|(?:{_NEGATION})(?:{names})"
        found = re.findall(rf"(?<!{IN_WORD})(?:{label})(?!{IN_WORD})", plain(text))
        named = [name for name in found if name]
    return [by_name[name] for name in dict.fromkeys(named)]
