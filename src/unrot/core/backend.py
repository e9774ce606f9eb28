"""A model as an experiment sees it: a callable, plus what it costs and how much it holds."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from unrot.core.media import MediaSupport, edit_media
from unrot.core.reply import Model, Reply, Usage
from unrot.core.request import Request
from unrot.core.tokens import OFFLINE, Tokenizer

if TYPE_CHECKING:
    from unrot.core.task import Case


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars per million tokens. Cache prices default to the input price."""

    input: float
    output: float
    cached_input: float | None = None
    cache_write: float | None = None

    def cost(self, usage: Usage) -> float:
        read = self.input if self.cached_input is None else self.cached_input
        write = self.input if self.cache_write is None else self.cache_write
        plain = usage.input_tokens - usage.cached_input_tokens - usage.cache_write_tokens
        for_an_hour = min(usage.cache_write_1h_tokens, usage.cache_write_tokens)
        return (
            max(plain, 0) * self.input
            + usage.cached_input_tokens * read
            + (usage.cache_write_tokens - for_an_hour) * write
            + for_an_hour * max(2 * self.input, write)
            + usage.output_tokens * self.output
        ) / 1e6


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelOptions:
    """What a user can say about a model besides its name."""

    base_url: str | None = None
    api_key_env: str | None = None  # the name of the variable, never the key
    params: Mapping[str, Any] = field(default_factory=dict)  # forwarded to the provider
    window: int | None = None
    price: Price | None = None
    timeout: float = 600.0


class Backend(ABC):
    """Adapters make one attempt per call and raise the errors of `unrot.core.errors`."""

    paid = True
    simulated = False
    # A user's own pipeline may shorten prompts on purpose, so its usage says nothing of truncation.
    opaque = False
    # Whether `tokenizer` counts exactly as the model does, so that calibration is not needed.
    counts_exactly = False
    generates = True  # a classifier writes nothing, so its whole window is for the prompt
    fixed_output_cap: int | None = None  # from the user's own parameters, which win
    max_concurrency: int | None = None
    engine = ""  # what runs the model, such as "onnxruntime 1.32"
    reasoning_room = 0  # output tokens to allow for hidden reasoning, on top of the answer
    media = MediaSupport()  # the images and files that it can be sent

    def __init__(self, spec: str, options: ModelOptions) -> None:
        self.spec = spec
        self.options = options
        self.tokenizer: Tokenizer = OFFLINE
        self.window = options.window
        # The server or the user gave the window. One from a price list is only advertised.
        self.window_is_certain = options.window is not None
        self.warnings: list[str] = []

    @property
    def settings(self) -> dict[str, Any]:
        """Whatever besides the spec can change a reply, as JSON. It is stored: no secrets."""
        return {"params": dict(self.options.params)} if self.options.params else {}

    async def describe(self) -> None:  # noqa: B027
        """Set the tokenizer and the window. Free, and needs no key: a dry run calls only this."""

    async def start(self) -> None:  # noqa: B027
        """Get ready for calls: check that there is a key, or download and load the weights."""

    async def close(self) -> None:  # noqa: B027
        """Release connections and memory."""

    @abstractmethod
    async def __call__(self, request: Request) -> Reply: ...

    def with_media_it_takes(self, request: Request) -> Request:
        fitted = edit_media(request, self.media.fit)
        if fitted is not request:
            self.warn(
                f"{self.spec} cannot be sent some of the images or files in these prompts. "
                "A note stands in for each, so its answers may differ from your application's."
            )
        return fitted

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    @property
    def caches(self) -> bool:
        """Whether a prefix that was sent before is cheaper the next time."""
        full, cached = Usage(10_000), Usage(10_000, cached_input_tokens=10_000)
        return (self.cost(cached) or 0.0) < (self.cost(full) or 0.0)

    @property
    def immediate(self) -> Backend:
        """The same model without a queue, for calls that the run cannot wait hours for."""
        return self

    def for_case(self, case: Case) -> Model:
        """Only a simulated model looks at the case."""
        return self

    def cost(self, usage: Usage) -> float | None:
        """US dollars for one call; None where the price is unknown."""
        if self.options.price:
            return self.options.price.cost(usage)
        return None if self.paid else 0.0
