"""What a run's context is made of, summed over its model calls."""

from __future__ import annotations

from collections import Counter, deque

from unrot.core.tokens import FRAMING, OFFLINE
from unrot.traffic.events import REWIND_REACH, Input, ModelResponse

_COUNTED_WHOLE = 200_000  # characters; a longer text is sampled
MOST_TOKEN_RATIO = 1.6  # no tokenizer differs from ours by more

Part = tuple[str, str]  # a kind of content, and for results the tool


def tokens_in(text: str) -> int:
    if len(text) > _COUNTED_WHOLE:
        samples = [text[at : at + 2_000] for at in range(0, len(text), len(text) // 50)]
        return sum(OFFLINE.count_each(samples)) * len(text) // sum(map(len, samples))
    return OFFLINE.count(text) if text else 0


def parts_of(event: Input | ModelResponse) -> list[tuple[Part, int]]:
    if isinstance(event, Input):
        return [((event.kind, ""), tokens_in(event.text) + event.other_tokens + FRAMING)]
    parts = [
        (("assistant", ""), tokens_in(event.text) + event.other_tokens + FRAMING),
        (("thinking", ""), tokens_in(event.thinking) + event.encrypted_tokens),
    ]
    for tool in event.tools:
        if not tool.in_text:
            parts.append((("tool_calls", ""), tokens_in(tool.name + tool.arguments)))
        if tool.result is not None:
            result = tokens_in(tool.result) + tool.other_tokens + FRAMING
            parts.append((("tool_results", tool.name), result))
    return parts


class Composition:
    """Logged text is counted offline, and scaled to the size that the provider reported."""

    def __init__(self, totals: Counter[Part]) -> None:
        self.logged = 0  # tokens now in the context, by our count
        self.hidden: int | None = None  # tokens in the first reported size that the log lacks
        self._totals = totals
        self._live: Counter[Part] = Counter()
        self._recent: deque[list[tuple[Part, int]]] = deque(maxlen=REWIND_REACH)
        self._sent = 0.0  # calls so far, each weighted by its reported size over our count
        self._since: dict[Part, float] = {}  # `_sent` when each part last changed

    def add(self, parts: list[tuple[Part, int]]) -> None:
        self._recent.append(parts)
        for part, tokens in parts:
            self._change(part, tokens)

    def send(self, reported: int | None, *, counted: bool) -> int:
        """Note one model call, and give the size of its context."""
        if reported is None:
            reported = self.logged + (self.hidden or 0)
        elif self.hidden is None:
            self.hidden = max(reported - self.logged, 0)
        if counted:
            hidden = self.hidden or 0
            room = reported - hidden if reported >= hidden else reported
            scale = min(room / max(self.logged, 1), MOST_TOKEN_RATIO)
            self._sent += scale
            self._totals["not_logged", ""] += round(reported - scale * self.logged)
        return reported

    def rewind(self, events: int) -> None:
        for _ in range(min(events, len(self._recent))):
            for part, tokens in self._recent.pop():
                self._change(part, -tokens)

    def clear(self, keep: tuple[str, ...] = ()) -> None:
        self._recent.clear()
        for part, tokens in self._live.items():
            if part[0] not in keep:
                self._change(part, -tokens)

    def _change(self, part: Part, tokens: int) -> None:
        self._totals[part] += round(self._live[part] * (self._sent - self._since.get(part, 0)))
        self._since[part] = self._sent
        self._live[part] += tokens
        self.logged += tokens
