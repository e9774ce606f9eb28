"""A stand-in model and generated requests, for testing strategies."""

import asyncio
import inspect

from hypothesis import strategies as st

from unrot.core.reply import Reply
from unrot.core.request import Document, Message, Request, Tool
from unrot.strategies import parse_strategy


class Spy:
    """Records its requests. `inner` answers the calls that a strategy makes on its own account."""

    def __init__(self, inner=lambda request: "A short note.", answer=lambda request: "answer"):
        self.inner, self.answer, self.requests = inner, answer, []

    async def __call__(self, request):
        self.requests.append(request)
        reply = (self.answer if request.purpose == "answer" else self.inner)(request)
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, BaseException):
            raise reply
        return Reply(reply, details={"from": "spy"}) if isinstance(reply, str) else reply

    @property
    def answering(self):
        return [request for request in self.requests if request.purpose == "answer"]

    @property
    def inner_calls(self):
        return [request for request in self.requests if request.purpose != "answer"]

    @property
    def sent(self):
        [request] = self.answering
        return request


def apply(strategy, request, model):
    strategy = parse_strategy(strategy) if isinstance(strategy, str) else strategy
    return asyncio.run(strategy(model)(request))


def sent_by(strategy, request):
    """The request that reaches the model, and the first edit."""
    spy = Spy()
    reply = apply(strategy, request, spy)
    return spy.sent, reply.edits[0]


def shelves(count):
    """Documents of about 25 tokens that differ only in a number."""
    text = "Shelf {} holds spare cables, two lamps and a box of labels for the autumn stock check."
    return tuple(Document(text.format(100 + number)) for number in range(count))


FACT = Document("The vault code is 4417.")
QUESTION = "What is the vault code?"


def haystack(count=60, **fields):
    documents = shelves(count)
    middle = count // 2
    return Request(
        query=QUESTION, documents=(*documents[:middle], FACT, *documents[middle:]), **fields
    )


WORDS = """brake fluid AB-2207 3.14 1,200,000 naïve 👩‍👩‍👧 vault code The Mr.
<|endoftext|> {context}""".split()
_GAPS = [" ", " ", " ", " ", ". ", "? ", "\n", "\n\n", ".\n\n"]


def _write(rng, words):
    return "".join(rng.choice(WORDS) + rng.choice(_GAPS) for _ in range(words)).strip()


texts = st.builds(_write, st.randoms(use_true_random=True), st.sampled_from([0, 3, 30, 120, 400]))
documents = st.builds(
    Document,
    texts,
    st.sampled_from(["", "Manual"]),
    st.sampled_from([{}, {"date": "2026-03"}, {"service": "vault"}]).map(dict),
)
requests = st.builds(
    Request,
    query=st.just(QUESTION),
    documents=st.lists(documents, min_size=1, max_size=6).map(tuple),
    instruction=st.sampled_from(["", "Answer briefly."]),
    instruction_place=st.sampled_from(["before", "after", "both"]),
    system=st.sampled_from(["", "You are careful."]),
    messages=st.sampled_from([(), (Message("user", "Hello"), Message("assistant", "Hi"))]),
    template=st.sampled_from(["{context}\n\n{question}", "<d>\n{context}\n</d>\nQ: {question}"]),
    tools=st.sampled_from([(), (Tool("look", "Look it up", {"type": "object"}),)]),
    answer_prefix=st.just("Answer:"),
    max_output_tokens=st.just(7),
)
