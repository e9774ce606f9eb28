"""The bill with and without a policy, from the recordings of `unrot serve`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from unrot.auditing.known import KnownModel
from unrot.core.wording import count
from unrot.dialects.wire import count_at
from unrot.traffic.reading import Log
from unrot.traffic.savings import Savings
from unrot.traffic.served import RECORDING_FORMAT, GroupTotals, ServedCall

_REMEMBERED_CONVERSATIONS = 1_000_000


def billed_savings(logs: Sequence[Log], known: KnownModel, warnings: list[str]) -> Savings | None:
    """None if no call was served under a policy.

    Calls compare only under one policy and one unmanaged share, so only the latest are used.
    """
    tallies: dict[tuple[str | None, float], GroupTotals] = {}
    latest: ServedCall | None = None
    for call in _managed_calls(logs):
        if known.price or known.model or call.cost_usd is None:
            call.cost_usd = call.priced(known.cost)
        setup = call.policy, call.unmanaged_share
        tallies.setdefault(setup, GroupTotals(_REMEMBERED_CONVERSATIONS)).add(call)
        latest = call if latest is None or call.time >= latest.time else latest
    if latest is None:
        return None
    chosen = tallies.pop((latest.policy, latest.unmanaged_share))
    if others := sum(group.calls for tally in tallies.values() for group in tally.groups.values()):
        warnings.append(
            f"The bills leave out {count(others, 'call')} served under an earlier policy or share."
        )
    return chosen.savings()


def _managed_calls(logs: Sequence[Log]) -> Iterator[ServedCall]:
    seen: set[int] = set()  # a copied file must not count twice
    for row in (row for log in logs if log.format == "unrot-recording" for row in log.file):
        if count_at(row, "unrot_recording") != RECORDING_FORMAT:
            continue
        call = ServedCall.of_row(row)
        if call and call.group != "relayed":
            if (mark := hash((call.time, call.conversation, call.seconds))) not in seen:
                yield call
            seen.add(mark)
