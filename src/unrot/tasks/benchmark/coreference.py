"""Multi-round coreference (MRCR): give back the i-th reply to a request that a chat repeats."""

from __future__ import annotations

import random
import string
from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from unrot.core.reply import Model, Reply
from unrot.core.request import Document, Request
from unrot.core.task import Case, Recipe, Score
from unrot.formats.datasets.mrcr import MrcrRow, read_mrcr
from unrot.tasks.benchmark.fixed_rows import FixedRows, VerbatimOrGenerated
from unrot.tasks.benchmark.metrics import deepmind_mrcr, openai_mrcr
from unrot.tasks.benchmark.writing import FORMS, TOPICS, write_piece, writing_request
from unrot.tasks.chats import ChatTurn, as_messages, frame_chat, transcript
from unrot.tasks.drawing import balanced_choice, distinct
from unrot.tasks.scoring.abstention import failure
from unrot.tasks.scoring.matching import words
from unrot.tasks.sizing import Filler, find, fit, opening, weave

_ORDINALS = "first second third fourth fifth sixth seventh eighth".split()
_INSTRUCTION = "Copy an earlier reply of yours word for word. Put the code first, and add nothing."
_SAME_TEXT = 0.95  # the share of words that a copy must keep
_PREAMBLE_WORDS = 10  # room for "Sure, here it is:", but not for a second guess
_FEWEST_OTHERS = 1


class Coreference(VerbatimOrGenerated):
    """Repeat the i-th of several replies to the same request in a long chat, as in MRCR."""

    name = "coreference"

    needles: int = Field(2, ge=2, le=len(_ORDINALS))
    """How many times the request is made. MRCR has 2, 4 and 8."""
    data: str | None = None
    """OpenAI's or DeepMind's files: a path, or openai/mrcr. By default, generated chats."""

    @property
    def chance(self) -> float:
        return 1 / self.needles

    def build(self, recipe: Recipe) -> Case:
        if self._rows:
            return self._whole(self._rows.pick(recipe))
        rng = recipe.rng()
        form, topic = rng.choice(FORMS), rng.choice(TOPICS)
        code = "".join(rng.choices(string.ascii_letters + string.digits, k=10))
        pieces = distinct(lambda: write_piece(rng, topic), self.needles)
        wanted = balanced_choice(recipe, self.needles, "ordinal")
        depths = [
            *sorted(rng.uniform(0, recipe.depth) for _ in pieces[:wanted]),
            recipe.depth,
            *sorted(rng.uniform(recipe.depth, 100) for _ in pieces[wanted + 1 :]),
        ]
        asked = writing_request(form, topic)
        query = f"The code is {code}. Copy your {_ORDINALS[wanted]} {form} about {topic}."
        asking = Request(instruction=_INSTRUCTION, query=query, max_output_tokens=128)
        placed = [(depth, (asked, piece)) for depth, piece in zip(depths, pieces, strict=True)]
        filler = Filler(_other_exchanges(recipe.filler_rng(), form, topic), _cut)

        def make(amount: float) -> Case:
            messages = as_messages(weave(filler.take(amount), placed))
            request = frame_chat(self, replace(asking, messages=messages))
            history = transcript(request)
            return Case(
                request,
                (code + pieces[wanted],),
                # The earlier replies are evidence too, since the model must count them.
                evidence=tuple(find(piece, history) for piece in pieces[wanted::-1]),
                distractors=tuple(find(p, history, code + p) for p in pieces[wanted + 1 :]),
                factors={"ordinal": _ORDINALS[wanted]},
                notes={"code": code, "publisher": "openai"},
            )

        return fit(self, recipe, make, _FEWEST_OTHERS)

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        code, publisher = case.notes["code"], case.notes["publisher"]
        metric = deepmind_mrcr if publisher == "deepmind" else openai_mrcr
        metrics = {f"mrcr_{publisher}": metric(reply.text, case.answers[0], code)}
        preamble, found, rest = reply.text.partition(code)
        given = words(rest if found else preamble)
        if _is_copy(given, case.answers[0].removeprefix(code)):
            if found and len(words(preamble)) <= _PREAMBLE_WORDS:
                return Score(1.0, "correct", metrics)
            return Score(0.0, "wrong", metrics, "did not open with the code")
        if any(m.role == "assistant" and _is_copy(given, m.content) for m in case.request.messages):
            return Score(0.0, "distractor", metrics, "another reply")
        return replace(failure(reply), metrics=metrics)

    def _read_rows(self, data: str) -> FixedRows[MrcrRow]:
        rows = read_mrcr(data, self.needles)
        return FixedRows(rows, lambda row: self._whole(row).request, self.inputs, data)

    def _whole(self, row: MrcrRow) -> Case:
        """The prompt as published. A flattened transcript's last turn is the query."""
        *history, last = row.messages
        paragraphs, query = [], last.content
        if not history and (start := query.rfind("\n\nUser:")) > 0:
            paragraphs, query = query[:start].split("\n\n"), query[start + 2 :]
        request = self.frame(
            Request(
                messages=tuple(history),
                documents=tuple(map(Document, paragraphs)),
                query=query,
                max_output_tokens=256 + len(row.answer) // 2,
            )
        )
        text, piece = request.text(), row.answer.removeprefix(row.prefix).strip()
        return Case(
            request,
            (row.answer,),
            evidence=(find(piece, text),) if piece in text else (),
            notes={"code": row.prefix, "publisher": row.publisher},
        )


def _is_copy(given: list[str], text: str) -> bool:
    from rapidfuzz.distance import Levenshtein

    return Levenshtein.normalized_similarity(given, words(text)) >= _SAME_TEXT


def _other_exchanges(rng: random.Random, form: str, topic: str) -> Iterator[ChatTurn]:
    """Many share the form or the topic of the repeated request, and none shares both."""
    while True:
        other_form = form if rng.random() < 0.2 else rng.choice(FORMS)
        other_topic = topic if rng.random() < 0.2 else rng.choice(TOPICS)
        if (other_form, other_topic) != (form, topic):
            yield writing_request(other_form, other_topic), write_piece(rng, other_topic)


def _cut(exchange: ChatTurn, share: float) -> ChatTurn:
    """Shorten the assistant's reply first, and the user's message only after that."""
    said, replied = exchange
    kept = share * (len(said) + len(replied))
    if kept <= len(said):
        return opening(said, kept / len(said)), "Yes?"
    return said, opening(replied, (kept - len(said)) / len(replied))
