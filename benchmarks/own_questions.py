"""Measure the embedded model on real questions and passages, as a user would on their own.

The questions are from Natural Questions and the passages from Wikipedia, as packaged by
"Lost in the Middle". Run it again to resume.
"""

import argparse
import gzip
import json
import random
import sys
import time
from pathlib import Path

from unrot.api.measure import measure
from unrot.experiment.store import read_trials

ROOT = Path(__file__).resolve().parents[1]
PASSAGES = 500


def write_inputs(source: Path, out: Path, questions: int) -> None:
    with gzip.open(source, "rt", encoding="utf-8") as file:
        rows = random.Random(0).sample([json.loads(line) for line in file], PASSAGES)
    files = {
        "passages.jsonl": [
            {"title": row["ctxs"][0]["title"], "text": row["ctxs"][0]["text"]} for row in rows
        ],
        # No evidence is given, so that finding it is part of the measurement.
        "questions.jsonl": [
            {"question": row["question"], "answer": row["answers"]} for row in rows[:questions]
        ],
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, records in files.items():
        (out / name).write_text("".join(json.dumps(record) + "\n" for record in records))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--out", type=Path, default=Path("unrot-runs/own-questions"))
    parser.add_argument("--questions", type=int, default=24)
    parser.add_argument("--lengths", default="300,1k,2k")
    parser.add_argument("--replies", action="store_true", help="print each reply and its outcome")
    args = parser.parse_args()
    source = args.data / "lost-in-the-middle" / "nq-open-oracle.jsonl.gz"
    if not source.is_file():
        sys.exit(f"{source} is missing. Give --data the folder that holds lost-in-the-middle/.")

    write_inputs(source, args.out, args.questions)
    result = measure(
        model="local:",
        docs=args.out / "passages.jsonl",
        questions=args.out / "questions.jsonl",
        lengths=args.lengths,
        samples=args.questions,
        out=args.out / "run",
    )
    for trial in read_trials(args.out / "run") if args.replies else ():
        where = trial.recipe.control or trial.recipe.length
        print(where, trial.outcome, trial.question, trial.expected, repr(trial.reply), sep=" | ")
    for point in result.curves[0].by_length:
        print(point)
    print(result.verdict, *result.warnings, f"{time.process_time():.0f} s of CPU", sep="\n")


if __name__ == "__main__":
    main()
