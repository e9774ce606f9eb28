"""RULER's question answering."""

from __future__ import annotations

from collections.abc import Sequence

from unrot.formats.datasets.qa import PassageQuestion, read_hotpotqa, read_squad
from unrot.tasks.benchmark.metrics import any_present
from unrot.tasks.benchmark.passage_qa import PassageQa


class _RulerQa(PassageQa):
    def original_metric(self, output: str, answers: Sequence[str]) -> dict[str, float]:
        return {"ruler": any_present(output, answers)}


class Qa1(_RulerQa):
    """RULER: answer from one document among many, invented or SQuAD's."""

    name = "ruler-qa-1"

    def read(self, source: str) -> list[PassageQuestion]:
        return read_squad(source)


class Qa2(_RulerQa):
    """RULER: answer by joining two documents among many, invented or HotpotQA's."""

    name = "ruler-qa-2"
    hops = 2

    def read(self, source: str) -> list[PassageQuestion]:
        return read_hotpotqa(source)
