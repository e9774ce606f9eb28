"""Everything that a measurement can be told, checked once for flags, arguments and YAML alike."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY
from functools import wraps
from inspect import signature
from math import prod
from os.path import expanduser, isfile
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.dataclasses import dataclass
from pydantic.json_schema import WithJsonSchema

from unrot.core.errors import InputError, explain_invalid
from unrot.core.scoring import Tolerance
from unrot.core.specs import parse_tokens
from unrot.formats.limits import LONGEST_LENGTH, MOST_VARIANTS
from unrot.formats.text import Decoder, read_text

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound="Settings")


def _length(value: object) -> int:
    tokens = parse_tokens(value)
    if tokens > LONGEST_LENGTH:
        raise InputError(f"{value} is over the limit of {LONGEST_LENGTH:,} tokens")
    return tokens


def _commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, int | float) else value


def _several(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [part.partition("=") for part in _commas(value)]
    if not all(ours and theirs for ours, _, theirs in pairs):
        raise InputError("write them as question=NAME,answer=NAME")
    return {ours.strip(): theirs.strip() for ours, _, theirs in pairs}


def _known_encoding(name: str) -> str:
    Decoder(name)
    return name


def _spec_or_callable(value: Any) -> Any:
    if not isinstance(value, str) and not callable(value):
        raise InputError(f"expected a name, not {value!r}")
    return value


def _file_or_policy(value: Any) -> Any:
    if not isinstance(value, str | Path | None) and not hasattr(value, "prompt"):
        raise InputError(f"expected a policy's file, not {value!r:.60}")
    return value


def _readable_tolerance(given: str | float) -> str | float:
    Tolerance.parse(given)
    return given


def _in_percent(depths: Sequence[float]) -> Sequence[float]:
    if max(depths) <= 1 and any(0 < depth < 1 for depth in depths):
        meant = ",".join(f"{100 * depth:g}" for depth in depths)
        raise InputError(f"these are percentages, so all would be at the very start. Write {meant}")
    return depths


Length = Annotated[int, BeforeValidator(_length, json_schema_input_type=int | str)]
_Depth = Annotated[float, Field(ge=0, le=100)]
_Count = Annotated[int, Field(ge=1, le=10_000)]
_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Named = Annotated[
    str | Callable[..., Any], BeforeValidator(_spec_or_callable), WithJsonSchema({"type": "string"})
]
_OneOrMore = WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}})
_TextOrObject = WithJsonSchema({"type": ["string", "object"]})
_Distinct = AfterValidator(lambda values: tuple(dict.fromkeys(values)))


@dataclass(frozen=True, config=ConfigDict(extra="forbid", use_attribute_docstrings=True))
class Settings:
    model: _Named
    """A spec such as openai:gpt-5.4-mini, or in Python a function."""
    _: KW_ONLY
    against: Annotated[Sequence[Any], BeforeValidator(_several)] = ()
    """More models to ask the same: specs, or a `model` with its own base_url, price and so on."""
    base_url: str | None = None
    """The server's address, where it is not the provider's own."""
    api_key_env: str | None = None
    """The environment variable that holds the key, where it is not the provider's usual one."""
    params: Mapping[str, Any] | None = None
    """Passed to the provider with every call."""
    window: Length | None = None
    """The model's context window, where it cannot be discovered."""
    price: (
        Annotated[Sequence[_Dollars], Field(min_length=2, max_length=4), BeforeValidator(_commas)]
        | None
    ) = None
    """Dollars per million tokens: input, output, then optionally cache read and cache write."""
    max_output_tokens: Length | None = None
    """Room for each reply, reasoning included. By default the task's own."""

    task: Annotated[Any, BeforeValidator(_several), _OneOrMore] = ()
    """Task specs, suites or Task objects. By default questions if there are any, else needle."""
    distractors: Annotated[int, Field(ge=0)] | None = None
    """Near-misses to hide beside the evidence."""
    sweep: (
        Mapping[str, Annotated[Sequence[Any], Field(min_length=1), BeforeValidator(_commas)]] | None
    ) = None
    """Task options, each with the values to compare."""
    docs: str | Path | None = None
    """A file or folder to take filler and evidence from."""
    questions: str | Path | None = None
    """A file of questions and answers."""
    columns: Annotated[Mapping[str, str], BeforeValidator(_pairs), _TextOrObject] | None = None
    """The file's own names for our columns, such as question=query_text,answer=gold."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The encoding of files that are not Unicode, such as cp1250."""
    filler: Literal["random", "nearest"] | None = None
    """Passages from a random place in the documents, or those that a retriever would bring."""
    as_is: Literal["source", "corpus"] | None = None
    """No padding and no length: send each question's own file, or all the documents."""
    top_k: (
        Annotated[Sequence[_Count], Field(min_length=1), BeforeValidator(_commas), _Distinct] | None
    ) = None
    """No padding and no length: compare these numbers of your retriever's ranked passages."""
    search: _Named | None = None
    """Your search(question, k) for top_k, where the questions file has no ranked passages."""
    traffic: str | Path | None = None
    """A file or folder of your own logs, to measure on without labels."""
    tools: str | Path | None = None
    """With traffic: a JSON file of your tools' schemas, in place of logged or inferred ones."""
    redact: _Named | None = None
    """With traffic: a function from each logged text to the text to send, or file.py:name."""
    system: str | None = None
    """The system prompt."""
    template: str | None = None
    """The user message, with {context} and {question} in it."""
    judge: _Named | None = None
    """A model that grades free-form answers."""
    judge_base_url: str | None = None
    """The judge's address. By default the model's, if both use the same provider."""
    tolerance: Annotated[str | float, AfterValidator(_readable_tolerance)] | None = None
    """How far a number may be from the answer: a share such as 1%, or an amount such as 0.5."""
    scorer: _Named | None = None
    """Your own scoring function of (question, answers, reply), as file.py:name."""
    strategies: Annotated[Sequence[_Named], BeforeValidator(_several), _OneOrMore] = ()
    """Strategies to measure beside the bare model, on the same items."""
    policy: Annotated[Any, AfterValidator(_file_or_policy), WithJsonSchema({"type": "string"})] = (
        None
    )
    """A policy file to measure in place of the bare model, with its own wording."""
    trust: bool = False
    """Let that policy run the code, or call the server, that it names."""

    lengths: (
        Annotated[Sequence[Length], Field(min_length=1), BeforeValidator(_commas), _Distinct] | None
    ) = None
    """Run exactly these lengths. Without them, unrot searches."""
    samples: Annotated[int, Field(ge=1)] | None = None
    """Trials at each of the lengths; 20 by default. With as_is or top_k, up to 200 questions."""
    min_score: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The score to reach, such as 0.9. A run at one length stops once that is settled."""
    max_length: Length | None = None
    """The longest length to search; by default the window, up to 128k."""
    precision: Annotated[float, Field(gt=0, le=10)] | None = None
    """A search stops once the 95% interval is this many doublings wide."""
    depths: (
        Annotated[
            Sequence[_Depth],
            Field(min_length=1),
            BeforeValidator(_commas),
            _Distinct,
            AfterValidator(_in_percent),
        ]
        | None
    ) = None
    """Where the evidence goes, in percent; 10, 30, 50, 70 and 90 by default."""
    controls: bool = True
    """Also ask with the evidence alone, and without it."""
    retain: Annotated[float, Field(gt=0, lt=1)] = 0.85
    """The share of the baseline score that counts as reliable."""
    seed: int = 0
    """Chooses the items and the filler."""

    budget: str | int | None = None
    """A hard cap on the whole run, resumes included: 5usd, or input tokens as in 1M."""
    concurrency: Annotated[int, Field(ge=1, le=1_000)] = 4
    """Calls in flight at once."""
    retries: Annotated[int, Field(ge=0, le=100)] = 5
    """Further attempts after a failure that may pass."""
    timeout: Annotated[float, Field(gt=0)] = 600.0
    """Seconds to wait for one reply."""
    rpm: Annotated[int, Field(ge=1)] | None = None
    """Send at most this many requests a minute."""
    tpm: Length | None = None
    """Send at most this many input tokens a minute."""
    sharing: Literal["auto", "none", "filler", "context"] = "auto"
    """What groups of five trials have in common, so that the provider can cache it."""
    batch: bool = False
    """Use the provider's batch API: half the price, within a day."""
    ray: str | None = None
    """The address of a Ray cluster to run the trials on."""
    out: str | Path | None = None
    """A folder, or a file that ends in .jsonl. By default a folder under unrot-runs."""
    yes: bool = False
    """Start a paid run without asking."""

    @property
    def is_unpadded(self) -> bool:
        return bool(self.as_is or self.top_k)

    @property
    def takes_samples(self) -> bool:
        return bool(self.lengths or self.is_unpadded)

    def __post_init__(self) -> None:
        if self.lengths and (self.max_length or self.precision):
            raise InputError(
                "--lengths runs a grid; --max-length and --precision search. Choose one."
            )
        if (self.as_is or self.top_k or self.filler == "nearest") and not self.questions:
            raise InputError("--as-is, --top-k and --filler nearest need --questions FILE.")
        if self.is_unpadded and (self.lengths or self.max_length or self.precision or self.depths):
            flag = "--as-is" if self.as_is else "--top-k"
            raise InputError(f"{flag} sends prompts as they are. Leave out lengths and depths.")
        if self.samples and not self.takes_samples:
            raise InputError("--samples needs --lengths. A search chooses its own samples.")
        if self.min_score and self.lengths and self.sharing == "auto":
            # Five trials on one context would count as one in the test.
            object.__setattr__(self, "sharing", "none")
        if (self.tools or self.redact) and not self.traffic:
            raise InputError("--tools and --redact apply to logs. Name those with --traffic PATH.")
        if self.batch and self.ray:
            raise InputError("--batch already hands the work to the provider. Leave out --ray.")
        if prod(map(len, (self.sweep or {}).values())) > MOST_VARIANTS:
            raise InputError(
                f"The sweep is over the limit of {MOST_VARIANTS:,} combinations. Take fewer values."
            )
        missing = [
            slot for slot in ("{context}", "{question}") if slot not in (self.template or slot)
        ]
        if missing:
            raise InputError(f"The template has no {' and no '.join(missing)}. Add where it goes.")


