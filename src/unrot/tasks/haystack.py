"""Hide facts in filler, so that the whole prompt has the length that was asked for."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from unrot.core.errors import InputError
from unrot.core.reply import Model, Reply
from unrot.core.request import Document, Request
from unrot.core.task import Case, Placement, Recipe, Score, Task
from unrot.core.tokens import CountedDocuments
from unrot.tasks.corpus import Corpus, FillerPassage, filler_corpus, generated_corpus
from unrot.tasks.placing import Fact, insert_facts, take_filler
from unrot.tasks.scoring.matching import mentions
from unrot.tasks.scoring.strict import score_short_answer

_TOLERANCE = 0.015
_RECOUNT_BELOW = 4_000  # above this, summing passages is already well within the tolerance
_TRUST_SUMS_ABOVE = 20_000  # where the few tokens between passages no longer matter
_MOST_REFUSED = 2_000  # passages in a row, after which endless filler is given up
_SHORTEST_PACK = 2_000  # providers cache nothing much shorter


@dataclass(frozen=True, slots=True)
class _BareItem:
    """One item, before it has any filler."""

    request: Request
    evidence: Sequence[Fact]
    distractors: Sequence[Fact]
    avoid: Sequence[str]
    skip: Callable[[Document], bool] | None
    filler: Corpus

    @property
    def all(self) -> list[Fact]:
        return [*self.evidence, *self.distractors]


@dataclass(frozen=True, slots=True, kw_only=True)
class _HaystackCase(Case):
    hidden: _BareItem = field(compare=False, repr=False)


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
        filler: Corpus | None = None,
    ) -> Case:
        """Frame `request` and give it its documents. Controls are handled here.

        Filler never mentions what `avoid` lists (by default the answers, the distractors' too),
        nor holds a passage that `skip` refuses. It comes from `filler`, or else the task's corpus.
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

        own = _BareItem(self.frame(request), facts, decoys, avoid, skip, filler or self.corpus())
        pack = self._pack(recipe) or [own]
        documents, depths = self._assemble(recipe, pack)
        mine = [item for item, _ in recipe.pack].index(recipe.item) if len(pack) > 1 else 0
        depths = depths[sum(len(each.all) for each in pack[:mine]) :]
        placed = [Placement(f.text, d, f.answer) for f, d in zip(own.all, depths, strict=False)]
        return _HaystackCase(
            replace(own.request, documents=documents),
            tuple(answers),
            tuple(placed[: len(facts)]),
            tuple(placed[len(facts) :]),
            hidden=own,
        )

    def _pack(self, recipe: Recipe) -> list[_BareItem]:
        """What each item of the pack hides; nothing where sharing would change an answer."""
        if not recipe.pack or recipe.length < _SHORTEST_PACK:
            return []
        alone = replace(recipe, length=0, pack=())
        cases = [self.build(replace(alone, item=item, depth=depth)) for item, depth in recipe.pack]
        pack = [case.hidden for case in cases if isinstance(case, _HaystackCase)]
        size = sum(self.inputs.tokenizer.count(fact.text) for each in pack for fact in each.all)
        if len(pack) < len(cases) or size > recipe.length / 2:
            return []
        for one, other in itertools.permutations(pack, 2):
            if any(mentions(fact.text, value) for fact in other.all for value in one.avoid):
                return []
        return pack

    def _assemble(
        self, recipe: Recipe, pack: Sequence[_BareItem]
    ) -> tuple[tuple[Document, ...], list[float]]:
        hidden = [fact for each in pack for fact in each.all]
        avoid = tuple(value for each in pack for value in each.avoid)
        skips = [each.skip for each in pack if each.skip]
        slack = recipe.length * _TOLERANCE

        def with_filler(room: int) -> tuple[tuple[Document, ...], list[float]]:
            source = self._filler(recipe, pack[0].filler, room, avoid, skips)
            tokenizer = self.inputs.tokenizer
            filler = take_filler(source, room, slack, self.corpus())
            documents, depths = insert_facts(filler, hidden)
            if room > _TRUST_SUMS_ABOVE:
                facts = tokenizer.count(Request(documents=insert_facts([], hidden)[0]).context())
                tokens = facts + sum([passage.tokens for passage in filler])
                documents = CountedDocuments.of(documents, tokenizer, tokens)
            return documents, depths

        def missing(documents: tuple[Document, ...]) -> int:
            request = replace(pack[0].request, documents=documents)
            return recipe.length - self.inputs.tokenizer.count_request(request)

        built = insert_facts([], hidden)
        room = missing(built[0])
        if room <= 0 or recipe.control == "evidence_only":
            return built
        built = with_filler(room)
        if recipe.length < _RECOUNT_BELOW:
            best = correction = missing(built[0])
            # Filler grows by whole sentences, so try the sizes around the corrected one.
            for nudge in (0, -1, 1, -2, 2, -3, 3, -4, 4):
                if abs(best) <= slack:
                    break
                attempt = with_filler(room + correction + nudge)
                if abs(miss := missing(attempt[0])) < abs(best):
                    best, built = miss, attempt
        return built

    def _filler(
        self,
        recipe: Recipe,
        preferred: Corpus,
        room: int,
        avoid: tuple[str, ...],
        skips: Sequence[Callable[[Document], bool]],
    ) -> Iterator[FillerPassage]:
        """Endless usable passages."""
        for corpus in (preferred, generated_corpus(self.inputs)):
            usable, refused = [], 0
            for has_answer, passage in corpus.screen(corpus.start(recipe.filler_rng()), avoid):
                if has_answer or (skips and any(skip(passage.document) for skip in skips)):
                    refused += 1
                    if corpus.size is None and refused > _MOST_REFUSED:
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
