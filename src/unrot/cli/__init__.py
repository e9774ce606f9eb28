"""The command line. Each command imports the api only when it runs, so that --help is quick."""

import gc
import sys
import warnings


def main() -> None:
    # The default rescans the SDKs' thousands of classes over and over.
    gc.set_threshold(50_000, 50)
    from unrot.cli.app import app
    from unrot.cli.output import warn

    warnings.showwarning = lambda message, *_, **__: warn(str(message))  # without our source line

    # Building every command takes a tenth of a second, and only one is run.
    named = [each for each in app.registered_commands if each.name in sys.argv[1:2]]
    app.registered_commands = named or app.registered_commands
    try:
        app(prog_name="unrot")
    finally:
        gc.freeze()  # nor need they be scanned on the way out
