"""What every hosted adapter must do, through its real SDK, against a loopback server."""

import asyncio
import json
import logging
import socket
import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.server import Answer, Fault, MockServer
from tests.support.server_calls import ask, described, model_at
from tests.support.server_dialects import DIALECTS
from unrot.core.errors import (
    CallFailed,
    ContextOverflow,
    ProviderUnusable,
    TransientError,
    UnrotError,
)
from unrot.core.request import Document, Message, Request, Tool, ToolCall
from unrot.models.connection import Response

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:cohere")

PROVIDERS = ["openai", "openai-responses", "azure", "anthropic", "gemini", "cohere", "ollama"]
streaming = pytest.mark.parametrize("provider", sorted({*PROVIDERS} - {"gemini", "cohere"}))
KEY = "k3y-0f-the-user-9Zq7"
LOOKUP = Tool("lookup", "Find an order.", {"type": "object", "properties": {"id": {}}})
TWO_CALLS = (("lookup", {"id": "é7"}), ("lookup", {"id": 8}))


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def server():
    with MockServer(count=lambda text: len(text.split())) as server:
        yield server


@pytest.fixture
def open_mock(provider, server):
    return lambda **options: model_at(server, f"{provider}:mock", **options)


@pytest.fixture
def model(open_mock):
    return open_mock()


def test_text_goes_out_and_comes_back_unchanged(model, server):
    text = '鍵 🔑 <|endoftext|> {x} \u2028 "45"\n\tend'
    server.respond = lambda prompt: text
    request = Request(
        system="Be brief.",
        messages=(Message("user", "Hello."), Message("assistant", "Hi.")),
        documents=(Document(text),),
        query="Which?",
        max_output_tokens=77,
    )
    reply = ask(model, request)
    [seen] = server.requests
    assert seen.prompt == request.text()
    assert ": 77" in json.dumps(seen.body)
    assert (reply.text, reply.stop_reason) == (text, "stop")
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (
        seen.tokens,
        server.count(text),
    )


def test_a_lone_surrogate_does_not_stop_a_call(model):
    assert ask(model, Request(query="half \ud83d of an emoji")).text == "ok"


def test_input_includes_the_cache_and_output_includes_reasoning(model, server, provider):
    server.respond = lambda prompt: Answer("a b", cached_tokens=5, reasoning_tokens=40)
    reply = ask(model)
    assert reply.text == "a b"
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (server.requests[0].tokens, 42)
    assert reply.usage.cached_input_tokens == (0 if provider == "ollama" else 5)
    assert reply.usage.reasoning_tokens == (0 if provider in ("ollama", "cohere") else 40)


def test_absent_usage_is_unknown_and_null_content_is_empty(model, server):
    server.usage, server.respond = False, lambda prompt: None
    reply = ask(model)
    assert (reply.text, reply.usage, reply.stop_reason) == ("", None, "stop")


def test_stop_reasons(model, server, provider):
    has_refusals = provider not in ("cohere", "ollama")
    for stop in ["output_cap", "refusal"][: 1 + has_refusals]:
        server.respond = lambda prompt, stop=stop: Answer("part", stop=stop)
        assert ask(model).stop_reason == stop


def test_a_tool_loop(model, server):
    server.respond = lambda prompt: Answer("", tool_calls=TWO_CALLS)
    reply = ask(model, Request(query="Where?", tools=(LOOKUP,)))
    assert reply.stop_reason == "tool_calls"
    assert tuple((c.name, json.loads(c.arguments)) for c in reply.tool_calls) == TWO_CALLS
    assert len({call.id for call in reply.tool_calls}) == 2
    assert "Find an order." in json.dumps(server.requests[0].body["tools"])

    results = [Message("tool", f"box {i}", (), c.id) for i, c in enumerate(reply.tool_calls)]
    history = (Message("user", "Where?"), Message("assistant", "", reply.tool_calls), *results)
    ask(model, Request(messages=history, tools=(LOOKUP,)))
    assert server.requests[1].prompt == "Where?\n\nbox 0\n\nbox 1"
    assert "é7" in json.dumps(server.requests[1].body, ensure_ascii=False)


def test_a_call_with_broken_arguments_can_be_sent_back(model):
    call = ToolCall("c1", "lookup", '{"id": ')
    history = (
        Message("user", "Go"),
        Message("assistant", "", (call,)),
        Message("tool", "", (), "c1"),
    )
    assert ask(model, Request(messages=history)).text == "ok"


def test_the_users_parameters_and_headers_are_forwarded(open_mock, server):
    params = {"seed": 12345, "temperature": 0.625, "extra_headers": {"x-team": "blue"}}
    ask(open_mock(params=params))
    [seen] = server.requests
    assert '"seed": 12345' in json.dumps(seen.body)
    assert '"temperature": 0.625' in json.dumps(seen.body)
    assert seen.headers["x-team"] == "blue"


@streaming
@pytest.mark.parametrize(("asked", "answered"), [(True, True), (True, False), (False, True)])
def test_a_stream_gives_the_same_reply(open_mock, server, asked, answered):
    server.respond = lambda prompt: Answer("鍵 \u2028 two", TWO_CALLS, cached_tokens=3)
    plain = ask(open_mock())
    assert not server.requests[0].body.get("stream")
    server.stream = answered
    assert ask(open_mock(params={"stream": True} if asked else {})) == plain


@streaming
@pytest.mark.parametrize("fault", [Fault(in_stream=True), Fault(cut_stream=True)])
def test_half_a_stream_is_not_an_answer(open_mock, server, fault):
    server.script(fault)
    with pytest.raises(TransientError) as raised:
        ask(open_mock(params={"stream": True}))
    assert raised.value.maybe_billed


