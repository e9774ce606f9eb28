"""What every model behind HTTP shares. An adapter adds a payload, a parser and its SDK's client."""

from __future__ import annotations

import asyncio
import json
import re
from abc import abstractmethod
from collections.abc import Awaitable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import httpx2

from unrot.core.backend import Backend, ModelOptions
from unrot.core.errors import ContextOverflow, InputError, ProviderUnusable, TransientError
from unrot.core.media import edit_media, media_in, without_media
from unrot.core.reasoning import visible_text
from unrot.core.reply import Reply, Usage
from unrot.core.request import Message, Request
from unrot.dialects import stream_events
from unrot.dialects.sse import error_in
from unrot.dialects.usage import filled_the_window, names_its_tier
from unrot.dialects.wire import Json, broken_reply, decode
from unrot.models.connection import Response, network_error, new_client
from unrot.models.discovery import Server
from unrot.models.endpoint import Endpoint, first_variable, redact
from unrot.models.faults import FaultReader, Rejected
from unrot.models.params import Params
from unrot.models.prices import Listing, find_listing, seller_at

REASONING_ROOM = 8_000
NO_KEY = "no-key-needed"  # the SDKs insist on one
_DISCOVERY_SECONDS = 3.0


class HostedModel(Backend):
    default_url: ClassVar[str]
    url_variables: ClassVar[tuple[str, ...]]
    key_variables: tuple[str, ...]
    seller: ClassVar[str]  # whose price list applies at an address that no listed provider owns
    cap_names: ClassVar[tuple[str, ...]]  # what the API calls the output cap
    needs_key: ClassVar[bool] = True  # a cloud's SDK can find credentials itself
    has_batches: ClassVar[bool] = False

    def __init__(self, spec: str, options: ModelOptions) -> None:
        super().__init__(spec, options)
        self.name = spec.partition(":")[2]
        if not self.name:
            raise InputError(f"{spec!r} names no model. Write it like {spec}NAME.")
        source, address = first_variable(self.url_variables)
        if options.base_url:
            source, address = "The base URL", options.base_url
        self.endpoint = self.locate(address or self.default_url, source)
        self.is_official = self.endpoint.url == self.default_url
        if options.api_key_env:
            if not re.fullmatch(r"[A-Za-z_]\w{0,63}", options.api_key_env, re.ASCII):
                raise InputError("api_key_env takes the name of a variable, not the key itself.")
            self.key_variables = (options.api_key_env,)
        self.params = Params(options.params, self.cap_names)
        # The user's own cap is sent as it is, so that is what a call has to be allowed.
        self.reasoning_room = self.params.cap
        self.fixed_output_cap = self.params.cap or None
        self._weights = ""
        self._refused_media: set[int] = set()  # left out from then on, at every length alike
        self._http: httpx2.AsyncClient | None = None
        self._loop: asyncio.AbstractEventLoop | None = None

    @abstractmethod
    def payload(self, request: Request) -> Json:
        """The request's body, the user's parameters included."""

    @abstractmethod
    def parse(self, body: Json) -> Reply: ...

    @abstractmethod
    def connect(self, http: httpx2.AsyncClient) -> None:
        """Make the SDK's client, with its retries off."""

    @abstractmethod
    async def send(self, payload: Json) -> Response:
        """One attempt. An error status is returned; a failed connection raises."""

    @abstractmethod
    async def discover(self) -> Server: ...

    def join_stream(self, events: list[Json]) -> Json:
        """The body that the same call would have given unstreamed."""
        raise broken_reply("the reply is a stream, which was not asked for")

    async def release(self) -> None:
        """Close whatever `connect` opened besides the client that it was given."""

    def locate(self, address: str, source: str) -> Endpoint:
        return Endpoint.parse(address, source)

    def reasons(self) -> bool:
        """Whether the name or the parameters show that the model thinks before it answers."""
        return False

    @property
    def key(self) -> str:
        return first_variable(self.key_variables)[1]

    @property
    def auth_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    @property
    def headers(self) -> dict[str, str]:
        """Those that the user gave, in the address or as a parameter."""
        return self.endpoint.headers | self.params.headers

    @property
    def settings(self) -> dict[str, Any]:
        address = "" if self.is_official else self.endpoint.url
        known = {"base_url": address, "weights": self._weights, "params": self.params.stored}
        return {name: value for name, value in known.items() if value}

    @cached_property
    def listing(self) -> Listing | None:
        # At an unlisted address, a provider's model name most likely means a gateway to it.
        return find_listing(self.name, seller_at(self.endpoint.url) or self.seller)

    def cost(self, usage: Usage) -> float | None:
        if self.options.price:
            return self.options.price.cost(usage)
        if usage.cost_usd is not None:
            return usage.cost_usd
        if self.params.tier and not usage.tier:
            usage = replace(usage, tier=self.params.tier[1])
        return self.listing.cost(usage) if self.listing else None

    @property
    def caches(self) -> bool:
        return bool(self.engine) or super().caches  # self-hosted engines keep recent prefixes

    @property
    def charges_for_cache_writes(self) -> bool:
        plain, written = Usage(10_000), Usage(10_000, cache_write_tokens=10_000)
        return not self.engine and (self.cost(written) or 0.0) > (self.cost(plain) or 0.0)

    async def describe(self) -> None:
        server = await self.discover()
        self._weights = server.weights
        if server.warning:
            self.warn(server.warning)
        if server.engine:
            self.engine, self.listing = server.engine, None
            relayed = self.name.endswith(("-cloud", ":cloud"))  # by Ollama, to its paid service
            self.paid = bool(self.options.price) or relayed or not self.endpoint.is_loopback
        if not self.options.window:
            self.window = server.window or (self.listing.window if self.listing else None)
            self.window_is_certain = bool(server.window) and server.certain
        if self.reasons():
            self._make_room_for_reasoning()

    async def start(self) -> None:
        if self._loop is asyncio.get_running_loop():
            return
        needs_key = self.options.api_key_env or (self.needs_key and seller_at(self.endpoint.url))
        if needs_key and not self.key and not self.headers:
            raise ProviderUnusable(
                f"{self.spec} needs a key. Set {self.key_variables[0]} in the environment or in "
                "a .env file in the working directory."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise ProviderUnusable(
                f"{self._faults.key_variable} holds a character that no key has. Paste it again."
            )
        # Connections belong to one event loop, and a notebook's cells may each bring their own.
        self._http = new_client(self.endpoint, self.options.timeout)
        self.connect(self._http)
        self._loop = asyncio.get_running_loop()

    async def close(self) -> None:
        http, loop, self._http, self._loop = self._http, self._loop, None, None
        if http and loop is asyncio.get_running_loop():
            await http.aclose()
            await self.release()

    async def __call__(self, request: Request) -> Reply:
        await self.start()
        while True:
            if self._refused_media:
                request = edit_media(request, self._without_refused_media)
            payload = self.payload(request)
            response = await self._attempt(self.send(payload))
            if media_in(request) and self._faults.blames_media(response):
                self._refused_media.update(hash(media.source) for media in media_in(request))
                self.warn(
                    f"{self.spec} refused some of the images or files in these prompts. A note "
                    "stands in for each, so its answers may differ from your application's."
                )
                continue
            try:
                return self.read(response)
            except Rejected as rejection:  # nothing was billed
                self.learn(rejection, payload)

    def _without_refused_media(self, message: Message) -> Message:
        return without_media(message, lambda media: hash(media.source) in self._refused_media)

    def learn(self, rejection: Rejected, payload: Json) -> None:
        self.params.learn(rejection, payload)
        if "temperature" in self.params.refused:
            self.warn(f"{self.spec} refuses temperature 0, so its replies may vary.")

    async def body_of(self, sending: Awaitable[Response]) -> str:
        """For the API's other routes, whose faults are read as a model call's are."""
        response = await self._attempt(sending)
        if not 200 <= response.status < 300:
            raise self._faults.read(response)
        return response.text

    def quote(self, text: str) -> str:
        """A server's words, shortened and without secrets."""
        return self._faults.quote(text)

    def read(self, response: Response) -> Reply:
        """The reply in a response of either mode, whichever was asked for."""
        if not 200 <= response.status < 300:
            raise self._faults.read(response)
        body = decode(response.text)
        events = [body] if isinstance(body, dict) else stream_events(response.text)
        for event in events:
            if error := error_in(event):
                raise self._faults.read(Response(200, json.dumps(error), response.headers))
        try:
            if not events:
                raise broken_reply(f"not an API's reply: {self._faults.quote(response.text)}")
            body = body if isinstance(body, dict) else self.join_stream(events)
            reply = self.parse(body)
        except TransientError as fault:
            raise broken_reply(f"{self._faults.where}: {self._faults.quote(str(fault))}") from None
        if reply.usage and self.params.tier and names_its_tier(body, self.params.tier[0]):
            # Under load, a server answers at the standard tier and bills that one.
            reply = replace(reply, usage=replace(reply.usage, tier=reply.usage.tier or "default"))
        if filled_the_window(body):
            overflow = ContextOverflow(f"{self._faults.where} ran out of its context window.")
            overflow.usage = reply.usage
            raise overflow
        text = visible_text(reply.text)
        starved = reply.stop_reason == "output_cap" and not text.strip()
        thought = text != reply.text or (reply.usage and reply.usage.reasoning_tokens)
        if thought or (starved and reply.usage and reply.usage.output_tokens > 8):
            self._make_room_for_reasoning()
        return replace(reply, text=text)

    async def fetch(
        self, url: str, body: Json | None = None, headers: dict[str, str] | None = None
    ) -> Any:
        """For discovery: a route's JSON, or None for any failure."""
        try:
            async with asyncio.timeout(_DISCOVERY_SECONDS), new_client(self.endpoint, None) as http:
                response = await http.request(
                    "GET" if body is None else "POST",
                    url,
                    json=body,
                    params=self.endpoint.query,
                    headers=self.auth_headers | (headers or {}) | self.headers,
                )
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError):
            return None
        return decode(response.text) if response.is_success else None

    @property
    def _faults(self) -> FaultReader:
        variable, key = first_variable(self.key_variables)
        secrets = [key, *self.endpoint.secrets, *self.params.secrets]
        return FaultReader(
            self.spec if self.is_official else f"{self.spec} at {self.endpoint.url}",
            variable or self.key_variables[0],
            lambda text: redact(text, secrets),
        )

    async def _attempt(self, sending: Awaitable[Response]) -> Response:
        try:
            # One deadline for the whole call, since keep-alive bytes defeat a read time-out.
            async with asyncio.timeout(self.options.timeout):
                return await sending
        except Exception as error:
            cause = network_error(error)
            if cause is None:
                raise
        where, detail = self._faults.where, self._faults.quote(str(cause) or type(cause).__name__)
        # Raised out here so that no traceback carries the SDK's request, key and all.
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            raise TransientError(f"Cannot reach {where}: {detail}")
        if isinstance(cause, TimeoutError | httpx2.TimeoutException):
            raise broken_reply(f"{where} gave no reply in {self.options.timeout:g} s.")
        raise broken_reply(f"The connection to {where} broke: {detail}")

    def _make_room_for_reasoning(self) -> None:
        if not self.params.cap:
            self.reasoning_room = min(REASONING_ROOM, (self.window or 10**9) // 4)
