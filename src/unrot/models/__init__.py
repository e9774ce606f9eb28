"""Models by name. A provider's module is imported only when a spec names it."""

from __future__ import annotations

from collections.abc import Callable
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, cast

from unrot.core.backend import Backend, ModelOptions
from unrot.core.errors import InputError
from unrot.core.tokens import OfflineTokenizer, Tokenizer

__all__ = ["load_tokenizer", "open_model"]

Provider = Callable[[str, ModelOptions], Backend]

_PLUGIN_GROUP = "unrot.providers"
_BUILT_IN = {
    "openai": "unrot.models.openai_chat:OpenAIChat",
    "anthropic": "unrot.models.anthropic_messages:AnthropicMessages",
    "openai-responses": "unrot.models.openai_responses:OpenAIResponses",
    "azure": "unrot.models.azure:AzureChat",
    "gemini": "unrot.models.gemini:Gemini",
    "cohere": "unrot.models.cohere_chat:CohereChat",
    "ollama": "unrot.models.ollama:Ollama",
    "local": "unrot.models.local:LocalModel",
    "hf": "unrot.models.hf:open_hf",
    "python": "unrot.models.function:open_function",
    "fake": "unrot.models.fake:FakeModel",
}


def open_model(
    model: str | Backend | Callable[..., Any], options: ModelOptions | None = None
) -> Backend:
    """The backend for a `provider:name` spec or a function. It makes no call and needs no key."""
    options = options or ModelOptions()
    if isinstance(model, Backend):
        return model
    if callable(model):
        from unrot.models.function import FunctionModel

        return FunctionModel(model, options)
    if not isinstance(model, str):
        raise InputError(
            f"A model is a spec like openai:gpt-4.1-mini or a function, not {model!r}."
        )
    prefix, _, name = model.partition(":")
    prefix = prefix.strip().lower()
    return _provider(prefix, model)(f"{prefix}:{name.strip()}", options)


def load_tokenizer(name: str) -> Tokenizer:
    """The tokenizer whose `name` a run stored."""
    if name in ("o200k_base", "cl100k_base"):
        return OfflineTokenizer(name)
    if name.startswith("hf:"):
        from unrot.models.chat_tokenizer import ChatTokenizer

        return ChatTokenizer(name.removeprefix("hf:"))
    raise InputError(f"Unknown tokenizer {name!r}. Choose o200k_base, cl100k_base or hf:REPO.")


def _provider(prefix: str, spec: str) -> Provider:
    if prefix in _BUILT_IN:
        return cast(Provider, resolve_name(_BUILT_IN[prefix]))
    plugins = entry_points(group=_PLUGIN_GROUP)
    if prefix not in plugins.names:
        known = ", ".join([*_BUILT_IN, *sorted(plugins.names - _BUILT_IN.keys())])
        raise InputError(
            f"The model {spec!r} names no known provider. Write provider:name, such as "
            f"openai:gpt-4.1-mini. Providers: {known}."
        )
    try:
        return cast(Provider, plugins[prefix].load())
    except Exception as error:
        raise InputError(
            f"The plug-in for {prefix}: ({plugins[prefix].value}) failed to load: {error}"
        ) from error
