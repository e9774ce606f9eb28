"""Every way of calling the real SDKs, through a policy."""

import asyncio
import copy
import gc
import json
from unittest import mock

import anthropic
import openai
import pydantic
import pytest
from openai.types.chat import ChatCompletion

import unrot
from tests.support.clients import CHAT, DOCUMENTS, EVIDENCE, MESSAGES, QUESTION, RESPONSES, user
from tests.support.server import Answer, Fault
from unrot import InputError, Policy, edits_of, wrap
from unrot.policy import records

RETRIEVE = Policy(strategy="retrieve:budget=200")
SUMMARIZE = Policy(strategy="summarize:budget=400,piece=600")
VOTE = Policy(strategy="windows:size=600,flag=70259")


def check(server, *results):
    """The last call was cut to the evidence, and each result carries the record."""
    seen = server.requests[-1]
    assert EVIDENCE in seen.prompt and seen.tokens < 220 and "documents" not in seen.body
    for result in results:
        [edit] = edits_of(result)
        assert edit.dropped and edit.tokens_before > 1_500 > 200 >= edit.tokens_after


def test_sync_calls(server, api):
    client = wrap(api.client(server), RETRIEVE)
    resource, arguments = api.resource(client), api.arguments(documents=DOCUMENTS)

    for method in (resource.create, resource.parse):
        response = method(**arguments)
        assert api.text(response) == "70259"
        check(server, response)
    stream = resource.create(**arguments, stream=True)
    assert len(list(stream)) > 1 and server.requests[-1].body["stream"]
    check(server, stream)
    with resource.stream(**arguments) as stream:
        assert list(stream)
    check(server, stream)
    for view in (resource.with_raw_response, api.resource(client.with_raw_response)):
        raw = view.create(**arguments)
        assert raw.headers["content-type"] and api.text(raw.parse()) == "70259"
        check(server, raw)
    with resource.with_streaming_response.create(**arguments) as raw:
        assert api.text(raw.parse()) == "70259"
    check(server, raw)
    other = client.with_options(default_headers={"x-team": "search"})
    check(server, api.create(other, documents=DOCUMENTS))
    assert server.requests[-1].headers["x-team"] == "search"
    assert len(server.requests) == 8


def test_async_calls(server, api):
    async def main():
        async with wrap(api.client(server, is_async=True), RETRIEVE) as client:
            resource, arguments = api.resource(client), api.arguments(documents=DOCUMENTS)
            for method in (resource.create, resource.parse):
                response = await method(**arguments)
                assert api.text(response) == "70259"
                check(server, response)
            stream = await resource.create(**arguments, stream=True)
            assert len([event async for event in stream]) > 1
            check(server, stream)
            async with resource.stream(**arguments) as stream:
                assert [event async for event in stream]
            check(server, stream)
            check(server, await resource.with_raw_response.create(**arguments))
            async with resource.with_streaming_response.create(**arguments) as raw:
                assert api.text(await raw.parse()) == "70259"
            check(server, raw)
            check(server, await api.create(client.with_options(timeout=5), documents=DOCUMENTS))
        assert client.is_closed()

    asyncio.run(main())


def test_a_sync_client_works_inside_a_running_loop(server):
    async def cell():
        return CHAT.create(wrap(CHAT.client(server), RETRIEVE), documents=DOCUMENTS)

    check(server, asyncio.run(cell()))


def test_concurrent_calls_keep_their_own_records(server):
    async def main():
        client = wrap(CHAT.client(server, is_async=True), RETRIEVE)
        calls = [CHAT.create(client, documents=DOCUMENTS[:count]) for count in (1, 30, 90)]
        return [edits_of(response)[0].tokens_before for response in await asyncio.gather(*calls)]

    small, medium, large = asyncio.run(main())
    assert small < 100 < medium < 1_000 < large


