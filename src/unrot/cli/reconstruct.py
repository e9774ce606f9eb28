import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from unrot.cli import options as o
from unrot.cli.output import say
from unrot.core.files import write_file


def reconstruct(
    results: o.Results,
    row: Annotated[int, Option(metavar="N", help="The line of the trials file, from 0.")] = 0,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the prompt here.")] = None,
    docs: o.Docs = None,
    questions: o.Questions = None,
    traffic: o.Traffic = None,
    encoding: o.Encoding = None,
) -> None:
    """Give back the exact prompt of a stored trial."""
    from unrot.api.reconstruct import reconstruct

    prompt = reconstruct(
        results, row, docs=docs, questions=questions, encoding=encoding, traffic=traffic
    )
    if out:
        write_file(out.expanduser(), prompt, errors="replace")
        print(f"Wrote {len(prompt):,} characters to {out}")
    elif sys.stdout.isatty():
        say(prompt)
    else:
        sys.stdout.buffer.write(prompt.encode(errors="replace"))
