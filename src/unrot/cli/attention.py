from typing import Annotated

from typer import Option

from unrot.cli import options as o
from unrot.cli.output import console, print_json


def attention(
    model: Annotated[
        str, Option(metavar="hf:NAME", help="A chat model; hf: alone is the embedded one.")
    ] = "hf:",
    task: Annotated[
        str | None,
        Option(metavar="NAME[:K=V,…]", help="By default your questions, or needle:distractors=1."),
    ] = None,
    lengths: Annotated[str, Option(metavar="SIZES", help="Prompt lengths.")] = "256,512,1k,2k",
    samples: Annotated[int, Option(metavar="N", help="Prompts at each length.")] = 10,
    depths: o.Depths = None,
    docs: o.Docs = None,
    questions: o.Questions = None,
    system: o.System = None,
    seed: o.Seed = None,
    out: Annotated[str, Option(metavar="FILE", help="The plot: PNG or SVG.")] = "attention.png",
    as_json: o.Json = False,
    encoding: o.Encoding = None,
) -> None:
    """Plot where an open model's attention goes as its context grows."""
    settings = o.to_settings(locals())

    from unrot.api.attention import measure_attention
    from unrot.attention.plot import print_attention

    result = measure_attention(**settings)
    if as_json:
        print_json(result.to_dict())
    else:
        print_attention(result, console())
