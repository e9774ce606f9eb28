"""A policy applied to a question with documents."""

import asyncio
import re
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest

import unrot
from tests.support.clients import CHAT, DOCUMENTS, EVIDENCE, QUESTION
from tests.support.lockers import read_locker
from unrot import Document, InputError, Policy, PolicyWarning
from unrot.policy.applying import is_guard, steps_of

RETRIEVE = Policy(strategy="retrieve:budget=200")


def test_prepare_is_the_same_in_sync_and_async_code():
    prepared = RETRIEVE.prepare(QUESTION, DOCUMENTS)
    assert prepared == asyncio.run(RETRIEVE.aprepare(QUESTION, iter(DOCUMENTS)))
    assert EVIDENCE in prepared.prompt and prepared.edits[0].tokens_after <= 200


def test_change_nothing_sends_everything():
    prepared = Policy().prepare(QUESTION, DOCUMENTS)
    assert (prepared.prompt, prepared.edits) == ("\n\n".join([*DOCUMENTS, QUESTION]), ())


def test_answer_takes_what_measure_takes(server, monkeypatch):
    async def pipeline(question, documents):
        return read_locker(" ".join([*documents, question]))

    server.set_env(monkeypatch)
    for model in ("openai:mock", "anthropic:mock", read_locker, pipeline):
        reply = RETRIEVE.answer(QUESTION, DOCUMENTS, model)
        assert reply.text == "70259" and reply.edits[0].dropped
        assert asyncio.run(RETRIEVE.aanswer(QUESTION, DOCUMENTS, model)) == reply
    assert max(seen.tokens for seen in server.requests) < 220


@pytest.mark.parametrize("strategy", ["summarize:budget=300", "guard", "rerank:by=llm,budget=300"])
def test_a_strategy_that_needs_a_model_asks_for_one(strategy):
    with pytest.raises(InputError, match="calls a model"):
        Policy(strategy=strategy).prepare(QUESTION, DOCUMENTS)


def test_prepare_makes_the_inner_calls_and_not_the_last():
    purposes = []

    def model(request):
        purposes.append(request.purpose)
        return "A short note."

    prepared = Policy(strategy="summarize:budget=300").prepare(QUESTION, DOCUMENTS, model)
    assert prepared.prompt == f"A short note.\n\n{QUESTION}" and purposes == ["summarize"]


def test_a_blocked_question_raises():
    with pytest.raises(unrot.Blocked):
        Policy(strategy="guard").answer(QUESTION, DOCUMENTS, lambda prompt: "BLOCK")


@pytest.mark.parametrize(
    "given",
    [
        Document("Text.", "Title", {"page": "3"}),
        {"title": "Title", "text": "Text.", "page": 3},
        {"title": "Title", "content": "Text.", "metadata": {"page": 3, "author": None}},
        SimpleNamespace(title="Title", page_content="Text.", metadata={"page": 3}),
    ],
)
def test_documents_come_in_the_applications_own_form(given):
    for documents in (given, [given]):
        prepared = Policy().prepare(QUESTION, documents)
        assert prepared.request.documents == (Document("Text.", "Title", {"page": "3"}),)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (Path("docs"), "load_documents"),
        (["fine", None], r"documents\[1\] is a NoneType"),
        (b"bytes", "is a bytes"),
        ({"a.md": "text"}, "give a list"),
    ],
)
def test_what_is_not_a_document_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        RETRIEVE.prepare(QUESTION, given)


def test_a_folder_is_read_and_what_is_left_out_is_named():
    Path("docs").mkdir()
    Path("docs/lockers.md").write_text(EVIDENCE)
    Path("docs/scan.pdf").write_text("not a PDF")
    with pytest.warns(UserWarning, match=r"scan\.pdf"):
        assert EVIDENCE in RETRIEVE.prepare(QUESTION, unrot.load_documents("docs")).prompt


@pytest.mark.parametrize(
    ("measured", "called", "warning"),
    [
        ("openai:gpt-4.1-mini", "gpt-4.1-mini", None),
        ("openai-responses:gpt-4.1-mini", "gpt-4.1-mini-2025-04-14", None),
        ("ollama:llama3:latest", "llama3", None),
        ("openai:gpt-4.1", "gpt-4.1-mini", "measured on 'openai:gpt-4.1'.*'gpt-4.1-mini'"),
        ("ollama:llama3:70b", "llama3:8b", "measured on"),
        ("local:", "gpt-4.1", "measured on"),
        ("fake:", "gpt-4.1", "simulated"),
    ],
)
def test_another_model_gets_a_warning(server, measured, called, warning):
    client = unrot.wrap(CHAT.client(server), Policy(model=measured))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        CHAT.create(client, model=called)
    ours = [each for each in caught if each.category is PolicyWarning]
    assert len(ours) == bool(warning)
    assert all(re.search(warning, str(each.message)) for each in ours)


def test_a_simulated_measurement_gets_a_warning_at_the_callers_line():
    with pytest.warns(PolicyWarning, match="simulated") as caught:
        Policy(model="fake:", simulated=True).prepare(QUESTION, DOCUMENTS)
    assert caught[0].filename == __file__


def test_shipping_loads_no_harness():
    script = (
        "import sys, unrot; unrot.wrap; "
        "unrot.Policy(strategy='truncate:budget=99').prepare('Why?', 'So. ' * 99); "
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    ours = {name.split(".")[1] for name in loaded if name.startswith("unrot.")}
    assert ours <= {"core", "strategies", "conversation", "dialects", "policy"}
    assert not {"openai", "anthropic", "scipy", "typer", "rich", "onnxruntime"} & set(loaded)


def test_a_guard_from_the_users_file_is_still_a_guard():
    """The proxy keeps only the guards when it falls back to an unedited request."""
    Path("mine.py").write_text("from unrot.strategies import Guard\nclass Strict(Guard): ...\n")
    assert list(map(is_guard, steps_of("mine.py:Strict+sandwich"))) == [True, False]
