"""A model that binds each thinking block to all that came before it."""

import json
from pathlib import Path

import pytest
from aiohttp import web

from tests.support import histories as h
from tests.support.clients import DOCUMENTS, MESSAGES, QUESTION, user
from tests.support.proxy import Upstream, send_pieces, serving
from tests.support.upstream import Say, frames_of, reply_to
from unrot import Policy, wrap
from unrot.conversation import Manager

RETRIEVE = Policy(strategy="retrieve:budget=200")
REFUSAL = {"error": {"message": "messages.1: this block is bound to a different conversation"}}
FABLE = {"model": "claude-fable-5-1"}
MORE_DOCUMENTS = [*DOCUMENTS, "Locker L7 opens at nine."]


class BoundModel(Upstream):
    def __init__(self):
        super().__init__()
        self.handler, self.statuses, self.say = self.think, [], Say("70259", thinks=True)

    async def think(self, request):
        asked = await request.json()
        try:
            h.check_signatures(asked["messages"], asked.get("system"))
        except AssertionError:
            self.statuses.append(400)
            return web.json_response(REFUSAL, status=400)
        self.statuses.append(200)
        reply = reply_to("anthropic", asked, self.say, 10)
        reply["content"][0]["signature"] = h.signature(asked.get("system"), asked["messages"])
        if asked.get("stream"):
            return await send_pieces(request, frames_of("anthropic", asked, reply))
        return web.json_response(reply)

    @property
    def blocks_sent(self):
        return json.dumps(self.seen[-1].json).count('"signature"')


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    monkeypatch.setenv("UNROT_CACHE", "cache")


@pytest.fixture
def model():
    with BoundModel() as running:
        yield running


def plainly(messages, arguments):
    return messages.create(**arguments).to_dict()


def streamed(messages, arguments):
    with messages.stream(**arguments) as stream:
        return stream.get_final_message().to_dict()


def lazily(messages, arguments):
    with messages.with_streaming_response.create(**arguments) as response:
        return response.json()


def turn(client, history, way=plainly, **arguments):
    """Asks the next question, or else answers the last reply's tool call."""
    calls = [b["id"] for m in history[-1:] for b in m["content"] if b["type"] == "tool_use"]
    asked = [user(f"{QUESTION} Try {len(history)}.")]
    history += h.results("anthropic", dict.fromkeys(calls, "Done.")) if calls else asked
    reply = way(client.messages, MESSAGES.arguments(history, **FABLE, **arguments))
    history.append({"role": "assistant", "content": reply["content"]})


def converse(model, documents, *, restarts=True, managed=False, way=plainly):
    history, bare, client = [], MESSAGES.client(model), None
    for given in documents:
        if restarts or client is None:
            client = wrap(bare, RETRIEVE, conversation=managed and Manager(budget="9k"))
        turn(client, history, way, documents=given)
    return history


@pytest.mark.parametrize("managed", [False, True])
@pytest.mark.parametrize("restarts", [False, True])
def test_no_turn_is_refused_with_or_without_documents(model, restarts, managed):
    documents = [None, DOCUMENTS, DOCUMENTS, None, None, DOCUMENTS]
    converse(model, documents, restarts=restarts, managed=managed)
    assert model.statuses == [200] * 6


@pytest.mark.parametrize("way", [streamed, lazily])
def test_nor_after_a_reply_that_the_caller_reads_as_it_comes(model, way):
    converse(model, [DOCUMENTS, None, None], way=way)
    assert model.statuses == [200] * 3


@pytest.mark.parametrize("way", [plainly, streamed])
@pytest.mark.parametrize("strategy", [RETRIEVE.strategy, None])
def test_nor_through_a_proxy_that_restarts(model, way, strategy):
    history, client = [], MESSAGES.client(model)
    for fields in ({"documents": DOCUMENTS}, {}, {}):
        with serving(model, policy=Policy(strategy=strategy)) as url:
            turn(client.with_options(base_url=url), history, way, extra_body=fields)
    assert model.statuses == [200] * 3


@pytest.mark.parametrize(("later", "kept"), [(DOCUMENTS, 2), (MORE_DOCUMENTS, 0), (None, 0)])
def test_a_tool_loop_keeps_its_thinking_while_its_documents_stay(model, later, kept):
    model.say = Say(calls=(("read", {}),), thinks=True)
    converse(model, [DOCUMENTS, later, later])
    assert (model.statuses, model.blocks_sent) == ([200] * 3, kept)


def test_another_chat_with_the_same_question_goes_out_unchanged(model):
    converse(model, [DOCUMENTS, None])
    history = converse(model, [None, None])
    assert model.seen[-1].json["messages"] == history[:-1]


def test_a_machine_without_the_file_is_refused_once(model, monkeypatch):
    history = converse(model, [DOCUMENTS])
    monkeypatch.setenv("UNROT_CACHE", "elsewhere")
    for _ in range(2):
        turn(wrap(MESSAGES.client(model), RETRIEVE), history)
    assert model.statuses == [200, 400, 200, 200]


def test_a_cache_that_cannot_be_written_fails_no_call(model):
    Path("cache").write_text("a file, and not a folder")
    converse(model, [DOCUMENTS, None], restarts=False)
    assert model.statuses == [200] * 2


def test_nothing_is_written_where_nothing_was_rewritten(model):
    converse(model, [None, None])
    assert (model.blocks_sent, Path("cache").exists()) == (1, False)
