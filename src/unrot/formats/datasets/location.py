"""Find a data set's file on this machine, or fetch it from Hugging Face."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from unrot.core.errors import InputError, UnrotError

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>.+))?")
_FILE_SUFFIXES = (".json", ".jsonl", ".gz", ".csv", ".parquet", ".txt")


def locate(source: str | Path, filename: str) -> Path:
    """`source` is a file, a folder with `filename` in it, or `owner/name[/file]` on the hub."""
    return locate_all(source, [filename])[0]


def locate_all(source: str | Path, filenames: Sequence[str]) -> list[Path]:
    """Like `locate`, for a data set in several files. A folder may hold only some of them."""
    path = Path(source).expanduser()
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [file for name in filenames if (file := _find(path, name))]
        if not found:
            raise InputError(f"{path} holds no {' or '.join(filenames)}. Name the file itself.")
        return found
    name = _HUB_NAME.fullmatch(str(source))
    # A mistyped path is not sent to the hub.
    if not name or name["repository"].endswith(_FILE_SUFFIXES) or Path(path.parts[0]).is_dir():
        raise InputError(
            f"{source}: no such file or folder. "
            "Give a path, or a Hugging Face data set as owner/name."
        )
    wanted = [name["file"]] if name["file"] else filenames
    return [_download(name["repository"], file) for file in wanted]


def _find(folder: Path, filename: str) -> Path | None:
    if (folder / filename).is_file():
        return folder / filename
    return min(folder.rglob(Path(filename).name), default=None)


def _download(repository: str, filename: str) -> Path:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(repository, filename, repo_type="dataset"))
    except errors.GatedRepoError:
        raise InputError(
            f"The data set {repository} is gated. Accept its terms on the hub and set HF_TOKEN."
        ) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"{repository} is neither a path nor a data set on Hugging Face. "
            "Check the name; a private one needs HF_TOKEN."
        ) from None
    except errors.RemoteEntryNotFoundError:
        raise InputError(
            f"The data set {repository} has no file {filename}. "
            f"Name the file, as in {repository}/FILE."
        ) from None
    except OSError as error:
        raise UnrotError(
            f"Could not download {filename} from the data set {repository} "
            f"({type(error).__name__}). Check the connection, or give the path of a copy."
        ) from None
