import asyncio
import functools
import sys
import threading
from pathlib import Path

import pytest

from tests.support.server_calls import ask
from unrot.core.backend import ModelOptions, Price
from unrot.core.errors import CallFailed, InputError, ProviderUnusable, TransientError
from unrot.core.reply import Reply, Usage
from unrot.core.request import Document, Request
from unrot.models import open_model

REQUEST = Request(system="S", documents=(Document("A"), Document("B", "T")), query="Q")


async def takes_request(request):
    return Reply(request.query)


def takes_annotated(anything: str, temperature=0):
    return anything


def takes_typed_documents(question, documents: list[Document]):
    return documents[1].title


class Pipeline:
    async def __call__(self, text):
        return text


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (takes_request, "Q"),
        (lambda request: takes_request(request), "Q"),
        (takes_annotated, REQUEST.text()),
        (lambda prompt: prompt, REQUEST.text()),
        (Pipeline(), REQUEST.text()),
        (lambda question, documents: repr((question, documents)), "('Q', ['A', 'T\\nB'])"),
        (lambda question, context: context, "A\n\nT\nB"),
        (takes_typed_documents, "T"),
        (functools.partial(lambda prompt, tag: tag, tag="x"), "x"),
        (lambda prompt: None, ""),
    ],
)
def test_a_function_gets_what_its_signature_asks_for(function, expected):
    assert ask(open_model(function), REQUEST).text == expected


def test_a_function_is_opaque_and_free_unless_priced():
    model = open_model(takes_request)
    assert (model.opaque, model.paid, model.cost(Usage(9))) == (True, False, 0)
    priced = open_model(takes_request, ModelOptions(price=Price(2, 0)))
    assert (priced.paid, priced.cost(Usage(1_000_000))) == (True, 2)


def test_parameters_become_keywords():
    model = open_model(lambda prompt, top_k: str(top_k), ModelOptions(params={"top_k": 3}))
    assert ask(model).text == "3"


def test_plain_functions_run_side_by_side():
    together = threading.Barrier(3, timeout=10)
    model = open_model(lambda prompt: str(together.wait()))

    async def calls():
        return await asyncio.gather(*(model(REQUEST) for _ in range(3)))

    assert sorted(reply.text for reply in asyncio.run(calls())) == ["0", "1", "2"]


@pytest.mark.parametrize(
    "error", [KeyError("k"), SystemExit(3), StopIteration(), TimeoutError("its own")]
)
def test_an_exception_fails_one_call(error):
    def broken(prompt):
        raise error

    with pytest.raises(CallFailed, match=type(error).__name__):
        ask(open_model(broken))


def test_our_errors_pass_through_and_keys_do_not(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "0123456789abcdef")
    errors = [TransientError("later"), ValueError("bad key 0123456789abcdef")]

    def broken(prompt):
        raise errors.pop(0)

    with pytest.raises(TransientError):
        ask(open_model(broken))
    with pytest.raises(CallFailed, match=r"bad key \[hidden\]"):
        ask(open_model(broken))


def test_a_hanging_function_times_out():
    released = threading.Event()
    with pytest.raises(CallFailed, match="no reply"):
        ask(open_model(lambda prompt: released.wait(), ModelOptions(timeout=0.05)))
    released.set()


def test_a_wrong_return_type_stops_the_run():
    with pytest.raises(ProviderUnusable, match="returned a dict"):
        ask(open_model(lambda prompt: {"answer": "x"}))


def test_functions_load_by_name_and_an_edit_changes_the_settings(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    source = "ANSWER = {!r}\ndef answer(prompt):\n    return ANSWER\n"
    file = Path("my_rag_app.py")
    file.write_text(source.format("one"))
    first = open_model("python:my_rag_app.py:answer")
    assert ask(first).text == ask(open_model("python:my_rag_app:answer")).text == "one"
    assert open_model("python:my_rag_app.py:answer").settings == first.settings
    file.write_text(source.format("second"))
    edited = open_model("python:my_rag_app.py:answer")
    assert ask(edited).text == "second"
    assert edited.settings != first.settings


def test_functions_of_one_name_are_told_apart_but_not_by_their_state():
    def make(answer):
        calls = 0

        def function(prompt):
            nonlocal calls
            calls += 1
            return answer

        return function

    functions = [make("a"), make("b"), lambda prompt: "a", lambda prompt: "b"]
    before = [open_model(function).settings["source"] for function in functions]
    assert len(set(before)) == 4
    functions[0]("")
    assert open_model(functions[0]).settings["source"] == before[0]


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        ("python:json", "module:name"),
        ("python:json:nothing", "defines no"),
        ("python:math:pi", "not a function"),
        (lambda: "x", "question, documents"),
        (lambda a, b, c: "x", "need defaults"),
    ],
)
def test_an_unusable_function_is_refused_before_any_call(model, advice):
    with pytest.raises(InputError, match=advice):
        open_model(model)
