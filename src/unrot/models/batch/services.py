"""OpenAI's and Anthropic's batch APIs, behind one shape."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from datetime import datetime
from typing import IO, Any, ClassVar

import httpx2

from unrot.core.errors import ProviderUnusable
from unrot.dialects import stream_events
from unrot.dialects.wire import Json, count_at, decode, encode, object_at, objects_at, text_at
from unrot.models.batch.journal import SubmittedBatch
from unrot.models.connection import Response
from unrot.models.sdk import SdkCall, SdkModel

_CLOCK_SKEW = 120.0
_ANTHROPIC_STATUS = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
}


class Service(ABC):
    most_requests: ClassVar[int]
    most_bytes: ClassVar[int]

    def __init__(self, model: SdkModel) -> None:
        self.model = model

    @abstractmethod
    def line(self, request_id: str, payload: Json) -> bytes: ...

    async def upload(self, lines: IO[bytes]) -> str | None:
        """Where the requests go up before the batch is made: their file's id. Costs nothing."""
        return None

    @abstractmethod
    async def create(self, entry: SubmittedBatch, lines: IO[bytes]) -> str: ...

    @abstractmethod
    async def find(self, entry: SubmittedBatch) -> list[str]:
        """Recent batches that could be the one whose confirmation was lost."""

    @abstractmethod
    async def results(self, batch_id: str) -> dict[str, Response] | None:
        """By request id; None while the batch runs. Requests that expired are left out."""

    async def _get(self, path: str) -> str:
        return await self._call(lambda sdk: sdk.get(path, cast_to=httpx2.Response))

    async def _post(self, path: str, content: bytes) -> Any:
        return decode(
            await self._call(lambda sdk: sdk.post(path, cast_to=httpx2.Response, content=content))
        )

    async def _call(self, call: SdkCall) -> str:
        return await self.model.body_of(self.model.through_sdk(call))


class OpenAIBatches(Service):
    most_requests = 50_000
    most_bytes = 195_000_000

    def line(self, request_id: str, payload: Json) -> bytes:
        return encode(
            {"custom_id": request_id, "method": "POST", "url": self._url, "body": payload}
        )

    async def upload(self, lines: IO[bytes]) -> str:
        async def send(sdk: Any) -> Any:
            file = ("requests.jsonl", lines)
            return (
                await sdk.files.with_raw_response.create(file=file, purpose="batch")
            ).http_response

        return text_at(decode(await self._call(send)), "id")

    async def create(self, entry: SubmittedBatch, lines: IO[bytes]) -> str:
        body = {"input_file_id": entry.file_id, "endpoint": self._url, "completion_window": "24h"}
        return text_at(await self._post("/batches", encode(body)), "id")

    async def find(self, entry: SubmittedBatch) -> list[str]:
        recent = objects_at(decode(await self._get("/batches?limit=100")), "data")
        return [
            text_at(each, "id") for each in recent if each.get("input_file_id") == entry.file_id
        ]

    async def results(self, batch_id: str) -> dict[str, Response] | None:
        batch = decode(await self._get(f"/batches/{batch_id}"))
        status = text_at(batch, "status")
        if status == "failed":
            reason = self.model.quote(text_at(batch, "errors", "data", 0, "message"))
            kind = text_at(batch, "errors", "data", 0, "code")
            is_full = kind == "token_limit_exceeded" or "enqueued token" in reason.lower()
            raise (QueueFull if is_full else BatchRefused)(
                f"The provider refused batch {batch_id}: {reason}"
            )
        if status not in ("completed", "expired", "cancelled"):
            return None
        found = {}
        for file_id in filter(
            None, (text_at(batch, f"{kind}_file_id") for kind in ("error", "output"))
        ):
            for row in stream_events(await self._get(f"/files/{file_id}/content")):
                if code := count_at(row, "response", "status_code"):
                    body = json.dumps(object_at(row, "response", "body"))
                    found[text_at(row, "custom_id")] = Response(code, body)
        return found

    @property
    def _url(self) -> str:
        return f"/v1{self.model.route}"


class AnthropicBatches(Service):
    most_requests = 100_000
    most_bytes = 250_000_000
    _ROUTE = "/v1/messages/batches"

    def line(self, request_id: str, payload: Json) -> bytes:
        return encode({"custom_id": request_id, "params": payload})

    async def create(self, entry: SubmittedBatch, lines: IO[bytes]) -> str:
        listed = lines.read().rstrip().replace(b"\n", b",")
        return text_at(await self._post(self._ROUTE, b'{"requests":[' + listed + b"]}"), "id")

    async def find(self, entry: SubmittedBatch) -> list[str]:
        def could_be(batch: Json) -> bool:
            created = datetime.fromisoformat(text_at(batch, "created_at")).timestamp()
            size = sum(object_at(batch, "request_counts").values())
            return bool(size == len(entry.requests) and created > entry.started - _CLOCK_SKEW)

        recent = objects_at(decode(await self._get(f"{self._ROUTE}?limit=100")), "data")
        return [text_at(batch, "id") for batch in reversed(recent) if could_be(batch)]

    async def results(self, batch_id: str) -> dict[str, Response] | None:
        batch = decode(await self._get(f"{self._ROUTE}/{batch_id}"))
        if text_at(batch, "processing_status") != "ended":
            return None
        found = {}
        for row in stream_events(await self._get(f"{self._ROUTE}/{batch_id}/results")):
            result, request_id = object_at(row, "result"), text_at(row, "custom_id")
            if result.get("type") == "succeeded":
                found[request_id] = Response(200, json.dumps(result.get("message")))
            elif result.get("type") == "errored":
                error = object_at(result, "error")
                status = _ANTHROPIC_STATUS.get(text_at(error, "error", "type"), 500)
                found[request_id] = Response(status, json.dumps(error))
        return found


class BatchRefused(ProviderUnusable):
    """The whole batch was turned down, and nothing in it was billed."""


class QueueFull(BatchRefused):
    """With this batch, the account would have had too many tokens waiting."""
