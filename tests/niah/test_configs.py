"""Checking a config, its limits, its schema, and the YAML form of `measure`."""

import inspect
from pathlib import Path

import jsonschema
import pytest
import yaml

import unrot as api
from tests.support.cli import unrot
from tests.support.niah import RESULTS, RUN, rows, save, sweep, write_model, write_run
from unrot.cli.measure import measure
from unrot.config.loading import read_config

MEASUREMENT = """
model: fake:effective=1k
task: {type: needle, distractors: 1}
lengths: [300, 2k]
samples: 4
depths: 10,90
controls: no
seed: 3
strategies:
  - truncate:budget=400
  - {type: retrieve, budget: 200}
out: yaml.jsonl
"""
FAULTS = [
    ({"swep": 1}, "swep: unknown key; the nearest is sweep"),
    ({"runner": {"concurency": 2}}, "runner.concurency: unknown key; the nearest is concurrency"),
    ({"store": {"type": "csv", "path": "x"}}, "store.type"),
    ({"store": None}, "store: this key is required"),
    ({"task": "uuid"}, "task: expected keys and values"),
    ({"task": {"type": "uuids"}}, "one of single, multi, uuid, uuid_chain"),
    ({"task": {"type": "single", "needle": "x"}}, "the nearest is needle_text"),
    ({"task": {"type": "uuid", "instruction_place": "after"}}, "have no instruction"),
    ({"task": {"type": "uuid_chain", "chain_length": 1}}, "task.chain_length"),
    ({"sweep": sweep({"min": 1, "max": 2, "num": 0})}, "context_lengths.num"),
    ({"sweep": sweep({"min": 1, "max": 2, "num": 2, "scale": "log"})}, "'linear' or 'sigmoid'"),
    ({"sweep": sweep(lengths=[])}, "context_lengths"),
    ({"lengths": [1000]}, "use sweep.context_lengths"),
]
BEYOND_THE_SCHEMA = [
    ({"task": {"type": "uuid", "needle_template": "No slot."}}, "it needs {uuid}"),
    ({"task": {"type": "uuid", "needle_template": "{uuid} {x}"}}, "only {uuid} can be filled"),
    ({"task": {"type": "uuid", "needle_template": "{uuid:>99}"}}, "only {uuid} can be filled"),
    ({"store": {"path": "results\new.jsonl"}}, "in single quotes"),
    ({"store": {"path": "~nobody-at-all/rows.jsonl"}}, "no such home folder"),
    ({"haystack": {"type": "text"}}, "needs a text"),
    ({"haystack": {"type": "files", "text": "x"}}, "text has no meaning with type files"),
    ({"sweep": sweep({"min": 2, "max": 1, "num": 2})}, "max is below min"),
    ({"sweep": sweep(depths=[101])}, "depth_percents has 101"),
    ({"sweep": sweep(lengths=["21M"])}, "Keep it from 1 to 20,000,000"),
    (
        {"sweep": sweep({"min": 1, "max": 9, "num": 10**5}, {"min": 0, "max": 9, "num": 10**5})},
        "10,000,000,000 cells, and the limit is 1,000,000",
    ),
    ({"budget": "plenty"}, "plenty"),
    ({"strategies": [{"type": "retrieve", "budgit": 5}]}, "budgit"),
]


@pytest.fixture(scope="module")
def schema():
    printed = unrot("validate", "--schema").json
    jsonschema.Draft202012Validator.check_schema(printed)
    return jsonschema.Draft202012Validator(printed)


def test_validate_needs_no_key_and_writes_nothing():
    ran = unrot("validate", "run.yaml")
    assert (ran.code, ran.out, ran.err) == (0, "ok: run.yaml (model: mock)\n", "")
    assert api.validate(RUN) == []
    assert not RESULTS.parent.exists()


@pytest.mark.parametrize(("change", "message"), FAULTS + BEYOND_THE_SCHEMA)
def test_a_faulty_config_is_refused_before_any_call(server, change, message):
    write_run(**change)
    for command, opening in ("validate", "invalid: run.yaml"), ("run", "error: "):
        ran = unrot(command, "run.yaml")
        assert ran.code == 2
        assert ran.err.startswith(opening)
        assert message in ran.err
    assert not server.requests


