"""A question, a gold answer or a reply, with the cues in it: negations, bounds, contrasts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

from unrot.tasks.scoring.languages import Language, language_of
from unrot.tasks.scoring.numbers import Number, read_numbers
from unrot.tasks.scoring.tokens import Token, tokenize, without_markup


class Text:
    """Places in a text are ranges of token numbers."""

    def __init__(self, tokens: Sequence[Token], language: Language) -> None:
        self.tokens = tokens
        self.language = language
        self.whole = range(len(tokens))
        self._cues: dict[str, list[range]] = defaultdict(list)
        start = 0
        while start < len(tokens):
            size, kinds = language.cues.at(tokens, start)
            for kind in set(kinds):
                self._cues[kind].append(range(start, start + size))
            start += size or 1

    @cached_property
    def numbers(self) -> list[Number]:
        return read_numbers(self.tokens, self.language)

    @cached_property
    def stems(self) -> list[str]:
        """One for each token. A number's first token stands for all of it, and the rest are ""."""
        stems = [self.language.stem(token.word) for token in self.tokens]
        for number in self.numbers:
            first, *rest = number.digits
            stems[first] = str(number)
            stems[first + 1 : first + 1 + len(rest)] = [""] * len(rest)
        return stems

    @cached_property
    def content(self) -> list[int]:
        """The places of the words that carry meaning."""
        return [
            at
            for at, token in enumerate(self.tokens)
            if self.stems[at]
            and (self.is_letter(at) or token.word not in self.language.function_words)
        ]

    @cached_property
    def content_stems(self) -> set[str]:
        return {self.stems[at] for at in self.content}

    def is_letter(self, at: int) -> bool:
        """A capital that labels something, as in "Plan A". A sentence's opening "A" is not one."""
        token = self.tokens[at]
        if len(token.text) > 1 or not token.is_capitalized:
            return False
        if token.word not in self.language.function_words:
            return True
        following = self.tokens[at + 1] if at + 1 < len(self.tokens) else None
        if not following or following.gap != " " or following.sentence != token.sentence:
            return True
        previous = self.tokens[at - 1]
        follows_a_name = at > 0 and previous.clause == token.clause and previous.is_capitalized
        return follows_a_name or following.word in ("is", "or", "and", "because")

    def is_name(self, at: int) -> bool:
        """Capitalized, where neither the start of a sentence nor German spelling explains that."""
        opens_sentence = at == self.sentence(at).start
        return self.tokens[at].is_capitalized and not opens_sentence and self.language.code != "de"

    def cues(self, *kinds: str, within: range | None = None) -> list[range]:
        found = [cue for kind in kinds for cue in self._cues.get(kind, ())]
        return [cue for cue in found if within is None or cue.start in within]

    def cue_tokens(self, *kinds: str) -> set[int]:
        return {at for cue in self.cues(*kinds) for at in cue}

    def cue_before(self, at: int, *kinds: str, reach: int = 0) -> range | None:
        """A cue in the same clause, with at most `reach` content words between it and `at`."""
        for cue in self.cues(*kinds, within=range(max(at - 12, self.clause(at).start), at)):
            between = range(cue.stop, at)
            is_near = cue.stop <= at and len(self.content_in(between)) <= reach
            if is_near and not self.cues("but", within=between):
                return cue
        return None

    def cue_after(self, place: range, *kinds: str) -> range | None:
        """A cue in the same clause, with no content word between `place` and it."""
        for cue in self.cues(*kinds, within=range(place.stop, self.clause(place[-1]).stop)):
            if not self.content_in(range(place.stop, cue.start)):
                return cue
        return None

    def is_old_value(self, place: range) -> bool:
        """The 40 of "rose from 40 to 42", but not of "ranges from 40 to 42"."""
        origin = self.cue_before(place.start, "from", reach=2)
        is_change = origin and self.cue_before(origin.start, "change", reach=3)
        return bool(is_change and self.cue_after(place, "range"))

    def content_in(self, place: range) -> list[int]:
        return [at for at in place if at in self._firm_content]

    def clause(self, at: int) -> range:
        return self._clauses[self.tokens[at].clause]

    def sentence(self, at: int) -> range:
        return self._sentences[self.tokens[at].sentence]

    def gap(self, at: int) -> str:
        """The spaces and punctuation before a token."""
        return self.tokens[at].gap if at < len(self.tokens) else ""

    def quote(self, place: range) -> str:
        first, *rest = self.tokens[place.start : place.stop]
        return first.written + "".join(token.gap + token.written for token in rest)

    @cached_property
    def _firm_content(self) -> set[int]:
        soft = self.cue_tokens("about", "guess")
        return {at for at in self.content if self.tokens[at].word[0].isalnum()} - soft

    @cached_property
    def _clauses(self) -> dict[int, range]:
        return _runs([token.clause for token in self.tokens])

    @cached_property
    def _sentences(self) -> dict[int, range]:
        return _runs([token.sentence for token in self.tokens])


def _runs(labels: list[int]) -> dict[int, range]:
    runs: dict[int, range] = {}
    for at, label in enumerate(labels):
        runs[label] = range(runs[label].start if label in runs else at, at + 1)
    return runs


@lru_cache(maxsize=8)
def parse(text: str) -> Text:
    """A text on its own, in the language that it seems to be in."""
    tokens = tokenize(without_markup(text))
    return Text(tokens, language_of(tokens))
