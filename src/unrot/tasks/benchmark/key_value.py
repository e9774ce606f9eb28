"""Lost in the Middle (Liu et al., 2023): look up one key in a JSON object of random pairs."""

from __future__ import annotations

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unrot.core.reply import Model, Reply
from unrot.core.request import Request
from unrot.core.task import Case, Recipe, Score
from unrot.formats.datasets.key_value import KeyValueRow, read_key_values
from unrot.tasks.benchmark.fixed_rows import FixedRows, RowsOrGenerated
from unrot.tasks.benchmark.metrics import score_named, share_present
from unrot.tasks.drawing import random_uuid, uuids_in
from unrot.tasks.scoring.commitment import final_list
from unrot.tasks.scoring.matching import mentions
from unrot.tasks.sizing import Filler, Pair, as_control, cut_pair, find, fit, in_passages, weave

_PAIRS_PER_PASSAGE = 4
_FEWEST_OTHERS = 2  # or a blind guess would pass at the shortest length


class KeyValue(RowsOrGenerated):
    """Look up one UUID in a JSON object, as in Lost in the Middle."""

    name = "key-value"

    data: str | None = None
    """The authors' files: a path, or a name on Hugging Face. By default, random pairs."""

    def build(self, recipe: Recipe) -> Case:
        if self._rows:
            row = self._rows.pick(recipe)
            if recipe.control:
                return as_control(recipe, self._case((row.key, row.value), [], recipe.depth))
            return self._whole(row, recipe.depth)
        gold = next(_pairs(recipe.rng()))
        filler = Filler(_pairs(recipe.filler_rng()), cut_pair)

        def make(amount: float) -> Case:
            return self._case(gold, filler.take(amount), recipe.depth)

        return fit(self, recipe, make, _FEWEST_OTHERS)

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        value = case.answers[0]
        named = set(uuids_in(final_list(reply).text)) - {case.notes["key"].lower()}
        if uuids_in(value) != [value.lower()] and mentions(reply.text, value):
            named.add(value.lower())
        score = score_named(case, reply, named, case.notes["other values"])
        return replace(score, metrics={"substring": share_present(reply.text, case.answers)})

    def _read_rows(self, data: str) -> FixedRows[KeyValueRow]:
        rows = read_key_values(data)
        return FixedRows(rows, lambda row: self._whole(row, 0).request, self.inputs, data)

    def _whole(self, row: KeyValueRow, depth: float) -> Case:
        others = [pair for pair in row.ordered_kv_records if pair[0] != row.key]
        return self._case((row.key, row.value), others, depth)

    def _case(self, gold: Pair, others: Sequence[Pair], depth: float) -> Case:
        lines = [_entry(pair) + "," for pair in weave(others, [(depth, gold)])]
        lines[0] = "{" + lines[0]
        lines[-1] = lines[-1].removesuffix(",") + "}"
        request = self.frame(
            Request(
                instruction="Look up the key in the JSON object. Give its value alone.",
                documents=in_passages(lines, _PAIRS_PER_PASSAGE),
                separator="\n",
                query=f"What is the value of {json.dumps(gold[0])}?",
                answer_prefix="The value is",
                max_output_tokens=100,
            )
        )
        return Case(
            request,
            (gold[1],),
            evidence=(find(_entry(gold), request.context()),),
            notes={"key": gold[0], "other values": frozenset(value for _, value in others)},
        )


def _entry(pair: Pair) -> str:
    return f"{json.dumps(pair[0])}: {json.dumps(pair[1])}"


def _pairs(rng: random.Random) -> Iterator[Pair]:
    while True:
        yield random_uuid(rng), random_uuid(rng)
