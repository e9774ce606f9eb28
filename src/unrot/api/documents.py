"""The user's files as documents, read as `--docs` reads them."""

from __future__ import annotations

import warnings
from pathlib import Path

from unrot.core.request import Document
from unrot.formats.documents import read_documents


def load_documents(path: str | Path) -> tuple[Document, ...]:
    """A file or a folder of them. Files that cannot be read are named in a warning."""
    found = read_documents(path)
    if found.skipped:
        listed = "; ".join(f"{name} ({reason})" for name, reason in found.skipped)
        warnings.warn(f"Files left out of {path}: {listed}", stacklevel=2)
    return found.documents
