"""What splicing does alike in the three APIs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

from unrot.dialects.base import Dialect
from unrot.dialects.sse import SseEvent, write_event
from unrot.dialects.usage import add_usage
from unrot.dialects.wire import Json, object_at


class Splice(ABC):
    """A round is one reply of the model, and a lookup is a round that calls our own tools.

    Events go out as they come, up to the first call of our own. The rest of that round is hidden,
    and the next round goes on where it stopped. But once the client has seen a call of its own,
    the reply must end there: our calls in that round are dropped, and the model can repeat them.
    """

    def __init__(self, dialect: Dialect, own: Collection[str]) -> None:
        self.dialect, self.own = dialect, own
        self.lookups = 0
        self.is_lookup = False
        self._shown_call = False
        self._usage: Json = {}  # of the earlier rounds

    def feed(self, event: SseEvent) -> bytes:
        """What the client gets now. An event that needs no change keeps its bytes."""
        data = event.data
        if data.get("error") or data.get("type") in ("error", "ping") or not event.payload:
            return event.raw
        if not data:  # [DONE]
            return b"" if self.is_lookup else event.raw
        shown = self._show(data)
        return b"".join([event.raw if each is data else write_event(each) for each in shown])

    def next_round(self, reply: Json) -> None:
        """`reply` is the lookup's whole body."""
        self._usage = self._total(reply)
        self.lookups += 1
        self.is_lookup = False

    def whole(self, reply: Json) -> Json:
        """The last round's body, for a client that does not stream. Usage covers every round."""
        return reply | {"usage": self._total(reply)} if self._usage else reply

    @abstractmethod
    def without_repeats(self, items: list[Any]) -> list[Any]:
        """A history in which the reply after a lookup no longer repeats what came before it.

        The manager puts the lookup back in the history, and the client's copy of the spliced reply
        holds its start again. Services refuse a signed block or an item's id a second time.
        """

    @abstractmethod
    def _show(self, data: Json) -> list[Json]: ...

    def _admits(self, tool: str | None) -> bool:
        """Whether to show a part of the reply that begins now. `tool` is the one that it calls."""
        if tool in self.own:
            self.is_lookup = not self._shown_call
            return False
        self._shown_call |= tool is not None and not self.is_lookup
        return not self.is_lookup

    def _total(self, holder: Json) -> Json:
        return dict(add_usage(self._usage, object_at(holder, "usage")))
