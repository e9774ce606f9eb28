"""How often `unrot audit` reports rot, on simulated sets of runs with and without it.

The runs go straight to the part of the audit that follows the readers, without the tools' output,
since writing and parsing thousands of sets would take hours. `--files` goes through files instead.
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

from agent_logs import FORMATS, NO_ROT, ROT, Run, calls, write_runs

import unrot
from unrot.analysis.audit import Audit
from unrot.core.reply import Usage
from unrot.logs.events import Response, ToolUse
from unrot.logs.runs import RunTracker
from unrot.logs.totals import Totals


def audited(runs: list[Run]) -> Audit:
    totals = Totals()
    for run in runs:
        tracker = RunTracker("", "", totals, lambda *_: None)
        for call in calls(run, ""):
            use = ToolUse(call.id, call.step.tool, call.arguments["command"], "")
            use.failed = call.step.failed
            tracker.add(Response(usage=Usage(call.context), text=call.text, tools=[use]))
        tracker.close()
    return totals.result(files=len(runs), replay=None, warnings=[])


def through_files(runs: list[Run], form: str) -> Audit:
    with tempfile.TemporaryDirectory() as folder:
        return unrot.audit(write_runs(Path(folder), runs, form))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--files", choices=FORMATS)
    parser.add_argument("--data", help="not used")
    options = parser.parse_args()
    print("| Simulated runs | rot | no_rot | insufficient_data |\n|---|--:|--:|--:|")
    for name, scenario in (ROT | NO_ROT).items():
        rng, verdicts = random.Random(f"benchmark {name}"), Counter()
        for _ in range(options.sets):
            runs = [scenario(rng) for _ in range(options.runs)]
            audit = through_files(runs, options.files) if options.files else audited(runs)
            verdicts[audit.verdict] += 1
        shares = (verdicts[v] / options.sets for v in ("rot", "no_rot", "insufficient_data"))
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)


if __name__ == "__main__":
    main()
