"""Configs in niah's form, and a mock model that reads the end of a prompt."""

import json
import re
from pathlib import Path

import yaml

MODEL = {
    "id": "mock",
    "runtime": {"sdk": "openai-python", "api": "chat_completions"},
    "client": {"api_key_env": "OPENAI_API_KEY"},
    "request": {"model": "mock-model", "max_tokens": 64},
}
RUN = {
    "run_name": "trial",
    "model": "mock",
    "task": {"type": "uuid"},
    "haystack": {"type": "files", "path": "hay"},
    "sweep": {"context_lengths": [300, 900], "depth_percents": [0, 50], "seeds": [1]},
    "store": {"type": "jsonl", "path": "results/rows.jsonl"},
}
RESULTS = Path(RUN["store"]["path"])
PROSE = "".join(f"Barge {n} left the quay with {n * 7 % 90} crates of tea. " for n in range(700))


def save(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
    path.write_text(text, encoding="utf-8")
    return path


def write_model(path="configs/models/mock.yaml", **changes):
    return save(path, MODEL | changes)


def write_run(**changes):
    return save("run.yaml", RUN | changes)


def sweep(lengths=(300,), depths=(50,), seeds=(1,)):
    axes = {"context_lengths": lengths, "depth_percents": depths, "seeds": seeds}
    return {name: axis if isinstance(axis, dict) else list(axis) for name, axis in axes.items()}


def rows(path=RESULTS):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def solve(prompt):
    """Answers the default question of each of the four tasks."""
    question = prompt.rpartition("\n\n")[2]
    if asked := re.search(r"associated with (\S+)\?", question):
        links, code = dict(re.findall(r"([0-9a-f-]{36}) maps to ([0-9a-f-]{36})", prompt)), asked[1]
        while code in links:
            code = links[code]
        return code
    found = re.findall(
        r"secret code is ([0-9a-f-]{36})|(Figs|Prosciutto|Goat cheese) (?:is|are) one"
        r"|is (eat a sandwich and sit in Dolores Park)",
        prompt,
    )
    return ", ".join("".join(groups) for groups in found) or "I don't know."
