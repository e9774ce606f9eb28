"""Finds the documents inside single requests, and pads one request with those of the others.

A log holds the finished prompt. Lines that many requests share are the application's template, a
short line at either end is the question, and the rest are the documents.
"""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from unrot.core.request import Document, Request
from unrot.core.task import Inputs
from unrot.tasks.scoring.matching import fold, words
from unrot.tasks.traffic.logs import Logged
from unrot.tasks.traffic.padding import REPEATS, cut, shuffled

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_QUESTION = re.compile(r"[?？؟]\W*$|^\W*(?:question|query|q)\W*:", re.IGNORECASE)
_LONGEST_QUESTION = 600  # characters
_LEAST_PIECE = 8  # tokens


@dataclass(frozen=True, slots=True)
class PromptParts:
    """A prompt is `head`, the documents, then `tail`. One of the two can hold `{question}`."""

    head: str
    documents: tuple[str, ...]
    tail: str
    question: str
    # The documents are in the system prompt, and the user's message is the question.
    in_system: bool

    def request(self, frame: Request, documents: Sequence[str]) -> Request:
        if self.in_system:
            system = self.head + "\n\n".join(documents) + self.tail
            return replace(frame, system=system, query=self.question)
        return replace(
            frame,
            template=f"{self.head}{{context}}{self.tail}",
            documents=tuple(map(Document, documents)),
            query=self.question,
        )


class OtherDocuments:
    def __init__(self, logs: Sequence[Logged], inputs: Inputs, *, forced: bool) -> None:
        """Unless `forced`, most requests must plainly ask a question about their documents."""
        self._inputs = inputs
        singles = [logged for logged in logs if logged.conversation.calls[0].position == 1]
        prompts = [f"{logged.frame.system}\n{logged.messages[0].content}" for logged in singles]
        lines = Counter(line for prompt in prompts for line in set(_LINE.findall(prompt)))
        template = {line for line, n in lines.items() if n >= max(len(singles) / 5, 3)}
        found = {logged: _layout(logged, template) for logged in singles}
        self.layouts = {logged: layout for logged, layout in found.items() if layout}
        asking = sum(bool(_QUESTION.search(each.question)) for each in self.layouts.values())
        # More text under "Summarize this" would change the right answer, and that is not rot.
        if len(self.layouts) < 2 or not (forced or asking > len(logs) / 2):
            self.layouts = {}
        layouts = self.layouts.values()
        texts = list(dict.fromkeys(text for each in layouts for text in each.documents if text))
        self._pool = list(
            zip(texts, map(fold, texts), inputs.tokenizer.count_each(texts), strict=True)
        )
        asked = Counter(word for each in layouts for word in set(words(each.question)))
        self._usual = {word for word, n in asked.items() if n > max(len(layouts) / 5, 2)}

    def around(
        self, layout: PromptParts, tokens: int, depth: float, rng: random.Random
    ) -> list[str]:
        """The request's own documents, `depth` percent of the way into that many more tokens."""
        before: list[str] = []
        after: list[str] = []
        added = added_before = 0
        for text, size in self._others(layout, rng):
            if tokens - added < _LEAST_PIECE:
                break
            if size > tokens - added:
                text, size = cut(text, (tokens - added) / size), tokens - added
            goes_before = added_before + size / 2 <= (added + size) * depth / 100
            (before if goes_before else after).append(text)
            added, added_before = added + size, added_before + size * goes_before
        return [*reversed(before), *layout.documents, *after]

    def _others(self, layout: PromptParts, rng: random.Random) -> Iterator[tuple[str, int]]:
        """Leaves out those with most of the question's own words, which might answer it."""
        keywords = {word for word in words(layout.question) if word not in self._usual}
        others = [each for each in self._pool if each[0] not in layout.documents]
        is_screened = bool(keywords)
        while others:
            used = 0
            for text, folded, size in shuffled(others, rng):
                if not is_screened or sum(w in folded for w in keywords) < 2 / 3 * len(keywords):
                    used += 1
                    yield text, size + 1
            if used:
                self._inputs.warn(REPEATS)
            is_screened = is_screened and bool(used)


def _layout(logged: Logged, template: set[str]) -> PromptParts | None:
    system, asked = logged.frame.system, logged.messages[0].content
    if own := [line for line in _LINE.finditer(system) if line[0] not in template]:
        start, end = own[0].start(), own[-1].end()
        if end - start > max(len(asked), 200):
            return PromptParts(
                system[:start], _passages(system[start:end]), system[end:], asked, True
            )
    own = [line for line in _LINE.finditer(asked) if line[0] not in template]
    if len(own) < 2 or "{context}" in asked or "{question}" in asked:
        return None
    ends = [line for line in (own[-1], own[0]) if len(line[0]) <= _LONGEST_QUESTION]
    question = next((line for line in ends if _QUESTION.search(line[0])), ends[0] if ends else None)
    if question is None:
        return None
    own.remove(question)
    start, end = own[0].start(), own[-1].end()
    a, b = question.span()
    if a < start:
        head, tail = f"{asked[:a]}{{question}}{asked[b:start]}", asked[end:]
    else:
        head, tail = asked[:start], f"{asked[end:a]}{{question}}{asked[b:]}"
    return PromptParts(head, _passages(asked[start:end]), tail, question[0], False)


def _passages(text: str) -> tuple[str, ...]:
    return tuple(text.split("\n\n"))
