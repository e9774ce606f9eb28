"""When two sets of tool calls are the same action."""

import pytest

from tests.support.scoring import score
from unrot.core.request import Request, ToolCall
from unrot.core.task import Case
from unrot.tasks.traffic.actions import same_calls
from unrot.tasks.traffic.replay import TrafficReplay


def calls(*written):
    return [ToolCall(str(n), *text.split(" ", 1)) for n, text in enumerate(written)]


@pytest.mark.parametrize(
    ("reference", "reply", "value", "unsure"),
    [
        (['a {"x": 1, "y": "b"}'], ['a {"y":"b","x":1.0,"z":null}'], 1, False),
        (['a {"x": 1}', 'a {"x": 2}'], ['a {"x": 2}', 'a {"x": 1}'], 1, False),
        (['a {"x": 1}'], ['b {"x": 1}'], 0, False),
        (['a {"x": true}'], ['a {"x": false}'], 0, False),
        (['a {"legs": [{"id": "HAT001"}]}'], ['a {"legs": [{"id": "HAT002"}]}'], 0, False),
        (['a {"x": 1}'], [], 0, False),
        ([], ['a {"x": 1}'], 0, False),
        (['a {"x": 1}', 'a {"x": 2}'], ['a {"x": 1}'], 0, True),
        (
            ['a {"why": "the user wants a refund now"}'],
            ['a {"why": "user asks for a refund"}'],
            1,
            True,
        ),
        (['a {"sh": "git add -v src/a.py"}'], ['a {"sh": "git add -v src/b.py"}'], 0, True),
    ],
)
def test_same_calls(reference, reply, value, unsure):
    score = same_calls(calls(*reference), calls(*reply))
    assert (score.value, score.unsure) == (value, unsure)


@pytest.mark.parametrize(
    ("needed", "said", "value"),
    [
        ("1500", '{"amount": 1500}', 1),
        ("1500", '{"amount": 15000}', 0),
        ("1500", '{"amount": 21500}', 0),
        ("HAT136", '{"flight": "HAT1367"}', 0),
        ("src/app.js", '{"path": "src/app.json"}', 0),
        ("src/app.js", '{"path": "\\/repo\\/src\\/app.js"}', 1),
        ("2024-05-20", '{"at": "2024-05-20T09:00"}', 1),
    ],
)
def test_a_next_action_must_use_the_whole_logged_value(needed, said, value):
    case = Case(Request(), (needed,), factors={"question": "next action"})
    assert score(TrafficReplay(), case, said).value == value
