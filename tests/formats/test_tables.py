import csv
import datetime as dt
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.office_files import write_xlsx
from unrot.core.errors import InputError
from unrot.formats.labelled import read_labelled
from unrot.formats.questions import read_questions

CLEAN = [("Who, exactly?", ("007",)), ("Code?", ("NO",)), ("Version?", ("1.10",))]
CSV = 'question,answer\n"Who, exactly?",007\nCode?,NO\nVersion?,1.10\n'
BODY = "Who, exactly?;007\nCode?;NO\nVersion?;1.10\n"
RECORDS = [
    '{"question": "Who, exactly?", "answer": "007"}',
    '{"Question": "Code?", "answers": ["NO"]}',
    '{"question": "Version?", "answer": 1.10}',
]
YAML = "".join(f"- question: {q}\n  answer: {a}\n" for q, (a,) in CLEAN)


def read(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return read_questions(name)


def pairs(questions):
    return [(question.text, question.answers) for question in questions]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.csv", CSV),
        ("Q.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("q.csv", "Questions, and answers, for May\n\n,\n" + CSV.replace("Code", ",\n\nCode")),
        ("q.csv", " QUESTION ; Ground Truth \n" + BODY),
        ("q.csv", "sep=;\nquery;expectedAnswer\n" + BODY),
        (
            "q.csv",
            "Title;\nQuestion;Answer(s)\n" + BODY.replace("Code", "Question;Answer(s)\nCode"),
        ),
        ("q.csv", f"```csv\n{CSV}```\n"),
        ("q.tsv", f"question;answer\n{BODY}".replace(";", "\t")),
        ("q.jsonl", "\n\n".join(RECORDS)),
        ("q.json", "\n".join(RECORDS)),
        ("q.json", f'{{"version": 1, "questions": [{",".join(RECORDS)}]}}'),
        (
            "q.json",
            '{"question": ["Who, exactly?", "Code?", "Version?"], "a": ["007", "NO", 1.10]}',
        ),
        ("q.yaml", YAML),
        ("q.yml", f"title: Mine\nquestions:\n{YAML}"),
    ],
)
def test_savings_give_the_clean_result(name, text):
    assert pairs(read(name, text)) == CLEAN


def test_workbook_with_a_title_and_a_sheet_of_notes():
    rows = [["Who, exactly?", (7, "000")], [], ["Code?", "NO"], ["Version?", (1.1, "0.00")]]
    write_xlsx("q.xlsx", Notes=[["Read me"]], Set=[["May"], [], ["Question", "Answer"], *rows])
    questions = read_questions("q.xlsx")
    assert pairs(questions) == CLEAN
    assert questions[1].place == "q.xlsx, sheet 'Set', row 6"


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (42.0, "General", "42"),
        (0.1 + 0.2, "General", "0.3"),
        (0.18, "0%", "18%"),
        (0.125, "0.0%", "12.5%"),
        (1250, '"$"#,##0.00', "$1,250.00"),
        (1250, "#,##0\\ [$€-407]", "1,250 €"),
        (-5, "0_);[Red]\\(0\\)", "(5)"),
        (-5.5, "0.00", "-5.50"),
        (5550123, "000\\-0000", "555-0123"),
        (1.5, "# ?/?", "1 1/2"),
        (12000, "0.00E+00", "1.20E+04"),
        (True, "General", "TRUE"),
        (dt.datetime(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (dt.datetime(2024, 3, 1), "dd/mm/yyyy", "01/03/2024"),
        (dt.datetime(2024, 3, 31), "d-mmm", "31-Mar"),
        (dt.datetime(2024, 3, 1), "[$-409]mmmm\\ d\\,\\ yyyy;@", "March 1, 2024"),
        (dt.time(14, 5), "h:mm AM/PM", "2:05 PM"),
    ],
)
def test_workbook_cells_read_as_shown(value, code, shown):
    write_xlsx("q.xlsx", Sheet=[["question", "answer"], ["What?", (value, code)]])
    assert read_questions("q.xlsx")[0].answers == (shown,)


