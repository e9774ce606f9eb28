import csv
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from tests.support.benchmark_solvers import key_value
from tests.support.scoring import score
from unrot.core.errors import InputError
from unrot.core.reply import Reply
from unrot.core.task import Recipe
from unrot.core.tokens import OFFLINE
from unrot.tasks.registry import members_of, open_task


def save(name, rows):
    path = Path(name)
    path.parent.mkdir(exist_ok=True, parents=True)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    else:
        lines = map(json.dumps, rows if path.suffix == ".jsonl" else [rows])
        path.write_text("\n".join(lines))
    return name


def prose(number):
    return f"Mill {number} stood by the river and ground the grain of the whole valley. " * 3


def squad_row(n):
    answers = {"text": [f"Miller{n}"] if n % 2 == 0 else [], "answer_start": [0]}
    context = f"{prose(n)}Miller{n} ran it, unlike Miller{n + 2}."
    return {
        "title": f"T{n // 5}",
        "context": context,
        "question": f"Who ran mill {n}?",
        "answers": answers,
    }


def squad_question(row):
    return {"question": row["question"], "answers": [{"text": a} for a in row["answers"]["text"]]}


def hotpot_row(n):
    context = [[f"Page {n}.{k}", [prose(f"{n}.{k}"), f" Clue{n}x{k}."]] for k in range(4)]
    facts = [[f"Page {n}.0", 1], [f"Page {n}.2", 0], [f"Page {n}.2", 1]]
    return {
        "question": f"Which {n}?",
        "answer": f"Clue{n}x2",
        "context": context,
        "supporting_facts": facts,
    }


def natural_row(n):
    ctxs = [{"title": f"P{k}", "text": prose(f"{n}.{k}"), "isgold": k == 0} for k in range(10)]
    return {"question": f"which mill {n}", "answers": [f"{n}.0"], "ctxs": ctxs}


def memory_row(n, question_type="multi-session", suffix=""):
    told = {"role": "user", "content": "I own 3 bikes.", "has_answer": True}
    chats = [
        [told, {"role": "assistant", "content": "Nice."}],
        [{"role": "assistant", "content": prose(n) * 20}, {"role": "user", "content": ""}],
    ]
    return {
        "question_id": f"q{n}{suffix}",
        "question_type": question_type,
        "question": f"How many bikes, take {n}?",
        "answer": 3,
        "question_date": "2023/06/01 (Thu) 10:00",
        "answer_session_ids": ["answer_77"],
        "haystack_session_ids": ["answer_77", "sharegpt_88"],
        "haystack_dates": ["2023/05/20 (Sat) 02:21", "2023/04/01 (Sat) 09:00"],
        "haystack_sessions": chats,
    }


def mrcr_row(n, repeats=20):
    chat = [("user", "a poem"), ("assistant", "red fox"), ("user", "a poem")]
    chat += [("assistant", prose(n) * repeats), ("user", "Put Ab3 before the 1st poem.")]
    prompt = json.dumps([{"role": role, "content": content} for role, content in chat])
    return {
        "prompt": prompt,
        "answer": "Ab3red fox",
        "random_string_to_prepend": "Ab3",
        "n_needles": 2,
    }


def deepmind_row(n):
    queries = (
        f"User: a poem\n\nAssistant: red fox\n\n\n{prose(n) * 20}\n\nUser: again\n\nAssistant:"
    )
    return {"queries": queries, "answer": "Qw3rTy7uIo9pred fox", "num_relevant": 2}


def graph_row(n, nodes=("a", "b", "c"), ending="\n\n\nOperation:\nparents of 7\n"):
    edges = "\n".join(f"{n} -> {k}" for k in range(200))
    prompt = f"Some words.\n\nEdges:\n{edges}{ending}"
    return {"prompt": prompt, "answer_nodes": list(nodes), "problem_type": "parents"}


def pairs_row(n):
    return {"ordered_kv_records": [["k", f"v{n}"], ["j", "w"]], "key": "k", "value": f"v{n}"}


@pytest.mark.parametrize(
    ("task", "name", "row", "damage", "says"),
    [
        ("ruler-qa-1", "d.jsonl", squad_row, {"context": " "}, "context: is empty"),
        ("ruler-qa-2", "d.json", hotpot_row, {"context": []}, "context lacks 'Page 1.0'"),
        ("multi-doc-qa", "d.jsonl", natural_row, {"ctxs": []}, "ctxs needs exactly one"),
        ("multi-doc-qa", "d.jsonl", natural_row, {"answers": "x"}, "answers: "),
        ("key-value", "d.jsonl", pairs_row, {"value": "x"}, "ordered_kv_records must"),
        ("chat-memory", "d.json", memory_row, {"haystack_dates": []}, "haystack_session_ids, "),
        ("chat-memory", "d.json", memory_row, {"question_type": "x"}, "question_type: "),
        ("coreference", "d.parquet", mrcr_row, {"prompt": "[{"}, "prompt: is not a list"),
        ("coreference", "d.parquet", mrcr_row, {"answer": "red"}, "answer does not start"),
        ("coreference", "d.csv", deepmind_row, {"answer": "short"}, "answer: "),
        ("graph-walk", "d.parquet", graph_row, {"answer_nodes": None}, "answer_nodes: "),
    ],
)
def test_a_malformed_row_is_refused_when_the_task_opens(task, name, row, damage, says):
    save(name, [row(0), row(1) | damage, row(2)])
    with pytest.raises(InputError) as refusal:
        open_task(f"{task}:data={name}")
    assert f"{name}, row 2: {says}" in str(refusal.value)


