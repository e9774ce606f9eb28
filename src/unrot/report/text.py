"""Users' and models' text stays text wherever it is shown."""

from __future__ import annotations

import re

# Control codes (terminal escapes among them), direction overrides, and what UTF-8 or XML reject.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))
