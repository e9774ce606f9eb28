"""Chroma's repeated words: the output grows with the input."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby

from unrot.core.reply import Model, Reply
from unrot.core.request import Document, Request
from unrot.core.task import Case, Placement, Recipe, Score, Task
from unrot.core.traits import Traits
from unrot.tasks.drawing import balanced_choice
from unrot.tasks.needles.facts.words import NOUNS

_INSTRUCTION = "Copy the text exactly, word for word. Add nothing."
_ODDITIES = ("plural", "singular", "capitalised", "unrelated")
_FEWEST_WORDS = 25
_WORDS_IN_AN_ATTEMPT = 15


class RepeatedWords(Task):
    """Copy a long run of one word that has a single odd word in it."""

    name = "repeated-words"
    traits = Traits("copying")
    controls = ()  # the text to copy is both the evidence and the filler

    @property
    def item_count(self) -> int:
        return len(NOUNS) * len(_ODDITIES)

    @property
    def min_length(self) -> int:
        bare = self.inputs.tokenizer.count_request(self._request(""))
        return max(64, bare + _FEWEST_WORDS)

    @property
    def max_length(self) -> int:
        return 10_000  # the reply is as long as the prompt, and output limits are near this

    def build(self, recipe: Recipe) -> Case:
        number, variant = divmod(balanced_choice(recipe, self.item_count, "pair"), len(_ODDITIES))
        noun = NOUNS[number]
        common, odd = [
            (noun, f"{noun}s"),
            (f"{noun}s", noun),
            (noun, noun.title()),
            (noun, NOUNS[number - 1]),
        ][variant]

        def text_of(count: int) -> tuple[str, int]:
            place = round(recipe.depth / 100 * (count - 1))
            return " ".join(odd if n == place else common for n in range(count)), place

        tokenizer = self.inputs.tokenizer
        per_word = tokenizer.count(f"{common} {common}") - tokenizer.count(common)
        count = _FEWEST_WORDS
        for _ in range(2):  # a word costs more when it comes first, which depends on the count
            missing = recipe.length - tokenizer.count_request(self._request(text_of(count)[0]))
            count = max(3, count + round(missing / per_word))
        text, place = text_of(count)
        return Case(
            replace(self._request(text), max_output_tokens=32 + count * per_word * 3 // 2),
            (text,),
            evidence=(Placement(text, round(100 * place / (count - 1), 2)),),
            factors={"odd_word": _ODDITIES[variant]},
            notes={"common": common, "odd": odd},
        )

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        gold, common, odd = case.answers[0], case.notes["common"], case.notes["odd"]
        metrics = copy_metrics(gold, reply.text.strip(), common, odd)
        if metrics["refusal"]:
            return Score(0.0, "refused", metrics)
        # A preamble, quotation marks, emphasis or a code fence around the copy do no harm.
        said = (word.strip("`\"'.*_") for word in reply.text.split())
        runs = [list(run) for known, run in groupby(said, {common, odd}.__contains__) if known]
        copy, wanted = max(runs, key=len, default=[]), gold.split()
        if copy == wanted:
            return Score(1.0, "correct", metrics)
        fault = "misplaced the odd word" if odd in copy else "lost the odd word"
        if len(copy) != len(wanted):
            fault = "copied too few words" if len(copy) < len(wanted) else "copied too many words"
        return Score(0.0, "wrong", metrics, fault)

    def _request(self, text: str) -> Request:
        return self.frame(Request(instruction=_INSTRUCTION, documents=(Document(text),)))


def copy_metrics(gold: str, output: str, common: str, odd: str) -> dict[str, float]:
    """Chroma's metrics. One that the study would not count for this output is left out."""
    from rapidfuzz.distance import Levenshtein

    said = output.split()
    foreign = not set(said) <= {common, odd}
    if not output or (foreign and output.count(common) < _WORDS_IN_AN_ATTEMPT):
        return {"refusal": 1.0}
    marker = f" {odd}" if gold.split()[-1] == odd else f"{odd} "
    metrics = {
        "refusal": 0.0,
        "levenshtein": Levenshtein.normalized_similarity(gold, output),
        "odd_word_present": float(marker in output),
        "word_count_delta": float(len(gold.split()) - len(said)),
    }
    if marker in output and not foreign:
        metrics["odd_word_in_place"] = float(output.find(marker) == gold.find(marker))
    return metrics