def test_squad_reads_alike_in_both_layouts_and_filler_never_answers():
    rows = [squad_row(n) for n in range(60)]
    articles = {}
    for row in rows:
        qa = squad_question(row)
        articles.setdefault(row["title"], []).append({"context": row["context"], "qas": [qa]})
    save("a/dev-v2.0.json", {"data": [{"title": t, "paragraphs": p} for t, p in articles.items()]})
    save("b/squad_v2/validation-00000-of-00001.parquet", rows)
    task, flat = open_task("ruler-qa-1:data=a"), open_task("ruler-qa-1:data=b")
    assert task.item_count == 30
    for item in range(30):
        case = task.build(Recipe(item, 2_000))
        assert case == flat.build(Recipe(item, 2_000))
        assert OFFLINE.count_request(case.request) == pytest.approx(2_000, rel=0.03)
        assert case.request.text().replace(".", " ").split().count(case.answers[0]) == 1
    assert score(task, case, f"not {case.answers[0]}").metrics == {"ruler": 1}
    assert score(task, case, f"not {case.answers[0]}").value == 0
    assert not task.inputs.warnings
    task.build(Recipe(0, 20_000))
    assert "repeat" in task.inputs.warnings[0]


def test_hotpotqa_reads_alike_in_both_layouts():
    rows = [hotpot_row(n) for n in range(9)]

    def columns(pairs, second):
        return {"title": [pair[0] for pair in pairs], second: [pair[1] for pair in pairs]}

    flat = [
        row
        | {"context": columns(row["context"], "sentences")}
        | {"supporting_facts": columns(row["supporting_facts"], "sent_id")}
        for row in rows
    ]
    case = open_task(f"ruler-qa-2:data={save('h.json', rows)}").build(Recipe(1, 1_000))
    assert case == open_task(f"ruler-qa-2:data={save('h.parquet', flat)}").build(Recipe(1, 1_000))
    assert [placed.text[-3:] for placed in case.evidence] == ["x0.", "x2."]
    assert case.answers[0].replace("x2", "x3") in case.request.text()


def test_the_ruler_suite_takes_both_data_sets_from_one_folder():
    rows = [squad_row(n) for n in range(9)]
    asked = [{"context": row["context"], "qas": [squad_question(row)]} for row in rows]
    save("sets/dev-v2.0.json", {"data": [{"title": "T", "paragraphs": asked}]})
    save("sets/hotpot_dev_distractor_v1.json", [hotpot_row(n) for n in range(7)])
    tasks = [open_task(name, options=own) for name, own in members_of("ruler", {"data": "sets"})]
    assert [task.item_count for task in tasks] == [*[None] * 11, 5, 7]


def test_retrieved_documents_keep_their_order_and_the_gold_moves():
    task = open_task(f"multi-doc-qa:data={save('n.jsonl', [natural_row(n) for n in range(3)])}")
    titles = [d.title.split()[1] for d in task.build(Recipe(0, 600, 100)).request.documents]
    assert titles == [f"P{k}" for k in (*range(1, 10), 0)]
    assert len(task.build(Recipe(0, 256, control="evidence_only")).request.documents) == 1
    assert not task.build(Recipe(0, 256, control="evidence_absent")).request.documents


def test_lost_in_the_middles_own_files(shared_data):
    folder = shared_data / "lost-in-the-middle"
    questions, pairs = (
        open_task(t, options={"data": str(folder)}) for t in ("multi-doc-qa", "key-value")
    )
    assert (questions.item_count, pairs.item_count) == (1_000, 20)
    for item in range(20):
        for length in (questions.min_length, 4_000):
            case = questions.build(Recipe(item, length, item * 5))
            assert OFFLINE.count_request(case.request) == pytest.approx(length, rel=0.03)
            assert score(questions, case, case.answers[0]).value == 1
        case = pairs.build(Recipe(item, 4_000, item * 5))
        assert tuple(key_value(case.request)) == case.answers
        assert case.request.context().count("\n") == 74
        assert case.evidence[0].depth == pytest.approx(item * 5, abs=1)


