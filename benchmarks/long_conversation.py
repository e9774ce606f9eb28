"""A 500-turn replay under no management, two of LangChain's tools and ours, at the same limit.

Run from the checkout's root: python -m benchmarks.long_conversation

The conversation is scripted, and the prompt cache is simulated in two ways. With "prefix", a
request reads any run of whole messages that an earlier request began with. With "end", it reads
only a whole earlier request, as with one breakpoint on the last message. Nothing expires.
"""

import argparse
import json
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from langchain.agents.middleware import ClearToolUsesEdit, ModelRequest, ModelResponse
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, SystemMessage, convert_to_messages, trim_messages

from benchmarks.scripted_conversation import SYSTEM, TOOLS, WORKLOADS, Script, write_script
from unrot.conversation.langchain import Middleware
from unrot.core.specs import parse_tokens
from unrot.core.tokens import OFFLINE

# The kind of cache, and the prices of a write and a read in plain input tokens.
PRICES = (("prefix", 1.25, 0.1), ("prefix", 1.25, 0.05), ("prefix", 1, 0.5), ("end", 1.25, 0.1))
_OUTPUT_PRICE = 5
_LEAST_CACHED = 1_024
_count = cache(OFFLINE.count)


def text_of(message) -> tuple[str, str]:
    calls = message.tool_calls if message.type == "ai" else ()
    return message.content, "".join([f"{call['name']}{call['args']}" for call in calls])


def tokens_in(messages) -> int:
    return sum([4 + _count(said) + _count(calls) for said, calls in map(text_of, messages)])


def overhead(tools) -> int:
    return sum(_count(json.dumps(tool)) for tool in tools) + _count(SYSTEM) + 7


@dataclass
class Provider:
    """Bills each request, and answers as a reader would who misses nothing that it is shown."""

    limit: int
    script: Script
    turn: int = 0
    peak: int = 0
    over: int = 0
    sent: int = 0
    read: Counter = field(default_factory=Counter)  # by the kind of cache
    lookups: int = 0
    extra_output: int = 0
    lost_rules: set = field(default_factory=set)
    reached: set = field(default_factory=set)
    _prefixes: set = field(default_factory=set)
    _ends: set = field(default_factory=set)

    def __call__(self, request: ModelRequest) -> ModelResponse:
        self._bill(request)
        shown = [message.content for message in request.messages]
        said = [message.content for message in request.messages if message.type == "human"]
        for given, rule in self.script.rules:
            if given <= self.turn and not any(rule in text for text in said):
                self.lost_rules.add(rule)
        question = said[-1] if said else ""
        if code := self.script.facts.get(question):
            can_search = any(t["function"]["name"] == "archive_search" for t in request.tools)
            if any(code in text for text in shown):
                self.reached.add(code)
            elif can_search and request.messages[-1].type == "human":
                return self._search(question)
        return ModelResponse([AIMessage("The script supplies the reply.")])

    def cost(self, kind: str, write: float, read: float) -> float:
        """The scripted replies cost every arm the same, and are left out."""
        cached = self.read[kind]
        return (self.sent - cached) * write + cached * read + self.extra_output * _OUTPUT_PRICE

    def _search(self, question: str) -> ModelResponse:
        self.lookups += 1
        call = {"id": f"ask_{self.turn}", "name": "archive_search", "args": {"query": question}}
        reply = AIMessage("", tool_calls=[call])
        self.extra_output += tokens_in([reply])
        return ModelResponse([reply])

    def _bill(self, request: ModelRequest) -> None:
        prefix, size, cached = hash(json.dumps(request.tools)), overhead(request.tools), {}
        for said, calls in map(text_of, request.messages):
            prefix, size = hash((prefix, said, calls)), size + 4 + _count(said) + _count(calls)
            if size >= _LEAST_CACHED and prefix in self._prefixes:
                cached["prefix"] = size
                if prefix in self._ends:
                    cached["end"] = size
            self._prefixes.add(prefix)
        self._ends.add(prefix)
        self.read.update(cached)
        self.sent += size
        self.peak, self.over = max(self.peak, size), self.over + (size > self.limit)


def unmanaged(limit):
    return lambda request, model: model(request)


def trimming(limit):
    def call(request, model):
        room = limit - overhead(request.tools)
        # From a user's message if one fits. An agent's long run of calls has none.
        for start in ("human", "ai"):
            options = {"token_counter": tokens_in, "strategy": "last", "start_on": start}
            if kept := trim_messages(request.messages, max_tokens=room, **options):
                break
        return model(request.override(messages=kept))

    return call


def context_editing(limit):
    """What ContextEditingMiddleware does, without its slow deep copy of every message."""

    def call(request, model):
        messages = list(request.messages)
        edit = ClearToolUsesEdit(trigger=limit - overhead(request.tools))
        edit.apply(messages, count_tokens=tokens_in)
        return model(request.override(messages=messages))

    return call


def managed(limit):
    return Middleware(budget=limit).wrap_model_call


ARMS = {
    "no management": unmanaged,
    "trim_messages": trimming,
    "context editing": context_editing,
    "unrot": managed,
}


def replay(script: Script, arm: str, limit: int) -> Provider:
    provider, call = Provider(limit, script), ARMS[arm](limit)
    history, system = convert_to_messages(script.messages), SystemMessage(SYSTEM)
    model = GenericFakeChatModel(messages=iter(()))
    for turn, length in enumerate(script.calls):
        provider.turn = turn
        messages = history[:length]
        call(
            ModelRequest(model=model, messages=messages, system_message=system, tools=TOOLS),
            provider,
        )
    return provider


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", default=",".join(WORKLOADS))
    parser.add_argument("--limits", default="16k,50k,100k,200k")
    parser.add_argument("--arms", default=",".join(list(ARMS)[1:]))
    parser.add_argument("--turns", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1, help="0 was used for tuning")
    options = parser.parse_args()
    for workload in options.workloads.split(","):
        script = write_script(workload, options.turns, options.seed)
        print(f"\n{workload}: {len(script.calls)} turns. Cost is a share of no management's,")
        print(f"for each of these caches, with its prices to write and read: {PRICES}")
        print("  limit  arm                 peak  over  rules  facts  lookups  cost")
        bare = None
        for limit in map(parse_tokens, options.limits.split(",")):
            for arm in ["no management"] * (bare is None) + options.arms.split(","):
                run = replay(script, arm, limit)
                bare = bare or run
                rules = f"{len(script.rules) - len(run.lost_rules)}/{len(script.rules)}"
                facts = f"{len(run.reached)}/{len(script.facts)}"
                costs = "  ".join(f"{run.cost(*p) / bare.cost(*p):6.1%}" for p in PRICES)
                print(
                    f"{limit:7,}  {arm:15} {run.peak:8,} {run.over:5} {rules:>6} {facts:>6} "
                    f"{run.lookups:8}  {costs}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
