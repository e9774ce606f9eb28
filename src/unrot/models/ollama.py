"""`ollama:`, on the native route: only there can the window be set and truncation turned off."""

from __future__ import annotations

from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx2

from unrot.core.backend import ModelOptions
from unrot.core.errors import ContextOverflow
from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.dialects import ollama
from unrot.dialects.wire import (
    Json,
    count_at,
    dig,
    encode,
    object_at,
    text_at,
)
from unrot.models.connection import Response, response_of
from unrot.models.discovery import OLLAMA, Server
from unrot.models.endpoint import Endpoint
from unrot.models.hosted import HostedModel
from unrot.models.params import take_group

_PORT = 11434
# Every other parameter belongs in "options".
_TOP_LEVEL = ("think", "format", "keep_alive", "stream", "truncate", "shift")
_SMALLEST_CONTEXT = 4_096
_OTHER_TOKENIZER = 1.5  # room for a model that counts more tokens than we do


class Ollama(HostedModel):
    default_url = f"http://127.0.0.1:{_PORT}"
    url_variables = ("OLLAMA_HOST",)
    key_variables: tuple[str, ...] = ("OLLAMA_API_KEY",)
    seller = "ollama"
    cap_names = ("num_predict",)
    media = ollama.MEDIA

    def __init__(self, spec: str, options: ModelOptions) -> None:
        params = dict(options.params)
        params |= take_group(params, "options")
        window = count_at(params, "num_ctx") or options.window
        super().__init__(spec, replace(options, params=params, window=window))
        self._context = window or _SMALLEST_CONTEXT
        self._thinks = False

    def locate(self, address: str, source: str) -> Endpoint:
        bare = "://" not in address  # as OLLAMA_HOST usually is
        endpoint = Endpoint.parse(f"http://{address}" if bare else address, source)
        url = endpoint.root.removesuffix("/api")
        return replace(endpoint, url=f"{url}:{_PORT}" if bare and not urlsplit(url).port else url)

    def reasons(self) -> bool:
        return bool(self.params.given.get("think", self._thinks))

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | ({"num_ctx": self.window} if self.options.window else {})

    async def discover(self) -> Server:
        shown = await self.fetch(f"{self.endpoint.url}/api/show", {"model": self.name})
        info = object_at(shown, "model_info")
        largest = count_at(info, f"{text_at(info, 'general.architecture')}.context_length")
        self._thinks = "thinking" in str(dig(shown, "capabilities"))
        if self.options.window and 0 < largest < self.options.window:
            self.window = largest
            self.warn(f"{self.spec} holds only {largest:,} tokens, so that is the window.")
        return Server(OLLAMA, largest)

    async def __call__(self, request: Request) -> Reply:
        # Ollama allocates the whole context and reloads the model when it changes, so it starts
        # small and only grows.
        counted = self.tokenizer.count_request(request) * _OTHER_TOKENIZER
        needed = counted + (self.params.cap or request.max_output_tokens or 0)
        self._grow_to(needed)
        sent_with = self._context
        try:
            return await super().__call__(request)
        except ContextOverflow:
            self._grow_to(self.window or needed * 4)
            if self._context == sent_with:
                raise
        return await super().__call__(request)

    def payload(self, request: Request) -> Json:
        options = self.params.apply(
            {
                "stream": False,
                "truncate": False,
                "shift": False,
                "temperature": 0,
                "num_ctx": self._context,
                "num_predict": request.max_output_tokens,
            }
        )
        top = {name: options.pop(name) for name in _TOP_LEVEL if name in options}
        return {"model": self.name} | ollama.write_request(request) | top | {"options": options}

    def parse(self, body: Json) -> Reply:
        return ollama.read_reply(body)

    def join_stream(self, events: list[Json]) -> Json:
        return ollama.assemble(events)

    def connect(self, http: httpx2.AsyncClient) -> None:
        self._client = http

    async def send(self, payload: Json) -> Response:
        response = await self._client.post(
            f"{self.endpoint.url}/api/chat",
            content=encode(payload),
            params=self.endpoint.query,
            headers={"content-type": "application/json"} | self.auth_headers | self.headers,
        )
        return response_of(response)

    def _grow_to(self, tokens: float) -> None:
        while self._context < tokens and not self.options.window:
            self._context *= 2
        self._context = min(self._context, self.window or self._context)