def test_fixed_rows_are_picked_by_length_and_never_cut_or_reused():
    rows = [mrcr_row(n) for n in range(3)] + [mrcr_row(9, repeats=200)]
    save("m/2needle/2needle_0.parquet", rows)
    task = open_task("coreference:data=m")
    short = [task.build(Recipe(item, 1_000)).request for item in range(3)]
    assert len(set(short)) == 3
    long = task.build(Recipe(0, 10_000))
    sent = [{"role": m.role, "content": m.content} for m in long.request.render()]
    assert sent == json.loads(rows[3]["prompt"])
    assert score(task, long, "Ab3red box").metrics["mrcr_openai"] == pytest.approx(0.8571, abs=1e-4)
    assert not task.controls
    with pytest.raises(InputError, match=r"no row within 20% of 4000.*\d+ \(3 rows\), \d+ \(1 row"):
        task.build(Recipe(0, 4_000))
    with pytest.raises(InputError, match="--samples 3 or fewer"):
        task.build(Recipe(3, 1_000))
    with pytest.raises(InputError, match="Add needles=2"):
        open_task("coreference:needles=4,data=m/2needle/2needle_0.parquet")


def test_deepminds_transcript_goes_unchanged_and_has_its_own_grader():
    for name in ("in_(4096,8192)", "upto_128K"):
        save(f"d/mrcr_v2p1_2needle_{name}_dynamic_fewshot_text_style_fast.csv", [deepmind_row(0)])
    task = open_task("coreference:data=d")
    case = task.build(Recipe(0, 1_000))
    assert task.item_count == 1
    assert case.request.text() == deepmind_row(0)["queries"]
    assert "again" in case.request.query
    scored = score(task, case, "Sure: Qw3rTy7uIo9p red fox")
    assert (scored.value, scored.metrics) == (1, {"mrcr_deepmind": 1})


@pytest.mark.parametrize("ending", ["\n\n\nOperation:\nparents of 7\n", "\nparents of 7", ""])
def test_graphwalks_prompts_go_unchanged(ending):
    row = graph_row(1, ending=ending)
    task = open_task(f"graph-walk:data={save('g.parquet', [row])}")
    case = task.build(Recipe(0, 1_100))
    assert case.request.text() == row["prompt"]
    scored = score(task, case, "Final Answer: [a, b, x, y]")
    assert scored.metrics["graphwalks_f1"] == pytest.approx(0.5714, abs=1e-4)
    with pytest.raises(InputError, match="leave out instruction_place"):
        open_task("graph-walk:instruction_place=both,data=g.parquet")
    with pytest.raises(InputError, match="no bfs rows"):
        open_task("graph-walk:operation=bfs,data=g.parquet")


def test_graphwalks_older_column_and_empty_answers():
    row = graph_row(1, nodes=())
    row["answer"] = row.pop("answer_nodes")
    task = open_task(f"graph-walk:data={save('g.jsonl', [row])}")
    case = task.build(Recipe(0, 1_100))
    assert [score(task, case, f"Final Answer: [{nodes}]").value for nodes in ("", "a")] == [1, 0]


def test_longmemeval_hides_its_labels_and_pairs_full_with_focused():
    save("l/longmemeval_s_cleaned.json", [memory_row(n) for n in range(6)])
    full, focused = (open_task(f"chat-memory:data=l,history={h}") for h in ("full", "focused"))
    assert full.needs_judge and not open_task("chat-memory").needs_judge
    for item in range(6):
        long, short = full.build(Recipe(item, 1_000)), focused.build(Recipe(item, 1_000))
        text = long.request.text()
        assert not any(label in text for label in ("answer_77", "sharegpt", "has_answer"))
        assert text.index("2023/04/01") < text.index("2023/05/20") < text.index("2023/06/01")
        assert all(message.content for message in long.request.messages)
        assert (short.request.query, short.answers) == (long.request.query, ("3",))
        assert [placed.text for placed in short.evidence] == ["I own 3 bikes."]
        assert len(short.request.messages) == 2


@pytest.mark.parametrize(
    ("kind", "suffix", "rule"),
    [
        ("multi-session", "", "only part"),
        ("temporal-reasoning", "", "out by one"),
        ("knowledge-update", "", "earlier state"),
        ("single-session-preference", "", "need not meet every point"),
        ("temporal-reasoning", "_abs", "cannot be answered"),
    ],
)
def test_longmemevals_judge_gets_the_rule_for_the_question(kind, suffix, rule):
    task = open_task(f"chat-memory:data={save('l.json', [memory_row(0, kind, suffix)])}")
    case = task.build(Recipe(0, 1_000))

    async def judge(request):
        assert rule in request.system
        return Reply("CORRECT" if "three" in request.query else "Perhaps")

    scored = score(task, case, "three", judge)
    assert (scored.value, scored.metrics["longmemeval"]) == (1, 1)
    assert case.unanswerable == bool(suffix) == ("abstention" in scored.metrics)
    assert score(task, case, "two", judge).outcome == "judge_error"
    with pytest.raises(InputError, match="--judge"):
        score(task, case, "three")
