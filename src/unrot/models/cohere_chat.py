"""`cohere:`, version 2 of Cohere's chat API."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote

import httpx2

from unrot.core.errors import missing_extra
from unrot.core.reply import Reply
from unrot.core.request import Request
from unrot.dialects.cohere import MEDIA, read_reply, write_request
from unrot.dialects.wire import (
    Json,
    count_at,
    decode,
    dig,
    encode,
)
from unrot.models.connection import Response, tls_context
from unrot.models.discovery import Server
from unrot.models.endpoint import Endpoint
from unrot.models.hosted import NO_KEY, HostedModel

if TYPE_CHECKING:
    import httpx

# The SDK has no public way to a response's own text, so a hook of its HTTP client leaves it here.
_received: ContextVar[Response | None] = ContextVar("received", default=None)


class CohereChat(HostedModel):
    default_url = "https://api.cohere.com"
    url_variables = ("CO_API_URL",)
    key_variables: tuple[str, ...] = ("CO_API_KEY", "COHERE_API_KEY")
    seller = "cohere"
    cap_names = ("max_tokens",)
    media = MEDIA
    _connections: httpx.AsyncClient | None = None

    def locate(self, address: str, source: str) -> Endpoint:
        endpoint = Endpoint.parse(address, source)
        return replace(endpoint, url=endpoint.root.removesuffix("/v2"))

    def reasons(self) -> bool:
        mode = dig(self.params.given, "thinking", "type")
        return bool(mode == "enabled" if mode else "reasoning" in self.name)

    def payload(self, request: Request) -> Json:
        ours = {"model": self.name, "temperature": 0, "max_tokens": request.max_output_tokens}
        return self.params.apply(write_request(request) | ours) | {"stream": False}

    def parse(self, body: Json) -> Reply:
        return read_reply(body)

    def connect(self, http: httpx2.AsyncClient) -> None:
        try:
            import cohere
            import httpx  # this SDK's own client, which is not httpx2
        except ImportError:
            raise missing_extra("cohere:", "cohere") from None

        self._connections = httpx.AsyncClient(
            verify=tls_context(), trust_env=http.trust_env, event_hooks={"response": [_keep]}
        )
        self._client = cohere.AsyncClientV2(
            self.key or NO_KEY,
            base_url=self.endpoint.url,
            timeout=self.options.timeout,
            max_retries=0,
            httpx_client=self._connections,
        )

    async def send(self, payload: Json) -> Response:
        import httpx

        _received.set(None)
        try:
            await self._client.chat(
                model=self.name,
                messages=[],
                request_options={
                    "additional_body_parameters": decode(encode(payload).decode()),  # valid UTF-8
                    "additional_headers": self.headers,
                    "additional_query_parameters": self.endpoint.query,
                },
            )
        except httpx.RequestError as error:
            twin = getattr(httpx2, type(error).__name__, httpx2.RequestError)
            raise twin(str(error)) from None
        except Exception:
            if _received.get() is None:
                raise
        response = _received.get()
        assert response is not None
        return response

    async def release(self) -> None:
        if self._connections:
            await self._connections.aclose()

    async def discover(self) -> Server:
        if self.is_official and not self.key:
            return Server()
        model = await self.fetch(f"{self.endpoint.url}/v1/models/{quote(self.name)}")
        return Server(window=count_at(model, "context_length"))


async def _keep(response: httpx.Response) -> None:
    await response.aread()
    _received.set(Response(response.status_code, response.text, dict(response.headers)))
