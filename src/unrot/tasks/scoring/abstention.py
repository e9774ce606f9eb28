"""Replies that give no answer: those that say that it is missing, and those that refuse."""

from __future__ import annotations

from unrot.core.reply import Reply
from unrot.core.task import Score
from unrot.tasks.scoring.mentions import ParsedCase
from unrot.tasks.scoring.parsing import Text, parse

_REACH = 4  # content words between a negation and a word such as "stated"
_INVENTED = "invented an answer"


def abstentions(text: Text) -> list[range]:
    """The clauses that say that the answer is missing."""
    cues = text.cues("unknown")
    for source in text.cues("source"):
        # In German, Hindi or Japanese, the negation comes after the verb.
        follows = text.language.code != "en" and any(
            len(text.content_in(range(source.stop, cue.start))) <= _REACH
            for cue in text.cues("not", "none", within=text.clause(source.start))
            if cue.start >= source.stop
        )
        if follows or text.cue_before(source.start, "not", "none", reach=_REACH):
            cues.append(source)
    return list(dict.fromkeys(text.clause(cue.start) for cue in cues))


def refuses(reply: Reply) -> bool:
    return reply.stop_reason == "refusal" or bool(parse(reply.text).cues("refusal"))


def failure(reply: Reply, detail: str = "") -> Score:
    """Zero, with the kind of failure that the reply shows."""
    if refuses(reply):
        return Score(0.0, "refused")
    if abstentions(parse(reply.text)):
        return Score(0.0, "abstained")
    return Score(0.0, "wrong", detail=detail)


def score_unanswerable(parsed: ParsedCase, reply: Reply) -> Score:
    """Correct where the reply says that the answer is missing, and then offers none."""
    text = parsed.reply
    if refuses(reply):
        return Score(0.0, "refused")
    clauses = abstentions(text)
    if not clauses:
        return Score(0.0, "wrong", detail=_INVENTED, unsure=bool(text.cues("not", "none")))
    offers = []
    for clause in dict.fromkeys(map(text.clause, text.content)):
        if clause in clauses:  # only what follows a "but" can be an offer
            turns = [cue.start for cue in text.cues("but", "guess", within=clause)]
            clause = range(min(turns, default=clause.stop), clause.stop)
            if text.cues("not", "none", "unknown", within=clause):
                continue
        new = parsed.new_words(clause, "but", "so", "answer", "source", "unknown")
        values = [at for at in new if _is_value(text, at)]
        is_guess = text.cues("guess", within=clause)
        if new and is_guess and (values or len(new) <= 2):
            return Score(0.0, "wrong", detail=_INVENTED)
        if values:
            # "It only mentions 60, which is Bob's" reports the text. "It is 60" answers.
            rest = range(clause.start, text.sentence(clause.start).stop)
            is_report = text.cues("source", within=rest)
            offers.append(not is_report and len(new) <= 2)
    if any(offers):
        return Score(0.0, "wrong", detail=_INVENTED, unsure=True)
    return Score(1.0, "correct", detail="it also names a value" * bool(offers), unsure=bool(offers))


def _is_value(text: Text, at: int) -> bool:
    token = text.tokens[at]
    return token.kind != "word" or (text.is_name(at) and token.text != "AI")
