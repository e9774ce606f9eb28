"""Gold answers that pick one of a few: yes or no, or a letter."""

from __future__ import annotations

from collections.abc import Iterator

from unrot.tasks.scoring.abstention import abstentions
from unrot.tasks.scoring.mentions import Mention, ParsedCase
from unrot.tasks.scoring.parsing import Text

_KIND = "yes or no"


def is_yes_or_no(gold: Text) -> bool:
    """Also "Yes, since May". A capital "NO" may be a code, such as Norway's."""
    is_numbering = gold.gap(1).startswith(".") and gold.tokens[1].kind == "number"  # No. 5
    return (
        gold.tokens[0].text != "NO"
        and not is_numbering
        and gold.clause(0) in gold.cues("yes", "no")
    )


def yes_or_no_mentions(gold: Text, parsed: ParsedCase) -> Iterator[Mention]:
    reply, wants_yes = parsed.reply, gold.clause(0) in gold.cues("yes")
    found = False
    for kind in ("yes", "no"):
        for cue in reply.cues(kind):
            clause = reply.clause(cue.start)
            opens = cue.start == 0 and (
                kind == "yes" or reply.gap(cue.stop) != " " or cue.stop not in reply.content
            )
            is_plain = reply.tokens[cue.start].word not in ("correct", "incorrect") or cue == clause
            ends = cue.stop == clause.stop or reply.cue_after(cue, "or", "because")
            if is_plain and (opens or ends):
                is_negated = cue.start > clause.start and bool(reply.cue_before(cue.start, "not"))
                is_yes = (kind == "yes") != is_negated
                found = True
                yield Mention(cue, is_yes == wants_yes, kind=_KIND)
    if not found and reply.tokens and not abstentions(reply):
        first = reply.sentence(0)
        asked = parsed.question.content_stems
        if sum(reply.stems[at] in asked for at in reply.content_in(first)) >= len(asked) / 2:
            is_yes = not reply.cues("not", "none", "not_after", within=first)
            yield Mention(first, is_yes == wants_yes, "the reply says neither yes nor no", _KIND)


def letter_mentions(gold: Text, parsed: ParsedCase) -> Iterator[Mention]:
    reply = parsed.reply
    for at, token in enumerate(reply.tokens):
        is_lone = len(reply.tokens) == 1 and len(token.text) == 1
        if is_lone or (reply.is_letter(at) and "'" not in reply.gap(at + 1).replace("’", "'")):
            yield Mention(range(at, at + 1), token.key == gold.tokens[0].key, kind="letter")
