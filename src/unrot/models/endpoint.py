"""Where a hosted model is and how to sign in there, with the secrets kept apart."""

from __future__ import annotations

import base64
import ipaddress
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from unrot.core.errors import InputError

HIDDEN = "[hidden]"
_KEY_SHAPED = re.compile(r"\b(?:sk-|AIza)[\w*.-]{6,}|(?<!\S)\S*\*{4,}\S*")  # masked echoes too
_SHORTEST_REAL_SECRET = 8


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str  # without user, password or query, so it can be shown and stored
    query: dict[str, str] = field(default_factory=dict, repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)  # from user:password@
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def parse(cls, address: str, source: str) -> Endpoint:
        try:
            parts = urlsplit(address.strip())
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or re.search(r"[\s\x00-\x1f]", address.strip()):
            # The address is not repeated, since it may hold a password.
            raise InputError(f"{source} is not an address. Write it like http://localhost:8000/v1.")
        query = dict(parse_qsl(parts.query))
        secrets = [value for name, value in query.items() if name != "api-version"]
        headers = {}
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            token = base64.b64encode(f"{user}:{password}".encode()).decode()
            headers["Authorization"] = f"Basic {token}"
            secrets += [token, parts.password or "", password, user]
        url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        return cls(url, query, headers, tuple(secrets))

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def root(self) -> str:
        """Where a self-hosted server keeps its own routes, beside the compatible ones."""
        return self.url.removesuffix("/v1")

    @property
    def is_loopback(self) -> bool:
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return self.host == "localhost"
        return address.is_loopback or address.is_unspecified


def first_variable(names: Sequence[str]) -> tuple[str, str]:
    """The name and value of the first environment variable that is set and not blank."""
    for name in names:
        if value := os.environ.get(name, "").strip():
            return name, value
    return "", ""


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        if len(secret) >= _SHORTEST_REAL_SECRET:
            text = text.replace(secret, HIDDEN)
        else:  # a placeholder such as "x" must not eat the letters of other words
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, text)
    return _KEY_SHAPED.sub(HIDDEN, text)
