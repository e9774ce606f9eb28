"""`unrot report` and its functions, on our own results and on other tools'."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.cli import unrot
from tests.support.trials import grid, perfect, rotting, setup, trial
from unrot.api.results import load_results, load_trials, write_report
from unrot.core.errors import InputError
from unrot.results.loading import read_results

X = setup()
CHROMA = "approximate_input_length,needle_depth,question,answer,output,llm_judge_output\n"


def save(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str):
        lines = (json.dumps(r) if isinstance(r, dict) else r.model_dump_json() for r in content)
        content = "".join(f"{line}\n" for line in lines)
    path.write_text(content, encoding="utf-8")
    return path


def niah(length=2000, depth=50.0, value=1.0, **fields):
    failed = {"status": "error", "error": "timed out", "response": None, "score": None}
    return {
        "schema_version": 2,
        "run_name": "run",
        "model_id": "m",
        "task_type": "single",
        "context_length": length,
        "target_depth_percent": depth,
        "recipe": {"haystack": {"type": "files"}, "final_context_token_count": length},
        "response": "a sandwich",
        "score": {"value": value},
        "status": "ok",
        **(failed if value is None else {}),
        **fields,
    }


def outcomes(curve):
    return {row.length: row.outcomes for row in curve.by_length}


def total(curve, outcome):
    return sum(row.outcomes.get(outcome, 0) for row in curve.by_length)


def test_the_command_writes_a_page_charts_and_rows():
    save("run/trials.jsonl", grid(X, rotting(5600), [1000, 16000], 10))
    done = unrot("report", "run", "--html", "o/r.html", "--charts", "c", "--csv", "t.csv", "--json")
    assert done.code == 0
    assert done.json == load_results("run").to_dict()
    assert "<svg" in Path("o/r.html").read_text()
    for name in ("curve", "heatmap", "outcomes", "position"):
        assert ElementTree.parse(f"c/{name}.svg").getroot()[-1].text == "openai:x on needle"
        assert Path(f"c/{name}.png").read_bytes().startswith(b"\x89PNG")
    assert len(Path("t.csv").read_text().splitlines()) == 21


def test_a_run_named_twice_is_paid_for_once_and_a_folder_of_runs_is_read():
    save("runs/a/trials.jsonl", grid(X, perfect, [1000], 3))
    save("runs/b/trials.jsonl", grid(setup(model="openai:y"), perfect, [1000], 3))
    result = load_results("runs/a", "runs/a/trials.jsonl", "runs")
    assert (len(result.curves), result.usage.calls, len(result.comparisons)) == (2, 6, 1)


def test_flat_rows_hold_the_last_version_of_each_trial_and_load_into_data_frames():
    pandas, polars = pytest.importorskip("pandas"), pytest.importorskip("polars")
    rows = [trial(X, 0, 1000, "error"), trial(X, 1, 1000, "wrong", metrics={"miss": 1})]
    rows += [trial(X, 0, 1000), trial(X, 0, 100, control="evidence_only")]
    flat = load_trials(save("r.jsonl", rows))
    assert [(row["item"], row["score"], row["metric_miss"]) for row in flat] == [
        (0, 1, None),
        (1, 0, 1),
    ]
    assert pandas.DataFrame(flat).score.mean() == polars.DataFrame(flat)["score"].mean() == 0.5


def test_no_csv_cell_starts_a_formula():
    replies = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\n=1", 'a,"b"\n=c']
    rows = [trial(X, n, 1000, reply=text, metrics={"d": -1}) for n, text in enumerate(replies)]
    write_report(save("r.jsonl", rows), csv="t.csv")
    with Path("t.csv").open(newline="") as file:
        cells = list(csv.DictReader(file))
    assert [row["reply"] for row in cells] == [f"'{text}" for text in replies[:-1]] + replies[-1:]
    assert cells[0]["metric_d"] == "-1.0"


def test_results_are_never_overwritten_and_a_bad_target_is_explained():
    before = save("run/trials.jsonl", [trial(X, 0, 1000)]).read_text()
    with pytest.raises(InputError, match="being read"):
        write_report("run", csv="run/trials.jsonl")
    with pytest.raises(InputError, match="Cannot write run"):
        write_report("run", charts="run/trials.jsonl")
    assert Path("run/trials.jsonl").read_text() == before


def test_chromas_needle_file(shared_data):
    (curve,) = load_results(shared_data / "published/gpt_4_1_niah_evaluated.csv").curves
    assert (curve.model, total(curve, "correct"), total(curve, "wrong")) == ("gpt_4_1", 49, 39)
    assert [row.length for row in curve.by_length][::7] == [500, 900_000]


def test_chromas_focused_against_full(shared_data):
    result = load_results(*(shared_data / "published").glob("*longmemeval*"))
    assert [total(curve, "correct") for curve in result.curves] == [267, 191]
    (found,) = result.comparisons
    assert (found.pairs, found.gain) == (306, pytest.approx(-76 / 306))
    assert (found.low, found.high) == pytest.approx((-0.30, -0.19), abs=0.01)
    assert "191 against 267 correct of 306" in result.verdict
    assert result.usage.cost_usd is None


def test_chromas_unclear_rows_are_not_scored():
    rows = "500,0,q,a,x,TRUE\n500,10,q,a,x,not true\n500,20,q,a,ERROR_TIMEOUT: 60s,false\n"
    (curve,) = load_results(save("m_niah_evaluated.csv", CHROMA + rows)).curves
    assert outcomes(curve) == {500: {"correct": 1, "error": 1, "judge_error": 1}}


def test_chromas_repeated_words():
    head = "num_words,index,token_count,output,levenshtein_score,modified_word_present,delta,"
    rows = "common_word,modified_word\n25,0,40,a,1.0,True,0,a,b\n25,24,40,a,0.5,False,4,a,b\n"
    (curve,) = load_results(save("gpt/evaluated_results.csv", head + rows)).curves
    (row,) = curve.by_length
    assert (curve.model, row.length, row.score, row.metrics["word_delta"]) == ("gpt", 40, 0.75, 2)


def test_niah_1_lists(shared_data):
    (curve,) = load_results(*(shared_data / "published").glob("OpenAI_*.json")).curves
    assert (total(curve, "correct"), total(curve, "wrong")) == (207 + 87, 18 + 18)


def test_a_niah_1_folder():
    for name, grade in (("a_results", 10), ("a_results_2", 7)):
        row = {"model": "claude-2.1", "context_length": 1000, "depth_percent": 0.0, "score": grade}
        save(f"old/claude/{name}.json", json.dumps(row))
    (curve,) = load_results("old").curves
    assert (curve.model, outcomes(curve)) == ("claude-2.1", {1000: {"correct": 1, "wrong": 1}})


def test_niah_2s_own_file_shows_truncation_and_overflow_rather_than_rot(shared_data):
    curves = {c.task: c for c in load_results(shared_data / "niah-v2/results.jsonl").curves}
    assert list(curves) == ["single", "multi", "uuid_chain", "uuid"]
    assert list(outcomes(curves["single"]).values()) == [{"correct": 3}, *[{"truncated": 3}] * 2]
    assert outcomes(curves["uuid"])[16_000] == {"overflow": 3}
    assert curves["uuid"].window == 8192


def test_niah_2_counts_in_another_tokenizer_are_not_truncation():
    rows = [niah(n, usage={"input_tokens": n // 2}) for n in (2000, 64_000)]
    assert total(load_results(save("r.jsonl", rows)).curves[0], "correct") == 2


def test_niah_2_repeats_errors_and_torn_lines():
    rows = [niah(value=None), niah(), niah(), niah(value=0.5), niah(4000, value=None)]
    lines = [json.dumps(row) for row in [*rows, niah(run_name="other")]]
    torn = json.dumps(niah(8000))[:70]
    text = "\n".join([*lines, "", torn + json.dumps(niah(8000, value=0)), torn])
    result = load_results(save("r.jsonl", text))
    assert [curve.label for curve in result.curves] == ["run=run", "run=other"]
    assert outcomes(result.curves[0]) == {
        2000: {"correct": 1, "partial": 1},
        4000: {"error": 1},
        8000: {"wrong": 1},
    }
    assert "line 8 and 1 more" in result.warnings[0]


def test_results_in_utf16_are_refused_rather_than_half_read():
    Path("a.jsonl").write_text(f"{json.dumps(niah())}\n" * 2, encoding="utf-16")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load_results("a.jsonl")


@pytest.mark.parametrize(
    ("error", "limit"),
    [
        ("This model's maximum context length is 8192 tokens.", 8192),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        ("The input token count (9000) exceeds the maximum number of tokens allowed (8192).", 8192),
        ("Your input exceeds the context window of this model.", None),
    ],
)
def test_any_servers_overflow_in_niahs_rows_is_not_taken_for_a_failure(error, limit):
    row = niah() | {"status": "error", "error": error, "response": None, "score": None}
    [found] = read_results([save("a.jsonl", [row])], [])
    assert (found.outcome, found.limit) == ("overflow", limit)


def test_a_report_goes_to_the_home_folder_for_a_tilde():
    write_report(save("a.jsonl", [niah()]), csv="~/rows.csv")
    assert (Path.home() / "rows.csv").is_file() and not Path("~").exists()


def test_a_report_reads_another_tools_results_in_the_encoding_given():
    Path("a.csv").write_text(CHROMA + "500,0,Příliš?,a,x,true\n", encoding="cp1250")
    unrot("report", "a.csv", "--encoding", "cp1250", "--csv", "rows.csv")
    assert "Příliš?" in Path("rows.csv").read_text(encoding="utf-8")


def test_a_chroma_file_survives_a_spreadsheet():
    clean = CHROMA + "500,0,café?,a,x,true\n900,50,café?,a,y,false\n"
    Path("a.csv").write_text(clean, encoding="utf-8")
    Path("b.csv").write_bytes(f"sep=;\r\n{clean.upper().replace(',', ';')}".encode("cp1252"))
    for name in ("a.csv", "b.csv"):
        [curve] = load_results(name).curves
        assert [(at.length, at.score) for at in curve.by_length] == [(500, 1), (900, 0)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CHROMA + "500,0,q,a,x,true\nlong,0,q,a,x,true\n", "a.csv, line 3: approximate"),
        ("a.csv", "question,answer\nq,a\n", "a.csv: nothing is named .output.*Chroma"),
        ("a.csv", "question,answer,output,llm_judge_output\nq,a,x,true\n", "has neither"),
        ("a.csv", "", "a.csv: the file is empty"),
        ("a.json", "[{", "a.json, line 1: not valid JSON"),
        ("a.json", "[]", "a.json has no rows"),
        ("a.json", '[{"token_limit": 9, "depth_percent": 0, "score": 11}]', "a.json, row 1: score"),
        ("a.jsonl", [niah(), niah(value=7)], "a.jsonl, line 2: score.value"),
        ("a.jsonl", [niah(schema_version=3)], "a.jsonl, line 1: schema_version"),
        ("a.jsonl", [{"question": "q"}], "a.jsonl holds no results"),
        ("a.jsonl", "not JSON\n", "a.jsonl holds no results"),
        ("a.txt", "text", "a.txt is not a kind of file"),
    ],
)
def test_a_malformed_file_is_refused_with_its_place(name, content, message):
    with pytest.raises(InputError, match=message):
        load_results(save(name, content))


def test_a_missing_path_is_bad_usage():
    done = unrot("report", "nowhere")
    assert done.code == 2
    assert "nowhere does not exist" in done.err


def test_a_report_without_text_keeps_the_figures_and_none_of_the_words(tmp_path):
    secret = "Zorblatt"
    rows = "".join(f"What is the code of {secret} {n}?,{secret}{n}x\n" for n in range(8))
    Path("q.csv").write_text(f"question,answer\n{rows}")
    Path("docs").mkdir()
    for n in range(8):
        text = f"The code of {secret} {n} is {secret}{n}x. " + "It rains on most days here. " * 60
        Path(f"docs/{secret}{n}.txt").write_text(text)
    Path(f"docs/{secret}.png").write_bytes(b"\x89PNG")
    flags = ["--docs", "docs", "--questions", "q.csv", "--system", secret, "--lengths", "500,2k"]
    flags += ["--strategy", "retrieve:budget=200", "--samples", 8, "--out", "run"]
    assert unrot("measure", "--model", "fake:", *flags).code == 0
    assert secret in Path("run/report.html").read_text()
    ran = unrot("report", "run", "--no-text", "--html", "a.html", "--csv", "a.csv", "--json")
    assert secret not in ran.out + Path("a.html").read_text() + Path("a.csv").read_text()
    full = unrot("report", "run", "--json").json
    assert [c["by_length"] for c in ran.json["curves"]] == [c["by_length"] for c in full["curves"]]
