"""Lost in the Middle (Liu et al., 2023): one document among many holds the answer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from unrot.core.task import Case, Recipe
from unrot.formats.datasets.qa import PassageQuestion, read_lost_in_the_middle
from unrot.tasks.benchmark.fixed_rows import FixedRows
from unrot.tasks.benchmark.metrics import best_subspan_em
from unrot.tasks.benchmark.passage_qa import PassageQa
from unrot.tasks.sizing import as_control


class MultiDocQa(PassageQa):
    """Answer a question from one of many documents, as in Lost in the Middle."""

    name = "multi-doc-qa"

    def read(self, source: str) -> list[PassageQuestion]:
        return read_lost_in_the_middle(source)

    def original_metric(self, output: str, answers: Sequence[str]) -> dict[str, float]:
        return {"best_subspan_em": best_subspan_em(output, answers)}

    @property
    def min_length(self) -> int:
        return self.length_floor if self._retrieved else super().min_length

    def build(self, recipe: Recipe) -> Case:
        if not self._retrieved:
            return super().build(recipe)
        asked = self._retrieved.pick(recipe)
        if recipe.control:
            return as_control(recipe, self.assemble(recipe, asked, ()))
        return self.assemble(recipe, asked, asked.related)

    @cached_property
    def _retrieved(self) -> FixedRows[PassageQuestion] | None:
        """The files of 10, 20 and 30 documents. The oracle file is padded instead."""
        if not self.data or not any(asked.related for asked in self.questions()):
            return None
        return FixedRows(
            self.questions(),
            lambda asked: self.assemble(Recipe(0, 0), asked, asked.related).request,
            self.inputs,
            self.data,
        )
