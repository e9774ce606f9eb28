"""Asks a classifier about several views of one input, and combines its verdicts."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from unrot.core.errors import InputError
from unrot.core.reasoning import visible_text
from unrot.core.reply import Edit, Model, Reply
from unrot.core.request import Request
from unrot.strategies.base import BaseStrategy, with_edit
from unrot.strategies.budget import NO_DOCUMENTS, size_of
from unrot.strategies.inner import Concurrency, map_concurrently
from unrot.strategies.spans import Span, assemble

_CLAUSE_END = re.compile(r"[.,:;!(—]| - ")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _verdicts(text: str) -> list[str]:
    """Where a reply may give its label: its opening clause, and the end of any line."""
    text = visible_text(text)
    opening = re.sub(r"(?i)^\W*(?:answer|verdict|label)\W+", "", text).strip().partition("\n")[0]
    endings = [line.rpartition(":")[2] for line in text.splitlines()]
    return [_words(place) for place in (_CLAUSE_END.split(opening)[0], *endings)]


class ClassifyParts(BaseStrategy):
    combine: Literal["confident", "mean", "vote", "any"] = "confident"
    """The most confident verdict, the mean probability, the commonest verdict, or `flag` if any
    call gives it. The first two need a model that gives probabilities."""
    flag: str | None = None
    """The label that one call is enough for, such as UNSAFE. It implies `combine=any`."""
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The probability from which `flag` counts, where the model gives one."""
    concurrency: Concurrency = 4

    @model_validator(mode="after")
    def _check_flag(self) -> Self:
        if self.flag and "combine" not in self.model_fields_set:
            vars(self)["combine"] = "any"
        if bool(self.flag) != (self.combine == "any"):
            raise ValueError("combine=any and flag=LABEL go together")
        return self

    def _options_left_out(self) -> set[str]:
        return {"concurrency"} if self.flag else {"concurrency", "threshold"}

    @abstractmethod
    def _views(self, request: Request) -> Sequence[Sequence[Span]]: ...

    async def run(self, request: Request, model: Model) -> Reply:
        before, views = size_of(request), self._views(request)
        # One view of the whole goes out as it came, but its verdict is read like any other.
        whole = len(views) < 2

        async def ask(view: Sequence[Span]) -> tuple[Reply, int]:
            part = request if whole else replace(request, documents=assemble(request, view))
            reply = await model(part)
            if not whole:
                self._check_reply(reply)
            return reply, size_of(part)

        answers: list[tuple[Reply, int]] = []
        step = self.concurrency if self.flag else max(len(views), 1)  # stop at the first flag
        for start in range(0, max(len(views), 1), step):
            batch = await map_concurrently(
                ask, views[start : start + step] or [()], self.concurrency
            )
            answers += batch
            if any(self._flags(reply) for reply, _ in batch):
                break
        replies = [reply for reply, _ in answers]
        index = 0 if whole else self._choose(replies)
        reply = self._restate(replies[index], replies)
        if whole:
            reason = f"unchanged: {'it fits in one call' if request.documents else NO_DOCUMENTS}"
        else:
            reason = f"read {len(replies)} of {len(views)} {self.name}"
            reason += f"; combine={self.combine} chose number {index + 1}"
            if unread := sum(_has_no_verdict(reply) for reply in replies):
                reason += f"; {unread} gave no verdict"
        return with_edit(reply, Edit(self.name, reason, before, answers[index][1]))

    def _check_reply(self, reply: Reply) -> None:
        if (
            self.combine in ("confident", "mean")
            and not _probabilities(reply)
            and not _has_no_verdict(reply)
        ):
            raise InputError(
                f"{self.name}: combine={self.combine} needs a model that gives probabilities. "
                "For one that replies in text, set flag=LABEL or combine=vote."
            )

    def _flags(self, reply: Reply) -> bool:
        if not self.flag or _has_no_verdict(reply):
            return False
        if _probabilities(reply):
            return _probabilities(reply)[self._flag_label(reply)] >= self.threshold
        return _words(self.flag) in _verdicts(reply.text)

    def _flag_label(self, reply: Reply) -> str:
        for label in _probabilities(reply):
            if label.casefold() == (self.flag or "").casefold():
                return label
        labels = ", ".join(_probabilities(reply))
        raise InputError(f"{self.name}: flag={self.flag} is not one of the labels {labels}.")

    def _choose(self, replies: list[Reply]) -> int:
        """The reply that stands for all."""
        numbers = range(len(replies))
        if flagged := [i for i in numbers if self._flags(replies[i])]:
            return flagged[0]
        if unread := [i for i in numbers if _has_no_verdict(replies[i])]:
            return unread[0]  # a part with no verdict cannot count as harmless
        if self.combine == "confident":
            return max(numbers, key=lambda i: max(_probabilities(replies[i]).values()))
        if self.combine == "mean":
            means = _means(replies)
            label = max(means, key=means.__getitem__)
            return max(numbers, key=lambda i: _probabilities(replies[i]).get(label, 0))
        if self.flag and all(map(_probabilities, replies)):
            return max(
                numbers, key=lambda i: _probabilities(replies[i])[self._flag_label(replies[i])]
            )
        verdicts = [_verdicts(reply.text)[0] for reply in replies]
        ranked = Counter(verdicts).most_common()
        # With no flag raised, an odd reply may be a warning in other words: pass that one on.
        return verdicts.index(ranked[0 if self.combine == "vote" else -1][0])

    def _restate(self, reply: Reply, replies: list[Reply]) -> Reply:
        """The combined label, where it differs from what the one call said."""
        by_label = _probabilities(reply)
        if by_label and self.combine == "mean":
            means = _means(replies)
            details = {**reply.details, "probabilities": means}
            return replace(reply, text=max(means, key=means.__getitem__), details=details)
        if len(by_label) > 1 and self.flag:
            flag = self._flag_label(reply)
            other = max((label for label in by_label if label != flag), key=by_label.__getitem__)
            return replace(reply, text=flag if self._flags(reply) else other)
        return reply


def _probabilities(reply: Reply) -> Mapping[str, float]:
    by_label: Mapping[str, float] = reply.details.get("probabilities") or {}
    return by_label


def _has_no_verdict(reply: Reply) -> bool:
    return reply.stop_reason == "refusal" or not visible_text(reply.text).strip()


def _means(replies: list[Reply]) -> dict[str, float]:
    labels = dict.fromkeys(label for reply in replies for label in _probabilities(reply))
    return {
        k: sum(_probabilities(reply).get(k, 0) for reply in replies) / len(replies) for k in labels
    }
