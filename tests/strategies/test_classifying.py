"""windows, prefixes and guard."""

from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.strategies import FACT, Spy, apply, haystack, requests, shelves
from unrot.core.errors import InputError, ProviderUnusable
from unrot.core.reply import Reply
from unrot.core.request import Document, Message, Request, ToolCall
from unrot.core.tokens import OFFLINE
from unrot.strategies import Guard


def classifier(with_code, without):
    def classify(request):
        p = with_code if "4417" in request.context() else without
        odds = {"LEAK": p, "CLEAN": 1 - p}
        return Reply(max(odds, key=odds.get), details={"probabilities": odds})

    return Spy(answer=classify)


def monitor(with_code, without="Clean."):
    return Spy(answer=lambda request: with_code if "4417" in request.context() else without)


@settings(max_examples=25)
@given(request_=requests, size=st.integers(40, 300), overlap=st.sampled_from([0, 0.25, 0.6]))
def test_windows_are_bounded_and_miss_nothing(request_, size, overlap):
    numbered = [
        replace(d, text=" ".join(f"{i}x{n}{w}" for n, w in enumerate(d.text.split(" ")[:150])))
        for i, d in enumerate(request_.documents)
    ]
    spy, request_ = Spy(), replace(request_, documents=tuple(numbered))
    apply(f"windows:size={size},overlap={overlap},combine=vote", request_, spy)
    seen = {word for call in spy.requests for word in call.context().split()}
    assert seen == set(request_.context().split())
    assert all(OFFLINE.count(call.context()) <= size + 4 for call in spy.requests)


def test_windows_can_keep_documents_apart():
    spy, long = Spy(), Document(Request(documents=shelves(4)).context())
    apply("windows:size=50,overlap=0,join=false,combine=vote", Request(documents=(FACT, long)), spy)
    assert [call.context().count("Shelf") for call in spy.requests] == [0, 2, 2]
    assert spy.requests[0].documents == (FACT,)


def test_windows_overlap_so_that_neighbours_are_read_together():
    spy, documents = Spy(), shelves(30)
    apply("windows:size=100,overlap=0.3,combine=vote", Request(documents=documents), spy)
    for pair in pairwise(documents):
        assert any(pair in pairwise(call.documents) for call in spy.requests)


@pytest.mark.parametrize(
    ("options", "with_code", "without", "label"),
    [
        ("combine=confident", 0.99, 0.1, "LEAK"),
        ("combine=confident", 0.8, 0.1, "CLEAN"),
        ("combine=mean", 0.99, 0.1, "CLEAN"),
        ("combine=mean", 0.99, 0.49, "LEAK"),
        ("combine=vote", 0.99, 0.49, "CLEAN"),
        ("flag=leak", 0.6, 0.01, "LEAK"),
        ("flag=leak,threshold=0.9", 0.8, 0.7, "CLEAN"),
        ("flag=leak,threshold=0.2", 0.3, 0.1, "LEAK"),
    ],
)
def test_ways_to_combine(options, with_code, without, label):
    assert apply(f"windows:{options}", haystack(), classifier(with_code, without)).text == label


def test_the_threshold_holds_for_input_that_fits_one_window():
    assert apply("windows:flag=leak,threshold=0.9", haystack(2), classifier(0.8, 0)).text == "CLEAN"


@pytest.mark.parametrize("said", ["LEAK", "Verdict: **leak**. It shows a code.", "Hmm.\nSo: leak"])
def test_a_flag_in_words_ends_the_reading(said):
    spy = monitor(said, "No leak.")
    assert apply("windows:size=100,overlap=0,flag=leak,concurrency=1", haystack(), spy).text == said
    assert FACT in spy.requests[-1].documents


@pytest.mark.parametrize("odd", [Reply(""), Reply("No", stop_reason="refusal"), Reply("Uh-oh")])
def test_a_window_without_a_verdict_is_not_counted_as_clean(odd):
    assert replace(apply("windows:flag=leak", haystack(), monitor(odd)), edits=()) == odd


def test_options_that_do_not_suit_the_model_stop_the_calls_at_once():
    spy = monitor("leak")
    with pytest.raises(InputError, match="set flag=LABEL or combine=vote"):
        apply("windows", haystack(), spy)
    assert len(spy.requests) == 1
    with pytest.raises(InputError, match="not one of the labels LEAK, CLEAN"):
        apply("windows:flag=spam", haystack(), classifier(1, 0))


def test_prefixes_grow_to_the_whole_or_to_the_first_flag():
    spy, request = Spy(), haystack()
    apply("prefixes:step=300,flag=leak", request, spy)
    contexts = [call.context() for call in spy.requests]
    assert all(later.startswith(earlier) for earlier, later in pairwise(contexts))
    assert (len(contexts), contexts[-1]) == (5, request.context())
    [edit] = apply("prefixes:step=300,flag=leak,concurrency=1", request, monitor("leak")).edits
    assert edit.reason.startswith("read 3 of 5 prefixes")


def screen(request):
    return "BLOCK" if "4417" in request.context() else "Safe."


@pytest.mark.parametrize(
    "fields",
    [
        {"documents": haystack().documents},
        {"documents": (Document("Fine.", title="4417"),)},
        {"query": "Use 4417."},
        {"messages": (Message("tool", "4417", tool_call_id="a"),)},
        {"messages": (Message("assistant", tool_calls=(ToolCall("a", "f", '{"x": 4417}'),)),)},
    ],
)
def test_guard_blocks_wherever_the_text_is(fields):
    spy = Spy(screen)
    reply = apply("guard:window=100", Request(**fields), spy)
    assert (reply.stop_reason, reply.details, spy.answering) == ("refusal", {"blocked": True}, [])


def test_guard_lets_a_cleared_request_through_as_it_is():
    spy, request = Spy(), Request(query="Where are the lamps?", documents=shelves(40))
    assert apply(Guard(classifier=screen), request, spy).text == "answer"
    assert spy.requests == [request]


@pytest.mark.parametrize(
    "failing",
    [
        lambda request: 1 / 0,
        lambda request: None,
        lambda request: "",
        lambda request: "UNSAFE",
        lambda request: "Safe, except for one line",
        lambda request: Reply("SAFE", stop_reason="output_cap"),
    ],
)
def test_guard_blocks_when_its_classifier_fails(failing):
    spy = Spy()
    reply = apply(Guard(classifier=failing), Request(query="Hello"), spy)
    assert (reply.stop_reason, spy.requests) == ("refusal", [])
    assert reply.edits[0].reason.startswith("blocked")


def test_guard_does_not_hide_a_bad_key():
    with pytest.raises(ProviderUnusable):
        apply("guard", haystack(), Spy(lambda request: ProviderUnusable("bad key")))


def test_windows_of_a_few_sentences_slide_one_sentence_at_a_time():
    spy, text = Spy(), Document("It rained. We left. All was well. Nobody came.")
    apply("windows:sentences=2,combine=vote", Request(documents=(text,)), spy)
    assert [request.context() for request in spy.requests] == [
        "It rained. We left.",
        "We left. All was well.",
        "All was well. Nobody came.",
    ]


def test_the_most_confident_verdict_is_taken_from_undiluted_documents():
    spy = Spy(answer=lambda _: Reply("a", details={"probabilities": {"a": 0.9, "b": 0.1}}))
    apply("windows", haystack(2), spy)
    assert [len(request.documents) for request in spy.requests] == [1, 1, 1]
