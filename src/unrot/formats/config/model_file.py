"""niah's model config: which API to call, where, and with what parameters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from os.path import expanduser, isfile  # unlike Path's methods, these take any text
from pathlib import Path
from typing import Any

from pydantic import Field

from unrot.formats.config.source import ConfigBlock, Source, unknown

_USUAL_FOLDER = Path("configs/models")
FAKE = "fake"
_PROVIDERS = {
    ("openai-python", "chat_completions"): "openai",
    ("openai-python", "responses"): "openai-responses",
    ("anthropic-python", "messages"): "anthropic",
    ("cohere-python", "chat"): "cohere",
    ("fake", "fake"): FAKE,
}


class RuntimeBlock(ConfigBlock):
    sdk: str
    api: str
    state: str = "manual_rolling"


class ClientBlock(ConfigBlock, extra="allow"):
    api_key_env: str | None = None
    base_url: str | None = None
    base_url_env: str | None = None
    timeout: float | None = Field(None, gt=0)


class RequestBlock(ConfigBlock, extra="allow"):
    model: str = Field(min_length=1)
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = None
    stream: bool = False
    timeout: float | None = Field(None, gt=0)  # the SDKs take it here, and do not send it


class PricingBlock(ConfigBlock):
    input: float = Field(ge=0)
    output: float = Field(ge=0)


class ModelFile(ConfigBlock):
    id: str = Field(min_length=1)
    runtime: RuntimeBlock
    client: ClientBlock = Field(default_factory=ClientBlock)
    request: RequestBlock
    agent: dict[str, Any] = Field(default_factory=dict)
    pricing: PricingBlock | None = None

    @property
    def provider(self) -> str:
        return _PROVIDERS[self.runtime.sdk, self.runtime.api]

    @property
    def params(self) -> dict[str, Any]:
        return self.request.model_dump(exclude={"model", "stream", "timeout"}, exclude_none=True)


_KNOWN_KEYS = {
    "": list(ModelFile.model_fields),
    "runtime": list(RuntimeBlock.model_fields),
    "pricing": list(PricingBlock.model_fields),
}


def find_model_file(name: str, folders: Sequence[str | Path]) -> Path | None:
    places = [Path(folder).expanduser() for folder in (_USUAL_FOLDER, *folders)]
    named = [place / f"{name}{suffix}" for suffix in (".yaml", ".yml") for place in places]
    return next(filter(isfile, [Path(expanduser(name)), *named]), None)  # noqa: PTH111


def read_model_file(source: Source, warnings: list[str]) -> ModelFile:
    with source.checking(_KNOWN_KEYS):
        model = ModelFile.model_validate(source.data)
    if (model.runtime.sdk, model.runtime.api) not in _PROVIDERS:
        pairs = ", ".join(f"{sdk} with {api}" for sdk, api in _PROVIDERS)
        given = f"{model.runtime.sdk} with {model.runtime.api}"
        raise source.fault(["runtime"], f"there is no provider {given}. Choose from {pairs}")
    for key in model.client.model_extra or {}:
        # Going on without one of these would send the prompts to the wrong place.
        if any(word in key.lower() for word in ("url", "base", "endpoint", "host", "key")):
            raise source.fault(["client", key], unknown("key", key, list(ClientBlock.model_fields)))
    if "extra_query" in model.params:
        raise source.fault(["request", "extra_query"], "put the query in client.base_url instead")
    warnings += [source.about(keys, problem) for keys, problem in _without_effect(model)]
    return model


def _without_effect(model: ModelFile) -> Iterator[tuple[list[str], str]]:
    known = ", ".join(ClientBlock.model_fields)
    for key in model.client.model_extra or {}:
        yield ["client", key], f"has no effect; those that do are {known}"
    if model.agent:
        yield ["agent"], "has no effect"
    if model.runtime.state != RuntimeBlock.model_fields["state"].default:
        yield ["runtime", "state"], "has no effect"
    if model.request.stream:
        yield ["request", "stream"], "is not sent. To stream, give the run `params: {stream: true}`"
