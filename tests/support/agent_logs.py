"""Rows of an agent's log, saved and audited."""

import json
from pathlib import Path

from unrot import audit


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def save(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(lines(rows))
    return path


def audit_rows(rows, **options):
    return audit(save("log.jsonl", rows), **options)
