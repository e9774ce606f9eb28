"""Chroma's study: how a needle's likeness to its question and its haystack affects finding it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from unrot.core.task import Case, Recipe
from unrot.core.traits import Traits
from unrot.tasks.corpus import split_passages
from unrot.tasks.needles.facts.kinds import EVERY_PHRASING
from unrot.tasks.needles.needle import Needle

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_SAMPLED_PASSAGES = 128
_CHUNK_CHARS = 400
_NEAREST = 5


class NeedleSimilarity(Needle):
    """Find one fact, worded from literally to in passing, with its similarities measured."""

    name = "needle-similarity"
    traits = Traits()
    phrasings = EVERY_PHRASING

    def build(self, recipe: Recipe) -> Case:
        from unrot.encoders import embed

        case = super().build(recipe)
        if not case.evidence or not recipe.length:  # a case of length 0 is only being sized
            return case
        texts = [case.evidence[0].text, case.request.query.removeprefix("Question: ")]

        def measure() -> dict[str, float]:
            needle, question = embed(texts)
            chunks = self.inputs.shared(f"embedded filler/{self.shuffle}", self._embed_filler)
            nearest = sorted(chunks @ needle)[-_NEAREST:]
            return {
                "needle_question_similarity": round(float(needle @ question), 3),
                "needle_haystack_similarity": round(float(sum(nearest)) / len(nearest), 3),
            }

        similarities = self.inputs.shared(f"similarities/{self.shuffle}/{texts}", measure)
        return replace(case, factors={**case.factors, **similarities})

    def _embed_filler(self) -> NDArray[np.float32]:
        """One sample serves every length, or the factor would rise with length and mimic rot."""
        from unrot.encoders import embed

        corpus = self.corpus()
        size = corpus.size or _SAMPLED_PASSAGES
        starts = sorted({size * n // _SAMPLED_PASSAGES for n in range(_SAMPLED_PASSAGES)})
        passages = (next(corpus.read(start)).document for start in starts)
        chunked = [split_passages(passage, _CHUNK_CHARS) for passage in passages]
        return embed([chunks[n % len(chunks)].text for n, chunks in enumerate(chunked)])
