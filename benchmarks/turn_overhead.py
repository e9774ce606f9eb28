"""CPU time that the manager adds to a turn with no edit, in a history of 200,000 tokens.

Run from the checkout's root: python -m benchmarks.turn_overhead
"""

import json
import statistics
import time
from bisect import bisect_left
from functools import partial

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, convert_to_messages

from benchmarks.scripted_conversation import SYSTEM, TOOLS, WORKLOADS, write_script
from unrot.conversation import Manager, health
from unrot.conversation.langchain import Middleware

TOKENS, TURNS, BUDGET = 200_000, 50, "1M"


def tokens_in(messages, length):
    return health(messages[:length], budget=BUDGET).tokens


def kept_list(messages):
    manager = Manager(budget=BUDGET)
    return messages, lambda history: manager.prepare(history, system=SYSTEM, tools=TOOLS)


def reloaded_list(messages):
    """As in a server that reads the history from storage for each request."""

    class Stored(list):
        def __getitem__(self, part):
            return json.loads(json.dumps(messages[part]))

    return Stored(), kept_list(messages)[1]


def langchain(messages):
    middleware, model = Middleware(budget=BUDGET), GenericFakeChatModel(messages=iter(()))
    response = ModelResponse([AIMessage("")])
    return convert_to_messages(messages), lambda history: middleware.wrap_model_call(
        ModelRequest(model=model, messages=history, tools=TOOLS), lambda request: response
    )


def main() -> None:
    for workload in WORKLOADS:
        script = write_script(workload, 900)
        size = partial(tokens_in, script.messages)
        start = script.calls[bisect_left(script.calls, TOKENS, key=size)]
        lengths = [length for length in script.calls if length >= start][: TURNS + 1]
        for way in (kept_list, reloaded_list, langchain):
            (messages, prepare), times = way(script.messages), []
            for length in lengths:
                history, started = messages[:length], time.process_time()
                prepare(history)
                times.append((time.process_time() - started) * 1000)
            first, *later = times
            print(
                f"{workload:6} {start:5,} messages  {way.__name__:14} first {first:4.0f} ms; "
                f"later, median {statistics.median(later):.1f} ms, slowest {max(later):.1f} ms"
            )


if __name__ == "__main__":
    main()
