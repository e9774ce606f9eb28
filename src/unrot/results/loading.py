"""Read stored results, ours or another tool's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from unrot.analysis.result import Result
from unrot.analysis.summary import summarize
from unrot.core.errors import InputError
from unrot.core.files import explained
from unrot.core.trial import Trial
from unrot.core.wording import Housekeeping, count
from unrot.experiment.store import Store, read_manifest, read_trials
from unrot.formats.results.chroma import read_chroma
from unrot.formats.results.niah_v1 import read_niah_v1
from unrot.formats.results.niah_v2 import read_niah_v2
from unrot.formats.text import Decoder, suffix_of
from unrot.niah.store import read_probes
from unrot.results.privacy import without_text
from unrot.session.commands import runnable
from unrot.tasks.niah.scores import score_row

_WARNINGS_LEFT_OUT = "Left out, in case of quoted text: {} that the full report shows."
_READABLE = (
    "Give a run's folder, a .jsonl file from unrot or niah 2, niah 1's .json files or their "
    "folder, or one of Chroma's evaluated .csv files."
)


def analyse_results(
    paths: Sequence[str | Path],
    retain: float | None,
    *,
    text: bool = True,
    encoding: str | None = None,
) -> Result:
    sources = _sources(paths)
    warnings: list[str] = []
    trials = _trials(sources, warnings, Decoder(encoding))
    if not text:
        result = summarize(map(without_text, trials), retain=retain)
        left_out = [_WARNINGS_LEFT_OUT.format(count(len(warnings), "warning"))] if warnings else []
        return replace(result, warnings=(*result.warnings, *left_out))
    manifests = [read_manifest(source) for source in sources]
    notes = list(dict.fromkeys(note for manifest in manifests for note in manifest.notes))
    planned = manifests[0].settings.get("curves", ()) if len(sources) == 1 else ()
    models = [setup["model"] for setup in planned]
    result = summarize(trials, retain=retain, notes=notes, models=models)
    result = replace(
        result,
        warnings=tuple(dict.fromkeys([*warnings, *result.warnings])),
        path=Path(paths[0]).expanduser() if len(paths) == 1 else None,
    )
    if len(sources) > 1:
        return result
    return replace(result, next_step=manifests[0].next_step or runnable(result, manifests[0].flags))


def read_results(
    paths: Sequence[str | Path], warnings: list[str], encoding: str | None = None
) -> Iterator[Trial]:
    """Every stored row. What the sources warn of is added to `warnings` as they are read."""
    return _trials(_sources(paths), warnings, Decoder(encoding))


def _sources(paths: Sequence[str | Path]) -> list[Path]:
    """Run folders and single files, each once, however it was named."""
    if not paths:
        raise InputError(f"No results were named. {_READABLE}")
    found: dict[Path, Path] = {}
    for path in (Path(path).expanduser() for path in paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. {_READABLE}")
        for source in _inside(path) if path.is_dir() else [path]:
            # A run's trials.jsonl stands for the run, whose probes and notes lie beside it.
            whole = source.parent if source == Store(source.parent).trials_file else source
            found.setdefault(whole.resolve(), whole)
    return list(found.values())


def _inside(folder: Path) -> list[Path]:
    if Store(folder).trials_file.is_file():
        return [folder]
    runs = sorted(folder.glob("*/trials.jsonl"))
    patterns = ("*.jsonl", "*evaluated*.csv", "**/*.json")
    others = (sorted(folder.glob(pattern)) for pattern in patterns)
    files = runs or [file for group in others for file in group if file.is_file()]
    if not files:
        raise InputError(f"{folder} holds no results. {_READABLE}")
    return files


def _trials(sources: Sequence[Path], warnings: list[str], decoder: Decoder) -> Iterator[Trial]:
    graded = [s for s in sources if s.is_file() and suffix_of(s) == ".json" and not _has_rows(s)]
    if graded:
        yield from read_niah_v1(graded, decoder, warnings)
    for source in sources:
        with explained("read", source):
            if source.is_dir():
                manifest = read_manifest(source)
                for told in manifest.warnings:
                    warnings.append(Housekeeping(told) if told in manifest.housekeeping else told)
                yield from read_niah_v2(Store(source).trials_file, score_row, warnings)
                yield from read_trials(source)
            elif _has_rows(source):
                rows = chain(read_niah_v2(source, score_row, warnings), read_trials(source))
                if (first := next(rows, None)) is None:
                    raise InputError(f"{source} holds no results. {_READABLE}")
                yield from chain([first], rows)
                yield from read_probes(source)
            elif source.suffix.lower() == ".csv":
                yield from read_chroma(source, decoder, warnings)
            elif suffix_of(source) != ".json":
                raise InputError(f"{source} is not a kind of file that holds results. {_READABLE}")


def _has_rows(file: Path) -> bool:
    """A niah config can give its results any name."""
    with explained("read", file), file.open("rb") as rows:
        return file.suffix.lower() == ".jsonl" or rows.read(20).startswith(b'{"schema_version"')


def refuse_to_overwrite(target: Path, paths: Sequence[str | Path]) -> None:
    read = {source.resolve() for source in _sources(paths)}
    in_a_run = target.resolve().parent in read and target.suffix in (".json", ".jsonl")
    if target.resolve() in read or in_a_run:
        raise InputError(f"{target} holds results that are being read. Write to another file.")
