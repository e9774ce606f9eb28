"""Write drafted questions one by one, to a file that `read_questions` takes as it is."""

from __future__ import annotations

import csv
import json
import re
from pathlib import Path

from unrot.core.errors import InputError
from unrot.core.files import explained
from unrot.formats.questions import Question

# A spreadsheet would run these as a formula, or change them on saving; `[` could open a list.
_NEEDS_QUOTING = re.compile(r"^[=+\-@\[\t\r]|^0\d|^[\d.]+\.\d*0$|^\d+[-/:]\d|^\d{12}")


class DraftFile:
    def __init__(self, path: Path, model: str, questions_are_logged: bool = False) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise InputError(f"{path}: drafted questions go to a .csv or .jsonl file.")
        if path.exists():
            raise InputError(f"{path} exists, and is never overwritten. Give another --out.")
        self.path = path
        self._provenance = f"model-written by {model}"
        if questions_are_logged:
            self._provenance = f"question from the logs; answer {self._provenance}"
        self._is_empty = True

    def create(self) -> None:
        """Call this before the model, so that a file that cannot be written costs nothing."""
        with explained("write", self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(exist_ok=False)

    def append(self, question: Question) -> None:
        row = {
            "question": question.text,
            "answer": question.answers[0],
            "evidence": question.evidence[0],
            "source": question.source,
            "provenance": self._provenance,
        }
        is_csv = self.path.suffix.lower() == ".csv"
        encoding = "utf-8-sig" if is_csv else "utf-8"  # Excel garbles UTF-8 with no byte-order mark
        with explained("write", self.path), self.path.open("a", encoding=encoding, newline="") as f:
            if is_csv:
                header = [list(row)] if self._is_empty else []
                csv.writer(f).writerows([*header, map(_protected, row.values())])
            else:
                f.write(json.dumps(row, ensure_ascii=False) + "\n")
        self._is_empty = False

    def remove_if_empty(self) -> None:
        if self._is_empty:
            self.path.unlink(missing_ok=True)


def _protected(value: str) -> str:
    return json.dumps([value], ensure_ascii=False) if _NEEDS_QUOTING.search(value) else value
