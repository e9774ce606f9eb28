"""A real two-node cluster, in a network namespace that has only loopback."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.ray_cluster import ISOLATE


@pytest.mark.timeout(420)
def test_a_cluster_gives_the_local_trials_and_survives_a_killed_worker():
    tools = all(map(shutil.which, ("unshare", "ip", "pgrep")))
    if not tools or subprocess.run([*ISOLATE, "true"], check=False).returncode:
        pytest.skip("this machine cannot make a network namespace")
    ran = subprocess.run(
        [sys.executable, "-m", "benchmarks.ray_cluster"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=False,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "2 workers, one killed: 120 trials" in ran.stdout
