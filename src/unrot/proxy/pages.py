"""The proxy's own pages. They hold figures and models' names, and no text of any message."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from aiohttp import web

from unrot.core import wording
from unrot.proxy.errors import Refusal
from unrot.proxy.monitor import ProxyMonitor

if TYPE_CHECKING:
    from jinja2 import Template

PREFIX = "/unrot"
_PRIVATE = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8"


def page(name: str, monitor: ProxyMonitor, about: dict[str, str | None]) -> web.Response:
    """`about` gives the upstream, the strategy, and when the proxy started."""
    if name == "metrics":
        return web.Response(
            body=monitor.metrics(), headers=_PRIVATE | {"Content-Type": _PROMETHEUS}
        )
    savings = monitor.tally.savings()
    if name == "status.json":
        counts = {key: getattr(monitor, key) for key in ("limit", "faults", "lost_records")}
        status = about | counts | {"savings": savings.to_dict()}
        return web.json_response(status, headers=_PRIVATE)
    if name:
        raise Refusal(404, f"its pages are {PREFIX}/, {PREFIX}/metrics and {PREFIX}/status.json.")
    warnings = {
        "The policy failed on {}. The proxy's log gives the cause.": monitor.faults,
        "{} could not be recorded. The proxy's log gives the cause.": monitor.lost_records,
    }
    html = _template().render(
        **about,
        subject=about["upstream"],
        savings=savings,
        monitor=monitor,
        words=wording,
        warnings=[text.format(wording.count(n, "call")) for text, n in warnings.items() if n],
    )
    body = html.encode(errors="replace")
    return web.Response(body=body, content_type="text/html", charset="utf-8", headers=_PRIVATE)


@cache
def _template() -> Template:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("unrot", "report/templates")  # the reports' look, without their code
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return pages.get_template("status.html")
