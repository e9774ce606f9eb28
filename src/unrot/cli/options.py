"""Options that several commands share, and their translation into the api's arguments."""

import json
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unrot.cli.output import warn_of_repeat
from unrot.core.errors import InputError

_NOT_FOR_THE_API = ("dry_run", "as_json", "shared")


def _text(flag: str, metavar: str, help: str) -> Any:
    return Option(flag, metavar=metavar, help=help)


Model = Annotated[
    str,
    _text(
        "--model",
        "SPEC",
        "Such as openai:gpt-5.4-mini, anthropic:NAME, local: or python:MODULE:FUNCTION.",
    ),
]
BaseUrl = Annotated[
    str | None, _text("--base-url", "URL", "The server's address, for any compatible server.")
]
ApiKeyEnv = Annotated[
    str | None,
    _text("--api-key-env", "NAME", "The variable that holds the key, if not the usual one."),
]
Params = Annotated[
    list[str] | None,
    _text("--param", "KEY=VALUE", "Passed to the provider; JSON values are parsed. Repeatable."),
]
Price = Annotated[
    str | None,
    _text("--price", "IN,OUT", "Dollars per million tokens; cache read and write may follow."),
]
Docs = Annotated[str | None, _text("--docs", "PATH", "Your documents: a file or a folder.")]
Questions = Annotated[str | None, _text("--questions", "FILE", "Your questions and their answers.")]
Columns = Annotated[
    str | None,
    _text("--columns", "OURS=THEIRS,…", "The questions file's own names, as in question=q_text."),
]
Encoding = Annotated[
    str | None, _text("--encoding", "NAME", "Of your files that are not Unicode, such as cp1250.")
]
System = Annotated[str | None, _text("--system", "TEXT|FILE", "Your system prompt.")]
Tolerance = Annotated[
    str | None, _text("--tolerance", "1%|0.5", "How far a number may be from the answer.")
]
Scorer = Annotated[
    str | None,
    _text("--scorer", "FILE.py:NAME", "Your own function of (question, answers, reply)."),
]
Judge = Annotated[str | None, _text("--judge", "SPEC", "A model that settles unsure scores.")]
JudgeBaseUrl = Annotated[
    str | None, _text("--judge-base-url", "URL", "The judge's address, where it differs.")
]
Depths = Annotated[
    str | None,
    _text("--depths", "0,50,100", "Where the evidence goes, in percent. [default: 10,30,50,70,90]"),
]
Budget = Annotated[
    str | None,
    _text("--budget", "5usd|1M", "A hard cap on money or input tokens, resumes included."),
]
Traffic = Annotated[
    str | None, _text("--traffic", "PATH", "Your own logs, a file or a folder. No labels needed.")
]
Redact = Annotated[
    str | None,
    _text("--redact", "FILE.py:NAME", "With --traffic: a function that cleans each logged text."),
]
Seed = Annotated[int | None, _text("--seed", "N", "Chooses the items and the filler. [default: 0]")]
Out = Annotated[
    str | None,
    _text("--out", "DIR", "The run's folder, or a .jsonl file. [default: under unrot-runs]"),
]
PolicyOut = Annotated[
    str | None,
    _text("--policy", "FILE", "Where to write the policy. [default: in the run's folder]"),
]
Config = Annotated[Path, Argument(help="A YAML file: niah's, or the settings of measure.")]
ModelDirs = Annotated[
    list[Path] | None,
    _text("--model-dir", "DIR", "Also look here for the model's file. Repeatable."),
]
Results = Annotated[Path, Argument(help="A run's folder or a .jsonl file.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Start a paid run without asking.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show calls, tokens and cost, and send nothing.")]
Trust = Annotated[bool, Option("--trust", help="Let the policy run code, or call another server.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """A command's `locals()` as the api's arguments. Unset flags keep the api's defaults."""
    return {
        name: value
        for name, value in flags.items()
        if name not in _NOT_FOR_THE_API and value not in (None, [], ())
    }


def to_settings(flags: dict[str, Any]) -> dict[str, Any]:
    """`given`, with prompt files read, KEY=VALUE pairs parsed and each model's flags grouped."""
    from unrot.session.settings import text_or_file

    settings = given(flags)
    for name in ("system", "template"):
        if name in settings:
            settings[name] = text_or_file(settings[name], f"--{name}", flags.get("encoding"))
    if "params" in settings:
        pairs = _pairs(settings["params"], "--param").items()
        settings["params"] = {key: _json_or_text(value) for key, value in pairs}
    if "sweep" in settings:
        settings["sweep"] = _pairs(settings["sweep"], "--sweep")
    return settings | _by_model(settings) if isinstance(flags.get("model"), list) else settings


def _by_model(settings: dict[str, Any]) -> dict[str, Any]:
    """The first model's settings, with the others' in `against`. An empty value is the default."""
    models = [{"model": model} for model in settings["model"]]
    for name in ("base_url", "api_key_env", "price", "window"):
        flag, values = f"--{name.replace('_', '-')}", settings.get(name) or [None]
        if len(models) == 1 and len(values) > 1:
            warn_of_repeat(flag, len(values))
            values = values[-1:]
        if len(values) not in (1, len(models)):
            raise InputError(
                f"{flag} is given {len(values)} times for {len(models)} models. Give it once, or "
                'once for each --model, with "" for a model that needs none.'
            )
        for model, value in zip(models, cycle(values)):
            model[name] = value or None
    return models[0] | {"against": models[1:]}


def _pairs(given: list[str], flag: str) -> dict[str, str]:
    for pair in given:
        if "=" not in pair:
            raise InputError(f"{flag} {pair}: write it as KEY=VALUE.")
    return {key.strip(): value for key, _, value in (pair.partition("=") for pair in given)}


def _json_or_text(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value
