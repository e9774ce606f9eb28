"""rerank by a language model, summarize and delegate."""

from dataclasses import replace

import pytest

from tests.support.strategies import FACT, QUESTION, Spy, apply, haystack
from unrot.core.errors import CallFailed, ContextOverflow
from unrot.core.request import Document
from unrot.core.tokens import OFFLINE


def rater(ratings, otherwise="0"):
    return Spy(lambda r: next((v for k, v in ratings.items() if k in r.context()), otherwise))


def test_rerank_keeps_only_what_passes_the_cutoff_best_first():
    spy = rater({"4417": "10", "Shelf 101": "Score: 6/10", "Shelf 102": "4"})
    apply("rerank:by=llm,budget=500,candidates=8,cutoff=0.5", haystack(), spy)
    assert spy.sent.documents == (FACT, haystack().documents[1])
    assert len(spy.inner_calls) == 8


def test_rerank_does_not_take_an_unreadable_rating_for_a_low_one():
    spy = rater({"4417": "4417", "Shelf 101": "9"})
    [edit] = apply("rerank:by=llm,budget=500", haystack(), spy).edits
    assert FACT in spy.sent.documents
    assert "no readable rating" in edit.reason
    with pytest.raises(CallFailed, match="rated none"):
        apply("rerank:by=llm,budget=500", haystack(), rater({}, "Happy to help!"))


def test_a_failing_cross_encoder_fails_the_call(monkeypatch):
    monkeypatch.setattr("unrot.encoders.relevance", lambda question, texts: 1 / 0)
    spy = Spy()
    with pytest.raises(CallFailed, match="The cross-encoder failed"):
        apply("rerank:budget=500", haystack(), spy)
    assert spy.requests == []


def keeps_the_code(request):
    return (
        "The code is 4417. " if "4417" in request.context() else ""
    ) + "Shelves hold things. " * 8


@pytest.mark.parametrize("name", ["summarize", "delegate"])
@pytest.mark.parametrize("piece", [400, 4000])
def test_input_far_past_the_window_is_read_whole_in_rounds(name, piece):
    def within_window(request):
        fits = OFFLINE.count_request(request) <= 600
        read.extend(request.documents if fits else ())
        return keeps_the_code(request) if fits else ContextOverflow("too long")

    request, read, spy = haystack(400), [], Spy(within_window)
    huge = replace(request, documents=(Document(request.context()),))
    [edit] = apply(f"{name}:budget=200,piece={piece}", huge, spy).edits
    assert all(any(d.text in seen.text for seen in read) for d in request.documents)
    assert "4417" in spy.sent.context()
    assert edit.tokens_after == OFFLINE.count_request(spy.sent) <= 200
    assert "; then " in edit.reason


def test_a_window_too_small_for_any_piece_is_an_overflow():
    with pytest.raises(ContextOverflow):
        apply("summarize:budget=200", haystack(), Spy(lambda request: ContextOverflow("too long")))


@pytest.mark.parametrize("focus", [True, False])
def test_the_summariser_sees_the_question_only_with_focus(focus):
    spy = Spy()
    apply(f"summarize:budget=200,focus={focus}", haystack(), spy)
    assert [QUESTION in call.text() for call in spy.inner_calls] == [focus]


def test_the_orchestrator_gets_only_findings_from_clean_contexts():
    spy = Spy(lambda request: "Code: 4417" if "4417" in request.context() else "Nothing.")
    [edit] = apply("delegate:budget=200,piece=300", haystack(system="Be kind."), spy).edits
    assert spy.sent == replace(haystack(system="Be kind."), documents=(Document("Code: 4417"),))
    assert all(QUESTION in call.query and not call.system for call in spy.inner_calls)
    assert edit.reason == "condensed 1 of 5 pieces, dropped 4 with nothing relevant"
