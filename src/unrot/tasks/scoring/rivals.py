"""Ways to hold the gold answer without having found it: lists, echoes and copies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from unrot.core.task import Case, Score
from unrot.tasks.scoring.matching import fold, mentions
from unrot.tasks.scoring.mentions import Mention, ParsedCase
from unrot.tasks.scoring.phrases import PhraseFinder

COPIED = Score(0.0, "wrong", detail="copied the context")

_COPY_CHUNK = 60
_COPY_ALLOWANCE = 400
_MOST_MENTIONS = 20  # a model that is stuck in a loop may name the answer thousands of times
_LONGEST_LIST = 100


def distractor_mentions(parsed: ParsedCase) -> Iterator[Mention]:
    case = parsed.case
    for number, distractor in enumerate(case.distractors, 1):
        value = distractor.answer
        if value and not any(mentions(text, value) for text in (*case.answers, case.request.query)):
            for mention in PhraseFinder(parsed.parse(value), parsed).exact():
                yield Mention(mention.place, False, distractor=number, is_rival=True)


def known_rivals(parsed: ParsedCase) -> Iterator[Mention]:
    """Those of `case.notes["rivals"]` that the question and the evidence do not name."""
    case, said = parsed.case, {token.key[:3] for token in parsed.reply.tokens}
    given = " ".join([case.request.query, *case.answers, *(each.text for each in case.evidence)])
    for value in case.notes.get("rivals", ()):
        if fold(value)[:3] in said and not mentions(given, value):
            for mention in PhraseFinder(parsed.parse(value), parsed).exact():
                yield Mention(mention.place, False, is_rival=True)


def outranking_name(gold: Mention, parsed: ParsedCase) -> range | None:
    """Another name that is the reply's real answer, where the gold one is only a remark."""
    reply, start = parsed.reply, gold.place.start
    own = {reply.stems[at] for at in gold.place}

    def name_in(place: range, alone: bool) -> range | None:
        new = parsed.new_words(place, "polite", "yes", "no", "working", "answer", "instead", "but")
        new = [at for at in new if reply.stems[at] not in own]
        names = [at for at in new if reply.tokens[at].is_capitalized]
        is_plain = names == new and len(place) <= 3 if alone else names
        return range(names[0], names[-1] + 1) if names and is_plain else None

    later = range(gold.place.stop, len(reply.tokens))
    if corrections := reply.cues("instead", within=later):
        sentence = reply.sentence(corrections[-1].start)
        if not any(reply.stems[at] == reply.stems[start] for at in later):
            return name_in(range(corrections[-1].stop, sentence.stop), alone=False)
    opening = reply.clause(0)
    is_remark = reply.tokens[start].in_brackets and len(reply.clause(start)) > len(gold.place) + 2
    is_sentence = opening == reply.sentence(0) and ":" not in reply.gap(opening.stop)
    if start not in opening and (is_remark or is_sentence):
        return name_in(opening, alone=True)
    return None


def listed_rivals(golds: Sequence[Mention], parsed: ParsedCase) -> Iterator[Mention]:
    """Names that are offered beside the gold one: "Paris or Lyon", or "Lyon, Paris, Oslo"."""
    reply, case = parsed.reply, parsed.case
    accepted = parsed.parse(" ".join(case.answers)).content_stems
    for gold in golds[:_MOST_MENTIONS]:
        is_choice = reply.stems[gold.place.start] in parsed.question.content_stems
        is_brief = len(reply.content_in(reply.sentence(gold.place.start))) <= len(gold.place) + 3
        if is_choice or is_brief:
            for cue in reply.cues("or", within=range(gold.place.start - 4, gold.place.stop + 4)):
                sentence = reply.sentence(cue.start)
                others = reply.content_in(range(cue.stop, sentence.stop))[:1]
                others += reply.content_in(range(sentence.start, cue.start))[-1:]
                for at in others:
                    if reply.stems[at] not in accepted and not _is_quoted(at, gold, parsed):
                        yield Mention(range(at, at + 1), False, kind="listed")
    yield from _bare_list(golds, parsed, accepted)


def _is_quoted(at: int, gold: Mention, parsed: ParsedCase) -> bool:
    place = range(min(at, gold.place.start), max(at + 1, gold.place.stop))
    return mentions(parsed.evidence_text, parsed.reply.quote(place))


def _bare_list(
    golds: Sequence[Mention], parsed: ParsedCase, accepted: set[str]
) -> Iterator[Mention]:
    """Entries count only if the context has them, since "Paris, France" is one answer."""
    reply, case = parsed.reply, parsed.case
    entries: list[range] = []
    for at in reply.content:
        joins = entries and entries[-1].stop == at and reply.clause(at) == reply.clause(at - 1)
        entries.append(range(entries.pop().start if joins else at, at + 1))
    gold = next((gold for gold in golds if gold.place in entries), None)
    is_list = (
        all(len(entry) <= 3 for entry in entries)
        and len(reply.tokens) <= sum(map(len, entries)) + 4
    )
    if not gold or not is_list or not 3 <= len(entries) <= _LONGEST_LIST:
        return
    evidence = parsed.evidence_text
    if mentions(evidence, reply.quote(reply.whole)):
        return
    context, known = fold(case.request.context()), accepted | parsed.question.content_stems
    others = [
        e for e in entries if reply.stems[e.start] not in known and fold(reply.quote(e)) in context
    ]
    if len(others) > 2 or sum(not mentions(evidence, reply.quote(e)) for e in others) > 1:
        yield from (Mention(entry, False, kind="listed") for entry in others)


def echoes(parsed: ParsedCase) -> set[int]:
    """The places where the reply repeats a line of the question."""
    question, said = parsed.question, [token.word for token in parsed.reply.tokens]
    repeated: set[int] = set()
    for line in dict.fromkeys(map(question.sentence, question.whole)):
        start = line.start + (":" in question.gap(line.start + 1))  # after "Question:"
        asked = [token.word for token in question.tokens[start : line.stop]]
        for at in range(len(said) - len(asked) + 1) if len(asked) > 2 else ():
            if said[at] == asked[0] and said[at : at + len(asked)] == asked:
                repeated.update(range(at, at + len(asked)))
    return repeated


def is_among_quotes(named: Sequence[Mention], parsed: ParsedCase) -> bool:
    """Whether the reply only quotes sentences of the context, with several values among them."""
    reply = parsed.reply
    sentences = {reply.sentence(mention.place.start) for mention in named}
    if len(sentences) < 2 or all(m.is_gold for m in named) or min(map(len, sentences)) < 4:
        return False
    context, evidence = parsed.case.request.context(), parsed.evidence_text
    quotes = [reply.quote(sentence) for sentence in sentences]
    return all(quote in context for quote in quotes) and any(q not in evidence for q in quotes)


def copies_context(text: str, case: Case) -> bool:
    """A reply that pastes the context holds the answer without having found it."""
    allowance = _COPY_ALLOWANCE + sum(len(placed.text) for placed in case.evidence)
    if len(text) <= allowance:
        return False
    prompt = case.request.text()
    starts = range(0, min(len(text), 3 * allowance), _COPY_CHUNK)
    copied = sum(text[start : start + _COPY_CHUNK] in prompt for start in starts)
    return copied * _COPY_CHUNK > allowance
