"""LongMemEval (Wu et al., 2024): a question about what the user said in earlier chats."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, get_args

from unrot.core.errors import InputError
from unrot.core.reply import Model, Reply
from unrot.core.request import Message, Request
from unrot.core.task import Case, Recipe, Score
from unrot.core.traits import Traits
from unrot.core.words import MONTHS
from unrot.formats.datasets.longmemeval import MemoryRow, read_longmemeval
from unrot.tasks.benchmark.fixed_rows import FixedRows, RowsOrGenerated
from unrot.tasks.benchmark.longmemeval import dated, evidence_of, history_of, rubric_for
from unrot.tasks.benchmark.memories import (
    MemoryKind,
    chat_around,
    invent_memory,
    more_advice,
    small_talk,
)
from unrot.tasks.chats import ChatTurn, as_messages, frame_chat, transcript
from unrot.tasks.drawing import balanced_choice
from unrot.tasks.scoring.abstention import failure
from unrot.tasks.scoring.commitment import SEVERAL
from unrot.tasks.scoring.judge import judge_reply
from unrot.tasks.scoring.matching import fold, mentions, words
from unrot.tasks.scoring.strict import DENIED, score_short_answer
from unrot.tasks.sizing import Filler, as_control, depths_for, find, fit, weave

_KINDS: tuple[MemoryKind, ...] = get_args(MemoryKind)
_INSTRUCTION = "Answer briefly from our dated chats. If they don't say, reply: Not mentioned."
_OPEN_INSTRUCTION = "Use our dated chats to reply. If they lack what you need to know, say so."
_DAYS_AROUND = 60  # of history before the first remark and after the last
_MONTH = "|".join(MONTHS)
_DATE = re.compile(rf"\b20\d\d \d\d \d\d\b|\b(?:{_MONTH}) \d\d?\b|\b20\d\d\b")
_HEDGED_DAYS = re.compile(r"\d (?:(?:days? )?(?:or|to) (?:maybe )?)?\d+ days?\b")
_NEVER_TOLD = re.compile(
    r"(?:\bnot|\bnever|n't) (?:\w+ )?(?:told|tell|said|mentioned|shared|discussed|recall)\b"
)
_PAST = r"\b(?:previously|formerly|originally|earlier|was|used to|from|old|instead of|not) "


class ChatMemory(RowsOrGenerated):
    """Recall what the user said in earlier chats, as in LongMemEval."""

    name = "chat-memory"
    traits = Traits("chat")

    history: Literal["full", "focused"] = "full"
    """Focused keeps only the chats that hold the evidence, whatever the length."""
    kind: Literal["fact", "update", "dates", "spread"] | None = None
    """Only this kind of generated question. By default each in turn, and unanswerable ones."""
    data: str | None = None
    """A LongMemEval file: a path, or xiaowu0162/longmemeval-cleaned. It needs a judge."""

    def prepare(self) -> None:
        if self.data and self.kind:
            raise InputError("chat-memory: kind chooses among generated questions. Drop it.")
        super().prepare()
        if self.history == "focused":
            self.inputs.warn(
                "With history=focused the prompts are short at every length, so that curve says "
                "nothing about long prompts. It is there to be compared with history=full."
            )

    @property
    def chance(self) -> float:
        """A model that always abstains is right on the unanswerable questions."""
        return 0.0 if self.data or self.kind else 1 / len(_KINDS)

    @property
    def needs_judge(self) -> bool:
        return bool(self.data)

    def build(self, recipe: Recipe) -> Case:
        if self._rows:
            return self._published(self._rows.pick(recipe), recipe)
        kind = self.kind or _KINDS[balanced_choice(recipe, len(_KINDS), "kind")]
        if kind == "unanswerable" and recipe.control == "evidence_absent":
            kind = "fact"  # a right abstention would look like a guess in the control
        rng = recipe.rng()
        memory = invent_memory(kind, rng)
        first_day = datetime.date(2023, 1, 1).toordinal() + rng.randrange(600)
        chats = [chat_around(remark, rng) for _, remark in memory.told]
        days = [first_day + day for day, _ in memory.told]
        depths = sorted(depths_for(recipe, len(chats)))
        if kind == "update":  # the trial's depth places the newer value
            depths = [rng.uniform(0, recipe.depth), recipe.depth]
        filler = Filler(small_talk(recipe.filler_rng(), memory))
        query = dated(_date(days[-1] + _DAYS_AROUND), memory.question)

        def make(amount: float) -> Case:
            history = weave(filler.take(amount), zip(depths, chats, strict=True))
            *earlier, (said, replied) = _with_dates(history, chats, days)
            last = said, replied + more_advice(amount % 1)
            request = self._request(as_messages([*earlier, last]), query)
            text = transcript(request)
            told = [
                find(dated(_date(day), remark), text)
                for day, (_, remark) in zip(days, memory.told, strict=True)
            ]
            distractors = (
                [replace(told.pop(0), answer=memory.distractor)] if memory.distractor else []
            )
            return Case(
                request,
                (memory.answer,) if memory.answer else (),
                evidence=tuple(told),
                distractors=tuple(distractors),
                unanswerable=not memory.answer,
                ideal_reply=memory.answer or "Not mentioned.",
                factors={"kind": kind},
                notes={"workings": memory.workings},
            )

        if self.history == "focused" and not recipe.control:
            return make(0)
        return fit(self, recipe, make)

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        if self.data:
            if judge is None:
                raise InputError("LongMemEval's answers are free text. Name a model with --judge.")
            score = await judge_reply(case, reply, judge, case.notes["rubric"])
            original = score.value
        else:
            is_number = case.factors["kind"] in ("update", "dates", "spread")
            score = _score_number(case, reply) if is_number else score_short_answer(case, reply)
            if not score.value and _NEVER_TOLD.search(fold(reply.text)):
                score = Score(1.0, "correct") if case.unanswerable else Score(0.0, "abstained")
            original = _by_longmemeval_rules(case, reply, score)
        if original is None:
            return score
        abstention = {"abstention": original} if case.unanswerable else {}
        return replace(score, metrics={"longmemeval": original, **abstention})

    def _request(self, messages: tuple[Message, ...], query: str) -> Request:
        request = Request(
            messages=messages,
            instruction=_OPEN_INSTRUCTION if self.data else _INSTRUCTION,
            query=query,
            answer_prefix="Answer:",
            max_output_tokens=500 if self.data else 128,
        )
        return frame_chat(self, request)

    def _read_rows(self, data: str) -> FixedRows[MemoryRow]:
        """Sized by the full history, so that both kinds of history get the same questions."""

        def load() -> FixedRows[MemoryRow]:
            rows = read_longmemeval(data)
            return FixedRows(rows, lambda row: self._asked(row, focused=False), self.inputs, data)

        return self.inputs.shared(f"rows of {self.name} {data}", load)

    def _asked(self, row: MemoryRow, *, focused: bool) -> Request:
        query = dated(row.question_date, row.question)
        return self._request(history_of(row, focused=focused), query)

    def _published(self, row: MemoryRow, recipe: Recipe) -> Case:
        request = self._asked(row, focused=self.history == "focused" or bool(recipe.control))
        text = transcript(request)
        case = Case(
            request,
            (row.answer,),
            evidence=tuple(find(turn, text) for turn in evidence_of(row) if turn in text),
            unanswerable=row.unanswerable,
            ideal_reply="Not mentioned." if row.unanswerable else None,
            factors={"kind": row.question_type},
            notes={"rubric": rubric_for(row)},
        )
        return as_control(recipe, case)


def _date(day: int) -> str:
    return datetime.date.fromordinal(day).isoformat()


def _with_dates(
    history: Sequence[ChatTurn], chats: Sequence[ChatTurn], days: Sequence[int]
) -> list[ChatTurn]:
    """The evidence keeps its dates at every length; filler gets the dates in between."""
    anchors = [
        (-1, days[0] - _DAYS_AROUND),
        *zip(map(history.index, chats), days, strict=True),
        (len(history), days[-1] + _DAYS_AROUND),
    ]
    day_of = [
        first + (last - first) * (index - start) // (stop - start)
        for (start, first), (stop, last) in pairwise(anchors)
        for index in range(start + 1, stop + 1)
    ]
    return [
        (dated(_date(day), said), replied)
        for day, (said, replied) in zip(day_of, history, strict=False)
    ]


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"(?<!\S)\d+(?!\S)", _DATE.sub("", " ".join(words(text)))))


def _score_number(case: Case, reply: Reply) -> Score:
    """Dates, working and a value that is marked as the old one are not rival answers."""
    answer, said = case.answers[0], " ".join(words(reply.text))
    rivals = _numbers(reply.text) - {answer, *case.notes["workings"]}
    old_values = {old.answer for old in case.distractors}
    if answer not in _numbers(reply.text):
        if rivals and rivals <= old_values:
            return Score(0.0, "distractor", detail="the old value")
        return failure(reply)
    if (shared := score_short_answer(case, reply)).detail == DENIED:
        return shared
    spans = re.findall(r"\b(\d+) days?\b", said)
    if answer in spans[:1] + spans[-1:] and not _HEDGED_DAYS.search(_DATE.sub("date", said)):
        rivals = set()  # working counts days too, so the answer is the first count or the last
    rivals -= {old for old in old_values if re.search(rf"{_PAST}(?:\D+ )?{old}\b", said)}
    return Score(0.0, "wrong", detail=SEVERAL) if rivals else Score(1.0, "correct")


def _by_longmemeval_rules(case: Case, reply: Reply, strict: Score) -> float | None:
    """Its judge's rules, applied by code: the answer anywhere, and days out by one."""
    if case.unanswerable:
        return strict.value
    answer = case.answers[0]
    if case.factors["kind"] == "dates":
        return float(any(abs(int(number) - int(answer)) <= 1 for number in _numbers(reply.text)))
    return float(mentions(reply.text, answer))
