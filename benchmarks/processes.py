"""Run a command against a mock server in a scratch folder, and measure its process alone."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

UNROT = (sys.executable, "-m", "unrot")


class Cost(NamedTuple):
    cpu: float
    wall: float
    mebibytes: float


# Linux hands a parent's peak memory down to its child, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def cost_of(command, folder, **variables) -> Cost:
    started = time.perf_counter()
    ran = subprocess.run(
        [sys.executable, "-c", _WATCHER, *map(str, command)],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder), **variables},
        capture_output=True,
        text=True,
        check=False,
    )
    if ran.returncode:
        sys.exit(ran.stderr)
    cpu, peak = map(float, ran.stdout.split())
    return Cost(
        cpu, time.perf_counter() - started, peak / 2 ** (20 if sys.platform == "darwin" else 10)
    )
