"""Which of the things that a reply names is its answer, past reasoning, working and asides."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set
from dataclasses import replace

from unrot.core.reasoning import visible_text
from unrot.core.reply import Reply
from unrot.tasks.scoring.mentions import Mention
from unrot.tasks.scoring.parsing import Text, parse

SEVERAL = "named several candidates"
_SHORT = 6  # content words in a statement that is only an answer
_OPERATOR = re.compile(r"[+×÷*/]| [-–x] ")
_EQUALS = re.compile("[=≈]")


def committed_answer(reply: Reply) -> str | None:
    """None where the reply gives no answer: it is empty, or was cut off in its reasoning."""
    visible = visible_text(reply.text).strip()
    text = parse(visible)
    stated = stated_answer(text)
    if reply.stop_reason == "output_cap":
        # Only a finished statement counts, since the cap may have cut a number in two.
        stated = stated or opening_answer(text) or _opening_statement(text)
        return text.quote(stated) if stated and stated.stop < len(text.tokens) else None
    place = stated or opening_answer(text) or next(reversed(conclusions(text)), None)
    return text.quote(place) if place and len(place) < len(text.tokens) else visible or None


def final_list(reply: Reply) -> Reply:
    """For an answer of several values: what follows the last "Answer:", or else the whole reply."""
    if ":" not in reply.text:
        return reply
    text = parse(visible_text(reply.text))
    labels = [cue.stop for cue in text.cues("answer") if ":" in text.gap(cue.stop)]
    if not labels:
        return reply
    return replace(reply, text=text.quote(range(labels[-1], len(text.tokens))))


def stated_answer(text: Text) -> range | None:
    """What follows the last "the answer is", if that is short."""
    for cue in reversed(text.cues("answer")):
        after = range(cue.stop, text.sentence(cue.start).stop)
        is_label = ":" in text.gap(cue.stop) or (not after and "\n" in text.gap(cue.stop))
        if is_label and not after and cue.stop < len(text.tokens):
            after = text.sentence(cue.stop)
        if not is_label:
            verbs = [at for at in after[:5] if text.tokens[at].word in text.language.copulas]
            if not verbs or text.cue_before(cue.start, "not", "none", "past", reach=1):
                continue
            after = range(verbs[0] + 1, after.stop)
            if not after and after.stop < len(text.tokens):
                after = text.sentence(after.stop)
        if after and not text.cues("not", within=after[:1]):
            breaks = [cue.start for cue in text.cues("because", "but", within=after[1:])]
            after = range(after.start, min(breaks, default=after.stop))
            plain = [at for at in text.content_in(after) if not text.tokens[at].in_brackets]
            is_withdrawn = text.cues("instead", within=range(after.stop, len(text.tokens)))
            if len(plain) <= _SHORT and not is_withdrawn:
                return after
    return None


def opening_answer(text: Text) -> range | None:
    """A first sentence that is nothing but a value, or a yes or a no."""
    if not text.tokens or text.cues("instead"):
        return None
    first = text.sentence(0)
    if any(cue == text.clause(0) for cue in text.cues("yes", "no")):
        return text.clause(0)
    opens_with_number = text.numbers and text.numbers[0].place.start == 0
    is_bare = opens_with_number and len(first) <= text.numbers[0].place.stop + 1
    return first if is_bare and not {":", "?"} & set(text.gap(first.stop)) else None


def _opening_statement(text: Text) -> range | None:
    """A short first sentence that answers, from a model that then rambles on."""
    if not text.tokens or text.cues("working", "instead", "but", "guess"):
        return None
    first = text.sentence(0)
    has_value = any(
        token.kind != "word" or token.is_capitalized for token in text.tokens[1 : first.stop]
    )
    is_short = len(text.content_in(first)) <= (_SHORT + 2 if has_value else 2)
    return first if is_short and ":" not in text.gap(first.stop) else None


def conclusions(text: Text) -> list[range]:
    """The sentences that open with a word such as "therefore", or that speak of the answer."""
    cues = [cue for cue in text.cues("so") if cue.start - text.sentence(cue.start).start <= 1]
    starts = sorted(cue.start for cue in [*cues, *text.cues("answer")] if cue.start)
    last = text.numbers[-1].place if text.numbers else None
    ends_in_number = last and last.start and last == text.sentence(len(text.tokens) - 1)
    if last and ends_in_number and len(text.sentence(last.start - 1)) > 2:  # and is no list
        starts.append(last.start)
    return [text.sentence(start) for start in starts]


def is_denied(text: Text, place: range) -> bool:
    return bool(text.cue_before(place.start, "not") or text.cue_after(place, "not_after"))


def choose(text: Text, mentions: Sequence[Mention], asked: Set[str]) -> Mention | None:
    """The mention that the reply commits to. `asked` holds the stems of the question."""
    mentions = sorted(mentions, key=lambda mention: mention.place.start)
    if stated := stated_answer(text) or opening_answer(text):
        mentions = [mention for mention in mentions if mention.place.start in stated] or mentions
    golds = [mention for mention in mentions if mention.is_gold]
    if not golds:
        return max(mentions, key=lambda m: (bool(m.distractor), bool(m.doubt)), default=None)
    # A conclusion settles a choice that was open earlier on.
    start = mentions.index(golds[-1]) if conclusions(text) else 0
    for at, gold in enumerate(mentions[start:], start):
        others = [m for m in mentions[max(at - 3, 0) : at + 4] if not m.is_gold]
        if gold.is_gold and any(_are_alternatives(text, gold, other) for other in others):
            return Mention(gold.place, False, is_hedge=True)
    kinds = {gold.kind for gold in golds}
    competing = [m for m in mentions if m.is_gold or m.is_rival or m.kind in kinds]
    firm = [mention for mention in competing if not is_aside(text, mention)] or competing
    golds = [mention for mention in firm if mention.is_gold]
    rivals = [mention for mention in firm if not mention.is_gold]
    if not golds:
        doubt = "" if _has_working(text) else "the gold answer is only in an aside"
        return replace(rivals[-1], doubt=doubt)
    best = min(golds, key=lambda gold: bool(gold.doubt))
    return _among_rivals(text, firm, best, asked) if rivals else best


def _among_rivals(
    text: Text, mentions: Sequence[Mention], best: Mention, asked: Set[str]
) -> Mention:
    def within(place: range) -> list[Mention]:
        return [mention for mention in mentions if mention.place.start in place]

    turns = text.cues("instead", "now")
    corrected = [range(cue.start, text.sentence(cue.start).stop) for cue in turns]
    finals = [
        p for p in sorted([*conclusions(text), *corrected], key=lambda p: p.start) if within(p)
    ]
    first, last = (text.sentence(mentions[index].place.start) for index in (0, -1))
    if finals or _has_working(text):
        final = within(finals[-1] if finals and not _has_working(text, finals[-1].stop) else last)
        if gold := next((mention for mention in final if mention.is_gold), None):
            return gold if final[-1].is_gold else replace(gold, doubt=gold.doubt or SEVERAL)
        # An answer may come first, with its derivation or a further remark after it.
        if mentions[0].is_gold and not _has_working(text, first.start, first.stop):
            is_corrected = bool(finals)
            return replace(best, is_gold=not is_corrected, doubt="the reply ends on another value")
        return final[-1]
    if any(mention.is_rival for mention in mentions):
        # The sentence that is most about the question gives the answer, if it names no other.
        sentences = dict.fromkeys(text.sentence(mention.place.start) for mention in mentions)
        fits = {place: len(asked & {text.stems[at] for at in place}) for place in sentences}
        nearest = [place for place in sentences if fits[place] == max(fits.values())]
        if all(mention.is_gold for place in nearest for mention in within(place)):
            return replace(best, doubt="the reply also names another value")
        is_apart = all(mention.is_gold for mention in within(text.sentence(best.place.start)))
        is_prose = len(text.sentence(best.place.start)) > len(best.place) + 1
        return Mention(best.place, False, SEVERAL * (is_apart and is_prose), is_hedge=True)
    if all(mention.is_gold for mention in within(first)) and not text.cues("but"):
        return best
    opens_briefly = first.start == 0 and len(text.content_in(first)) <= _SHORT
    ends_on_gold = text.cues("but", "working") and mentions[-1].is_gold
    if opens_briefly and not ends_on_gold and not any(m.is_gold for m in within(first)):
        return replace(mentions[0], doubt="the gold answer comes only after another")
    return replace(best, doubt=best.doubt or "the reply also names another value")


def _are_alternatives(text: Text, one: Mention, other: Mention) -> bool:
    """As in "45 or 46", or "44, 45, 46"."""
    first, second = sorted((one.place, other.place), key=lambda place: place.start)
    link = range(first.stop, second.start)
    competes = other.is_rival or (other.kind and other.kind in (one.kind, "listed"))
    if first.stop > second.start or len(link) > 4 or not competes:
        return False
    if not link:
        gap = text.gap(second.start).strip(" ")
        return gap in (",", ";", "\n", "\n• ", "\n•") and one.kind != "weak"
    ors = [at for cue in text.cues("or", within=link) for at in cue]
    return bool(ors) and set(text.content_in(link)) <= set(ors)


def is_aside(text: Text, mention: Mention) -> bool:
    start, stop = mention.place.start, mention.place.stop
    if text.tokens[start].in_brackets or text.cue_before(start, "past", reach=3):
        return True
    if not mention.is_gold and text.is_old_value(mention.place):
        return True
    if text.gap(stop).startswith("?"):  # "42? No, 43."
        return True
    sentence = text.sentence(start)
    is_operand = bool(mention.kind and _OPERATOR.search(text.gap(start) + "|" + text.gap(stop)))
    return is_operand and _has_working(text, stop, sentence.stop)


def _has_working(text: Text, start: int = 0, stop: int | None = None) -> bool:
    return any(_EQUALS.search(token.gap) for token in text.tokens[start:stop])
