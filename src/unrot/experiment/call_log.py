"""The calls of one trial, and where they are recorded."""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

from unrot.core.backend import Backend
from unrot.core.reply import Reply
from unrot.core.request import Message, Request, Tool
from unrot.core.tokens import Scale
from unrot.core.trial import Call
from unrot.experiment.budget import Account
from unrot.experiment.cells import Cell, trial_id
from unrot.experiment.journal import Journal, Key, Origin


@dataclass
class Accounting:
    """The account that a trial's calls are charged to, and the journal that keeps them."""

    cell: Cell
    account: Account
    journal: Journal
    abandoned: list[asyncio.Task[Reply]] = field(default_factory=list)  # sent, then cancelled
    _asked: Counter[str] = field(default_factory=Counter)

    @cached_property
    def origin(self) -> Origin:
        return Origin(self.cell.arm.key, self.cell.kind, self.cell.recipe, self.cell.cluster)

    @cached_property
    def sample(self) -> str:
        """The same for one item, depth and filler in every arm and at every length."""
        setup = self.cell.arm.setup.key("strategy", "judge", "inputs_digest", "task_version")
        return trial_id(setup, self.cell.kind, replace(self.cell.recipe, length=0))

    async def finish(self) -> None:
        """Wait for the abandoned calls, or give them up if the trial itself is cancelled."""
        if (trial := asyncio.current_task()) and trial.cancelling():
            for call in self.abandoned:
                call.cancel()
        if self.abandoned:
            await asyncio.gather(*self.abandoned, return_exceptions=True)

    def next_key(self, backend: Backend, request: Request) -> Key:
        """A trial that repeats a request wants another reply, so each repeat has its own key."""
        parts: list[Message | Tool] = [*request.messages, *request.tools]
        originals = [each.original for each in parts if each.original]
        # The window is included because a server with a larger one may no longer cut the prompt.
        model = backend.spec, backend.settings, backend.window
        identity = [model, request.digest(), request.tool_choice, originals]
        text = json.dumps(identity, sort_keys=True, default=repr)
        digest = hashlib.sha256(text.encode()).hexdigest()[:24]
        self._asked[digest] += 1
        return Key(self.sample, f"{digest}-{self._asked[digest]}")


@dataclass(slots=True)
class AnsweredCall:
    request: Request
    size: int
    reported: int | None
    index: int  # of its Call in the log


@dataclass
class CallLog:
    scale: Scale = field(default_factory=Scale)
    accounting: Accounting | None = None
    calls: list[Call] = field(default_factory=list)
    exchanges: list[AnsweredCall] = field(default_factory=list)
    out_of_window: bool = False  # a reply was cut short because the window was full
    counted: tuple[Request, int] | None = None  # spares counting a long prompt twice
    last_key: Key | None = None  # of the latest reply
    has_failed_call: bool = False

    def forget_last_reply(self) -> None:
        """After a failure that no call explains: the reply was unusable, so ask anew next time."""
        if self.accounting and self.last_key and not self.has_failed_call:
            self.accounting.journal.forget(self.last_key)
