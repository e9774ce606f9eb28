"""Whether two replies commit to the same answer. It needs no gold answer."""

from __future__ import annotations

from dataclasses import replace

from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.core.task import Case, Score
from unrot.tasks.scoring.abstention import abstentions, failure
from unrot.tasks.scoring.commitment import committed_answer, is_aside
from unrot.tasks.scoring.dates import read_dates
from unrot.tasks.scoring.mentions import Mention, ParsedCase
from unrot.tasks.scoring.parsing import Text
from unrot.tasks.scoring.strict import score_short_answer

_NOT_CONTENT = ("so", "answer", "source", "because")  # kinds of cue
_FEW = 4  # new content words in a reply that is little more than its answer
_ALIKE, _PLAINLY_ALIKE, _PLAINLY_UNLIKE = 0.4, 0.7, 0.15  # shares of new words in common


def score_agreement(reference: Reply, reply: Reply, question: str = "") -> Score:
    """1 where `reply` gives the answer that `reference` does. Two abstentions agree."""
    wanted, given = committed_answer(reference), committed_answer(reply)
    if wanted is None:
        return Score(0.0, "wrong", detail="the reference gives no answer", unsure=True)
    if given is None:
        return Score(0.0, "wrong", detail="the reply gives no answer")
    if wanted == given:
        return Score(1.0, "correct")
    case = Case(Request(query=question), ())
    one, other = ParsedCase(case, wanted), ParsedCase(case, given)
    declined = [_declines(each) for each in (one, other)]
    if any(declined):
        return Score(1.0, "correct") if all(declined) else failure(reply, "only the reply answers")
    verdicts = [
        score_short_answer(replace(case, answers=(answer,)), checked)
        for parsed, checked in ((one, reply), (other, reference))
        if (answer := _short_answer(parsed))
    ]
    values = {verdict.value for verdict in verdicts}
    if len(values) == 1:
        return min(verdicts, key=lambda verdict: verdict.unsure)
    return _compare_words(one, other, is_open=bool(values))


def _declines(parsed: ParsedCase) -> bool:
    text = parsed.reply
    if not text.tokens:
        return False
    opens_so = any(clause.start in text.sentence(0) for clause in abstentions(text))
    return bool(text.cues("refusal")) or (opens_so and not text.cues("guess"))


def _short_answer(parsed: ParsedCase) -> str | None:
    """The one value, name or few words that a first sentence adds to the question."""
    text = parsed.reply
    if not text.tokens:
        return None
    first = text.sentence(0)
    if text.clause(0) in text.cues("yes", "no") or len(text.tokens) <= 2:
        return text.quote(first)
    new = parsed.new_words(first, *_NOT_CONTENT)
    values = _values(text, new)
    is_brief = len(parsed.new_words(text.whole, *_NOT_CONTENT)) <= 3 * _FEW
    if text.cues("not", "none", within=first) or not new or not is_brief:
        return None
    if len(values) == 1:
        bound = text.cue_before(values[0].start, "above", "below", "at_least", "at_most")
        return text.quote(range(bound.start if bound else values[0].start, values[0].stop))
    return text.quote(range(new[0], new[-1] + 1)) if len(new) <= _FEW and not values else None


def _values(text: Text, new: list[int]) -> list[range]:
    """Dates, numbers and names among the new words."""
    places = [date.place for date in read_dates(text)]
    for number in text.numbers:
        is_free = all(number.place.start not in place for place in places)
        if is_free and not is_aside(text, Mention(number.place, False, kind="number")):
            places.append(number.place)
    taken = {at for place in places for at in place}
    for at in new:
        if text.is_name(at) and at not in taken:
            joins = places and places[-1].stop == at and at - 1 not in taken
            places.append(range(places.pop().start if joins else at, at + 1))
    return [place for place in places if any(at in place for at in new)]


def _compare_words(one: ParsedCase, other: ParsedCase, is_open: bool) -> Score:
    """For replies in prose: the share of the shorter one's new words that the other has too."""
    words, figures, negated = [], [], set()
    for parsed in (one, other):
        text = parsed.reply
        new = parsed.new_words(text.whole, *_NOT_CONTENT) or text.content
        words.append({text.stems[at] for at in new})
        figures.append({str(n) for n in text.numbers if n.digits.start in new and not n.in_words})
        negated.add(bool(new and text.cues("not", "none", within=text.sentence(0))))
    share = len(words[0] & words[1]) / max(min(map(len, words)), 1)
    if figures[0] - figures[1] and figures[1] - figures[0]:
        shares_one = bool(figures[0] & figures[1])
        return Score(0.0, "wrong", detail="the figures differ", unsure=shares_one)
    if len(negated) == 2 and share >= _ALIKE:
        return Score(0.0, "wrong", detail="only one of the two is negated", unsure=True)
    unsure = is_open or _PLAINLY_UNLIKE < share < _PLAINLY_ALIKE
    detail = f"{share:.0%} of their words are shared"
    agrees = share >= _ALIKE
    return Score(float(agrees), "correct" if agrees else "wrong", detail=detail, unsure=unsure)
