"""The HTTP client of a hosted model, and the responses and network errors that come out of it."""

from __future__ import annotations

import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

import httpx2

from unrot.models.endpoint import Endpoint

_CONNECT_SECONDS = 10.0


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case


def response_of(response: httpx2.Response) -> Response:
    return Response(response.status_code, response.text, dict(response.headers))


def new_client(endpoint: Endpoint, timeout: float | None) -> httpx2.AsyncClient:
    # Plain HTTP to this machine checks no certificate, so none is loaded.
    is_plain = endpoint.is_loopback and endpoint.url.startswith("http:")
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(timeout, connect=_CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=256),
        follow_redirects=False,
        verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else tls_context(),
        trust_env=not endpoint.is_loopback,  # this machine is never behind a proxy
    )


@cache
def tls_context() -> ssl.SSLContext:
    """Loading the certificates takes up to 0.1 s, which each new client would otherwise pay."""
    return httpx2.create_ssl_context()


def network_error(error: BaseException | None) -> BaseException | None:
    """The network's own error, which the SDKs wrap. None if the error has another cause."""
    while error and not isinstance(error, httpx2.RequestError | OSError):
        error = error.__cause__
    return error
