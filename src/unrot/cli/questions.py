import sys
from typing import Annotated

from typer import Exit, Option

from unrot.cli import options as o
from unrot.cli.output import print_json, say


def questions(
    model: o.Model,
    docs: o.Docs = None,
    traffic: Annotated[
        str | None, Option(metavar="PATH", help="Your logs. Their queries become the questions.")
    ] = None,
    redact: o.Redact = None,
    base_url: o.BaseUrl = None,
    count: Annotated[int, Option(metavar="N", help="How many questions to write.")] = 20,
    out: Annotated[
        str, Option(metavar="FILE", help="A .csv or .jsonl file that does not exist yet.")
    ] = "questions.csv",
    budget: Annotated[
        str | None, Option(metavar="5usd|1M", help="A hard cap on money or input tokens.")
    ] = None,
    yes: o.Yes = False,
    as_json: o.Json = False,
    seed: Annotated[int, Option(metavar="N", help="Chooses the passages.")] = 0,
    params: o.Params = None,
    api_key_env: o.ApiKeyEnv = None,
    price: o.Price = None,
    encoding: o.Encoding = None,
) -> None:
    """Draft questions from your documents or logs, to review and then measure with."""
    settings = o.to_settings(locals())
    settings.setdefault("docs", None)

    from unrot.api.questions import draft_questions

    saved = 0

    def show(written: int) -> None:
        nonlocal saved
        saved = written
        if sys.stderr.isatty():
            print(f"{written} of {count} questions", end="\r", file=sys.stderr)

    try:
        drafts = draft_questions(**settings, on_progress=show)
    except KeyboardInterrupt:  # unlike a measurement, this does not resume
        kept = f"{saved} questions are in {out}" if saved else "Nothing was written"
        raise KeyboardInterrupt(f"{kept}.") from None
    if as_json:
        print_json(drafts.to_dict())
    else:
        kind = (
            "logged questions with model-written answers" if traffic else "model-written questions"
        )
        cost = drafts.usage["cost_usd"]
        lines = [
            f"Wrote {drafts.written} {kind} to {drafts.path}.",
            *(f"Rejected {number}: {reason}" for reason, number in drafts.rejected.items()),
            *([f"Stopped early: {drafts.stopped}"] if drafts.stopped else []),
            *drafts.warnings,
            f"{drafts.usage['calls']:,} calls, {drafts.usage['input_tokens']:,} input tokens"
            + (f", ${cost:.4f}." if cost else "."),
            "Review them, then measure with the file as --questions.",
        ]
        say("\n".join(lines))
    if drafts.stopped:
        raise Exit(1)
