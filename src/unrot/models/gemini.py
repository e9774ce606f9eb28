"""`gemini:`, the Gemini Developer API."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from urllib.parse import quote

import httpx2
from pydantic.alias_generators import to_camel

from unrot.core.backend import ModelOptions
from unrot.core.errors import missing_extra
from unrot.core.reply import Reply
from unrot.core.request import Original, Request
from unrot.dialects import gemini
from unrot.dialects.wire import (
    Json,
    count_at,
    object_at,
)
from unrot.models.connection import Response, response_of, tls_context
from unrot.models.discovery import Server
from unrot.models.endpoint import Endpoint
from unrot.models.hosted import NO_KEY, HostedModel
from unrot.models.params import GEMINI_3_OR_LATER, take_group

# Every other parameter belongs in the generation config.
_TOP_LEVEL = ("safetySettings", "toolConfig", "cachedContent", "serviceTier", "tools", "labels")
_THINKS = re.compile(r"gemini-(?:2\.5|[3-9]|\w+-latest)")


class Gemini(HostedModel):
    default_url = "https://generativelanguage.googleapis.com"
    url_variables = ("GOOGLE_GEMINI_BASE_URL",)
    key_variables: tuple[str, ...] = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    seller = "google"
    api_version = "v1beta"
    cap_names = ("maxOutputTokens",)
    media = gemini.MEDIA

    def __init__(self, spec: str, options: ModelOptions) -> None:
        given = dict(options.params)
        given |= take_group(given, "generationConfig") | take_group(given, "generation_config")
        params = {
            name if name.startswith("extra_") or "_" not in name else to_camel(name): value
            for name, value in given.items()
        }
        params.pop("stream", None)
        super().__init__(spec, replace(options, params=params))
        self.name = self.name.removeprefix("models/")
        # By call id. A task may build its turns anew, and the API wants their signatures back.
        self._originals: dict[str, Original | None] = {}

    def locate(self, address: str, source: str) -> Endpoint:
        endpoint = Endpoint.parse(address, source)
        return replace(endpoint, url=endpoint.root.removesuffix(f"/{self.api_version}"))

    def reasons(self) -> bool:
        config = object_at(self.params.given, "thinkingConfig")
        budget = config.get("thinking_budget", config.get("thinkingBudget"))
        return budget != 0 and bool(config or _THINKS.search(self.name))

    @property
    def auth_headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.key} if self.key else {}

    def payload(self, request: Request) -> Json:
        is_recent = bool(GEMINI_3_OR_LATER.search(self.name))
        temperature = None if is_recent else 0
        ours = {"temperature": temperature, "maxOutputTokens": request.max_output_tokens}
        config = self.params.apply(ours)
        turns = tuple(
            replace(m, original=m.original or self._originals.get(m.tool_calls[0].id))
            if m.tool_calls
            else m
            for m in request.messages
        )
        body = gemini.write_request(replace(request, messages=turns), takes_ids=is_recent)
        body["generationConfig"] = config
        return body | {name: config.pop(name) for name in _TOP_LEVEL if name in config}

    def parse(self, body: Json) -> Reply:
        reply = gemini.read_reply(body)
        self._originals |= {call.id: reply.original for call in reply.tool_calls[:1]}
        return reply

    def credentials(self) -> Json:
        return {"vertexai": False, "api_key": self.key or NO_KEY}

    def connect(self, http: httpx2.AsyncClient) -> None:
        try:
            from google.genai import Client, types
        except ImportError:
            raise missing_extra(self.spec, self.spec.partition(":")[0]) from None

        http.params = self.endpoint.query
        options = types.HttpOptions(
            base_url=self.endpoint.url,
            api_version=self.api_version,
            headers=self.headers,
            httpx_async_client=http,
            client_args={"verify": tls_context()},
            async_client_args={"verify": tls_context(), "ssl": tls_context()},
        )
        self._client = Client(**self.credentials(), http_options=options)

    async def send(self, payload: Json) -> Response:
        from google.genai import errors, types

        # The body replaces the placeholder as it is, and the reply comes back unparsed.
        config = types.GenerateContentConfig(
            http_options=types.HttpOptions(extra_body=payload),
            should_return_http_response=True,
            automatic_continuation=False,  # each continuation would be billed unseen
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        try:
            result = await self._client.aio.models.generate_content(
                model=self.name, contents="-", config=config
            )
        except errors.APIError as error:
            if isinstance(error.response, httpx2.Response):
                return response_of(error.response)
            return Response(error.code, json.dumps(error.details))
        raw = result.sdk_http_response
        return Response(200, (raw and raw.body) or "")

    async def discover(self) -> Server:
        if self.is_official and not self.key:
            return Server()
        models = f"{self.endpoint.url}/{self.api_version}/models"
        model = await self.fetch(f"{models}/{quote(self.name)}")
        return Server(window=count_at(model, "inputTokenLimit"))