@pytest.mark.parametrize(
    ("fault", "kind", "facts"),
    [
        (Fault(401), ProviderUnusable, {}),
        (Fault(402), ProviderUnusable, {}),
        (Fault(404), ProviderUnusable, {}),
        (Fault(400), CallFailed, {}),
        (Fault(413, "<h1>Too large</h1>"), ContextOverflow, {"limit": None}),
        (
            Fault(429, headers={"retry-after": "7"}),
            TransientError,
            {"retry_after": 7, "rate_limited": True, "maybe_billed": False},
        ),
        (Fault(500), TransientError, {"rate_limited": False, "maybe_billed": False}),
        (Fault(502, "<html>Bad gateway</html>"), TransientError, {}),
        (Fault(disconnect=True), TransientError, {"maybe_billed": True}),
        (Fault(200, "<html>Sign in</html>"), TransientError, {}),
        (Fault(200, ""), TransientError, {}),
        (Fault(200, {"choices": []}), TransientError, {}),
        (Fault(200, [1]), TransientError, {}),
        (Fault(200, {"error": {"message": "upstream died"}}), TransientError, {}),
    ],
)
def test_a_fault_costs_one_attempt(model, server, fault, kind, facts):
    server.script(fault)
    with pytest.raises(UnrotError) as raised:
        ask(model)
    assert isinstance(raised.value, kind)
    assert isinstance(raised.value, TransientError) == (kind is TransientError)
    assert {name: getattr(raised.value, name) for name in facts} == facts
    assert len(server.requests) == 1


def test_an_overflow_teaches_the_window(open_mock, server, provider):
    server.window = 100
    with pytest.raises(ContextOverflow) as raised:
        ask(open_mock(window=100), Request(query="word " * 293))
    expected = (None, None) if provider == "ollama" else (100, 300)
    assert (raised.value.limit, raised.value.sent) == expected
    assert len(server.requests) == 1


def test_a_time_out_may_have_been_billed(open_mock, server):
    server.script(Fault(hang=30))
    with pytest.raises(TransientError, match=r"no reply in 0\.2 s") as raised:
        ask(open_mock(timeout=0.2))
    assert raised.value.maybe_billed


def test_a_server_that_is_down_was_not_billed(open_mock):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        model = described(open_mock(base_url=f"http://127.0.0.1:{not_listening.getsockname()[1]}"))
        with pytest.raises(TransientError, match="Cannot reach") as raised:
            ask(model)
    assert not raised.value.maybe_billed


def test_no_other_address_is_spoken_to(model, server, monkeypatch):
    with MockServer() as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        server.script(Fault(307, "", {"location": f"{other.openai_url}/chat/completions"}))
        with pytest.raises(ProviderUnusable, match="Redirects"):
            ask(described(model))
        assert not other.requests + other.lookups


def test_the_key_is_sent_and_never_shown(open_mock, server, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    model = open_mock(api_key_env="MY_KEY")
    server.key = KEY
    assert ask(model).text == "ok"
    server.key = "another"
    with pytest.raises(ProviderUnusable, match="MY_KEY") as raised:
        ask(model)
    shown = "".join(traceback.format_exception(raised.value)) + str(model.settings) + caplog.text
    assert "Incorrect API key" in shown
    assert KEY not in shown


def test_a_password_in_the_address_is_sent_and_never_shown(open_mock, server):
    address = server.url.replace("//", "//ada:hunter2%40x@") + "?code=s3cr3t-c0de"
    model = open_mock(base_url=address)
    server.script(Fault(403, {"message": "ada:hunter2@x with s3cr3t-c0de may not"}))
    with pytest.raises(ProviderUnusable) as raised:
        ask(model)
    assert server.requests[0].headers["authorization"] == "Basic YWRhOmh1bnRlcjJAeA=="
    assert "code=s3cr3t-c0de" in server.requests[0].path
    shown = f"{raised.value} {model.settings}"
    assert "hunter2" not in shown
    assert "s3cr3t" not in shown


def test_concurrent_calls_get_their_own_replies(model, server):
    server.respond, server.delay = (lambda prompt: prompt), 0.02

    async def calls():
        replies = await asyncio.gather(*(model(Request(query=str(i))) for i in range(6)))
        await model.close()
        return [reply.text for reply in replies]

    assert asyncio.run(calls()) == list("012345")


def _damage(value, draw):
    if isinstance(value, dict) and value and draw(st.integers(0, 4)):
        name = draw(st.sampled_from(sorted(value)))
        return value | {name: _damage(value[name], draw)}
    if isinstance(value, list) and value and draw(st.integers(0, 4)):
        place = draw(st.integers(0, len(value) - 1))
        return [*value[:place], _damage(value[place], draw), *value[place + 1 :]]
    return draw(st.sampled_from([None, "x", -1, 1e99, True, [], [None], {}, {"a": []}]))


@settings(max_examples=40)
@given(data=st.data())
def test_a_reply_of_any_shape_gives_a_reply_or_a_clear_error(model, provider, data):
    dialect = next((d for d in DIALECTS if d.name == provider), DIALECTS[0])
    body = dialect.reply("mock", Answer("text", TWO_CALLS), (20, 5))
    if provider not in ("gemini", "cohere") and data.draw(st.booleans()):
        events = [
            _damage(e, data.draw) if data.draw(st.booleans()) else e
            for e in dialect.events(body, {})
        ]
        text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    else:
        text = json.dumps(_damage(body, data.draw))
    try:
        reply = model.read(Response(200, text))
    except TransientError as error:
        assert model.spec in str(error)
    else:
        assert isinstance(reply.text, str)
        assert reply.usage is None or 0 <= reply.usage.input_tokens <= 20
