"""From a config to what it asks for: a measurement, or niah's sweep of cells."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from unrot.core.backend import ModelOptions
from unrot.core.errors import InputError
from unrot.formats.config.model_file import FAKE, ModelFile, find_model_file, read_model_file
from unrot.formats.config.niah_run import KNOWN_KEYS, NiahRun, is_niah_run
from unrot.formats.config.source import Source, unknown, without_nulls
from unrot.formats.limits import MOST_TRIALS
from unrot.models.niah_fake import Script, ScriptedModel
from unrot.niah.sweep import NiahSweep
from unrot.session.session import load_env
from unrot.session.settings import Settings, text_or_file
from unrot.tasks.niah.tasks import NIAH_TASKS

Config = str | Path | Mapping[str, Any]

SETTINGS = [setting.name for setting in fields(Settings)]
# The settings that a niah config can have too. It has blocks of its own for most of the others.
BESIDE_NIAH = (
    "base_url api_key_env params window price max_output_tokens system template strategies retain "
    "budget timeout rpm tpm batch yes encoding"
).split()
_IN_NIAH = {
    "lengths": "sweep.context_lengths",
    "depths": "sweep.depth_percents",
    "seed": "sweep.seeds",
    "docs": "haystack.path",
    "out": "store.path",
    "concurrency": "runner.concurrency",
    "retries": "runner.retries",
}
_NOT_NIAH = "Without run_name, haystack, sweep, runner and store, a config has all of `measure`"
_ANY_CAP = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_CAPS = {"openai": ("max_tokens", "max_completion_tokens"), "cohere": ("max_tokens",)}


@dataclass(frozen=True)
class LoadedConfig:
    settings: Settings
    model_id: str
    sweep: NiahSweep | None = None
    warnings: list[str] = field(default_factory=list)
    # Such as an unset variable. `validate` only warns of it, since the config itself is valid.
    why_not_runnable: str | None = None


@dataclass(frozen=True)
class _Model:
    id: str
    settings: dict[str, Any]
    file: ModelFile | None = None
    why_not_runnable: str | None = None


def read_config(
    config: Config,
    model_dirs: Sequence[str | Path],
    *,
    yes: bool = False,
    encoding: str | None = None,
) -> LoadedConfig:
    load_env()
    if isinstance(config, Mapping):
        source = Source(dict(config))
    else:
        source = Source.read(Path(config).expanduser(), encoding)
    given = without_nulls(source.data) | ({"yes": True} if yes else {})
    given |= {"encoding": encoding} if encoding else {}
    if "runtime" in given and "model" not in given:
        raise InputError(f"{source.name} describes a model. Give the run's config, which names it.")
    if is_niah_run(given):
        return _niah_config(source, given, model_dirs)
    warnings: list[str] = []
    _refuse_unknown(source, given, SETTINGS)
    model = _model(source, given, model_dirs, warnings)
    return LoadedConfig(
        _settings(source, given, model), model.id, None, warnings, model.why_not_runnable
    )


def _niah_config(
    source: Source, given: dict[str, Any], model_dirs: Sequence[str | Path]
) -> LoadedConfig:
    for key in given:
        if key in SETTINGS and key not in (*BESIDE_NIAH, *NiahRun.model_fields):
            hint = f"use {_IN_NIAH[key]}" if key in _IN_NIAH else "this has no meaning"
            raise source.fault([key], f"in a niah config, {hint}. {_NOT_NIAH}")
    _refuse_unknown(source, given, [*NiahRun.model_fields, *BESIDE_NIAH])
    with source.checking(KNOWN_KEYS):
        run = NiahRun.model_validate({k: v for k, v in given.items() if k not in BESIDE_NIAH})
    options = without_nulls(run.task)
    name = options.pop("type", None)
    if str(name) not in NIAH_TASKS:
        problem = f"a niah config's task is one of {', '.join(NIAH_TASKS)}, not {name or 'none'}"
        raise source.fault(["task", "type"], f"{problem}. {_NOT_NIAH}")
    kind = NIAH_TASKS[name]
    if "instruction_place" in options:
        raise source.fault(["task", "instruction_place"], "these prompts have no instruction")
    with source.checking({"task": list(kind.model_fields)}, "task"):
        task = kind.model_validate(options)
    warnings: list[str] = []
    model = _model(source, given, model_dirs, warnings)
    if model.file:
        params = dict.fromkeys(_unsent_by_niah(model.file, given)) | model.settings["params"]
        model = replace(model, settings=model.settings | {"params": params})
    ours_too = {key: value for key, value in given.items() if key in BESIDE_NIAH} | {
        "task": task,
        "concurrency": run.runner.concurrency,
        "retries": run.runner.retries,
        "sharing": "none",
        "out": f"{run.store.path.removesuffix('.jsonl')}.jsonl",
    }
    settings = _settings(source, ours_too, model)
    if run.sweep.size * (1 + len(settings.strategies)) > MOST_TRIALS:
        raise source.fault(["strategies"], f"with these, it is over {MOST_TRIALS:,} trials")
    provider, _, request_name = run.model.partition(":")
    if file := model.file:
        provider, request_name = f"{file.runtime.sdk}/{file.runtime.api}", file.request.model
    sweep = NiahSweep(run, task, settings, model.id, request_name, provider)
    return LoadedConfig(settings, model.id, sweep, warnings, model.why_not_runnable)


def _refuse_unknown(source: Source, given: Mapping[str, Any], known: Sequence[str]) -> None:
    faults = [source.about([key], unknown("key", key, known)) for key in given if key not in known]
    if faults:
        raise InputError("\n".join(faults[:10]))


def _settings(source: Source, given: dict[str, Any], model: _Model) -> Settings:
    """The run's own keys win over the model file's."""
    values = model.settings | {key: value for key, value in given.items() if key != "model"}
    params = model.settings.get("params", {})
    if "max_output_tokens" in given:
        params = {key: value for key, value in params.items() if key not in _ANY_CAP}
    if isinstance(own := given.get("params", {}), Mapping):
        values["params"] = params | dict(own)
    for key in ("system", "template"):
        if isinstance(values.get(key), str):
            values[key] = text_or_file(values[key], f"{source.name}: {key}", values.get("encoding"))
    if named := values.get("strategies"):
        listed = named if isinstance(named, list | tuple) else [named]
        values["strategies"] = [_strategy(source, each) for each in listed]
    with source.checking({"": SETTINGS}):
        return Settings(**values)


def _strategy(source: Source, given: Any) -> Any:
    """A block of options becomes the strategy itself, and a spec stays as it is."""
    if not isinstance(given, Mapping):
        return given
    from unrot.strategies.registry import strategy_class

    options = {str(key).replace("-", "_"): value for key, value in without_nulls(given).items()}
    if not isinstance(name := options.pop("type", None), str):
        raise source.fault(["strategies"], "add `type: NAME` beside the options")
    try:
        return strategy_class(name)(**options)
    except InputError as error:
        raise source.fault(["strategies"], str(error)) from None


def _model(
    source: Source, given: dict[str, Any], folders: Sequence[str | Path], warnings: list[str]
) -> _Model:
    name = given.get("model")
    if not isinstance(name, str) or not name:
        raise source.fault(["model"], "name a model file, or a spec such as openai:gpt-5.4-mini")
    path = find_model_file(name, folders)
    if path is None and ":" in name:
        return _Model(name, {"model": name})
    if path is None:
        searched = ", ".join(["configs/models", *map(str, folders)])
        raise source.fault(
            ["model"],
            f"{name} is no file, and there is no {name}.yaml in {searched}. Name its folder with "
            "--model-dir, or write a spec such as openai:gpt-5.4-mini",
        )
    return _from_file(Source.read(path, given.get("encoding")), warnings)


def _from_file(source: Source, warnings: list[str]) -> _Model:
    file = read_model_file(source, warnings)
    client, request = file.client, file.request
    if file.provider == FAKE:
        with source.checking({}, "request"):
            Script.model_validate(file.params)
        read = ", ".join(Script.model_fields)
        warnings += [
            source.about(["request", key], f"has no effect; the fake provider reads {read}")
            for key in request.model_extra or {}
            if key not in Script.model_fields
        ]
        backend = ScriptedModel(request.model, ModelOptions(params=file.params))
        return _Model(file.id, {"model": backend, "params": {}}, file)
    address = os.environ.get(client.base_url_env or "", "").strip() or client.base_url
    settings = {
        "model": f"{file.provider}:{request.model}",
        "base_url": address,
        "api_key_env": client.api_key_env,
        "params": file.params,
        "price": file.pricing and (file.pricing.input, file.pricing.output),
        "timeout": request.timeout or client.timeout,
    }
    why_not_runnable = None
    if client.base_url_env and not address:
        # The prompts and the key would otherwise go to the provider's own address.
        problem = f"{client.base_url_env} is not set. Set it in the environment or in a .env file"
        why_not_runnable = source.about(["client", "base_url_env"], problem)
    return _Model(file.id, without_nulls(settings), file, why_not_runnable)


def _unsent_by_niah(file: ModelFile, given: Mapping[str, Any]) -> list[str]:
    """What unrot would add to a request. A budget can only be kept with a cap on the reply."""
    is_capped = "budget" in given or "max_output_tokens" in given
    caps = () if is_capped else _CAPS.get(file.provider, ())
    return ["temperature", *caps, *(["store"] if file.provider == "openai" else [])]
