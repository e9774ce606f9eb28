"""Run the proxy."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from unrot.models.logged import parse_price, price_of
from unrot.policy import Policy
from unrot.proxy.options import Options, parse_host, parse_upstream, policy_to_serve
from unrot.proxy.server import run_server

__all__ = ["serve"]


def serve(
    upstream: str,
    *,
    policy: Policy | str | os.PathLike[str] | None = None,
    strategy: str | None = None,
    trust: bool = False,
    host: str = "127.0.0.1",
    port: int = 8787,
    record: str | os.PathLike[str] | None = None,
    unmanaged: float = 0.0,
    archive: str | os.PathLike[str] | None = None,
    expire_days: float | None = None,
    memory_mb: float = 256,
    price: Sequence[float] | str | None = None,
    max_body_mb: float = 64,
    allow_hosts: Sequence[str] = (),
    on_start: Callable[[str], object] = lambda url: None,
) -> None:
    """Relay calls to `upstream` until SIGTERM or Ctrl-C, and apply the policy or strategy to them.

    `unmanaged` is the share of conversations to leave alone, for comparing bills. `on_start` gets
    the proxy's address once it listens.
    """
    options = Options(
        upstream=parse_upstream(upstream),
        host=host,
        port=port,
        record=None if record is None else Path(record).expanduser(),
        unmanaged=unmanaged,
        archive=None if archive is None else Path(archive).expanduser(),
        expire_days=expire_days,
        memory_mb=memory_mb,
        max_body_mb=max_body_mb,
        allow_hosts=frozenset(map(parse_host, allow_hosts)),
    )
    served = policy_to_serve(options, policy, strategy, trust=trust)
    asyncio.run(run_server(options, served, partial(price_of, price=parse_price(price)), on_start))
