"""Images and files that go to another API than they came from."""

import asyncio
import base64
import json
from dataclasses import replace

import pytest

import unrot
from tests.support import histories as h
from tests.support.agent_logs import save
from tests.support.clients import DOCUMENTS, QUESTION
from tests.support.recorded import accepted_calls
from tests.support.server import Fault, MockServer
from tests.support.server_calls import ask, model_at
from tests.support.validity import check_valid
from unrot.core.media import MEDIA_NOTE, media_in
from unrot.core.request import Document, Request
from unrot.dialects import DIALECTS
from unrot.policy.applying import prepare, steps_of
from unrot.traffic.conversations import sample_logs

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + b"\xfb\xff" * 20).decode()
PDF = base64.b64encode(b"%PDF-1.4 and so on, to its end").decode()
PNG_URL, PDF_URL = f"data:image/png;base64,{PNG}", f"data:application/pdf;base64,{PDF}"
# As real services accepted them.
IMAGES = {
    "openai": {"type": "image_url", "image_url": {"url": PNG_URL}},
    "responses": {"type": "input_image", "image_url": PNG_URL, "detail": "auto"},
    "anthropic": {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": PNG},
    },
    "gemini": {"inlineData": {"mimeType": "image/png", "data": PNG}},
}
PDFS = {
    "openai": {"type": "file", "file": {"filename": "document.pdf", "file_data": PDF_URL}},
    "responses": {"type": "input_file", "filename": "document.pdf", "file_data": PDF_URL},
    "anthropic": {
        "type": "document",
        "source": {"type": "base64", "media_type": "application/pdf", "data": PDF},
    },
    "gemini": {"inlineData": {"mimeType": "application/pdf", "data": PDF}},
}
SPECS = {"openai": "openai", "responses": "openai-responses", "anthropic": "anthropic"}
SPECS["gemini"] = "gemini"


def text(shape, words):
    kind = {"responses": {"type": "input_text"}, "gemini": {}}.get(shape, {"type": "text"})
    return kind | {"text": words}


def mixed(shape):
    return [text(shape, "Before:"), IMAGES[shape], text(shape, "The plan:"), PDFS[shape]]


def sent_to(provider, shape, items):
    request = DIALECTS[shape].read_request({DIALECTS[shape].turns: items})
    with MockServer() as server:
        ask(model_at(server, f"{provider}:mock"), replace(request, max_output_tokens=20))
    body = server.requests[-1].body
    return body.get("messages") or body.get("input") or body["contents"]


@pytest.mark.parametrize("target", SPECS)
@pytest.mark.parametrize("shape", h.SHAPES)
def test_an_image_and_a_pdf_arrive_in_their_places(shape, target):
    [turn] = sent_to(SPECS[target], shape, [h.user(mixed(shape))])
    assert (turn.get("content") or turn["parts"]) == mixed(target)


def test_an_api_that_takes_only_images_gets_a_note_for_the_pdf():
    [turn] = sent_to("ollama", "anthropic", [h.user(mixed("anthropic"))])
    assert turn["images"] == [PNG] and turn["content"].endswith(MEDIA_NOTE)
    [turn] = sent_to("cohere", "anthropic", [h.user(mixed("anthropic"))])
    assert turn["content"][1] == IMAGES["openai"] and MEDIA_NOTE in turn["content"][2]["text"]


def test_a_block_that_only_its_own_api_knows_becomes_a_note_elsewhere():
    asked = h.user([text("anthropic", "Run it."), {"type": "container_upload", "file_id": "f"}])
    assert sent_to("anthropic", "anthropic", [asked]) == [asked]
    assert sent_to("openai", "anthropic", [asked]) == [h.user(f"Run it.\n{MEDIA_NOTE}")]


@pytest.mark.parametrize("target", ["openai", "responses", "gemini"])
def test_a_screenshot_in_one_of_two_results_arrives(target):
    calls = h.assistant("anthropic", calls=[("a", "look", {}), ("b", "read", {})])
    results = h.results("anthropic", {"a": [IMAGES["anthropic"]], "b": "Read."})
    turns = sent_to(SPECS[target], "anthropic", [h.user("Go."), *calls, *results])
    if target == "responses":
        assert turns[-2]["output"] == [IMAGES[target]]
    else:  # their results are only text
        assert (turns[-1].get("content") or turns[-1]["parts"]) == [IMAGES[target]]
    if target != "gemini":
        check_valid(turns, target)


def test_real_requests_keep_their_media_or_say_what_is_gone(shared_data):
    carried = 0
    for call in accepted_calls(shared_data):
        request = DIALECTS[call["shape"]].read_request(call["request"])
        for target in set(h.SHAPES) - {call["shape"]} if media_in(request) else ():
            dialect = DIALECTS[target]
            body = dialect.write_request(request)
            arrived = media_in(dialect.read_request(body))
            kept = [m for m in media_in(request) if m.kind in dialect.media.kinds]
            assert [m.source[-60:] for m in arrived] == [m.source[-60:] for m in kept]
            assert (MEDIA_NOTE in json.dumps(body)) == (kept != media_in(request))
            carried += len(arrived)
    assert carried > 20


def picture_log(image=IMAGES["anthropic"]):
    asked = ([image, text("anthropic", f"What is in picture {n}?")] for n in range(12))
    chats = ([h.user(blocks), *h.assistant("anthropic", "A cat.")] for blocks in asked)
    return save("log.jsonl", [{"messages": messages} for messages in chats])


