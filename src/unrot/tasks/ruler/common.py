"""The noise haystack and the score that RULER's tasks share."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

from unrot.core.reply import Reply
from unrot.core.request import Document
from unrot.core.task import Case, Score
from unrot.tasks.benchmark.metrics import score_named, share_present
from unrot.tasks.corpus import Corpus
from unrot.tasks.haystack import HaystackTask
from unrot.tasks.scoring.rivals import COPIED, copies_context
from unrot.tasks.sizing import GeneratedTask

_NOISE = "The road is long. The tea is hot. The wall is white. Off we set. Round and round we walk."
_NOISE_PASSAGE = Document(" ".join([_NOISE] * 8))


class NoiseTask(GeneratedTask, HaystackTask):
    def corpus(self) -> Corpus:
        def make() -> Corpus:
            noise = Corpus(self.inputs.tokenizer, lambda _: _NOISE_PASSAGE)
            return noise.shuffled(self.inputs.seed) if self.shuffle else noise

        return self.inputs.shared(f"noise, shuffled: {self.shuffle}", make)


def ruler_score(case: Case, reply: Reply, named: Set[str], decoys: Set[str] = frozenset()) -> Score:
    is_copy = copies_context(reply.text, case)
    score = COPIED if is_copy else score_named(case, reply, named, decoys)
    return replace(score, metrics={"ruler": share_present(reply.text, case.answers)})
