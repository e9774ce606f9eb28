from typing import Annotated

from typer import Option

from unrot.cli import options as o
from unrot.cli.output import say


def samples(
    lengths: Annotated[str, Option(metavar="SIZES", help="Lengths, such as 128,256,512.")],
    out: Annotated[str, Option(metavar="FILE", help="The JSONL file to create.")],
    task: Annotated[str, Option(metavar="NAME[:K=V,…]", help="classify or monitor.")] = "classify",
    samples: Annotated[
        int | None, Option(metavar="N", help="Samples at each length. By default, every text.")
    ] = None,
    depths: o.Depths = None,
    docs: o.Docs = None,
    questions: Annotated[
        str | None, Option(metavar="FILE", help="Your texts and their labels.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="SPEC", help="Count with this model's tokenizer; never called.")
    ] = None,
    chat: Annotated[
        bool, Option("--chat", help="Write chat messages instead of text and label.")
    ] = False,
    seed: o.Seed = None,
    encoding: o.Encoding = None,
) -> None:
    """Export padded, labelled samples as training data for a classifier."""
    settings = o.to_settings(locals())

    from unrot.api.samples import export_samples

    export = export_samples(**settings)
    for warning in export.warnings:
        say(f"Warning: {warning}", stderr=True)
    say(f"Wrote {export.rows:,} samples to {export.path}")