@pytest.mark.parametrize(
    ("cell", "answers"),
    [
        ('["Paris", "Lyon"]', ("Paris", "Lyon")),
        ("['Paris', \"L'Aquila\"]", ("Paris", "L'Aquila")),
        *[(one, (one,)) for one in ("Paris, France", "a; b", "a | b", "[1, 2]", "[sic]", "None")],
    ],
)
def test_only_a_list_of_quoted_strings_is_several_answers(cell, answers):
    quoted = cell.replace('"', '""')
    assert read("q.csv", f'question,answer\nWhere?,"{quoted}"')[0].answers == answers


def test_numbered_columns_and_the_unanswerable_flag():
    first, second = read(
        "q.csv",
        "question,answer,Answer 2,distractor_1,distractor_2,unanswerable\nA?,x,y,d,e,\nB?,,,,,Yes",
    )
    assert (first.answers, first.distractors, first.unanswerable) == (("x", "y"), ("d", "e"), False)
    assert (second.answers, second.unanswerable) == ((), True)


cell_text = st.text(' ab,;\t"\n|é語', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cell_text, cell_text), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_writes_comes_back(rows, separator):
    with Path("q.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("question", "answer"), *rows])
    assert pairs(read_questions("q.csv")) == [(question, (answer,)) for question, answer in rows]


def test_tab_separated_text_may_have_bare_quotes():
    assert pairs(read("q.tsv", 'question\tanswer\n"Emma" is by?\tAusten')) == [
        ('"Emma" is by?', ("Austen",))
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.csv", "question,answer\nA?,x\nWho, then?,Bo", "line 3: 3 cells under a header of 2"),
        ("q.csv", 'question,answer\n"A?,x\nB?,"y"\n', "line 2: a quoted value does not end"),
        ("q.csv", 'question,answer\n"A\nB?",x\nC?,', r"line 4: 'C\?' has no answer"),
        ("q.csv", "question,answer,ground_truth\nA?,x,y", "could both be the answer"),
        ("q.csv", "question,answer,answer\nA?,x,y", "could both be the answer"),
        ("q.csv", "question;reply\nA?;x", "nothing is named 'answer'; found 'question', 'reply'"),
        ("q.csv", "question,answer\nA?,#REF!", "spreadsheet's error"),
        ("q.csv", "question,answer,unanswerable\nA?,x,maybe", "yes or no"),
        ("q.csv", "question,answer\n", "no questions"),
        ("q.csv", "", "empty"),
        ("q.jsonl", RECORDS[0] + '\n{"question": "B', "line 2: not valid JSON"),
        ("q.json", f"[{RECORDS[0]},]", "Remove the comma"),
        ("q.json", '{"question": "A?", "answer": "x", "answer": "y"}', "occurs twice"),
        ("q.json", json.dumps({"question": "A\ud83d", "answer": "x"}), "half of a character"),
        ("q.json", "[" * 100_000, "nested deeper"),
        ("q.yaml", "- question: A?\n  answer: {x: y}", "entry 1: the answer must be text"),
        ("q.xlsx", "question,answer", "not a .xlsx file"),
        ("q.xls", "", "Save it as .xlsx"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_place_and_the_cause(name, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(name, text)
    assert str(refusal.value).startswith(name)


def test_labelled_texts():
    Path("l.csv").write_text("Review;Class\nGood, really;NO\nFine;no.\nBad;007\n")
    assert [(row.text, row.label) for row in read_labelled("l.csv")] == [
        ("Good, really", "NO"),
        ("Fine", "NO"),
        ("Bad", "007"),
    ]
    Path("l.csv").write_text("text,label\nGood,\n")
    with pytest.raises(InputError, match="line 2: there is no label"):
        read_labelled("l.csv")


def test_a_label_is_spelled_as_most_rows_spell_it():
    Path("l.csv").write_text("text,label\na,Spam.\nb,spam\nc,spam\n")
    assert {row.label for row in read_labelled("l.csv")} == {"spam"}


def test_nul_padding_is_not_part_of_a_value():
    text = "A long enough review. " * 10 + "The end"
    Path("l.csv").write_text(f"text,label\n{text}\0,good\n")
    Path("l.json").write_text(f'[{{"text": "{text}\\u0000", "label": "good"}}]')
    assert [read_labelled(name)[0].text for name in ("l.csv", "l.json")] == [text, text]
