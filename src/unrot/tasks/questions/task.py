"""The user's own questions, over their own documents."""

from __future__ import annotations

import random
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, model_validator

from unrot.core.imports import import_object, name_of
from unrot.core.reply import Model, Reply
from unrot.core.request import Request
from unrot.core.specs import Tokens
from unrot.core.task import Case, Recipe, Score
from unrot.core.traits import Traits
from unrot.tasks.corpus import Corpus, generated_corpus, split_passages, user_passages
from unrot.tasks.haystack import HaystackTask
from unrot.tasks.questions.as_is import UnpaddedContext, WholeFiles
from unrot.tasks.questions.evidence import Library, is_free_text, is_yes_or_no
from unrot.tasks.questions.filler import ChainedCorpus, FillerScreen, Nearest
from unrot.tasks.questions.items import Item, make_items
from unrot.tasks.questions.loading import load_library, load_questions
from unrot.tasks.questions.top_k import Search, TopPassages
from unrot.tasks.scoring.judge import settle
from unrot.tasks.scoring.matching import mentions
from unrot.tasks.scoring.strict import NO_MATCH, score_short_answer

INSTRUCTION = "Answer the question from the documents, briefly."
TEMPLATE = "{context}\n\nQuestion: {question}"
_MAY_ABSTAIN = " If they do not hold the answer, say that it is not stated."
_ROOM_FOR_ANSWER = 32
_LEAST_LENGTH, _LENGTH_STEP = 100, 10


