"""The batches that a run has handed in, kept on disk so that a restart collects them."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, ValidationError

from unrot.core.errors import InputError, RunStopped
from unrot.core.files import write_file

JOURNAL_FORMAT = 1


class SubmittedBatch(BaseModel):
    requests: list[str]
    started: float  # seconds since the epoch
    file_id: str | None = None
    batch_id: str | None = None  # None until the provider has confirmed the batch
    collected: bool = False


class BatchJournal(BaseModel):
    format_version: int = JOURNAL_FORMAT
    batches: list[SubmittedBatch] = []

    @classmethod
    def load(cls, file: Path) -> BatchJournal:
        if not file.exists():
            return cls()
        try:
            journal = cls.model_validate_json(file.read_bytes())
        except ValidationError:
            raise InputError(
                f"{file} is damaged. Restore it, or delete it to send its requests again."
            ) from None
        if journal.format_version > JOURNAL_FORMAT:
            raise InputError(f"{file} was written by a newer unrot. Upgrade to read it.")
        return journal

    def save(self, file: Path) -> None:
        try:
            write_file(file, self.model_dump_json())
        except OSError as error:
            raise RunStopped(f"Cannot write {file}: {error.strerror}.") from None
