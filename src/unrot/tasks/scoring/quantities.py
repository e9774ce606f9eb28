"""Compare a reply's numbers with a gold answer that is a number."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from unrot.tasks.scoring.dates import read_dates
from unrot.tasks.scoring.languages import PERCENT
from unrot.tasks.scoring.mentions import Mention, ParsedCase
from unrot.tasks.scoring.numbers import Number
from unrot.tasks.scoring.parsing import Text

_BOUNDS = {"above": "low", "at_least": "low", "below": "high", "at_most": "high"}
_MOST_NOUNS = 2
_SURE_ROUNDING = Decimal("0.01")  # a whole number stands for values at most this far from it
_CLOSE = Decimal("0.005")  # a result this near may come from rounding along the way
_PLAINLY_A_FIGURE = 4  # significant digits that no reply would match by chance

_Match = tuple[bool, str]  # whether it is the gold, and any doubt
_SAME, _OTHER = (True, ""), (False, "")


def gold_number(gold: Text) -> Number | None:
    """The number, if the answer is little more than one: "about 412 seats", but not "Route 66"."""
    if len(gold.numbers) != 1:
        return None
    number = gold.numbers[0]
    cues = gold.cue_tokens(*_BOUNDS, "at_least_after", "at_most_after", "minus")
    others = [at for at in gold.content_in(gold.whole) if at not in cues]
    nouns = [gold.tokens[at] for at in others if at not in number.place]
    is_name = any(noun.is_capitalized or (not noun.gap and noun.text.isascii()) for noun in nouns)
    is_name |= number.in_words and any(noun.is_unspaced for noun in nouns)
    comes_first = not others or others[0] in number.place
    return number if comes_first and len(nouns) <= _MOST_NOUNS and not is_name else None


def number_mentions(gold: Text, wanted: Number, parsed: ParsedCase) -> Iterator[Mention]:
    reply = parsed.reply
    days = {at for date in read_dates(reply) for at in date.place}
    cited = () if parsed.question.cues("citation") else [c.stop for c in reply.cues("citation")]
    for number in reply.numbers:
        if (number.place.start in days and not number.is_year) or _is_in_a_code(reply, number):
            continue
        if number.place.start in cited and reply.gap(number.place.start) in (" ", ". ", " #"):
            continue
        number = _with_late_unit(number, reply)
        is_gold, doubt = _compare(wanted, number, parsed)
        if is_gold:
            is_gold, other_doubt = _compare_wording(gold, wanted, number, parsed)
            doubt = other_doubt or doubt
        # "One" and "first" are seldom meant as figures.
        is_weak = number.is_ordinal or (number.in_words and number.value <= 1)
        kind = "year" if number.is_year else number.unit.measures if number.unit else "number"
        if is_weak and not wanted.is_ordinal:
            if any(not n.in_words and not n.is_year and n is not number for n in reply.numbers):
                continue
            kind = "weak"
        yield Mention(number.place, is_gold, doubt, kind)


def _is_in_a_code(reply: Text, number: Number) -> bool:
    start, stop = number.place.start, number.place.stop
    if reply.gap(stop) == "-" and reply.tokens[stop].text.isupper():  # a form 10-K
        return True
    if not start or reply.gap(start):
        return False
    before = reply.tokens[start - 1].text
    return before.isupper() and before != "FY" and start == number.digits.start


def _with_late_unit(number: Number, reply: Text) -> Number:
    """As in "30 working days", or "30 or 31 days"."""
    after = number.place.stop
    if not number.unit and (link := reply.cue_after(number.place, "or")):
        for other in reply.numbers:
            # "0.25 or 25%" gives one value twice, in two units.
            if (
                other.place.start == link.stop
                and number.value / 10 < other.value < number.value * 10
            ):
                return replace(number, unit=other.unit)
    if number.unit or number.is_year or reply.gap(after) != " " or reply.gap(after + 1) != " ":
        return number
    size, units = reply.language.units.at(reply.tokens, after + 1)
    is_unit = size and reply.tokens[after].text.isalpha() and after in reply.content
    return replace(number, unit=units[0]) if is_unit else number


def _compare(gold: Number, said: Number, parsed: ParsedCase) -> _Match:
    """The best verdict over every way to read the two."""
    verdicts = [_OTHER]
    for factor, doubt in _conversions(gold, said, parsed):
        for wanted in gold.readings:
            for given in said.readings:
                is_same, why = _compare_values(wanted, given, factor, gold, said, parsed)
                verdicts.append((False, doubt) if is_same and doubt else (is_same, why))
    return max(verdicts, key=lambda v: (v[0], bool(v[1]) != v[0]))


def _conversions(gold: Number, said: Number, parsed: ParsedCase) -> Iterator[tuple[Decimal, str]]:
    """Factors that turn the reply's figure into the gold's terms, each with a reason against it."""
    factor = Decimal(1).scaleb(said.scale - gold.scale)
    if gold.unit and said.unit:
        if gold.unit.measures != said.unit.measures:
            return
        factor *= said.unit.size / gold.unit.size
    elif PERCENT in (gold.unit, said.unit):  # a share may be given as a fraction
        fraction = (said if gold.unit else gold).readings[0]
        if _step(fraction) < 1:
            yield (factor * 100 if gold.unit else factor / 100), ""
    yield factor, ""
    asked = _scale_named(parsed.question)
    if asked and not gold.scale:  # "in USD millions"
        yield factor.scaleb(-asked), ""
    elif asked == gold.scale and not said.scale:
        yield factor.scaleb(asked), ""
    elif said.scale and not gold.scale:
        is_plain = len(gold.readings[0].normalize().as_tuple().digits) >= _PLAINLY_A_FIGURE
        is_implied = is_plain or _scale_named(parsed.evidence) == said.scale
        yield factor.scaleb(-said.scale), "" if is_implied else "the gold answer names no scale"


def _scale_named(text: Text) -> int:
    for at, token in enumerate(text.tokens):
        if len(token.word) > 2 or token.is_unspaced:
            for power in text.language.scales.at(text.tokens, at)[1]:
                return power
    return 0


def _compare_values(
    wanted: Decimal, given: Decimal, factor: Decimal, gold: Number, said: Number, parsed: ParsedCase
) -> _Match:
    value, reply = given * factor, parsed.reply
    if wanted < 0 < value and reply.cues("fall", within=reply.sentence(said.place[0])):
        value = -value
    error = abs(value - wanted)
    if not error:
        is_bare = not (gold.unit or said.unit or gold.scale)
        if is_bare and str(wanted).endswith(".10") and str(given).endswith(".1"):
            return False, "equal as numbers, but not as versions"
        return _SAME
    if gold.is_year and said.is_year:
        return _OTHER
    if parsed.tolerance.allows(float(wanted.scaleb(gold.scale)), float(value.scaleb(gold.scale))):
        return _SAME
    if not wanted:
        return _OTHER
    # A table of millions pads its figures with zeros, as in $1616.00. A price does not.
    is_padded = factor != 1 or said.scale or _scale_named(parsed.question)
    step = min(_step(wanted.normalize()), Decimal(1)) if is_padded else _step(wanted)
    if error <= step / 2:
        if step < 1 or error <= abs(wanted) * _SURE_ROUNDING:
            return _SAME
        return False, "it matches only when rounded to a whole number"
    coarser = _step(given) * factor
    if coarser > step and error <= coarser / 2 and error <= abs(wanted) * 10 * _CLOSE:
        return len(given.as_tuple().digits) >= 3, "the reply is less precise than the gold answer"
    if (step < 1 or said.scale) and error <= abs(wanted) * _CLOSE:
        return False, "close, but not within the gold answer's precision"
    if value == -wanted and parsed.question.cues("fall"):
        return True, "the signs differ"
    return _OTHER


def _step(reading: Decimal) -> Decimal:
    return Decimal(1).scaleb(int(reading.as_tuple().exponent))


def _compare_wording(gold: Text, wanted: Number, said: Number, parsed: ParsedCase) -> _Match:
    """For equal values: whether a bound, a range or a missing unit changes what is meant."""
    reply = parsed.reply
    after = said.place.stop
    has_noun = reply.gap(after) == " " and after in reply.content
    if wanted.unit and wanted.unit != PERCENT and not said.unit and has_noun:
        return False, "the unit may differ"
    expected, given = _bound(gold, wanted), _bound(reply, said)
    if _BOUNDS.get(expected, expected) == _BOUNDS.get(given, given):
        return _SAME
    if not given:
        return True, "the reply leaves out the bound"
    if expected:
        return _OTHER
    evidence = parsed.evidence
    if any(n.value == said.value and _bound(evidence, n) == given for n in evidence.numbers):
        return _SAME
    if given == "range":
        return False, "the reply gives a range"
    if given.startswith("at_") or parsed.question.cues(*_BOUNDS):
        return bool(parsed.question.cues("limit", *_BOUNDS)), "the reply gives it as a bound"
    cue = reply.cue_before(said.place.start, given)
    # One word such as "over" has other senses too: "over 5 years".
    return False, "the reply gives it as a bound" if cue and len(cue) == 1 else ""


def _bound(text: Text, number: Number) -> str:
    for kind in _BOUNDS:
        cue = text.cue_before(number.place.start, kind)
        comes_before = cue and cue.stop == number.place.start
        if comes_before or text.cue_after(number.place, f"{kind}_after"):
            return kind
    at = bisect_left(text.numbers, number.place.start, key=lambda each: each.place.start)
    for low, high in pairwise(text.numbers[max(at - 1, 0) : at + 2]):
        if high.place == number.place and text.is_old_value(low.place):
            continue
        link = range(low.place.stop, high.place.start)
        is_dashed = not link and text.gap(high.place.start) in ("-", "–", "~")
        is_between = len(link) == 1 and text.cue_before(low.place.start, "between")
        if low.value < high.value and (is_dashed or is_between or link in text.cues("range")):
            return "range"
    return ""