class Questions(HaystackTask):
    """Your own questions, with their evidence hidden among your own documents."""

    name = "questions"
    traits = Traits(reads_questions=True)

    max_evidence: Tokens = 1_500
    """An evidence file longer than this is narrowed to its passage with the answer."""
    filler: Literal["random", "nearest"] = "random"
    """Passages from a random place in the documents, or those that a retriever would bring."""
    as_is: Literal["source", "corpus"] | None = None
    """No padding: send each question's own file, or all the documents."""
    top_k: int | None = Field(None, ge=1)
    """No padding: send this many of each question's ranked passages."""
    search: Annotated[str | Search, PlainSerializer(name_of, when_used="json")] | None = None
    """Your function that ranks passages for `top_k`, as file.py:name."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The file's own names for our columns, such as {question: query_text}."""

    @model_validator(mode="after")
    def _has_one_context(self) -> Self:
        if sum(map(bool, (self.as_is, self.top_k, self.filler == "nearest", self.shuffle))) > 1:
            raise ValueError("choose one of --as-is, --top-k, --filler nearest and shuffle")
        if self.search and not self.top_k:
            raise ValueError("--search needs --top-k, such as --top-k 5,20,100")
        return self

    def prepare(self) -> None:
        self.corpus()
        if self.inputs.docs is None and not self._context:
            self.inputs.warn(
                "There is no --docs, so the filler is the other questions' evidence, then "
                "generated documents. Give --docs to measure on your own material."
            )

    @cached_property
    def _library(self) -> Library:
        return load_library(self.inputs, self.columns)

    @cached_property
    def _context(self) -> UnpaddedContext | None:
        """None where prompts are padded."""
        if self.top_k:
            search = import_object(self.search) if isinstance(self.search, str) else self.search
            return TopPassages(self.inputs, self.top_k, search)
        if self.as_is:
            return WholeFiles(self.inputs, self._library, self.as_is == "source")
        return None

    @cached_property
    def _items(self) -> list[Item]:
        questions, context = load_questions(self.inputs, self.columns), self._context
        items = make_items(questions, self._library, self.inputs, self.max_evidence, not context)
        random.Random(f"questions/{self.inputs.seed}").shuffle(items)
        return context.usable(items) if context else items

    @cached_property
    def _filler_corpus(self) -> Corpus:
        items = self._items  # first, so that a fault in the questions is reported in `prepare`
        if self.inputs.docs is not None:
            return super().corpus()
        evidence = dict.fromkeys(whole for item in items for whole in item.evidence)
        parts = [part for whole in evidence for part in split_passages(whole)]
        passages = {part.render(): part for part in (*parts, *self._library.index.passages)}
        own = Corpus.of(self.inputs.tokenizer, list(passages.values()))
        if not passages:
            return super().corpus()
        if self.shuffle:
            return ChainedCorpus(own.shuffled(self.inputs.seed), super().corpus())
        return ChainedCorpus(own, generated_corpus(self.inputs))

    def corpus(self) -> Corpus:
        return self._filler_corpus

    @property
    def item_count(self) -> int:
        return len(self._items)

    @property
    def texts(self) -> list[str]:
        """Each item's question."""
        return [item.question.text for item in self._items]

    @cached_property
    def as_is_length(self) -> int | None:
        return self._context.typical_length(self._items, self._framed) if self._context else None

    @cached_property
    def min_length(self) -> int:
        if self._context:
            return _LEAST_LENGTH
        requests = (replace(self._request(item), documents=item.hidden) for item in self._items)
        longest = max(self.inputs.tokenizer.count_request(self.frame(r)) for r in requests)
        return max(_LEAST_LENGTH, -(-longest // _LENGTH_STEP) * _LENGTH_STEP)

    @property
    def chance(self) -> float:
        guessable = sum(any(map(is_yes_or_no, item.question.answers)) for item in self._items)
        return guessable / len(self._items) / 2

    @cached_property
    def packing(self) -> Literal["never", "optional", "natural"]:
        if self._context or self.filler == "nearest":
            return "never"
        if any(item.question.unanswerable for item in self._items):
            return "never"
        if self.inputs.docs is None or any(item.distractors for item in self._items):
            return "optional"
        # Evidence that came from the documents knows its source.
        typed = {d.text for item in self._items for d in item.evidence if not d.metadata}
        return "natural" if all(map(self._library.holds, typed)) else "optional"

    def build(self, recipe: Recipe) -> Case:
        # A control asks whether the answer comes from the evidence, so it needs some.
        items = self._items
        if recipe.control and not items[recipe.item % len(items)].evidence:
            items = [item for item in items if item.evidence] or items
        item = items[recipe.item % len(items)]
        if self._context and recipe.is_probe:  # it must be short, and only its size matters
            return self.hide(recipe, self._request(item), (), item.question.answers, avoid=())
        if self._context and not recipe.control:
            case = self._context.case(item, self._framed(item))
        else:
            case = self._padded(recipe, item)
        if item.question.unanswerable and recipe.control != "evidence_absent":
            return replace(case, unanswerable=True, ideal_reply="That is not stated.")
        return case

    def _padded(self, recipe: Recipe, item: Item) -> Case:
        question = item.question
        avoid, skip = self._screen.rules(item)
        return self.hide(
            recipe,
            self._request(item),
            item.evidence,
            question.answers,
            distractors=item.distractors,
            avoid=avoid,
            skip=skip,
            filler=self._nearest_to(question.text) if self.filler == "nearest" else None,
        )

    @cached_property
    def _screen(self) -> FillerScreen:
        every_mention = self.inputs.reader_version == 1
        return FillerScreen(self._library.index, user_passages(self.inputs), every_mention)

    def _nearest_to(self, question: str) -> Corpus:
        inputs, passages = self.inputs, self._library.index.passages
        ranked = inputs.shared("nearest", lambda: Nearest(inputs.tokenizer, passages)).to(question)
        return ranked if inputs.docs else ChainedCorpus(ranked, generated_corpus(inputs))

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        score = score_short_answer(case, reply)
        # A reply with none of the gold answer's words may still be another name for it.
        # Likewise, there are more ways to say "not there" than the scorer knows.
        if score.unsure or score.detail == NO_MATCH or (case.unanswerable and not score.value):
            score = await settle(score, case, reply, judge)
        has_long_answers = case.answers and all(map(is_free_text, case.answers))
        if score.value == 0 and not judge and has_long_answers:
            self.inputs.warn(
                "Some answers are whole sentences, which a right reply seldom repeats word for "
                "word, so they score too low. Shorten them to the value, or add --judge MODEL."
            )
        quoted = [mentions(distractor.text, reply.text) for distractor in case.distractors]
        if score.outcome == "wrong" and not score.unsure and quoted.count(True) == 1:
            return Score(0.0, "distractor", detail=f"distractor {quoted.index(True) + 1}")
        return score

    @cached_property
    def _instruction(self) -> str:
        if self.inputs.template:  # the user's own wording is what is being measured
            return ""
        may_abstain = any(item.question.unanswerable for item in self._items)
        return INSTRUCTION + _MAY_ABSTAIN * may_abstain

    def _framed(self, item: Item) -> Request:
        return self.frame(self._request(item))

    def _request(self, item: Item) -> Request:
        longest = max(map(len, item.question.answers), default=0)
        return Request(
            instruction=self._instruction,
            query=item.question.text,
            template=TEMPLATE,
            answer_prefix="Answer:",
            max_output_tokens=_ROOM_FOR_ANSWER + longest // 2,
        )
