"""The options of the commands that make a run: measure, tune and compare."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated

from typer import Option

from unrot.cli import options as o

Command = Callable[..., None]

_EACH = "Once for all models, or once for each, in their order."


def including(*groups: Command) -> Callable[[Command], Command]:
    """Add each group's parameters to a command's options. They arrive in its `**shared`."""

    def decorate(command: Command) -> Command:
        vars(command)["__signature__"] = Signature(
            [
                parameter.replace(kind=Parameter.KEYWORD_ONLY)
                for function in (*groups, command)
                for parameter in signature(function).parameters.values()
                if parameter.kind is not Parameter.VAR_KEYWORD
            ]
        )
        return command

    return decorate


def several_models(
    model: Annotated[
        list[str],
        Option(
            metavar="SPEC",
            help="Such as openai:gpt-5.4-mini, anthropic:NAME, local: or python:FILE:NAME. "
            "Repeatable.",
        ),
    ],
    base_url: Annotated[
        list[str] | None, Option(metavar="URL", help=f"Any compatible server's address. {_EACH}")
    ] = None,
    api_key_env: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"The variable that holds the key. {_EACH}")
    ] = None,
    window: Annotated[
        list[str] | None, Option(metavar="SIZE", help=f"The context window, if not known. {_EACH}")
    ] = None,
    price: Annotated[
        list[str] | None,
        Option(metavar="IN,OUT[,READ,WRITE]", help=f"Dollars per million tokens. {_EACH}"),
    ] = None,
    task: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:K=V,…]",
            help="See `unrot tasks`. By default your questions, or else needle. Repeatable.",
        ),
    ] = None,
) -> None:
    """For measure and compare. Tune has its own of these, for one model."""


def every_run(
    docs: o.Docs = None,
    questions: o.Questions = None,
    traffic: o.Traffic = None,
    as_is: Annotated[
        str | None,
        Option(
            metavar="source|corpus", help="No padding: send each question's file, or all of --docs."
        ),
    ] = None,
    filler: Annotated[
        str | None,
        Option(metavar="random|nearest", help="nearest pads with what a retriever would bring."),
    ] = None,
    depths: o.Depths = None,
    distractors: Annotated[
        int | None, Option(metavar="N", help="Near-misses to hide beside the evidence.")
    ] = None,
    columns: o.Columns = None,
    encoding: o.Encoding = None,
    tools: Annotated[
        str | None,
        Option(metavar="FILE", help="With --traffic: a JSON list of your tools' schemas."),
    ] = None,
    redact: o.Redact = None,
    system: o.System = None,
    template: Annotated[
        str | None,
        Option(metavar="TEXT|FILE", help="Your user message, with {context} and {question}."),
    ] = None,
    seed: o.Seed = None,
    judge: o.Judge = None,
    judge_base_url: o.JudgeBaseUrl = None,
    tolerance: o.Tolerance = None,
    scorer: o.Scorer = None,
    params: o.Params = None,
    max_output_tokens: Annotated[
        str | None, Option(metavar="SIZE", help="Room for each reply, reasoning included.")
    ] = None,
    budget: o.Budget = None,
    concurrency: Annotated[
        int | None, Option(metavar="N", help="Calls in flight at once. [default: 4]")
    ] = None,
    rpm: Annotated[
        int | None, Option(metavar="N", help="Send at most this many requests a minute.")
    ] = None,
    tpm: Annotated[
        str | None, Option(metavar="SIZE", help="Send at most this many input tokens a minute.")
    ] = None,
    retries: Annotated[
        int | None,
        Option(metavar="N", help="Further attempts after a passing failure. [default: 5]"),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(metavar="SECONDS", help="How long to wait for one reply. [default: 600]"),
    ] = None,
    out: o.Out = None,
    yes: o.Yes = False,
) -> None:
    """For measure, tune and compare."""


def curves(
    top_k: Annotated[
        str | None,
        Option(
            metavar="5,20,100", help="No padding: compare these numbers of your ranked passages."
        ),
    ] = None,
    search: Annotated[
        str | None,
        Option(metavar="FILE.py:NAME", help="Your search(question, k), which ranks for --top-k."),
    ] = None,
    retain: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The share of the baseline that counts as reliable. [default: 0.85]",
        ),
    ] = None,
    controls: Annotated[
        bool, Option(help="Also ask with the evidence alone, and without it.")
    ] = True,
    batch: Annotated[
        bool, Option("--batch", help="Use the batch API: half the price, within a day.")
    ] = False,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the trials on a Ray cluster.")
    ] = None,
) -> None:
    """For measure and tune, which both measure a curve."""
