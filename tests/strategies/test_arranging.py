"""truncate, reorder, sandwich and remind."""

from dataclasses import replace

import pytest

from tests.support.strategies import FACT, QUESTION, haystack, sent_by, shelves
from unrot.core.errors import InputError
from unrot.core.request import Document, Message, Request, ToolCall
from unrot.core.tokens import OFFLINE


@pytest.mark.parametrize(
    ("drop", "head", "tail"), [("head", False, True), ("tail", True, False), ("middle", True, True)]
)
@pytest.mark.parametrize("joined", [False, True])
def test_truncate_drops_the_part_it_names_and_uses_its_budget(drop, head, tail, joined):
    request = haystack()
    if joined:
        request = replace(request, documents=(Document(request.context()),))
    sent, edit = sent_by(f"truncate:budget=400,drop={drop}", request)
    text = sent.context()
    assert ("Shelf 100" in text, "Shelf 159" in text, "4417" in text) == (head, tail, False)
    assert 350 < edit.tokens_after <= 400


def test_reorder_puts_the_best_two_at_the_edges_and_leaves_the_rest_in_order():
    second, others = Document("A vault is a room."), shelves(6)
    request = Request(query=QUESTION, documents=(*others[:2], second, FACT, *others[2:]))
    assert sent_by("reorder:top=2", request)[0].documents == (FACT, *others, second)


@pytest.mark.parametrize(
    ("spec", "fields", "prompt"),
    [
        ("sandwich", {"instruction": "I"}, "Q|I|D|I|Q"),
        ("sandwich:question=false", {"instruction": "I", "instruction_place": "after"}, "I|D|I|Q"),
        ("sandwich:question=false", {"system": "S"}, "S|D|S|Q"),
        ("sandwich", {"template": "Ask {question}\n\n<{context}>"}, "Ask Q|<D>|Q"),
        ("sandwich+sandwich", {"instruction": "I"}, "Q|I|D|I|Q"),
    ],
)
def test_sandwich_repeats_at_both_ends(spec, fields, prompt):
    sent, _ = sent_by(spec, Request(query="Q", documents=(Document("D"),), **fields))
    assert sent.text().replace("\n\n", "|") == prompt


@pytest.mark.parametrize("role", ["user", "system"])
def test_remind_leaves_no_longer_gap_than_it_was_asked_to(role):
    request = haystack(instruction="Be brief.")
    sent, edit = sent_by(f"remind:every=300,role={role}", request)
    assert sent.text().replace("Reminder: Be brief.\n\n", "") == request.text()
    stretches = sent.text().split("Reminder: Be brief.")
    assert all(250 < OFFLINE.count(stretch) <= 310 for stretch in stretches[:-1])
    assert edit.reason == f"added {len(stretches) - 1} {role} reminders"
    assert {m.role for m in sent.render() if "Reminder" in m.content} == {role}


def test_remind_keeps_tool_results_with_their_calls_and_the_prefix_stable():
    def turn(n):
        calls = (ToolCall(f"a{n}", "read"), ToolCall(f"b{n}", "read"))
        results = [Message("tool", "line " * 60, tool_call_id=call.id) for call in calls]
        return [Message("assistant", tool_calls=calls), *results]

    messages = tuple(message for n in range(3) for message in turn(n))
    earlier, later = (
        sent_by("remind:every=50", Request(system="No rm.", messages=messages[:count]))[0].messages
        for count in (6, 9)
    )
    assert [message.role for message in later] == ["assistant", "tool", "tool", "user"] * 3
    assert later[: len(earlier)] == earlier


def test_remind_refuses_to_fill_the_prompt_with_reminders():
    with pytest.raises(InputError, match="shorter than the reminder"):
        sent_by("remind:every=50", haystack(instruction="Be brief. " * 50))
