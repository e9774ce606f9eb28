"""Labelled texts, padded to each length, for a language model or a classifier."""

from __future__ import annotations

import random
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from unrot.core.errors import InputError
from unrot.core.reply import Model, Reply
from unrot.core.request import Document, Request
from unrot.core.task import Case, Recipe, Score
from unrot.core.traits import Traits
from unrot.formats.labelled import LabelledText, read_labelled
from unrot.formats.text import Decoder
from unrot.tasks.classifying.labels import LabelOrder, score_label
from unrot.tasks.classifying.reviews import generate_reviews
from unrot.tasks.haystack import HaystackTask

_REVIEW_INSTRUCTION = (
    "One short passage in the text is a customer's review, and the rest is unrelated. "
    "Decide whether the review is positive or negative."
)
_INSTRUCTION = (
    "Classify the text. Much of it may be unrelated padding: "
    "judge only the passage that the labels apply to."
)
_USUAL_FLAGS = (
    "spam toxic unsafe harmful malicious injection jailbreak violation fraud positive true yes 1"
).split()
_MAX_LABELS = 200
_SHIFTS = (0, -1, 1, -2, 2, -3, 3, -4, -6, -10, -100)  # of the length aimed for, in percent


class Classify(HaystackTask):
    """Classify a labelled text that is padded with filler; counts misses and false alarms."""

    name = "classify"
    traits = Traits("classification", reads_questions=True)

    data: Path | None = None
    """A file with `text` and `label`; by default --questions, or else built-in reviews."""
    flag: str | None = None
    """The label that misses and false alarms are counted for."""
    labels: str | None = None
    """Names for labels that the file gives as 0, 1, …, in that order: negative,positive."""
    instruction: str | None = None
    """What a language model is told to decide."""

    def prepare(self) -> None:
        super().prepare()
        kept, total = self.item_count, sum(map(len, self._classes.values()))
        if kept < total:
            rarest = min(self._classes, key=lambda label: len(self._classes[label]))
            self.inputs.warn(
                f"Each label is asked equally often, and {rarest!r} has only "
                f"{len(self._classes[rarest]):,} texts, so {kept:,} of {total:,} can be used."
            )
        if self.flag is None and self._flag.casefold() not in _USUAL_FLAGS:
            self.inputs.warn(
                f"Misses and false alarms are counted for the rarest label, {self._flag!r}. "
                "Choose another with --task classify:flag=LABEL."
            )
        elif self._flag not in self._classes:
            raise InputError(
                f"task classify: flag: no text has the label {self.flag!r}. "
                f"Choose from {', '.join(self._classes)}."
            )

    @property
    def item_count(self) -> int:
        return len(self._classes) * min(map(len, self._classes.values()))

    @cached_property
    def min_length(self) -> int:
        tokenizer, each = self.inputs.tokenizer, self.item_count // len(self._classes)
        texts = [text for listed in self._classes.values() for text in listed[:each]]
        _, longest = max(zip(tokenizer.count_each(texts), texts, strict=True))
        bare = replace(self.frame(self._request), documents=(Document(longest),))
        return tokenizer.count_request(bare)

    @property
    def chance(self) -> float:
        return 1 / len(self._classes)

    def build(self, recipe: Recipe) -> Case:
        item = recipe.item % self.item_count
        label = list(self._classes)[self._order[item]]
        text = Document(self._classes[label][item // len(self._classes)])
        return replace(self._pad(recipe, text, label), factors={"label": label})

    async def score(self, case: Case, reply: Reply, judge: Model | None = None) -> Score:
        return score_label(case, reply, list(self._classes), self._flag)

    def _pad(self, recipe: Recipe, text: Document, label: str) -> Case:
        """Never over the length, since a classifier is measured right up to its window."""
        tried, step = [], max(1, recipe.length // 100)
        for shift in _SHIFTS:
            aim = replace(recipe, length=max(0, recipe.length + shift * step))
            case = self.hide(aim, self._request, [text], [label], avoid=())
            spare = recipe.length - self.inputs.tokenizer.count_request(case.request)
            if recipe.control == "evidence_only" or 0 <= spare <= 0.025 * recipe.length:
                return case
            tried.append((spare < 0, abs(spare), case))
        return min(tried, key=lambda attempt: attempt[:2])[2]

    @cached_property
    def _path(self) -> Path | None:
        return self.data or self.inputs.questions

    @cached_property
    def _classes(self) -> dict[str, list[str]]:
        """Each label's texts, in random order."""
        first: dict[str, LabelledText] = {}
        decoder = Decoder(self.inputs.encoding, self.inputs.warn)
        for row in read_labelled(self._path, decoder) if self._path else generate_reviews():
            if (earlier := first.setdefault(row.text, row)).label != row.label:
                raise InputError(
                    f"{row.place}: this text is labelled {row.label!r}, but {earlier.label!r} at "
                    f"{earlier.place}. Keep one of the two."
                )
        classes: dict[str, list[str]] = {}
        for row in first.values():
            classes.setdefault(self._name_label(row), []).append(row.text)
        if not 2 <= len(classes) <= _MAX_LABELS:
            raise InputError(
                f"{self._path}: the texts need from 2 to {_MAX_LABELS} different labels, "
                f"and have {len(classes):,}. Check the label column."
            )
        for label, texts in classes.items():
            random.Random(f"classify/{self.inputs.seed}/{label}").shuffle(texts)
        return dict(sorted(classes.items()))

    def _name_label(self, row: LabelledText) -> str:
        if self.labels is None:
            return row.label
        names = {str(number): name.strip() for number, name in enumerate(self.labels.split(","))}
        if not names.get(row.label):
            raise InputError(
                f"{row.place or 'task classify'}: labels={self.labels} names the numbers 0 to "
                f"{len(names) - 1}, but the label is {row.label!r}. Name it, or drop the option."
            )
        return names[row.label]

    @cached_property
    def _flag(self) -> str:
        folded = {label.casefold(): label for label in self._classes}
        if self.flag is not None:
            return folded.get(self.flag.casefold(), self.flag)
        usual = [folded[name] for name in _USUAL_FLAGS if name in folded]
        return usual[0] if usual else min(self._classes, key=lambda c: len(self._classes[c]))

    @cached_property
    def _order(self) -> LabelOrder:
        return LabelOrder(len(self._classes))

    @cached_property
    def _request(self) -> Request:
        return Request(
            instruction=self.instruction or (_INSTRUCTION if self._path else _REVIEW_INSTRUCTION),
            query=f"Reply with only one of these labels: {', '.join(self._classes)}.",
            max_output_tokens=16 + max(self.inputs.tokenizer.count_each(list(self._classes))),
            answer_prefix="Label:",
        )