def nested_aliases():
    lines = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30)]
    return "\n".join(["x-0: &a0 [x]", *lines])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("model: a\nmodel: b", "line 2: the key 'model' is already on line 1"),
        ("model: [a\nseed: 1", "line 2"),
        ("model: fake:simulated\n\nmax-length: 2k", "line 3: max-length: unknown key"),
        ("model: !!python/name:os.getcwd", "line 1"),
        ("model: &a [*a]", "the alias *a"),
        (nested_aliases(), "limit of 500,000 values"),
        ("model: " + "[" * 60 + "]" * 60, "limit of 50 levels"),
        ("#" * 2_000_001, "limit of 2 MB"),
        ("model: fake:simulated\nlengths: [1k, 2k]\nsamples: 999999", "the limit is 1,000,000"),
        ("id: m\nruntime: {sdk: fake, api: fake}", "describes a model"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(text, message):
    ran = unrot("validate", save("bad.yaml", text))
    assert ran.code == 2
    assert message in ran.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_values_stay_as_typed_however_the_file_was_saved(server, encoding):
    text = """
x-task: &mine {type: single, needle_text: The café is at gate 007.}
run_name: 1.10
model: mock
task: {<<: *mine, expected_answer: 007, question_template: NO}
haystack: {type: text, text: Rain falls.}
sweep: {context_lengths: [1_000], depth_percents: [50]}
store: {path: results/rows.jsonl}
"""
    Path("run.yaml").write_text(text, encoding=encoding, newline="\r\n")
    unrot("run", "run.yaml")
    (row,) = rows()
    typed = row["run_name"], row["expected_answer"], row["prompt_question"], row["context_length"]
    assert typed == ("1.10", "007", "NO", 1000)
    assert "The café is at gate 007." in server.requests[0].prompt


def test_a_config_and_the_files_that_it_names_may_be_under_a_tilde():
    home = Path.home()
    (home / "prompt.txt").write_text("Be brief.")
    (home / "m.yaml").write_text("id: m\nruntime: {sdk: fake, api: fake}\nrequest: {model: x}")
    (home / "run.yaml").write_text("model: ~/m.yaml\nsystem: ~/prompt.txt")
    loaded = read_config("~/run.yaml", ())
    assert (loaded.model_id, loaded.settings.system) == ("m", "Be brief.")


def test_a_config_is_read_in_the_encoding_given():
    Path("run.yaml").write_text("model: fake:simulated\nsystem: Příliš kůň", encoding="cp1250")
    assert read_config("run.yaml", (), encoding="cp1250").settings.system == "Příliš kůň"


def test_a_config_gives_the_same_run_as_the_flags():
    flags = (
        "measure --model fake:effective=1k --task needle:distractors=1 --lengths 300,2k "
        "--samples 4 --depths 10,90 --no-controls --seed 3 --strategy truncate:budget=400 "
        "--strategy retrieve:budget=200 --out flags.jsonl --json"
    )
    assert unrot(*flags.split()).code == 0
    assert unrot("run", save("mine.yaml", MEASUREMENT)).code == 0
    by_flags, by_yaml = (
        {row["id"]: row["prompt_hash"] for row in rows(name)}
        for name in ("flags.jsonl", "yaml.jsonl")
    )
    assert len(by_yaml) == 24
    assert by_yaml == by_flags


def test_a_measurement_can_name_a_model_file_and_asks_before_it_spends(server):
    write_model(request={"model": "mock-model", "top_p": 0.5, "seed": 1})
    save("brief.txt", "Be brief.\n")
    config = {"model": "mock", "params": {"seed": 2}, "system": "brief.txt", "lengths": 300}
    save("mine.yaml", config | {"samples": 1, "out": "out.jsonl"})
    assert "--yes" in unrot("run", "mine.yaml").err
    assert not server.requests
    assert unrot("run", "mine.yaml", "--yes").code == 0
    body = server.requests[-1].body
    assert (body["top_p"], body["seed"], body["messages"][0]["content"]) == (0.5, 2, "Be brief.")


def test_every_flag_of_measure_is_a_described_key(schema):
    keys = schema.schema["$defs"]["Measurement"]["properties"]
    flags = set(keys) - {"against"}  # which is a repeated --model
    assert set(inspect.signature(measure).parameters) - {"dry_run", "as_json"} == flags
    assert all(key.get("description") for key in keys.values())


@pytest.mark.parametrize(
    "config",
    [
        RUN,
        RUN | {"x-note": 1, "runner": None, "budget": "5usd", "strategies": "retrieve"},
        RUN | {"sweep": sweep({"min": "2k", "max": 9000, "num": 3}, seeds=[None, 1])},
        yaml.safe_load(MEASUREMENT),
        {"model": "fake:", "max_length": "8k", "sweep": {"distractors": [0, 4]}, "price": "1,2"},
    ],
)
def test_the_schema_accepts_what_validate_does(schema, config):
    write_model(pricing={"input": 1, "output": 2})
    assert unrot("validate", save("good.yaml", config)).code == 0
    schema.validate(config)


@pytest.mark.parametrize("change", [change for change, _ in FAULTS])
def test_the_schema_refuses_faults_too(schema, change):
    assert not schema.is_valid(RUN | change)
