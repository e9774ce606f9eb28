"""How a proxy is set up."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from yarl import URL

from unrot.core.errors import InputError
from unrot.policy import Policy
from unrot.proxy.access import is_loopback
from unrot.strategies import parse_strategy

MEGABYTE = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Options:
    upstream: URL
    host: str
    port: int
    record: Path | None
    unmanaged: float
    archive: Path | None
    expire_days: float | None
    memory_mb: float
    max_body_mb: float
    allow_hosts: frozenset[str]

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65_535:
            raise InputError(f"--port: {self.port} is not a port. Give 1 to 65535, or 0 for any.")
        if not 0 <= self.unmanaged <= 1:
            raise InputError(f"--unmanaged: {self.unmanaged} is not a share. Write it like 0.1.")
        if not 0 < self.max_body_mb <= 4_000:
            raise InputError("--max-body-mb must be above 0, and at most 4000.")
        if self.expire_days is not None and not (self.archive and self.expire_days > 0):
            raise InputError("--expire-days takes a number above 0, and needs --archive FILE.")
        if not self.host.strip():
            raise InputError("--host is empty. Give 127.0.0.1, or 0.0.0.0 for every address.")
        if is_loopback(self.upstream.host or "") and self.upstream.port == self.port:
            raise InputError(f"--upstream is this proxy's own port, {self.port}. Change --port.")

    @property
    def max_body(self) -> int:
        return round(self.max_body_mb * MEGABYTE)


def policy_to_serve(
    options: Options, policy: Policy | str | PathLike[str] | None, spec: str | None, *, trust: bool
) -> Policy | None:
    """From --policy or --strategy. With neither, calls are only relayed."""
    if policy is not None and spec is not None:
        raise InputError("Give --policy or --strategy, not both.")
    if spec is not None:
        return Policy(strategy=parse_strategy(spec).spec)
    if policy is not None:
        return Policy.load(policy, trust=trust)
    if options.unmanaged or options.archive:
        flag = "--unmanaged" if options.unmanaged else "--archive"
        raise InputError(f"{flag} needs --policy or --strategy. Without one, nothing is managed.")
    return None


def parse_upstream(text: str) -> URL:
    """The text is never quoted back, since a wrong one may hold a key."""
    example = "Write it like https://api.openai.com or http://127.0.0.1:8080."
    try:
        url = URL(text.strip())
        is_origin = url.scheme in ("http", "https") and url.host and url.port
    except ValueError:
        is_origin = False
    if not is_origin:
        raise InputError(f"--upstream is not an http or https address. {example}")
    if url.user or url.password or url.query_string or url.fragment:
        raise InputError(
            f"--upstream takes no password and no query: each client sends its own. {example}"
        )
    return url


def parse_host(text: str) -> str:
    """The name alone, from a name, a name and port, or an origin."""
    try:
        host = URL(text if "//" in text else f"//{text}").host
    except ValueError:
        host = None
    if not host or "*" in host:
        raise InputError(f"--allow-host: {text!r} is not a host. Write it like proxy.example.com.")
    return host
