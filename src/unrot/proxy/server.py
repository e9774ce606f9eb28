"""The server: it listens, and lets the calls in flight finish when it is told to stop."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from yarl import URL

from unrot.core.errors import InputError
from unrot.policy import Policy
from unrot.proxy.applying import ServedPolicy
from unrot.proxy.call_record import CallSinks
from unrot.proxy.monitor import ProxyMonitor
from unrot.proxy.options import Options
from unrot.proxy.recording import Recorder
from unrot.proxy.routing import RequestHandler
from unrot.proxy.upstream import LONGEST_HEADER, Upstream
from unrot.traffic.served import PriceOf

_DRAIN_SECONDS = 300
_BACKLOG = 1_024

# The report of a malformed request quotes its bad line, which may be the one with the key.
_http_log = logging.getLogger("unrot.serve.http")
_http_log.addFilter(
    lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
)


async def run_server(
    options: Options, policy: Policy | None, price_of: PriceOf, on_start: Callable[[str], object]
) -> None:
    """Until SIGTERM or Ctrl-C. The calls in flight then finish, unless a second one comes."""
    loop, stop, hurry = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()
    async with AsyncExitStack() as stack:
        served = recorder = None
        if policy:
            served = ServedPolicy(policy, options)
            stack.callback(served.close)
        monitor = ProxyMonitor(served.limit if served else None)
        if options.record:
            recorder = Recorder(options.record, monitor)
            stack.callback(recorder.close)
        upstream = Upstream(options.upstream)
        stack.push_async_callback(upstream.close)
        router = RequestHandler(options, upstream, served, CallSinks(monitor, recorder, price_of))
        runner = _runner(router)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        site = await _listen(runner, options)
        for number in (signal.SIGTERM, signal.SIGINT):
            with suppress(NotImplementedError, RuntimeError):  # on Windows, or in another thread
                loop.add_signal_handler(number, lambda: (hurry if stop.is_set() else stop).set())
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(options.host, options.host)
        on_start(str(URL.build(scheme="http", host=host, port=runner.addresses[0][1])))
        await stop.wait()
        router.is_draining = True
        await site.stop()
        deadline = loop.time() + _DRAIN_SECONDS
        while monitor.in_flight and not hurry.is_set() and loop.time() < deadline:
            await asyncio.sleep(0.02)


def _runner(router: RequestHandler) -> web.AppRunner:
    app = web.Application()
    app.router.add_route("*", r"/{path:[\s\S]*}", router.handle)
    return web.AppRunner(
        app,
        handler_cancellation=True,  # so that a client that hangs up cancels its upstream call
        auto_decompress=False,
        access_log=None,
        logger=_http_log,
        shutdown_timeout=0.5,
        max_line_size=LONGEST_HEADER,
        max_field_size=LONGEST_HEADER,
    )


async def _listen(runner: web.AppRunner, options: Options) -> web.TCPSite:
    site = web.TCPSite(runner, options.host, options.port, backlog=_BACKLOG)
    try:
        await site.start()
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or -1
        why = os.strerror(number) if number > 0 else "the name is not known"
        raise InputError(
            f"Cannot listen on {options.host}:{options.port}: {why}. "
            "Choose another --port or --host."
        ) from None
    return site
