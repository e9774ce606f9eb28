import io
import time
from pathlib import Path

import pytest
import typer

from tests.support.cli import unrot
from unrot.cli.app import app
from unrot.report.progress import show_progress

SMALL = ("--model", "fake:", "--lengths", "500", "--samples", "2")


def test_commands_are_grouped_by_job_with_whole_summaries():
    out = unrot("--help").out
    assert out.index("Start here") < out.index("Find the limit") < out.index("Ship the fix")
    assert "..." not in out.partition("Start here")[2]
    for name in typer.main.get_command(app).commands:
        assert f"\n  {name} " in out


def test_the_few_options_that_matter_come_first_and_none_is_lost():
    out = unrot("measure", "--help").out
    main = out.partition("Main options:")[2].partition("\n\n")[0]
    assert "--model" in main
    assert "--budget" in main
    assert main.count("\n  --") <= 10
    for param in typer.main.get_command(app).commands["measure"].params:
        assert param.opts[0] in out


def test_a_repeated_flag_is_not_dropped_in_silence():
    ran = unrot("measure", *SMALL, "--seed", 1, "--seed", 2, "--dry-run")
    assert "--seed is given 2 times" in ran.err
    assert "times" not in unrot("measure", *SMALL, "--task", "needle", "--task", "key-value").err


def test_paths_expand_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert unrot("measure", *SMALL, "--out=~/run").code == 0
    assert unrot("rescore", "~/run", "--out=~/again").code == 0
    assert unrot("report", "~/run", "--html=~/page.html", "--csv=~/rows.csv").code == 0
    written = {"run", "again", "page.html", "rows.csv"}
    assert {path.name for path in Path("home").iterdir()} == written


def test_a_log_shows_progress_while_no_trial_ends(monkeypatch):
    log = io.StringIO()
    monkeypatch.setattr("sys.stderr", log)
    monkeypatch.setattr("unrot.report.progress._SECONDS_BETWEEN_LINES", 0.01)
    with show_progress("slow") as progress:
        progress.expect([100])
        while log.getvalue().count("0/1 trials") < 2:
            time.sleep(0.01)
    assert "so far" in log.getvalue()


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (("measure", *SMALL, "--docs", "nowhere"), "nowhere does not exist"),
        (("report", "nowhere"), "nowhere does not exist"),
        (("measure",), "--model"),
        (("tune", "--model", "fake:", "--colour"), "--colour"),
        (("check", "run", "--min-score", "high"), "--min-score"),
    ],
)
def test_an_error_under_json_is_one_object_and_is_still_on_stderr(args, named):
    ran, plain = unrot(*args, "--json"), unrot(*args)
    assert ran.code == ran.json["exit_code"] == 2
    assert named in ran.json["error"]
    assert (plain.code, plain.out, plain.err) == (2, "", ran.err)


def test_an_error_after_the_result_adds_no_second_object():
    assert unrot("measure", *SMALL, "--out", "run").code == 0
    ran = unrot("rescore", "run", "--out", "again", "--export", "sheet.pdf", "--json")
    assert ran.code == 2
    assert ran.json["curves"]