def measured(server, logs=None, **options):
    options |= {"lengths": "2k,3k", "samples": 2, "yes": True, "traffic": logs or picture_log()}
    return unrot.measure("openai:mock", base_url=server.openai_url, **options)


@pytest.mark.parametrize("strategies", [[], ["manage:budget=2500"]])
def test_an_anthropic_log_is_measured_on_an_openai_model_with_its_images(strategies):
    with MockServer() as server:
        result = measured(server, strategies=strategies)
    for seen in server.requests:
        assert seen.body["messages"][-1]["content"][0] == IMAGES["openai"]
        assert json.dumps(seen.body).count(PNG) == 1  # the padding has none
    assert not [warning for warning in result.warnings if "mages" in warning]
    assert [row.score for row in result.curves[0].by_length] == [1, 1]


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "messages[0]: unknown variant `image_url`, expected `text`"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
    ],
)
def test_a_model_that_reads_only_text_is_measured_with_a_warning(status, message):
    refusal = Fault(status, {"error": {"message": message}})
    with MockServer(intercept=lambda seen: PNG in json.dumps(seen.body) and refusal) as server:
        result = measured(server)
    assert any("refused some of the images" in warning for warning in result.warnings)
    assert [row.score for row in result.curves[0].by_length] == [1, 1]
    assert MEDIA_NOTE in server.requests[-1].body["messages"][-1]["content"]


def test_an_image_takes_none_of_the_budget_for_documents_here_as_in_wrap():
    asked = Request(query=QUESTION, documents=tuple(map(Document, DOCUMENTS)))
    [media] = DIALECTS["openai"].read_messages([h.user([IMAGES["openai"]])])[0].media
    steps = steps_of("retrieve:budget=300")
    plain, shown = (
        asyncio.run(prepare(steps, replace(asked, media=each), None)).request
        for each in ((), (media,))
    )
    assert (shown.prompt(), shown.media) == (plain.prompt(), (media,))


def test_a_function_is_told_of_an_image_and_so_is_the_user():
    prompts = []
    result = unrot.measure(
        lambda prompt: prompts.append(prompt) or "A cat.",
        traffic=picture_log(),
        lengths="2k",
        samples=2,
    )
    assert prompts and all(prompt.endswith(MEDIA_NOTE) for prompt in prompts)
    assert any("cannot be sent some of the images" in warning for warning in result.warnings)


UPLOADED = {"type": "image", "source": {"type": "file", "file_id": "file_1"}}
SHORTENED = {"type": "image_url", "image_url": {"url": f"{PNG_URL}... [truncated]"}}


@pytest.mark.parametrize(
    ("image", "redact"),
    [(UPLOADED, None), (SHORTENED, None), (IMAGES["anthropic"], str.strip)],
)
def test_what_cannot_be_sent_or_redacted_is_left_out_with_a_warning(image, redact):
    with MockServer() as server:
        result = measured(server, picture_log(image), redact=redact)
    assert all(isinstance(m["content"], str) for s in server.requests for m in s.body["messages"])
    assert any("left out of 12 messages" in warning for warning in result.warnings)


GEMINI_PART = {"inline_data": {"data": PNG.replace("+", "-").replace("/", "_")}}
PYDANTIC_AI = {"part_kind": "user-prompt", "content": [{"kind": "binary", "data": PNG}]}


@pytest.mark.parametrize(
    "asked",
    [
        {"role": "user", "parts": [GEMINI_PART]},
        {"role": "user", "parts": [{"type": "blob", "modality": "image", "content": PNG}]},
        {"type": "human", "content": [{"type": "image", "base64": PNG}]},
        {"role": "user", "content": [{"type": "image", "image": PNG_URL}]},
        {"kind": "request", "parts": [PYDANTIC_AI]},
    ],
    ids=["gemini", "opentelemetry", "langchain", "inspect", "pydantic-ai"],
)
def test_a_frameworks_image_is_replayed(asked):
    log = save("log.jsonl", [{"messages": [asked, *h.assistant("openai", "A cat.")]}])
    [conversation] = sample_logs([log], []).conversations()
    [written] = DIALECTS["openai"].write_message(conversation.messages[0])
    assert written["content"] == [IMAGES["openai"]]


def test_small_images_do_not_hide_a_server_that_cuts_prompts():
    """It counts far less for an image than our estimate, which says nothing about text."""
    asked = [[text("anthropic", f"What is in picture {n}?")] for n in range(12)]
    shown = [[IMAGES["anthropic"]] * (n % 2) + blocks for n, blocks in enumerate(asked)]
    chats = [{"messages": [h.user(each), *h.assistant("anthropic", "A cat.")]} for each in shown]
    options = {"task": "traffic:longest=1700", "lengths": "2k,6k", "samples": 12, "concurrency": 1}

    def respond(_):
        """A slight cut is looked into only once it changes a reply, which here takes a while."""
        were_cut = [seen.tokens > server.window for seen in server.requests]
        return "A dog." if were_cut[-1] and sum(were_cut) > 3 else "A cat."

    with MockServer(respond, window=5_400, overflow="keep_tail") as server:
        options |= {"traffic": save("log.jsonl", chats), "base_url": server.openai_url}
        result = unrot.measure("openai:mock", seed=2, yes=True, **options)
    assert set(result.curves[0].by_length[-1].outcomes) == {"correct", "truncated"}
