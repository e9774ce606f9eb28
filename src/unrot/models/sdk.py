"""What OpenAI's and Anthropic's SDKs share: their clients are made and called alike."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

import httpx2

from unrot.core.backend import ModelOptions
from unrot.core.reply import Reply
from unrot.dialects import Dialect
from unrot.dialects.wire import Json, encode
from unrot.models.connection import Response, response_of
from unrot.models.hosted import NO_KEY, HostedModel

SdkCall = Callable[[Any], Awaitable[httpx2.Response]]  # takes the SDK's client


class SdkModel(HostedModel):
    dialect: ClassVar[Dialect]
    route: ClassVar[str]

    def __init__(self, spec: str, options: ModelOptions) -> None:
        super().__init__(spec, options)
        self.media = self.dialect.media

    def parse(self, body: Json) -> Reply:
        return self.dialect.reply(body)

    def join_stream(self, events: list[Json]) -> Json:
        return self.dialect.assemble(events)

    @abstractmethod
    def import_sdk(self) -> tuple[type[Any], type[Any]]:
        """The SDK's client class, and the exception that it raises for an error status."""

    def connect(self, http: httpx2.AsyncClient) -> None:
        client_class, self._status_error = self.import_sdk()
        self._client = client_class(
            api_key=self.key or NO_KEY,
            base_url=self.endpoint.url,
            default_headers=self.auth_headers | self.headers,
            default_query=self.endpoint.query,
            timeout=http.timeout,
            max_retries=0,
            http_client=http,
        )

    async def send(self, payload: Json) -> Response:
        # The typed methods copy a long prompt, and raise on the shapes that other servers give.
        return await self.through_sdk(
            lambda sdk: sdk.post(self.route, cast_to=httpx2.Response, content=encode(payload))
        )

    async def through_sdk(self, call: SdkCall) -> Response:
        try:
            response = await call(self._client)
        except self._status_error as error:
            response = error.response
        return response_of(response)
