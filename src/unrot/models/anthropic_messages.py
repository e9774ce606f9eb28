"""`anthropic:`, the Messages API."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from unrot.core.request import Request
from unrot.dialects import ANTHROPIC
from unrot.dialects.caching import CLAUDE_BREAKPOINT, with_breakpoints
from unrot.dialects.wire import Json, count_at, dig
from unrot.models.discovery import Server, identify
from unrot.models.endpoint import Endpoint
from unrot.models.prices import seller_at
from unrot.models.sdk import SdkModel

_DEFAULT_CAP = 4_096  # the API requires one
_LARGEST_UNSTREAMED_CAP = 21_333  # as in the SDK: longer replies outlast an idle connection
_DISCOVERY_VERSION = "2026-10-21"  # the SDK's, which a dry run does not import
_MAY_THINK_UNASKED = re.compile(r"claude-(?:fable|mythos|[a-z]+-[5-9])")


class AnthropicMessages(SdkModel):
    default_url = "https://api.anthropic.com"
    url_variables = ("ANTHROPIC_BASE_URL",)
    key_variables: tuple[str, ...] = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    seller = "anthropic"
    has_batches = True
    cap_names = ("max_tokens",)
    dialect = ANTHROPIC
    route = ANTHROPIC.route

    def locate(self, address: str, source: str) -> Endpoint:
        endpoint = Endpoint.parse(address, source)
        return replace(endpoint, url=endpoint.root)  # the route brings its own /v1

    def reasons(self) -> bool:
        if mode := dig(self.params.given, "thinking", "type"):
            return bool(mode != "disabled")
        return bool(_MAY_THINK_UNASKED.search(self.name))

    def payload(self, request: Request) -> Json:
        body = ANTHROPIC.write_request(request)
        thinking = count_at(self.params.given, "thinking", "budget_tokens")
        cap = request.max_output_tokens or _DEFAULT_CAP
        cap += thinking if cap <= thinking else 0  # the API refuses a cap within that budget
        if self.caches and not self.engine:
            turns = body["messages"]
            body["messages"] = with_breakpoints(turns, request, "text", CLAUDE_BREAKPOINT)
        ours = {
            "model": self.name,
            **body,
            "max_tokens": cap,
            # Anthropic's own API refuses it, while self-hosted servers sample without it.
            "temperature": 0 if self.engine else None,
            "stream": (self.params.cap or cap) > _LARGEST_UNSTREAMED_CAP or None,
        }
        return self.params.apply(ours)

    def import_sdk(self) -> tuple[type[Any], type[Any]]:
        import anthropic

        return anthropic.AsyncAnthropic, anthropic.APIStatusError

    @property
    def auth_headers(self) -> dict[str, str]:
        # Compatible servers may know only the header of the API's earlier versions.
        older = {"X-Api-Key": self.key} if self.key and not self.is_official else {}
        return super().auth_headers | older

    async def discover(self) -> Server:
        models = f"{self.endpoint.url}/v1/models"
        hosted = seller_at(self.endpoint.url)
        if hosted and not self.key:
            return Server()
        version = {"anthropic-version": _DISCOVERY_VERSION}
        model = await self.fetch(f"{models}/{quote(self.name, safe='')}", headers=version)
        if (window := count_at(model, "max_input_tokens")) or hosted:
            return Server(window=window)
        return await identify(self.fetch, self.endpoint, self.name, models)
