"""The figures of a running proxy, for its status page and for Prometheus."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from unrot.traffic.served import GroupTotals, ServedCall

_REMEMBERED_CONVERSATIONS = 20_000
_RECENT_CALLS = 20
_SIZES = tuple(1_000 * 2**power for power in range(11))
_COUNTERS = {
    "calls": "Model calls from clients.",
    "failed_calls": "Calls that got an error, broke off, or whose client hung up.",
    "edited_calls": "Calls that the policy changed.",
    "calls_past_limit": "Calls whose context, as the server counted it, was past the limit.",
    "policy_calls": "Lookups and summaries that the policy bought.",
    "calls_without_usage": "Answered calls whose usage the server did not give.",
    "calls_without_price": "Answered calls to a model with no known price.",
    "removed_tokens": "Tokens that the policy removed, by its own count.",
    "input_tokens": "Billed input tokens, cache reads and writes included.",
    "cached_input_tokens": "Input tokens read from the provider's cache.",
    "cache_write_tokens": "Input tokens written to the provider's cache.",
    "output_tokens": "Billed output tokens.",
    "conversations": "Conversations with a known cost.",
    "cost_usd": "Billed cost in US dollars.",
}


class ProxyMonitor(Collector):
    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self.tally = GroupTotals(_REMEMBERED_CONVERSATIONS)
        self.recent: deque[ServedCall] = deque(maxlen=_RECENT_CALLS)
        self.faults = 0
        self.lost_records = 0
        self.in_flight = 0
        self._sizes: dict[str, list[int]] = {}  # calls in each bucket, then the sum of their sizes

    def add(self, call: ServedCall) -> None:
        self.tally.add(call)
        self.recent.appendleft(call)
        if call.context_tokens:
            sizes = self._sizes.setdefault(call.group, [0] * (len(_SIZES) + 2))
            sizes[bisect_left(_SIZES, call.context_tokens)] += 1
            sizes[-1] += call.context_tokens

    def metrics(self) -> bytes:
        registry = CollectorRegistry()
        registry.register(self)
        return generate_latest(registry)

    def collect(self) -> Iterator[Metric]:
        for name, meaning in _COUNTERS.items():
            counter = CounterMetricFamily(f"unrot_{name}", meaning, labels=["group"])
            for label, group in self.tally.groups.items():
                counter.add_metric([label], getattr(group, name))
            yield counter
        histogram = HistogramMetricFamily(
            "unrot_context_tokens", "Context sizes, as the server counted them.", labels=["group"]
        )
        for label, (*counts, total) in self._sizes.items():
            buckets = zip([*map(str, _SIZES), "+Inf"], accumulate(counts), strict=True)
            histogram.add_metric([label], list(buckets), total)
        yield histogram
        yield CounterMetricFamily("unrot_faults", "Failures of unrot's own code.", self.faults)
        yield CounterMetricFamily("unrot_lost_records", "Calls not recorded.", self.lost_records)
        savings = self.tally.savings()
        gauges = {
            "calls_in_flight": ("Requests being served now.", self.in_flight),
            "limit_tokens": ("The policy's limit.", self.limit),
            "saving_ratio": ("The share of a conversation's cost that is saved.", savings.saving),
            "saving_low_ratio": ("The lower end of the saving's 95% interval.", savings.low),
            "saving_high_ratio": ("The upper end of the saving's 95% interval.", savings.high),
        }
        for name, (meaning, value) in gauges.items():
            if value is not None:
                yield GaugeMetricFamily(f"unrot_{name}", meaning, value)