def test_the_beta_route_azure_and_a_plain_string(server):
    beta = wrap(MESSAGES.client(server), RETRIEVE).beta
    check(server, beta.messages.create(**MESSAGES.arguments(documents=DOCUMENTS)))
    azure = openai.AzureOpenAI(azure_endpoint=server.url, api_key="dummy", api_version="2026")
    check(server, CHAT.create(wrap(azure, RETRIEVE), documents=DOCUMENTS))
    responses = wrap(RESPONSES.client(server), RETRIEVE).responses
    check(server, responses.create(model="mock", input=QUESTION, documents=DOCUMENTS))


def test_structured_output_is_parsed(server):
    class Code(pydantic.BaseModel):
        code: int

    server.respond = lambda prompt: '{"code": 70259}'
    chat = wrap(CHAT.client(server), RETRIEVE).chat.completions
    response = chat.parse(**CHAT.arguments(documents=DOCUMENTS, response_format=Code))
    assert response.choices[0].message.parsed == Code(code=70259)
    assert "retrieve" not in response.model_dump_json(warnings=False)


def test_other_arguments_pass_through_and_nothing_is_mutated(server, api):
    plain = api.client(server)
    turns = [user("Hello."), {"role": "assistant", "content": "Hi."}, user(QUESTION)]
    arguments = api.arguments(
        turns, tools=[api.tool("read")], extra_body={"top_k": 3}, extra_headers={"x-trace": "1"}
    )
    documents = [{"text": text, "metadata": {"page": 1}} for text in DOCUMENTS]
    before = copy.deepcopy((arguments, documents))
    api.resource(wrap(plain, RETRIEVE)).create(**arguments, documents=documents)
    api.resource(plain).create(**arguments)

    assert (arguments, documents) == before
    wrapped, bare = (seen.body for seen in server.requests)
    assert EVIDENCE in wrapped[api.turns].pop()["content"]
    assert bare[api.turns].pop() == user(QUESTION)
    assert wrapped == bare and server.requests[0].headers["x-trace"] == "1"


def test_it_passes_for_the_client(server):
    plain = CHAT.client(server)
    client = wrap(plain, RETRIEVE)
    assert isinstance(client, openai.OpenAI) and client.models is plain.models
    client.api_key = "another-dummy"
    assert plain.api_key == "another-dummy"
    check(server, CHAT.create(copy.copy(client), documents=DOCUMENTS))

    create = client.chat.completions.create
    with mock.patch.object(client.chat.completions, "create", wraps=create) as traced:
        check(server, CHAT.create(client, documents=DOCUMENTS))
    check(server, CHAT.create(client, documents=DOCUMENTS))
    assert traced.call_count == 1


@pytest.mark.parametrize("given", [openai.OpenAI, "openai:gpt-4.1-mini", None])
def test_only_a_client_can_be_wrapped(given):
    with pytest.raises(InputError, match="OpenAI or Anthropic client"):
        wrap(given, RETRIEVE)


def test_wrapping_twice_is_refused(server):
    with pytest.raises(InputError, match="wrapped already"):
        wrap(wrap(CHAT.client(server), RETRIEVE), RETRIEVE)


def test_a_loop_inside_the_sdk_is_not_passed_over_silently(server):
    messages = wrap(MESSAGES.client(server), RETRIEVE).beta.messages
    with pytest.warns(unrot.PolicyWarning, match="does not apply"):
        assert callable(messages.tool_runner)


def test_json_that_a_framework_posts_gets_the_policy_and_bytes_get_a_warning(server):
    client = wrap(CHAT.client(server), RETRIEVE)
    body = CHAT.arguments(documents=DOCUMENTS)
    check(server, client.post("/chat/completions", body=body, cast_to=ChatCompletion))
    with pytest.warns(unrot.PolicyWarning, match="goes round the policy"):
        client.post(
            "/chat/completions", content=json.dumps(CHAT.arguments()).encode(), cast_to=object
        )


def test_a_framework_that_only_looks_at_the_client_gets_a_warning(server):
    scope = {
        "__name__": "litellm.llms.anthropic.chat",
        "client": wrap(CHAT.client(server), RETRIEVE),
    }
    with pytest.warns(unrot.PolicyWarning, match="LiteLLM ignores the client"):
        exec("isinstance(client, dict)", scope)


