"""run_v1 is a run of the simulated model, as format 1 stored it. Never write it again."""

import shutil
from pathlib import Path

import pytest

from tests.support.cli import unrot
from tests.support.lockers import outcomes, stored


@pytest.fixture(autouse=True)
def run():
    shutil.copytree(Path(__file__).parent / "run_v1", "run")


def test_it_is_reported_whole():
    ran = unrot("report", "run", "--json")
    assert outcomes(ran) == {300: {"correct": 3}, 2000: {"wrong": 2, "abstained": 1}}
    assert [row["score"] for row in ran.json["curves"][1]["by_length"]] == [1, 1]
    assert ran.json["usage"]["input_tokens"] == 8721


def test_it_resumes_without_a_call():
    before = stored()
    ran = unrot(
        *("measure", "--model", "fake:effective=600", "--lengths", "300,2k", "--samples", 3),
        *("--strategy", "retrieve:budget=200", "--out", "run"),
    )
    assert (ran.code, stored()) == (0, before)


def test_its_prompts_are_rebuilt():
    for number, row in enumerate(stored()):
        ran = unrot("reconstruct", "run", "--row", number)
        assert ran.code == 0, ran.err
        assert row["question"] in ran.out
