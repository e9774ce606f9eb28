import json
from collections import Counter
from pathlib import Path

import pytest

from tests.support.cli import unrot
from tests.support.lockers import stored
from unrot.api.samples import export_samples
from unrot.core.errors import InputError
from unrot.core.tokens import OFFLINE


def test_every_text_is_exported_at_every_length():
    texts = {f"Note {n} 你好 <|endoftext|>": "spam" if n % 2 else "ham" for n in range(6)}
    lines = [json.dumps({"text": text, "label": label}) for text, label in texts.items()]
    Path("texts.jsonl").write_text("\n".join(lines))
    command = "samples --questions texts.jsonl --lengths 200,1k --out new/train.jsonl"
    run = unrot(*command.split())
    assert (run.code, run.out) == (0, f"Wrote 12 samples to {Path('new/train.jsonl')}\n")
    found = Counter()
    for row in stored("new/train.jsonl"):
        (text,) = [text for text in texts if text in row["text"]]
        assert row["label"] == texts[text]
        assert row["length"] - 90 < OFFLINE.count(row["text"]) <= row["length"]
        found[text, row["length"]] += 1
    assert len(found) == 12


def test_chat_rows_hold_the_prompt_and_end_with_the_label():
    export = export_samples("m.jsonl", task="monitor", lengths=[300], samples=2, chat=True)
    chats = [row["messages"] for row in stored(export.path)]
    assert all("Rule: Never" in chat[0]["content"] for chat in chats)
    assert {chat[-1]["content"] for chat in chats} == {"violation", "compliant"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"out": "kept.jsonl"}, "exists"),
        ({"task": "needle"}, "only classify and monitor"),
        ({"task": "monitor"}, "--chat"),
        ({"lengths": "10"}, "needs at least"),
        ({"samples": 0}, "samples"),
    ],
)
def test_bad_input_writes_nothing(arguments, message):
    Path("kept.jsonl").write_text("mine")
    with pytest.raises(InputError, match=message):
        export_samples(**{"out": "new.jsonl", "lengths": "256", **arguments})
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("kept.jsonl", "mine")]
