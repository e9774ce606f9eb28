"""Logs as they are found on disk: packed, re-encoded, cut short or not logs at all."""

import gzip
import json
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.agent_logs import FORMATS, Step, claude_code, openai
from tests.support.agent_logs import ODD, audit_rows, lines, places, save
from tests.support.cli import unrot
from unrot import InputError, audit
from unrot.traffic import files

RUN = [Step(failed=n == 2, lines=3) for n in range(6)]
ROWS = list(claude_code(RUN, "a"))
TEXT = lines(ROWS)

SAVED = {
    "gzip": gzip.compress(TEXT.encode()),
    "zstd frames": b"".join(zstandard.compress(line.encode()) for line in TEXT.splitlines(True)),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "crlf and blank lines": TEXT.replace("\n", "\r\n\r\n").encode(),
    "pretty-printed rows": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "one array": json.dumps(ROWS).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_of_saving_changes_nothing(way):
    expected = audit_rows(ROWS)
    Path("log.jsonl").write_bytes(SAVED[way])
    assert audit("log.jsonl") == expected


def test_broken_lines_are_skipped_and_named():
    Path("log.jsonl").write_text(TEXT.replace("\n", '\n{"type": "assis\n', 1) + '{"type":')
    result = audit("log.jsonl")
    assert result.steps == 6
    assert result.warnings == ("log.jsonl: skipped lines (2 not JSON), from line 2.",)


def test_an_archive_that_was_cut_short_gives_what_it_has():
    packed = gzip.compress(lines(claude_code([Step()] * 60, "a")).encode())
    Path("log.jsonl.gz").write_bytes(packed[: len(packed) // 2])
    result = audit("log.jsonl.gz")
    assert 0 < result.steps < 60
    assert "cannot be read to its end" in result.warnings[0]


def test_a_line_too_long_to_hold_is_skipped_and_named(monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_CHARACTERS", 2_000)
    result = audit_rows([*ROWS[:4], {"type": "attachment", "data": "x" * 5_000}, *ROWS[4:]])
    assert result.steps == 6
    assert "1 over 2,000 characters), from line 5" in result.warnings[0]


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        lambda rows: {"messages": rows, "model": "m"},
        lambda rows: {"request": {"input": rows}},
        lambda rows: [{"messages": rows}],
    ],
)
def test_a_long_document_is_streamed_to_the_same_result(monkeypatch, wrap):
    Path("chat.json").write_text(json.dumps(wrap(list(openai(RUN, "a")))))
    expected = audit("chat.json")
    monkeypatch.setattr(files, "_PARSED_WHOLE", 500)
    assert audit("chat.json") == expected


def test_other_json_in_a_folder_is_skipped_and_named():
    save("logs/deep/run.jsonl", ROWS)
    save("logs/settings.json", [{"theme": "dark"}])
    result = audit("logs")
    assert (result.steps, result.files) == (6, 1)
    assert "settings.json" in result.warnings[0]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "holds no messages"),
        (b"\x89PNG\0\xff" * 9, "not JSON"),
        (b'[\n{"role": "user",\n', "not valid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"role": "user", "content": "Hello"}', "holds no model calls"),
    ],
    ids=["empty", "binary", "cut", "deep", "unanswered"],
)
def test_a_file_that_is_no_log_is_refused_by_name(content, said):
    Path("odd.json").write_bytes(content)
    ran = unrot("audit", "odd.json")
    assert (ran.code, ran.out) == (2, "")
    assert "odd.json" in ran.err and said in " ".join(ran.err.split())


def test_no_folder_is_read_by_default():
    save("log.jsonl", ROWS)
    assert unrot("audit").code == unrot("audit", "").code == unrot("audit", "absent").code == 2
    with pytest.raises(InputError, match="No folder is read by default"):
        audit()


@settings(max_examples=150)
@given(st.sampled_from(list(FORMATS)), st.data())
def test_a_field_of_the_wrong_type_never_stops_the_audit(form, data):
    rows = json.loads(json.dumps(list(FORMATS[form](RUN, "a"))))
    spots = list(places(rows))
    for _ in range(3):
        holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        holder[key] = data.draw(st.sampled_from(ODD))
    result = audit_rows(rows, strategy="manage:budget=13k", price="1,1", html="audit.html")
    assert 3 <= result.steps <= 12
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("saved_as", "named", "warnings"),
    [("utf-8", None, 0), ("utf-8", "cp1250", 0), ("cp1252", None, 1), ("cp1252", "cp1252", 0)],
)
def test_the_encoding_is_told_from_letters_that_come_late(saved_as, named, warnings):
    rows = [{"prompt": "word " * 20_000, "reply": "Yes."}]
    rows.append({"prompt": "Who?", "reply": "Me.", "model": "modèle"})
    text = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    Path("late.jsonl").write_bytes(text.encode(saved_as))
    found = audit("late.jsonl", encoding=named)
    assert "modèle" in found.models
    assert sum("cp1252" in warning for warning in found.warnings) == warnings
