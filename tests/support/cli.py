"""Run the command line, in this process or in its own."""

import json
import subprocess
import sys
from dataclasses import dataclass

from typer.testing import CliRunner

from unrot.cli.app import app


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def unrot(*args, stdin=None, env=None):
    """Any exception that would have been a traceback fails the test."""
    result = CliRunner().invoke(app, [str(arg) for arg in args], stdin, env, catch_exceptions=False)
    return Ran(result.exit_code, result.stdout, result.stderr)


def spawn(*args, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "unrot", *map(str, args)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )
