"""The calls that `unrot serve` handled, and their running totals."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from unrot.core.reply import Usage
from unrot.traffic.savings import Group, Savings, compare

RECORDING_FORMAT = 1

# "unmanaged" is the random share that a policy leaves alone; "relayed" means there is no policy.
GroupName = Literal["managed", "unmanaged", "relayed"]
PriceOf = Callable[[str, Usage], float | None]  # dollars for one call to the model of that name


@dataclass(frozen=True, slots=True)
class Change:
    """An edit, without the text that it dropped or kept."""

    strategy: str
    reason: str
    tokens_before: int
    tokens_after: int


@dataclass(slots=True, kw_only=True)
class ServedCall:
    """One call of a client. With its reply and request, it is a row of a recording."""

    time: str
    api: str
    caller: str
    conversation: str
    group: GroupName
    policy: str | None = None
    unmanaged_share: float = 0.0
    limit: int | None = None
    model: str = ""
    status: int = 0  # 0 if the client hung up before any reply
    finished: bool = False
    seconds: float = 0.0
    usage: Usage | None = None  # of the first request for the answer, as it was sent
    extra_usage: list[Usage] = field(default_factory=list)  # of lookups and summaries
    cost_usd: Annotated[float, Field(ge=0, lt=1e9)] | None = None
    edits: list[Change] = field(default_factory=list)

    @property
    def context_tokens(self) -> int:
        return self.usage.context_tokens if self.usage else 0

    @property
    def usages(self) -> list[Usage]:
        return [*([self.usage] if self.usage else []), *self.extra_usage]

    def priced(self, price_of: PriceOf) -> float | None:
        costs = [price_of(self.model, usage) for usage in self.usages]
        return None if not costs or None in costs else sum(filter(None, costs))

    def row(self, reply: Any, request: Any) -> dict[str, Any]:
        fields = asdict(self)
        return {"unrot_recording": RECORDING_FORMAT, **fields, "reply": reply, "request": request}

    @staticmethod
    def of_row(row: dict[str, Any]) -> ServedCall | None:
        """None if the row is damaged."""
        try:
            return _reader().validate_python(row)
        except ValidationError:
            return None


@cache
def _reader() -> TypeAdapter[ServedCall]:
    return TypeAdapter(ServedCall)


class GroupTotals:
    """Totals by group, in bounded memory.

    A conversation that falls silent while `remembered` others go on counts as new if it returns.
    """

    def __init__(self, remembered: int) -> None:
        self.groups: dict[str, Group] = {}
        self._remembered = remembered
        self._costs: OrderedDict[int, float] = OrderedDict()  # the least recently used first

    def add(self, call: ServedCall) -> None:
        group = self.groups.setdefault(call.group, Group())
        context = call.context_tokens
        group.calls += 1
        group.failed_calls += not call.finished
        group.edited_calls += bool(call.edits)
        group.calls_past_limit += bool(call.limit and context > call.limit)
        group.policy_calls += len(call.extra_usage)
        group.calls_without_usage += call.finished and not context
        group.calls_without_price += call.finished and bool(context) and call.cost_usd is None
        group.removed_tokens += sum(max(e.tokens_before - e.tokens_after, 0) for e in call.edits)
        group.largest_context = max(group.largest_context, context)
        for usage in call.usages:
            group.input_tokens += usage.input_tokens
            group.cached_input_tokens += usage.cached_input_tokens
            group.cache_write_tokens += usage.cache_write_tokens
            group.output_tokens += usage.output_tokens
        if call.cost_usd is not None:
            self._charge(group, hash((call.group, call.conversation)), call.cost_usd)

    def savings(self) -> Savings:
        return compare({name: replace(self.groups[name]) for name in sorted(self.groups)})

    def _charge(self, group: Group, conversation: int, cost: float) -> None:
        group.conversations += conversation not in self._costs
        before = self._costs.pop(conversation, 0.0)
        self._costs[conversation] = before + cost
        group.cost_usd += cost
        group.cost_squares += (before + cost) ** 2 - before**2
        if len(self._costs) > self._remembered:
            self._costs.popitem(last=False)
