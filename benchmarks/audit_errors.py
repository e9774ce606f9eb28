"""How often `unrot audit` reports rot, on simulated sets of runs with and without it.

The calls go straight to the part of the audit that finds faults and judges their trend,
since writing and parsing thousands of sets would take hours. `--files` goes through files instead.

Run from the checkout's root: python -m benchmarks.audit_errors
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

import unrot
from benchmarks.agent_logs import FORMATS, NO_ROT, ROT, Run, calls, write_runs
from unrot.auditing.faults import FaultTracker
from unrot.auditing.verdict import Trends
from unrot.traffic.events import ModelResponse, ToolUse


def verdict_on(runs: list[Run]) -> str:
    trends = Trends()
    for run in runs:
        watch = FaultTracker(trends)
        for call in calls(run, ""):
            use = ToolUse("", call.step.tool, call.arguments["command"], failed=call.step.failed)
            watch.add(ModelResponse(text=call.text, tools=[use]), "", call.context)
        watch.end_stretch()
    return trends.result().verdict


def through_files(runs: list[Run], form: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return unrot.audit(write_runs(Path(folder), runs, form)).verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--files", choices=FORMATS)
    options = parser.parse_args()
    print("| Simulated runs | rot | no_rot | insufficient_data |\n|---|--:|--:|--:|")
    for name, scenario in (ROT | NO_ROT).items():
        rng, verdicts = random.Random(f"benchmark {name}"), Counter()
        for _ in range(options.sets):
            runs = [scenario(rng) for _ in range(options.runs)]
            verdicts[through_files(runs, options.files) if options.files else verdict_on(runs)] += 1
        shares = (verdicts[v] / options.sets for v in ("rot", "no_rot", "insufficient_data"))
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)


if __name__ == "__main__":
    main()
