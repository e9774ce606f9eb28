from typing import Annotated

from typer import Exit, Option

from unrot.cli import options as o
from unrot.cli.output import print_json, say, warn
from unrot.core.errors import InputError


def _show_schema(wanted: bool) -> None:
    if wanted:
        from unrot.config.schema import config_schema

        print_json(config_schema())
        raise Exit


def validate(
    config: o.Config,
    model_dirs: o.ModelDirs = None,
    encoding: o.Encoding = None,
    schema: Annotated[
        bool,
        Option("--schema", callback=_show_schema, is_eager=True, help="Print the JSON Schema."),
    ] = False,
) -> None:
    """Check a YAML config. It needs no key and sends nothing."""
    from unrot.config.loading import read_config
    from unrot.config.running import check_config

    try:
        loaded = read_config(config, model_dirs or (), encoding=encoding)
        warnings = check_config(loaded)
    except InputError as error:
        named = "" if ".y" in str(error).partition(":")[0] else f"{config}: "
        say(f"invalid: {named}{error}", stderr=True)
        raise Exit(2) from None
    for warning in warnings:
        warn(warning)
    say(f"ok: {config} (model: {loaded.model_id})")
