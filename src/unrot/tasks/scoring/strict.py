"""The scorer for short answers. Extra words are fine; hedging and echoing earn nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from unrot.core.reasoning import visible_text
from unrot.core.reply import Reply
from unrot.core.task import Case, Score
from unrot.tasks.scoring.abstention import abstentions, failure, score_unanswerable
from unrot.tasks.scoring.choices import is_yes_or_no, letter_mentions, yes_or_no_mentions
from unrot.tasks.scoring.commitment import SEVERAL, choose, final_list, is_denied, stated_answer
from unrot.tasks.scoring.dates import date_mentions, gold_date
from unrot.tasks.scoring.matching import REMARK
from unrot.tasks.scoring.mentions import Mention, ParsedCase
from unrot.tasks.scoring.parsing import Text
from unrot.tasks.scoring.phrases import PhraseFinder
from unrot.tasks.scoring.quantities import gold_number, number_mentions
from unrot.tasks.scoring.rivals import (
    COPIED,
    copies_context,
    distractor_mentions,
    echoes,
    is_among_quotes,
    known_rivals,
    listed_rivals,
    outranking_name,
)

DENIED = "the reply denies the gold answer, or repeats the question"
NO_MATCH = "no words in common with the gold answer"


def score_short_answer(case: Case, reply: Reply) -> Score:
    """Correct where the reply commits to any one of `case.answers`."""
    text = visible_text(reply.text).strip()
    if not case.unanswerable and text.removesuffix(".") in case.answers:
        return Score(1.0, "correct")
    parsed, reply = ParsedCase(case, text), replace(reply, text=text)
    distractors = _affirmed(parsed, list(distractor_mentions(parsed)))
    if case.unanswerable:
        score = score_unanswerable(parsed, reply)
        return _distracted(distractors[0]) if score.outcome == "wrong" and distractors else score
    distractors += _affirmed(parsed, list(known_rivals(parsed)))
    forms = dict.fromkeys(form for gold in case.answers for form in (gold, REMARK.sub("", gold)))
    scores = [_score_one(form, parsed, distractors, reply) for form in forms]
    # Right and sure, then right and unsure, then wrong and unsure, then wrong and sure.
    score = max(scores, key=lambda s: (s.value, s.unsure != s.value), default=failure(reply))
    return COPIED if score.value and copies_context(text, case) else score


def score_all_answers(case: Case, reply: Reply) -> Score:
    """The share of `case.answers` named, less one for each distractor named."""
    parsed = ParsedCase(case, visible_text(final_list(reply).text))
    found = sum(
        bool(_affirmed(parsed, list(PhraseFinder(parsed.parse(answer), parsed).exact())))
        for answer in case.answers
    )
    chosen = {m.distractor: m for m in _affirmed(parsed, list(distractor_mentions(parsed)))}
    if copies_context(reply.text, case):
        return COPIED
    if found <= len(chosen):
        return _distracted(chosen[min(chosen)]) if chosen and not found else failure(reply)
    value = (found - len(chosen)) / len(case.answers)
    return Score(value, "correct" if value == 1 else "partial")


def _score_one(answer: str, parsed: ParsedCase, distractors: list[Mention], reply: Reply) -> Score:
    gold, text = parsed.parse(answer), parsed.reply
    if not gold.tokens:  # only punctuation
        is_given = answer.strip() and answer.strip() in reply.text
        return Score(1.0, "correct") if is_given else failure(reply)
    found = list(_mentions(gold, parsed))
    named = _affirmed(parsed, found, gold)
    taken = {at for m in named if m.is_gold and not m.doubt for at in m.place}
    distractors = [mention for mention in distractors if not taken.issuperset(mention.place)]
    taken = {at for mention in distractors for at in mention.place}
    named = [m for m in named if (m.is_gold and not m.doubt) or taken.isdisjoint(m.place)]
    chosen = choose(text, [*named, *distractors], parsed.question.content_stems)
    if chosen and chosen.is_gold:
        if is_among_quotes([*named, *distractors], parsed):
            return Score(0.0, "wrong", detail=SEVERAL)
        return _confirmed(chosen, parsed)
    if chosen and chosen.is_hedge:
        return Score(0.0, "wrong", detail=SEVERAL, unsure=bool(chosen.doubt))
    score = failure(reply)
    if score.outcome != "wrong":
        return score
    if chosen and chosen.distractor:
        is_one = len({mention.distractor for mention in distractors} - {0}) == 1
        return _distracted(chosen) if is_one else replace(score, detail="named several distractors")
    if chosen:
        said = f"said {text.quote(chosen.place)!r}"
        return replace(score, detail=chosen.doubt or said, unsure=bool(chosen.doubt))
    if any(mention.is_gold for mention in found):
        return replace(score, detail=DENIED)
    # A name or a number has few other wordings, but a description has many.
    is_description = sum(not gold.tokens[at].is_capitalized for at in gold.content) > 1
    is_open = is_yes_or_no(gold) or (is_description and not gold.numbers)
    return replace(score, detail=NO_MATCH, unsure=is_open and "rivals" not in parsed.case.notes)


def _mentions(gold: Text, parsed: ParsedCase) -> Iterator[Mention]:
    if is_yes_or_no(gold):
        yield from yes_or_no_mentions(gold, parsed)
    elif len(gold.tokens) == 1 and gold.is_letter(0):
        yield from letter_mentions(gold, parsed)
    elif date := gold_date(gold):
        yield from date_mentions(date, parsed)
    elif number := gold_number(gold):
        yield from number_mentions(gold, number, parsed)
    else:
        phrase = PhraseFinder(gold, parsed)
        exact = list(phrase.exact())
        yield from exact or phrase.variants()
        yield from listed_rivals(exact, parsed)


def _affirmed(
    parsed: ParsedCase, mentions: list[Mention], gold: Text | None = None
) -> list[Mention]:
    """Without those that are denied, or that only repeat the question."""
    if not mentions:
        return []
    text, asked = parsed.reply, parsed.question.content_stems
    repeated = echoes(parsed)
    doubted = {at for clause in abstentions(text) for at in clause}
    can_deny = not (gold and (gold.cues("not", "none") or is_yes_or_no(gold)))
    kept = []
    for mention in mentions:
        start = mention.place.start
        is_asked = all(text.stems[at] in asked for at in text.content_in(mention.place))
        if start in repeated or (can_deny and is_denied(text, mention.place)):
            continue
        is_other_figure = mention.kind in ("year", "number") and not mention.is_gold
        if is_asked and (start in doubted or is_other_figure):
            continue
        if is_asked and mention.is_gold and mention.doubt and not mention.kind:
            mention = replace(mention, is_gold=False, doubt="the match only repeats the question")
        kept.append(mention)
    return kept


def _confirmed(chosen: Mention, parsed: ParsedCase) -> Score:
    """The gold answer has no rival that we can name. It may still not be what the reply means."""
    text, doubt = parsed.reply, chosen.doubt
    stated = stated_answer(text)
    if stated and chosen.place.start not in stated:
        new = parsed.new_words(stated)
        if new and not chosen.kind:
            is_name = all(text.tokens[at].is_capitalized for at in new)
            return Score(0.0, "wrong", detail=f"said {text.quote(stated)!r}", unsure=not is_name)
        doubt = doubt or "the gold answer is outside the stated answer"
    is_name = not chosen.kind and text.tokens[chosen.place.start].is_capitalized
    if is_name and not stated and (other := outranking_name(chosen, parsed)):
        detail = f"its answer seems to be {text.quote(other)!r}"
        return Score(0.0, "wrong", detail=detail, unsure=True)
    if chosen.kind != "yes or no" and text.cue_before(chosen.place.start, "not", reach=2):
        doubt = doubt or "the reply may deny it"
    return Score(1.0, "correct", detail=doubt, unsure=bool(doubt))


def _distracted(mention: Mention) -> Score:
    return Score(0.0, "distractor", detail=f"distractor {mention.distractor}")
