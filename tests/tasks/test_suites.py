import pytest

from tests.support.cli import unrot


def measure(task, *more):
    grid = ("--lengths", "1k", "--samples", 2, "--no-controls", "--json")
    return unrot("measure", "--model", "fake:perfect", "--task", task, *grid, *more)


def test_an_option_goes_to_the_members_that_have_it():
    curves = measure("standard:needles=5,shuffle=true").json["curves"]
    options = {curve["label"]: curve["task_options"] for curve in curves}
    assert set(options) == {"literal", "distractors", "semantic", "multi-hop", "aggregation"}
    assert options["aggregation"] == {"needles": 5, "shuffle": True}
    assert options["distractors"] == {"distractors": 4, "shuffle": True}
    assert options["literal"] == {"shuffle": True}


@pytest.mark.parametrize(
    ("given", "says"),
    [
        (["standard", "--distractors", 2], "the suite sets it"),
        (["ruler:hops=2"], "unknown option; choose from data"),
    ],
)
def test_an_option_that_would_merge_abilities_or_do_nothing_is_refused(given, says):
    ran = measure(*given)
    assert ran.code == 2 and says in ran.err


def test_a_swept_suite_is_compared_task_by_task():
    result = measure("standard", "--sweep", "shuffle=false,true").json
    labels = [curve["label"] for curve in result["curves"]]
    assert len(labels) == 10 and "uuid-chain:shuffle=true" in labels
    assert len(result["comparisons"]) >= 5
