"""The command line. Each command imports the api only when it runs, so that --help is quick."""

import gc
import sys
import warnings


def main() -> None:
    _spare_imports_from_collection()
    from unrot.cli.app import app
    from unrot.cli.output import warn

    warnings.showwarning = lambda message, *_, **__: warn(str(message))  # without our source line

    # Building every command takes a tenth of a second, and only one is run.
    named = [each for each in app.registered_commands if each.name in sys.argv[1:2]]
    app.registered_commands = named or app.registered_commands
    try:
        app(prog_name="unrot")
    finally:
        gc.freeze()  # nothing need be collected on the way out


def _spare_imports_from_collection() -> None:
    """The SDKs define thousands of classes that live to the end, so scanning them is wasted."""
    modules = 0

    def freeze_after_imports(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "start" and len(sys.modules) > modules:
            modules = len(sys.modules)
            gc.freeze()

    gc.set_threshold(50_000)
    gc.callbacks.append(freeze_after_imports)
