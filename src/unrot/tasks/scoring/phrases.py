"""Find a gold answer that is a name or a phrase, in any of its usual variants."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from unrot.tasks.scoring.mentions import Mention, ParsedCase
from unrot.tasks.scoring.parsing import Text

if TYPE_CHECKING:
    from nicknames import NickNamer

_ENOUGH_WORDS = 0.6  # of a phrase, for the guess that a reply means it
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_ABBREVIATED = (("st", "saint"), ("mt", "mount"), ("ft", "fort"))
_LOOSE_SENTENCES = 2
_PARTIAL = "the reply has only part of the gold answer"


class PhraseFinder:
    def __init__(self, gold: Text, parsed: ParsedCase) -> None:
        self.gold, self.reply, self.question = gold, parsed.reply, parsed.question
        titles = gold.cue_tokens("title")
        self.words = [at for at in gold.content if at not in titles] or gold.content
        self.is_name = all(gold.tokens[at].is_capitalized for at in self.words)

    def exact(self) -> Iterator[Mention]:
        """Its words in order, with only function words between them."""
        reply, words = self.reply, self.words or list(self.gold.whole)
        said = reply.content if self.words else list(reply.whole)
        for index in range(len(said) - len(words) + 1):
            here = said[index : index + len(words)]
            if all(self._same(word, at) for word, at in zip(words, here, strict=True)):
                place = range(here[0], here[-1] + 1)
                if not self._is_in_a_longer_code(place):
                    yield self._checked(place)
        if len(words) > 1 and all(self.gold.tokens[word].text.isalpha() for word in words):
            joined = "".join(self.gold.tokens[word].key for word in words)  # email for e-mail
            yield from (
                Mention(range(at, at + 1), True) for at in said if reply.tokens[at].key == joined
            )

    def variants(self) -> Iterator[Mention]:
        """In each sentence, the nearest thing to the phrase."""
        reply = self.reply
        for number, sentence in enumerate(dict.fromkeys(map(reply.sentence, reply.content))):
            said = reply.content_in(sentence)
            found = {w: [at for at in said if self._similar(w, at)] for w in self.words}
            mention = self._name(found) if self.is_name else None
            mention = mention or self._abbreviation(said) or self._overlap(found)
            # Far into a long reply, a loose match is as likely to be chance.
            is_late = number >= _LOOSE_SENTENCES and sentence.stop < len(reply.tokens)
            if mention:
                yield replace(mention, is_gold=False) if mention.doubt and is_late else mention

    def _same(self, word: int, at: int) -> bool:
        gold, reply = self.gold, self.reply
        wanted, said = gold.tokens[word], reply.tokens[at]
        if wanted.kind == said.kind == "number" or gold.stems[word][-1].isdigit():
            return gold.stems[word] == reply.stems[at]
        if said.key in (wanted.key, wanted.word.translate(_UMLAUTS)):
            return True
        if wanted.key == said.word.translate(_UMLAUTS):
            return True
        if wanted.is_capitalized and said.is_capitalized and not gold.language.inflects_names:
            return wanted.key.removesuffix("s") == said.key.removesuffix("s")  # Mario is not Maria
        stem = gold.language.stem
        return gold.stems[word] in (reply.stems[at], stem(reply.stems[at])) or (
            gold.language.inflects_names and stem(gold.stems[word]) == reply.stems[at]
        )

    def _similar(self, word: int, at: int) -> bool:
        """Also another ending that the stemmer missed, as in Praha and Praze."""
        if self._same(word, at):
            return True
        wanted, said = self.gold.tokens[word], self.reply.tokens[at]
        if not wanted.word.isalpha() or wanted.is_unspaced or wanted.key[:3] != said.key[:3]:
            return False
        from rapidfuzz.distance import Prefix

        shared = Prefix.similarity(wanted.key, said.key)
        if self.gold.language.inflects_names:
            return shared >= max(3, len(wanted.key) - 2) and len(said.key) <= shared + 4
        if wanted.is_capitalized:
            return shared == len(wanted.key) >= 6 and len(self.words) > 1
        if len(self.words) == 1 and shared == len(said.key):  # "cross" is not "crossbar"
            return False
        return shared >= max(5, min(len(wanted.key), len(said.key)) - 2)

    def _is_in_a_longer_code(self, place: range) -> bool:
        reply = self.reply
        has_digits = any(reply.tokens[at].kind == "number" for at in place)
        for edge, other in ((place.start, place.start - 1), (place.stop, place.stop)):
            if 0 <= other < len(reply.tokens):
                token, gap = reply.tokens[other], reply.gap(edge)
                is_glued = not gap and token.text.isalnum() and not token.is_unspaced
                if has_digits and (is_glued or (gap == "-" and token.kind == "number")):
                    return token.kind == "number" or not token.text.islower() or len(token.text) < 2
                if is_glued and other < place.start and token.is_capitalized:  # McDonald
                    return not reply.tokens[place.start].is_unspaced
        return False

    def _checked(self, place: range) -> Mention:
        gold, reply = self.gold, self.reply
        qualifier = reply.cue_before(place.start, "qualifier")
        if qualifier and qualifier.stop == place.start and not gold.cues("qualifier"):
            word = reply.tokens[qualifier.start]
            has_same_case = word.is_capitalized == reply.tokens[place.start].is_capitalized
            if has_same_case and word.text != "new":
                return Mention(place, False, f"{word.text!r} may make it something else")
        if gold.tokens[0].word in ("a", "an") and any(  # "a week" is not "three weeks"
            number.unit and number.value != 1 and place.start in number.place
            for number in reply.numbers
        ):
            return Mention(place, False)
        if len(self.words) == 1 < len(gold.tokens) and gold.tokens[self.words[0]].text.islower():
            lead = gold.tokens[0].word  # "on time" is not "time"
            before = [token.word for token in reply.tokens[max(place.start - 2, 0) : place.start]]
            if self.words[0] == 1 and lead in ("on", "in", "at") and lead not in before:
                return Mention(place, len(reply.tokens) == 1, _PARTIAL)
        return Mention(place, True)

    def _name(self, found: dict[int, list[int]]) -> Mention | None:
        """By its last word: "J. Smith", "Bob Smith" and "Smith" for "Robert James Smith"."""
        gold, reply = self.gold, self.reply
        if len(self.words) < 2 or any("," in gold.gap(word) for word in self.words):
            return None
        titles = reply.cue_tokens("title")
        given = [gold.tokens[word].key for word in self.words[:-1]]
        mentions = []
        for last in found[self.words[-1]]:
            start = last
            while start and reply.gap(start).strip(' .-"“”') == "" and start - 1 not in titles:
                if start - 1 not in reply.content or not reply.tokens[start - 1].is_capitalized:
                    break
                start -= 1
            names = [token.key for token in reply.tokens[start:last]]
            place = range(start, last + 1)
            if any(_same_name(one, other) for one in names for other in given):
                is_sure = any(_same_name(name, given[0]) for name in names)
                mentions.append(Mention(place, True, "" if is_sure else _PARTIAL))
            elif names:
                from rapidfuzz.fuzz import ratio

                is_alike = any(
                    name[0] == given[0][0] and ratio(name, given[0]) >= 70 for name in names
                )
                mentions.append(Mention(place, False, "the name is spelled differently" * is_alike))
            elif reply.tokens[last].is_capitalized and self._is_new(self.words[-1]):
                is_lone = not gold.cues("qualifier") and not self._continues(last)
                is_exact = reply.tokens[last].key == gold.tokens[self.words[-1]].key
                is_gold = is_lone and (is_exact or gold.language.inflects_names)
                mentions.append(Mention(place, is_gold, _PARTIAL))
        return max(mentions, key=lambda m: (m.is_gold, not m.doubt), default=None)

    def _abbreviation(self, said: list[int]) -> Mention | None:
        gold, reply = self.gold, self.reply
        initials = "".join(gold.tokens[word].key[0] for word in self.words)
        is_acronym = len(gold.tokens) == 1 and gold.tokens[0].text.isupper()
        short = gold.tokens[0].key if is_acronym else ""
        for index, at in enumerate(said):
            here = said[index : index + len(short)]
            names = [reply.tokens[each] for each in here if reply.tokens[each].is_capitalized]
            is_spelled_out = len(short) > 1 and "".join(n.key[0] for n in names) == short
            token = reply.tokens[at]
            is_short = token.text.isupper() and initials in (token.key, token.key[:-1])
            if is_spelled_out or (is_short and len(initials) > 1):
                return Mention(range(at, max([at, *here]) + 1), True, "one abbreviates the other")
        return None

    def _overlap(self, found: dict[int, list[int]]) -> Mention | None:
        gold = self.gold
        wanted = [word for word in self.words if self._is_new(word)] or self.words
        places = [found[word][0] for word in wanted if found[word]]
        if not places:
            return None
        place = range(min(places), max(places) + 1)
        missing = [word for word in wanted if not found[word]]
        if any(self._is_replaced(word, found) for word in missing):
            return Mention(place, False)
        if not missing and sum(map(bool, found.values())) >= _ENOUGH_WORDS * len(found):
            is_code = self._is_in_a_longer_code(place)
            return Mention(place, not is_code, "the wording differs" * (not is_code))
        if any(gold.stems[word][-1].isdigit() or gold.is_letter(word) for word in missing):
            return Mention(place, False, _PARTIAL)
        if not missing:  # the rest is in the question, as in "Room 12" for "Which room?"
            return Mention(place, len(self.reply.content) <= 2 or self.is_name, _PARTIAL)
        names = [word for word in wanted if gold.tokens[word].is_capitalized and word]
        if len(names) > 1 and not self.is_name and all(found[word] for word in names):
            return Mention(place, True, _PARTIAL)  # "English author Rudyard Kipling"
        if len(self.reply.content) == len(places) and not self.is_name and found[wanted[-1]]:
            return Mention(place, not gold.cues("qualifier", "not"), _PARTIAL)  # "an edible tuber"
        if any(gold.tokens[word].is_unspaced for word in missing):  # one character changes a name
            is_most = len(wanted) > 5 and len(places) >= 0.8 * len(wanted)
            return Mention(place, is_most, _PARTIAL)
        head = [word for word in wanted if gold.tokens[word].clause == gold.tokens[0].clause]
        has_head = bool(head) and all(found[word] for word in head)  # Paris for "Paris, France"
        return Mention(place, has_head or len(places) >= _ENOUGH_WORDS * len(wanted), _PARTIAL)

    def _is_replaced(self, word: int, found: dict[int, list[int]]) -> bool:
        """Whether another name, letter or number stands in its place: "Plan B" for "Plan A"."""
        gold, reply = self.gold, self.reply
        for step in (-1, 1):
            for neighbour in found.get(word - step, ()):
                at = neighbour + step
                if at not in reply.content or any(at in places for places in found.values()):
                    continue
                if reply.tokens[at].clause != reply.tokens[neighbour].clause:
                    continue
                if gold.stems[word][-1].isdigit() and reply.stems[at][-1].isdigit():
                    return True
                if gold.tokens[word].is_capitalized and reply.tokens[at].is_capitalized:
                    return True
        return False

    def _continues(self, at: int) -> bool:
        reply = self.reply
        return reply.gap(at + 1) in (" ", "-") and reply.tokens[at + 1].is_capitalized

    def _is_new(self, word: int) -> bool:
        return self.gold.stems[word] not in self.question.content_stems


def _same_name(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    is_initial = len(short) == 1 and long.startswith(short)
    if short == long or is_initial or (short, long) in _ABBREVIATED:
        return True
    return one in _nicknames().nicknames_of(other) or other in _nicknames().nicknames_of(one)


@cache
def _nicknames() -> NickNamer:
    from nicknames import NickNamer

    return NickNamer()
