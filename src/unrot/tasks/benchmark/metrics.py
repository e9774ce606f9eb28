"""Each benchmark's own metric, quirks included, and our strict score for sets."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence, Set
from difflib import SequenceMatcher

from unrot.core.reply import Reply
from unrot.core.task import Case, Score
from unrot.tasks.scoring.abstention import failure
from unrot.tasks.scoring.commitment import SEVERAL

FINAL_ANSWER = "Final Answer:"
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def score_named(case: Case, reply: Reply, named: Set[str], decoys: Set[str] = frozenset()) -> Score:
    """The share of the answers among `named`, less one for each other. All are in lower case."""
    gold = {answer.lower() for answer in case.answers}
    right, wrong = len(named & gold), len(named - gold)
    if right > wrong:
        value = (right - wrong) / len(gold)
        return Score(value, "correct" if value == 1 else "partial")
    if right:
        return Score(0.0, "wrong", detail=SEVERAL)
    if len(named) == 1 and named <= decoys:
        return Score(0.0, "distractor", detail="another entry's value")
    return failure(reply)


def share_present(output: str, references: Sequence[str]) -> float:
    """RULER outside QA, and Lost in the Middle's key-value task."""
    cleaned = re.sub(r"[\x00-\x1f]", "\n", output.strip()).lower()
    return sum(reference.lower() in cleaned for reference in references) / len(references)


def any_present(output: str, references: Sequence[str]) -> float:
    """RULER's QA."""
    return float(share_present(output, references) > 0)


def best_subspan_em(output: str, references: Sequence[str]) -> float:
    first_line = normalise_answer(output.split("\n")[0])
    return float(any(normalise_answer(reference) in first_line for reference in references))


def normalise_answer(text: str) -> str:
    bare = text.lower().translate(_NO_PUNCTUATION)
    return " ".join(re.sub(r"\b(?:a|an|the)\b", " ", bare).split())


def openai_mrcr(output: str, answer: str, prefix: str) -> float:
    if not output.startswith(prefix):
        return 0.0
    return SequenceMatcher(None, output.removeprefix(prefix), answer.removeprefix(prefix)).ratio()


def deepmind_mrcr(output: str, answer: str, prefix: str) -> float:
    if prefix not in output:
        return 0.0
    given = output.rpartition(prefix)[2].strip()
    return SequenceMatcher(None, answer.removeprefix(prefix).strip(), given).ratio()


def graphwalks_f1(output: str, nodes: Sequence[str]) -> float:
    last_line = output.split("\n")[-1]
    listed = re.search(r"\[(.*)\]", last_line)
    if FINAL_ANSWER not in last_line or not listed:
        return 0.0
    given = {node.strip() for node in listed[1].split(",")} - {""}
    if not given and not nodes:
        return 1.0
    return 2 * len(given & set(nodes)) / (len(given) + len(set(nodes)))
