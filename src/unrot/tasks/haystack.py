"""Hide facts in filler, so that the whole prompt has the length that was asked for."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from unrot.core.errors import InputError
from unrot.core.reply import Model, Reply
from unrot.core.request import Document, Request
from unrot.core.task import Case, Placement, Recipe, Score, Task
from unrot.tasks.corpus import Corpus, Passage, filler_corpus, generated_corpus
from unrot.tasks.placing import Fact, insert_facts, take_filler
from unrot.tasks.scoring import score_short_answer

_TOLERANCE = 0.015
_RECOUNT_BELOW = 4_000  # above this, summing passages is already well within the tolerance
_HOPELESS = 2_000  # endless filler whose passages are refused this many times in a row


__all__ = ["Fact", "HaystackTask"]


class HaystackTask(Task):
    """Subclasses write `build`, which usually ends in `return self.hide(...)`."""

    shuffle: bool = False
    """Put the filler's sentences in random order."""

    def prepare(self) -> None:
        self.corpus()

    def corpus(self) -> Corpus:
        corpus = filler_corpus(self.inputs)
        if self.shuffle:
            return self.inputs.shared("shuffled corpus", lambda: corpus.shuffled(self.inputs.seed))
        return corpus

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        return score_short_answer(case, reply)

    def hide(
        self,
        recipe: Recipe,
        request: Request,
        evidence: Sequence[Fact | Document | str],
        answers: Sequence[str],
        *,
        distractors: Sequence[Fact] = (),
        avoid: Sequence[str] | None = None,
        skip: Callable[[Document], bool] | None = None,
    ) -> Case:
        """Frame `request` and give it its documents. Controls are handled here.

        Filler never mentions what `avoid` lists (by default the answers, the distractors' too),
        nor holds a passage that `skip` refuses.
        """
        facts = [fact if isinstance(fact, Fact) else Fact(fact) for fact in evidence]
        facts = [replace(f, depth=recipe.depth) if f.depth is None else f for f in facts]
        rng = recipe.rng("distractor depths")
        decoys = [
            replace(f, depth=rng.uniform(0, 100)) if f.depth is None else f for f in distractors
        ]
        if avoid is None:
            avoid = [*answers, *(decoy.answer for decoy in decoys if decoy.answer)]
        if recipe.control:
            decoys = []
        if recipe.control == "evidence_absent":
            facts = []

        tokenizer, request = self.inputs.tokenizer, self.frame(request)
        hidden = [*facts, *decoys]

        def assemble(room: int) -> tuple[Request, list[float]]:
            source = self._filler(recipe, room, avoid, skip)
            filler = take_filler(source, room, slack, self.corpus())
            documents, depths = insert_facts(filler, hidden)
            return replace(request, documents=documents), depths

        slack = recipe.length * _TOLERANCE
        built, depths = assemble(0)
        if recipe.control != "evidence_only":
            room = recipe.length - tokenizer.count_request(built)
            built, depths = assemble(room)
            if room > 0 and recipe.length < _RECOUNT_BELOW:
                best = missing = recipe.length - tokenizer.count_request(built)
                # Sentences come in lumps, so try the sizes around the corrected one.
                for nudge in (0, -1, 1, -2, 2, -3, 3, -4, 4):
                    if abs(best) <= slack:
                        break
                    attempt = assemble(room + missing + nudge)
                    miss = recipe.length - tokenizer.count_request(attempt[0])
                    if abs(miss) < abs(best):
                        best, (built, depths) = miss, attempt

        placed = [
            Placement(f.text, depth, f.answer) for f, depth in zip(hidden, depths, strict=True)
        ]
        return Case(built, tuple(answers), tuple(placed[: len(facts)]), tuple(placed[len(facts) :]))

    def _filler(
        self,
        recipe: Recipe,
        room: int,
        avoid: Sequence[str],
        skip: Callable[[Document], bool] | None,
    ) -> Iterator[Passage]:
        """Endless usable passages."""
        for corpus in (self.corpus(), generated_corpus(self.inputs)):
            usable, refused = [], 0
            for passage in corpus.read(corpus.start(recipe.filler_rng())):
                if passage.mentions_any(avoid) or (skip and skip(passage.document)):
                    refused += 1
                    if corpus.size is None and refused > _HOPELESS:
                        break
                else:
                    refused = 0
                    usable.append(passage)
                    yield passage
            if usable:
                if sum(passage.tokens for passage in usable) < room:
                    self.inputs.warn(
                        "The documents are too short for the longest prompts, so filler repeats "
                        "there. Repeated text is easier than fresh text: add more documents."
                    )
                yield from itertools.cycle(usable)
            self.inputs.warn(
                "For some items every passage of the documents holds the answer, so generated "
                "filler stood in. Add more documents."
            )
        raise InputError(f"No filler can be found that does not mention {', '.join(avoid)}.")