def text_or_file(value: str, name: str, encoding: str | None = None) -> str:
    """A system prompt or a template, as a flag or a config gives it."""
    # Unlike Path's methods, these take any text, even one too long to be a name.
    if isfile(file := expanduser(value)):  # noqa: PTH111, PTH113
        return read_text(file, decoder=Decoder(encoding)).strip()
    if len(value.split()) == 1 and value.lower().endswith((".txt", ".md", ".j2", ".tmpl")):
        raise InputError(f"{name}: {value} does not exist. Check the path.")
    return value


def checked(make: Callable[P, S], *args: P.args, **kwargs: P.kwargs) -> S:
    try:
        return make(*args, **kwargs)
    except ValidationError as error:
        known = list(signature(make).parameters)
        lines = explain_invalid(error, "", known).splitlines()
        raise InputError("\n".join(line.removeprefix(": ") for line in lines)) from None


def takes(make: Callable[P, S]) -> Callable[[Callable[[S], R]], Callable[P, R]]:
    """Give a function of Settings the fields of Settings as its own, typed, parameters."""

    def decorate(function: Callable[[S], R]) -> Callable[P, R]:
        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return function(checked(make, *args, **kwargs))

        returns = signature(function).return_annotation
        vars(call)["__signature__"] = signature(make).replace(return_annotation=returns)
        return call

    return decorate
