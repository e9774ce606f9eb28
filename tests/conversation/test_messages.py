"""Kinds of message that real services accept, and what they count."""

import base64
import io

import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from tests.support import histories as h
from tests.support.validity import check_valid
from unrot.conversation import OverLimit, compact, health
from unrot.core.tokens import OFFLINE

PIN = "Use metric units."
SUMMARY = {"type": "compaction", "content": "The user asked about pumps."}


def chat(shape, turns, seed=0):
    pairs = (
        [*h.assistant(shape, h.prose(20, seed + n)), h.user(f"Next, {n}.")] for n in range(turns)
    )
    return [message for pair in pairs for message in pair]


def tokens_of(*messages):
    return health(messages, budget="900k").tokens


def test_a_system_message_among_anthropics_turns_stays_valid_after_a_fold():
    lasting = {"role": "system", "content": "Reply in French."}
    passing = {"role": "system", "content": "It is noon.", "clear_at": "next_user_message"}
    history = [h.user("Hello."), lasting, passing, *chat("anthropic", 10)]
    for budget in range(300, 1_500, 100):
        messages = compact(history, budget=budget).messages
        check_valid(messages, "anthropic")
        assert lasting in messages and passing not in messages


def test_a_system_message_after_a_result_does_not_make_it_a_finished_one():
    notice = {"role": "developer", "content": "A tool was added."}
    history = [h.user("Go."), *chat("openai", 5), *h.step(1, page := h.prose(30)), notice]
    messages = compact(history, budget=1_300, keep_results=0).messages
    assert messages[-2]["content"] == page and len(messages) < len(history)


def test_the_count_starts_at_anthropics_compaction_block_which_outlives_a_fold():
    reply = {"role": "assistant", "content": [SUMMARY, {"type": "text", "text": "Done."}]}
    history = [h.user(h.prose(500)), reply, h.user("Thanks.")]
    alone = compact(history, budget=1_000)
    assert alone.messages == history and alone.health.tokens < 50

    folded = compact(history + chat("anthropic", 10), budget=1_000)
    check_valid(folded.messages, "anthropic")
    assert folded.messages[1]["content"] == [SUMMARY]
    assert "were archived" in folded.messages[2]["content"]
    assert h.tokens_in(folded.messages) <= folded.health.tokens <= 1_000


@pytest.mark.parametrize("shape", ["anthropic", "responses"])
def test_a_pin_comes_after_the_providers_summary_where_it_is_read(shape):
    [reply, *_] = turns = h.step(1, "ok", shape)
    if shape == "anthropic":
        reply["content"].insert(0, SUMMARY)
    else:
        turns.insert(0, {"type": "compaction", "encrypted_content": "sealed"})
    messages = compact([h.user("Hi."), *turns], budget=1_000, pins=[PIN], shape=shape).messages
    check_valid(messages, shape)
    assert str(messages).index("'compaction'") < str(messages).index(PIN)
    assert str(messages).count("'compaction'") == 1


def test_only_the_latest_compaction_item_is_in_force_and_a_configuration_update_stays():
    update = {"type": "configuration_update", "reasoning": {"effort": "high"}}
    items = [{"type": "compaction", "encrypted_content": f"{n}" * 8_000} for n in range(5)]
    history = [h.user("Hi."), update]
    for item in items:
        history += [*h.assistant("responses", "Done."), item, h.user("Next.")]
    assert compact(history, budget="8k").messages == history

    messages = compact(history + chat("responses", 40), budget="8k", shape="responses").messages
    assert [m for m in messages if "role" not in m] == [items[-1], update]


def test_a_hosted_tools_run_is_not_cut_in_two():
    run = {"type": "server_tool_use", "id": "run", "name": "code_execution", "input": {}}
    ended = {"type": "code_execution_tool_result", "tool_use_id": "run", "content": {}}
    call, result = h.step(1, h.prose(5), "anthropic")
    call["content"] = [{"type": "text", "text": h.prose(40)}, run, *call["content"]]
    history = [
        h.user("Go."),
        call,
        result,
        {"role": "assistant", "content": [ended]},
        h.user("So?"),
    ]
    check_valid(compact(history, budget=450).messages, "anthropic")


def test_a_late_output_stays_with_its_call_and_a_reference_passes():
    call, output = h.step(1, "Built.", "responses")
    history = [
        h.user(h.prose(40)),
        {"id": "msg_1"},
        h.user("Build."),
        call,
        h.user("Done?"),
        output,
    ]
    assert compact(history, budget="9k").messages == history
    assert compact(history, budget=400).messages[-3:] == history[-3:]


def folds_of(history, shape):
    """The smallest request at each budget, whether or not it fits."""
    for budget in range(200, 1_400, 50):
        try:
            yield compact(history, budget=budget, shape=shape).messages
        except OverLimit as error:
            yield error.prepared.messages


