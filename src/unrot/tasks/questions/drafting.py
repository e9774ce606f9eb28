"""Have a model write a question about a passage, and check that it tests reading."""

from __future__ import annotations

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from unrot.core.reply import Model
from unrot.core.request import Document, Message, Request
from unrot.core.task import Case, Placement
from unrot.formats.questions import Question
from unrot.tasks.corpus import split_passages
from unrot.tasks.questions.copies import squash
from unrot.tasks.questions.evidence import is_free_text, is_yes_or_no
from unrot.tasks.questions.task import INSTRUCTION, TEMPLATE
from unrot.tasks.scoring.matching import forms_of, mentions
from unrot.tasks.scoring.strict import score_short_answer

_PASSAGE_CHARS = (1_600, 800, 400, 200)
_LEAST_CHARS = 40
_BRIEF = (
    "Write one question about a specific fact in the passage, and its answer. The question must "
    "make sense to someone who cannot see the passage, so name its subject, and it must not be "
    "common knowledge. The answer is a name, number, date or term of at most four words, copied "
    "exactly. Use the passage's language, and two lines that begin 'Question:' and 'Answer:'."
)
_ANSWERING = (
    "Answer with a name, number, date or term of at most four words, copied exactly from the "
    "documents. If they do not hold such an answer, reply 'Not stated'."
)
_EXAMPLE = (
    Message("user", "The Skerry ferry sails twice a day. Its captain is Moira Dunnet."),
    Message("assistant", "Question: Who is the captain of the Skerry ferry?\nAnswer: Moira Dunnet"),
    Message("user", "Bread at the Alder bakery is made at night. Rye loaves rise for 14 hours."),
    Message(
        "assistant", "Question: How long do rye loaves rise at the Alder bakery?\nAnswer: 14 hours"
    ),
)
_PAIR = re.compile(
    r"(?:.*?\bquestion[*\"]*\s*[:：]|\A)[\s*\"]*(?P<question>[\w¿“「][^\n]*?)[\s*\",]*"
    r"\banswer[*\"]*\s*[:：][\s*\"]*(?P<answer>[^\n]+)",
    re.IGNORECASE | re.DOTALL,
)
_POINTS_AT_PASSAGE = re.compile(
    r"\b(?:the|this) (?:passage|text|excerpt)\b(?! \w+s\b)", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Material:
    """What one draft is made from: a passage to ask about, or a user's query and its passages."""

    passages: tuple[Document, ...]
    query: str = ""


class DraftRejected(Exception):
    """Its argument says why a draft was not kept."""


def choose_passages(documents: Sequence[Document], most: int, seed: int) -> list[Material]:
    """Spread over the files. A small collection is cut finer, to give enough passages."""
    for size in _PASSAGE_CHARS:
        cut = (passage for document in documents for passage in split_passages(document, size))
        passages = list({p.text: p for p in cut if len(p.text) >= _LEAST_CHARS}.values())
        if len(passages) >= most * 2 / 3:
            break
    random.Random(f"drafting/{seed}").shuffle(passages)
    by_file = defaultdict(list)
    for passage in passages:
        by_file[passage.metadata["source"]].append(passage)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*by_file.values()))
    return [Material((passage,)) for passage in itertools.islice(filter(None, turns), most)]


def drafting_request(material: Material) -> Request:
    if material.query:
        return Request(
            instruction=_ANSWERING,
            documents=material.passages,
            query=material.query,
            template=TEMPLATE,
            answer_prefix="Answer:",
            max_output_tokens=32,
            purpose="draft",
        )
    return Request(
        system=_BRIEF,
        messages=_EXAMPLE,
        documents=material.passages,
        answer_prefix="Question:",
        max_output_tokens=80,
        purpose="draft",
    )


async def draft_question(material: Material, model: Model, asked: set[str]) -> Question:
    """Up to three calls. `asked` collects the questions so far, so that none is repeated."""
    reply = (await model(drafting_request(material))).text.strip()[:2_000]
    if material.query:
        text, answer = material.query, reply.removeprefix("Answer:")
    elif pair := _PAIR.match(reply):
        text, answer = pair["question"], pair["answer"]
    else:
        raise DraftRejected("the reply was not a question and an answer")
    answer = answer.lstrip('*" ').rstrip('*".。} ')
    if is_free_text(answer) or is_yes_or_no(answer):
        raise DraftRejected("the answer is not a short value")
    passage = next((each for each in material.passages if mentions(each.render(), answer)), None)
    if passage is None:
        raise DraftRejected("the answer is not in the passage")
    if mentions(text, answer) or _POINTS_AT_PASSAGE.search(text):
        raise DraftRejected("the question holds its answer, or does not stand alone")
    if squash(text) in asked:
        raise DraftRejected("the question was a repeat")
    asked.add(squash(text))

    alone = Request(
        instruction="Answer briefly. If you are not sure, give your best guess.",
        query=text,
        template=TEMPLATE,
        answer_prefix="Answer:",
        max_output_tokens=32,
    )

    async def is_answered(request: Request) -> bool:
        case = Case(request, tuple(forms_of(answer)), (Placement(passage.text, 0),))
        return score_short_answer(case, await model(request)).value == 1

    if await is_answered(alone):  # first, since it is the cheaper call
        raise DraftRejected("the model answered without the passage")
    if not await is_answered(replace(alone, instruction=INSTRUCTION, documents=(passage,))):
        raise DraftRejected("the model did not answer from the passage")
    return Question(text, (answer,), (passage.render(),), source=passage.metadata["source"])
