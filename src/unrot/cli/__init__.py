"""The command line. Each command imports the api only when it runs, so that --help is quick."""

import gc
import warnings


def main() -> None:
    gc.set_threshold(50_000)  # the default rescans the SDKs' thousands of classes over and over
    from unrot.cli.app import app
    from unrot.cli.output import warn

    warnings.showwarning = lambda message, *_, **__: warn(str(message))  # without our source line

    try:
        app(prog_name="unrot")
    finally:
        gc.freeze()  # nor need they be scanned on the way out
