"""The client and the model knowledge that OpenAI's two APIs share."""

from __future__ import annotations

import re
from typing import Any, ClassVar

from unrot.core.backend import ModelOptions
from unrot.core.request import Request
from unrot.core.tokens import OfflineTokenizer
from unrot.dialects.caching import CLAUDE_BREAKPOINT, with_breakpoints
from unrot.dialects.wire import Json, dig
from unrot.models.discovery import Server, from_model_list, identify
from unrot.models.params import GEMINI_3_OR_LATER
from unrot.models.prices import seller_at
from unrot.models.sdk import SdkModel

_OPENAI_REASONER = re.compile(r"(?:^|/|ft:)(?:o\d|gpt-(?:[5-9]|\d\d(?!-turbo))(?!.*chat))")
_OTHER_REASONER = re.compile(
    r"gpt-oss|\br1\b|qwq|reasoner|thinking|magistral|gemini-(?:2\.5|[3-9])"
)
_EXPLICIT = {"mode": "explicit"}
_CL100K = re.compile(r"gpt-(?:3\.?5|4(?:$|-))")


class OpenAIBase(SdkModel):
    default_url = "https://api.openai.com/v1"
    url_variables: ClassVar[tuple[str, ...]] = ("OPENAI_BASE_URL",)
    key_variables: tuple[str, ...] = ("OPENAI_API_KEY",)
    seller = "openai"
    has_batches = True

    def __init__(self, spec: str, options: ModelOptions) -> None:
        super().__init__(spec, options)
        self.is_openrouter = f".{self.endpoint.host}".endswith(".openrouter.ai")
        if self.is_openrouter and not options.api_key_env:
            self.key_variables = ("OPENROUTER_API_KEY", *self.key_variables)
        if _CL100K.match(self.name):
            self.tokenizer = OfflineTokenizer("cl100k_base")

    @property
    def is_openai_reasoner(self) -> bool:
        return bool(_OPENAI_REASONER.search(self.name.lower()))

    def reasons(self) -> bool:
        given = self.params.given
        if effort := given.get("reasoning_effort") or dig(given, "reasoning", "effort"):
            return bool(effort != "none")
        return self.is_openai_reasoner or bool(_OTHER_REASONER.search(self.name.lower()))

    def defaults(self) -> Json:
        refuses_one = self.is_openai_reasoner and self.reasons()
        return {
            "model": self.name,
            "temperature": None if refuses_one or GEMINI_3_OR_LATER.search(self.name) else 0,
            "store": False,
            # OpenRouter may otherwise cut the middle of a long prompt, which would look like rot.
            "plugins": [{"id": "context-compression", "enabled": False}]
            if self.is_openrouter
            else None,
            # The default mode pays the write premium on every prompt, used again or not.
            "prompt_cache_options": _EXPLICIT if self._sets_breakpoints else None,
        }

    def cacheable(self, turns: list[Json], request: Request, part_type: str) -> list[Json]:
        # Claude caches only what is marked, also behind OpenRouter or a LiteLLM gateway.
        if "claude" in self.name.lower() and self.caches and not self.engine:
            return with_breakpoints(turns, request, part_type, CLAUDE_BREAKPOINT)
        if not self._sets_breakpoints:
            return turns
        return with_breakpoints(turns, request, part_type, {"prompt_cache_breakpoint": _EXPLICIT})

    @property
    def _sets_breakpoints(self) -> bool:
        refused = "prompt_cache_options" in self.params.refused
        return self.is_openai_reasoner and not refused and self.charges_for_cache_writes

    def import_sdk(self) -> tuple[type[Any], type[Any]]:
        import openai

        return openai.AsyncOpenAI, openai.APIStatusError

    async def discover(self) -> Server:
        models = f"{self.endpoint.url}/models"
        if self.is_openrouter:
            return from_model_list(await self.fetch(models), self.name)
        if seller_at(self.endpoint.url):
            return Server()
        return await identify(self.fetch, self.endpoint, self.name, models)