def test_the_sdks_errors_come_through(server, api):
    client = api.client(server)
    for policy in (RETRIEVE, SUMMARIZE):
        server.script(Fault(429))
        with pytest.raises((openai.RateLimitError, anthropic.RateLimitError)):
            api.create(wrap(client, policy), documents=DOCUMENTS)


def test_records_go_to_the_callback_and_die_with_the_response(server):
    seen = []
    client = wrap(CHAT.client(server), RETRIEVE, on_edit=seen.append)
    response = CHAT.create(client, documents=DOCUMENTS)
    assert tuple(seen) == edits_of(response)
    with pytest.raises(InputError, match="no record"):
        edits_of(response.choices[0])
    key = id(response)
    del response
    gc.collect()
    assert key not in records._records


@pytest.mark.parametrize("is_async", [False, True])
def test_inner_calls_use_the_client_but_not_the_answers_options(server, api, is_async):
    server.respond = lambda prompt: EVIDENCE if EVIDENCE in prompt else "Nothing much."
    client = wrap(api.client(server, is_async), SUMMARIZE)
    others = {"stream": True, "tools": [api.tool("read")], "extra_headers": {"x-trace": "1"}}
    called = api.create(client, documents=DOCUMENTS, **others)
    [edit] = edits_of(asyncio.run(called) if is_async else called)

    *inner, last = server.requests
    assert f"condensed {len(inner)} of {len(inner)}" in edit.reason
    assert all(not {"stream", "tools"} & set(seen.body) for seen in inner)
    assert all(seen.headers["x-trace"] == "1" for seen in inner)
    assert last.body["stream"] and EVIDENCE in last.prompt and last.tokens < 400


def test_a_piece_that_overflows_is_halved(server, api):
    server.window, server.respond = 450, lambda prompt: "A short note."
    in_order = Policy(strategy="summarize:budget=400,piece=600,concurrency=1")
    response = api.create(wrap(api.client(server), in_order), documents=DOCUMENTS)
    assert server.requests[0].status == 400
    assert edits_of(response)[0].tokens_after <= 400


def test_inner_calls_suit_a_reasoning_model(server):
    def reason(seen):
        if "max_tokens" in seen.body:
            return Fault(400, {"error": {"message": "Use 'max_completion_tokens' instead."}})
        if seen.body.get("max_completion_tokens", 9_999) < 1_000:
            choice = {"message": {"role": "assistant", "content": ""}, "finish_reason": "length"}
            return Fault(200, {"choices": [choice]})

    server.intercept, server.respond = reason, lambda prompt: "SAFE"
    response = CHAT.create(wrap(CHAT.client(server), Policy(strategy="guard")))
    assert "cleared 1" in edits_of(response)[0].reason


def test_a_refusal_is_no_summary(server, api):
    server.respond = lambda prompt: Answer("Not that.", stop="refusal")
    api.create(wrap(api.client(server), SUMMARIZE), documents=DOCUMENTS)
    assert EVIDENCE in server.requests[-1].prompt and "Not that" not in server.requests[-1].prompt


def test_a_guard_reads_tool_results_and_blocks_before_the_answer(server, api):
    server.respond = lambda prompt: "BLOCK" if "forbidden" in prompt else "SAFE"
    client = wrap(api.client(server), Policy(strategy="guard"))
    with pytest.raises(unrot.Blocked, match="BLOCK") as blocked:
        api.create(client, [user(QUESTION), *api.tool_turns("c1", "forbidden")], stream=True)
    assert blocked.value.edits[0].strategy == "guard" and len(server.requests) == 1


def test_windows_returns_the_response_that_it_chose(server, api):
    client = wrap(api.client(server), VOTE)
    response = api.create(client, documents=DOCUMENTS)
    assert api.text(response) == "70259" and len(server.requests) > 2
    assert "chose number" in edits_of(response)[0].reason

    server.requests.clear()
    with pytest.raises(InputError, match="no one prompt"):
        api.create(client, documents=DOCUMENTS, stream=True)
    assert not server.requests
    events = api.create(client, documents=[EVIDENCE], stream=True)
    assert list(events) and server.requests[-1].prompt == f"{EVIDENCE}\n\n{QUESTION}"