def test_a_call_that_is_still_running_takes_later_results():
    call, result = h.step(1, "Started.", "anthropic")
    [block] = result["content"]
    running, done = (h.user([block | {"status": status}]) for status in ("running", "completed"))
    history = [h.user(h.prose(40)), call, running, *chat("anthropic", 2)[:-1], done]
    assert compact(history, budget="9k").messages == history
    assert all(call in sent for sent in folds_of(history[:-2], "anthropic"))
    assert all((call in sent) == (done in sent) for sent in folds_of(history, "anthropic"))
    assert call not in compact(history + chat("anthropic", 9), budget=900).messages


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ({"type": "program", "call_id": "p"}, [{"type": "program_output", "call_id": "p"}]),
        ({"type": "shell_call", "call_id": "s"}, [{"type": "shell_call_output", "call_id": "s"}]),
        (
            {"type": "mcp_approval_request", "id": "q"},
            [
                {"type": "mcp_approval_response", "approval_request_id": "q", "approve": True},
                {"type": "reasoning", "summary": []},
                {"type": "mcp_call", "approval_request_id": "q", "output": h.prose(20)},
            ],
        ),
    ],
)
def test_an_item_stays_while_a_later_one_refers_to_it(first, later):
    steps = [item for n in (1, 2) for item in h.step(n, h.prose(30, n), "responses")]
    history = [h.user(h.prose(40)), first, *steps]
    assert all(first in sent for sent in folds_of(history, "responses"))
    history += [*later, h.user("Thanks.")]
    assert all(first in sent for sent in folds_of(history, "responses") if later[-1] in sent)
    assert first not in compact(history + chat("responses", 9), budget=900).messages


def test_an_approval_that_the_user_passed_over_does_not_stop_folding():
    asked = {"type": "mcp_approval_request", "id": "q"}
    history = [h.user("Go."), asked, *chat("responses", 12)]
    assert asked not in compact(history, budget=900).messages


def test_outputs_without_a_call_id_pass_and_fold():
    history = [h.user("Go."), {"type": "function_call_output", "name": "f", "output": "Late."}]
    for n in range(12):
        history.append({"type": "local_shell_call", "call_id": f"c{n}", "action": {"n": n}})
        history.append({"type": "local_shell_call_output", "id": f"c{n}", "output": h.prose(20, n)})
    assert compact(history, budget="9k").messages == history
    assert compact(history, budget=900, shape="responses").messages[-2:] == history[-2:]


@pytest.mark.parametrize("index", ["document_index", "search_result_index"])
def test_no_citation_points_at_a_source_that_a_fold_has_moved(index):
    history = []
    for n in range(12):
        source = {"type": "document", "source": {"type": "text", "data": h.prose(15, n)}}
        cited = {"type": "text", "text": f"Fact {n}.", "citations": [{index: n}]}
        history += [h.user([source]), {"role": "assistant", "content": [cited]}]
    assert compact(history, budget="9k").messages == history
    messages = compact(history, budget=1_200).messages
    assert index not in str(messages) and "Fact 11." in str(messages[-1])


def pdf_of(pages, text):
    writer = PdfWriter()
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(name) for key, name in names.items()})
    for _ in range(pages):
        page, content = writer.add_blank_page(600, 800), ContentStream(None, writer)
        content.set_data(f"BT /F1 9 Tf ({text}) Tj ET".encode())
        page.replace_contents(content)
        fonts = DictionaryObject({NameObject("/F1"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    writer.write(file := io.BytesIO())
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.parametrize("kind", ["new_call", "new_call_output"])
def test_a_call_of_an_unknown_kind_counts_at_its_size(kind):
    text = h.prose(1_000)
    item = {"type": kind, "call_id": "n", "script": text}
    assert tokens_of(item) == pytest.approx(OFFLINE.count(text), 0.01)


def test_documents_files_and_reasoning_count_at_their_size():
    text = h.prose(1_000)
    size, encoded = OFFLINE.count(text), base64.b64encode(text.encode()).decode()
    for message in (
        h.user([{"type": "document", "source": {"type": "text", "data": text}}]),
        h.user([{"type": "document", "source": {"type": "content", "content": text}}]),
        h.user([{"type": "file", "file": {"file_data": f"data:text/plain;base64,{encoded}"}}]),
        h.user([{"type": "document", "source": {"type": "text", "data": ""}, "context": text}]),
        {"type": "program", "call_id": "p", "code": text},
        {"type": "program_output", "call_id": "p", "result": text},
        {"role": "assistant", "content": None, "reasoning": text},
        {"role": "assistant", "content": None, "reasoning_details": [{"text": text}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": [{"text": text}]}]},
    ):
        assert size < tokens_of(message) < size + 10
    source = {"type": "base64", "data": pdf_of(30, page := h.prose(50))}
    expected = 30 * (1_600 + OFFLINE.count(page))
    assert tokens_of(h.user([{"type": "document", "source": source}])) == pytest.approx(
        expected, 0.01
    )
    fetched = {"content": {"type": "document", "source": source}}
    block = {"type": "web_fetch_tool_result", "tool_use_id": "run", "content": fetched}
    assert tokens_of({"role": "assistant", "content": [block]}) == pytest.approx(expected, 0.01)
    frames = [{"image_url": f"data:image/png;base64,{encoded}"}] * 2
    video = {"type": "video_read_call_output", "call_id": "v", "output": {"frames": frames}}
    assert tokens_of(video) == pytest.approx(2 * 1_600, 0.01)


@pytest.mark.parametrize("file", [{"file_id": "file-1"}, {"file_data": "JVBERi0xLjQK"}])
def test_a_file_of_unknown_size_gets_a_warning(file):
    with pytest.warns(UserWarning, match="size of a file"):
        assert "unknown" in health([h.user([{"type": "input_file", **file}])], budget="9k").note
