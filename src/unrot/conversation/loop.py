"""The one loop that answers the manager's own tools."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from unrot.conversation.callbacks import Steps
from unrot.conversation.prepared import OverLimit, Prepared, Stalled

_MOST_LOOKUPS = 24  # in a row, which is enough to page through a long result


class ToolLoop:
    """One turn of the caller's: a request, then another for each use of the manager's tools.

    Its methods yield their calls, so `run_steps` or `run_steps_async` runs them.
    """

    prepared: Prepared  # the latest request

    def __init__(
        self, on_request: Callable[[Prepared], object], *, may_exceed: bool = False
    ) -> None:
        """With `may_exceed`, a request that cannot be cut to the limit is sent all the same."""
        self._on_request, self._may_exceed = on_request, may_exceed
        self.lookups = 0

    def begin(self, preparing: Steps[Prepared]) -> Steps[None]:
        yield from self._take(preparing)

    def run(self, ask: Callable[[Any], Any], said: Callable[[Any], Sequence[Any]]) -> Steps[Any]:
        """The reply for the caller. `ask` sends a request; `said` gives a reply's messages."""
        while True:
            reply = yield ask, self.prepared, False
            if not (yield from self.follow_up(said(reply))):
                return reply

    def follow_up(self, said: Sequence[Any]) -> Steps[bool]:
        """One step of `run`, for a stream: whether `prepared` is now a new request to send."""
        return (yield from self._take(self.prepared.following_up(said), is_lookup=True))

    def _take(self, preparing: Steps[Prepared | None], *, is_lookup: bool = False) -> Steps[bool]:
        try:
            prepared = yield from preparing
        except OverLimit as over:
            if not self._may_exceed:
                raise
            prepared = over.prepared
        if prepared is None:
            return False
        if is_lookup and self.lookups == _MOST_LOOKUPS:
            raise Stalled(
                f"The model called the manager's tools more than {_MOST_LOOKUPS} times in a row "
                "without going on. Add a user message to redirect it, or raise the limit.",
                prepared,
            )
        self.lookups += is_lookup
        self.prepared = prepared
        self._on_request(prepared)
        return True
