"""Questions about an office's records, which hold nothing but facts like the ones asked for."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, get_args

from unrot.core.reply import Model, Reply
from unrot.core.request import Document, Request
from unrot.core.task import Case, Placement, Recipe, Score
from unrot.core.tokens import CountedDocuments
from unrot.core.traits import Traits
from unrot.tasks.drawing import balanced_choice
from unrot.tasks.records.facts import QuestionKind, Record, RecordsItem, make_item, other_entries
from unrot.tasks.scoring.strict import score_short_answer
from unrot.tasks.sizing import GeneratedTask

_INSTRUCTION = (
    "Answer from the records. They run from oldest to newest, and a later entry replaces an "
    "earlier one. Give only the number."
)
_KINDS: tuple[QuestionKind, ...] = get_args(QuestionKind)
_ENTRIES_PER_PARAGRAPH = 6
_SHORTEST_SHARED = 1_000  # tokens; below this, several items' facts would fill the context
_LAST_TRIES = 40  # entries that are tried for the last gap
_BATCH = 64
_TRUST_SUMS_ABOVE = 20_000

_Context = tuple[tuple[Document, ...], dict[Record, float]]  # with each entry's depth


class Records(GeneratedTask):
    """Find a reworded, corrected or two-hop fact among thousands of its own kind."""

    name = "records"
    traits = Traits(difficulty="hard")
    length_floor = 128

    kind: Literal["all", "paraphrase", "latest", "two-hop"] = "all"
    """Which questions to ask. By default, a third of each kind."""

    _last: tuple[object, _Context] | None = None

    def prepare(self) -> None:
        if self.inputs.docs is not None:
            self.inputs.warn("The task 'records' writes its whole context, so it ignores --docs.")

    @property
    def packing(self) -> Literal["natural"]:
        return "natural"

    def build(self, recipe: Recipe) -> Case:
        item = self._item(recipe)
        evidence = () if recipe.control == "evidence_absent" else item.evidence
        distractors = () if recipe.control else item.distractors
        items, planted = [item], [*evidence, *distractors]
        if recipe.pack and recipe.length >= _SHORTEST_SHARED and not recipe.control:
            items = [self._item(replace(recipe, item=n, depth=depth)) for n, depth in recipe.pack]
            planted = [entry for each in items for entry in (*each.evidence, *each.distractors)]
        key = items, planted, recipe.length, recipe.control, recipe.filler_rng().random()
        if self._last is None or self._last[0] != key:  # a group's questions come one after another
            self._last = key, self._context(recipe, items, planted)
        documents, depths = self._last[1]
        return Case(
            replace(self._request(item), documents=documents),
            (item.answer,),
            tuple(Placement(entry.text, depths[entry]) for entry in evidence),
            tuple(Placement(e.text, depths[e], e.value) for e in distractors if e.value),
            factors={"question": self._kind(recipe)} if self.kind == "all" else {},
        )

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        return score_short_answer(case, reply)

    def _kind(self, recipe: Recipe) -> QuestionKind:
        if self.kind != "all":
            return self.kind
        return _KINDS[balanced_choice(recipe, len(_KINDS), "kind")]

    def _item(self, recipe: Recipe) -> RecordsItem:
        return make_item(recipe, self._kind(recipe))

    def _request(self, item: RecordsItem) -> Request:
        query = f"Question: {item.question}"
        return self.frame(
            Request(
                instruction=_INSTRUCTION, query=query, answer_prefix="Answer:", max_output_tokens=64
            )
        )

    def _context(
        self, recipe: Recipe, items: Sequence[RecordsItem], planted: list[Record]
    ) -> _Context:
        tokenizer = self.inputs.tokenizer
        bare = replace(self._request(items[0]), documents=(Document("x"),))
        sizes = dict(self._sized(iter(planted)))
        room = recipe.length - tokenizer.count_request(bare) + 1 - sum(sizes.values())
        if room > 0 and recipe.control != "evidence_only":
            sizes |= self._fill(other_entries(items, recipe.filler_rng()), room)
        entries, total = sorted(sizes), sum(sizes.values())
        starts = itertools.accumulate((sizes[entry] for entry in entries), initial=0)
        depths = {
            entry: 100 * start / max(total - sizes[entry], 1)
            for entry, start in zip(entries, starts, strict=False)
            if entry in planted
        }
        documents = tuple(
            Document(" ".join(entry.text for entry in entries[at : at + _ENTRIES_PER_PARAGRAPH]))
            for at in range(0, len(entries), _ENTRIES_PER_PARAGRAPH)
        )
        if total > _TRUST_SUMS_ABOVE:
            # Sums miss what the breaks between paragraphs cost, so measure that on a few.
            some = Request(documents=documents[:_BATCH]).context()
            summed = sum(sizes[entry] for entry in entries[: _BATCH * _ENTRIES_PER_PARAGRAPH])
            counted = round(total * tokenizer.count(some) / summed)
            documents = CountedDocuments.of(documents, tokenizer, counted)
        return documents, depths

    def _fill(self, entries: Iterator[Record], room: int) -> dict[Record, int]:
        """Those that fit, spaced evenly in time, so that a planted entry's time is its depth."""
        taken, misses = [], 0
        for entry, size in self._sized(entries):
            if size <= room:
                taken.append((entry, size))
                room -= size
            elif (misses := misses + 1) > _LAST_TRIES:
                break
        return {
            Record(100 * (rank + 0.5) / len(taken), entry.text, entry.value): size
            for rank, (entry, size) in enumerate(sorted(taken))
        }

    def _sized(self, entries: Iterator[Record]) -> Iterator[tuple[Record, int]]:
        while batch := list(itertools.islice(entries, _BATCH)):
            sizes = self.inputs.tokenizer.count_each([f" {entry.text}" for entry in batch])
            yield from zip(batch, sizes, strict=True)
